//! What JavaScript can ask for to write a model. After a change, run `npm run generate`.

use super::protocol::requests;
use crate::base::host::{File, FileId};
use crate::load::OpenModel;
use crate::write::{self, Chunk, Draft, Options};

pub const TABLE: u32 = 2;

requests! { task, _host;
    rewrite(model: OpenModel, options: Options) -> Draft = write::rewrite(task, model, &options).await?;
    index(model: OpenModel, location: String) -> Vec<Chunk> = write::index(task, model, &location).await?;
    produce(model: File, chunk: Chunk, out: FileId) -> () = chunk.produce(task, model, out.at(0)).await?;
}
