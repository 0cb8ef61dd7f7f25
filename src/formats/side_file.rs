//! Opens a file that a model names: its external data, or one of its shards.

use super::signatures::stand_in;
use crate::base::error::{Code, Error, Result};
use crate::base::host::{File, Wait};
use crate::base::task::Task;

/// A side file that is shorter than this may be something that stands in for the real one.
const STAND_IN_BYTES: u64 = 1 << 10;

pub async fn open(task: Task<'_>, model: File, location: &str) -> Result<File> {
    let file = task.wait(Wait::Open { model: model.id, location: location.into() }).await?;
    if file.size < STAND_IN_BYTES || file.is_page {
        let head = task.part(0.0, 0.0).read(file.id.at(0).range(file.size.min(STAND_IN_BYTES))).await;
        if let Some(error) = head.map_or_else(Some, |head| stand_in(&head, file.is_page)) {
            return Err(reject(task, model, location, error).await);
        }
    }
    Ok(file)
}

/// Has the host look the side file up afresh in its next call, when a download may have finished.
pub async fn reject(task: Task<'_>, model: File, location: &str, error: Error) -> Error {
    let rejected = task.wait(Wait::Reject { model: model.id, location: location.into() }).await;
    rejected.err().unwrap_or_else(|| error.in_side_file(location))
}

/// A shard that is short, or is something else, gets the code of any unusable side file.
pub fn in_shard(mut error: Error, location: &str) -> Error {
    match error.code {
        Code::Io | Code::Internal => return error,
        Code::Truncated | Code::WrongFormat => error.0.code = Code::ExternalData,
        _ => {}
    }
    error.in_side_file(location)
}
