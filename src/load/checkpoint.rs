//! Opens a safetensors checkpoint: one file, or an index whose shards are side files.

use super::files::Files;
use crate::base::error::{Code, Error, Result, error, survivable};
use crate::base::host::File;
use crate::base::task::Task;
use crate::catalog::Opened;
use crate::formats::onnx::wire::open::{FIRST_WINDOW, named_format};
use crate::formats::safetensors::index::{self, Index};
use crate::formats::safetensors::{Checkpoint, header};

/// The start of a file. The ONNX scanner asks for the same bytes first, so they are fetched only once.
async fn head_of(task: Task<'_>, file: File) -> Result<Vec<u8>> {
    task.read(file.id.at(0).range(file.size.min(FIRST_WINDOW))).await
}

/// `None` if the file does not start like one.
pub async fn open(task: Task<'_>, file: File) -> Result<Option<Opened>> {
    let (mut checkpoint, quiet) = (Checkpoint::default(), task.part(0.0, 0.0));
    let head = head_of(quiet, file).await?;
    if let Some(length) = header::length_in(&head) {
        checkpoint.read(quiet, file, length, None).await?;
    } else if index::may_start(&head) {
        let (index, mut files, mut done) =
            (Index::read(quiet, file, &mut checkpoint).await?, Files::new(file), 0);
        for shard in index.order() {
            let (location, task) =
                (&index.shards[shard], task.next_part(&mut done, 1, index.shards.len() as u64 + 1));
            let shard = files.side_file(task, location).await?;
            let added = survivable(add_shard(task, &mut checkpoint, shard, location).await)?;
            added.map_err(|error| in_shard(error, location))?;
        }
        index.check(&mut checkpoint.entries);
    } else {
        return Ok(None);
    }
    checkpoint.finish(task.part(0.99, 1.0)).await.map(Some)
}

async fn add_shard(task: Task<'_>, checkpoint: &mut Checkpoint, file: File, location: &str) -> Result<()> {
    let head = head_of(task, file).await?;
    let refusal =
        || named_format(&head).unwrap_or_else(|| error!(WrongFormat, "It is not a safetensors file."));
    checkpoint.read(task, file, header::length_in(&head).ok_or_else(refusal)?, Some(location)).await
}

/// A shard that is short, or is something else, gets the code of any unusable side file.
fn in_shard(mut error: Error, location: &str) -> Error {
    if matches!(error.code, Code::Truncated | Code::WrongFormat) {
        error.0.code = Code::ExternalData;
    }
    error.in_side_file(location)
}
