//! safetensors: the length of a JSON header, that header, and then the data that it describes. A checkpoint is
//! one such file, or an index whose shards are side files.

mod header;
mod index;
mod json;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;

use super::checkpoint::Checkpoint;
use super::signatures::named_format;
use super::{Input, head_of, roles, side_file};
use crate::base::error::{Result, error};
use crate::base::host::File;
use crate::base::task::Task;
use crate::catalog::Opened;
use crate::catalog::header::FileFormat;
use index::Index;

pub fn recognizes(head: &[u8]) -> bool {
    header::length_in(head).is_some() || index::may_start(head)
}

pub async fn open(task: Task<'_>, &Input { file, ref head, .. }: &Input<'_>) -> Result<Opened> {
    let (mut checkpoint, quiet) = (Checkpoint::default(), task.part(0.0, 0.0));
    if let Some(length) = header::length_in(head) {
        header::read(quiet, &mut checkpoint, file, length, None).await?;
    } else {
        let (index, mut done) = (Index::read(quiet, file, &mut checkpoint).await?, 0);
        for shard in index.order() {
            let location = &index.shards[shard];
            let task = task.next_part(&mut done, 1, index.shards.len() as u64 + 1);
            let shard = side_file::open(task, file, location).await?;
            let added = add_shard(task, &mut checkpoint, shard, location).await;
            added.map_err(|error| side_file::in_shard(error, location))?;
        }
        index.check(&mut checkpoint.entries);
    }
    roles::assign(&mut checkpoint.entries);
    checkpoint.finish(task.part(0.99, 1.0), FileFormat::Safetensors).await
}

async fn add_shard(task: Task<'_>, checkpoint: &mut Checkpoint, file: File, location: &str) -> Result<()> {
    let head = head_of(task, file).await?;
    let refusal =
        || named_format(&head).unwrap_or_else(|| error!(WrongFormat, "It is not a safetensors file."));
    header::read(task, checkpoint, file, header::length_in(&head).ok_or_else(refusal)?, Some(location)).await
}

fn add_properties(checkpoint: &mut Checkpoint, metadata: &json::Json) {
    for (key, value) in metadata.members() {
        if let Some(value) = value.text().map(String::from).or_else(|| Some(value.size()?.to_string())) {
            checkpoint.add_property(key, value);
        }
    }
}
