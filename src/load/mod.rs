//! Makes the tensors of a catalog readable: opens side files, unpacks fields, checks sparse indices, and
//! gives each [`crate::decode::weight::Weight`] the addresses of its bytes.

mod checkpoint;
pub mod files;
pub mod stored;
pub mod values;

use crate::base::encoding::Encoded;
use crate::base::error::{Result, survivable};
use crate::base::host::File;
use crate::base::task::Task;
use crate::catalog::{Catalog, Opened};
use crate::formats::onnx;

/// All that a call needs of a model.
#[derive(Clone, Copy, Encoded)]
pub struct OpenModel {
    pub file: File,
    pub catalog: Catalog,
}

/// Reads a model's structure, and steps over its weights.
pub async fn open(task: Task<'_>, file: File) -> Result<Opened> {
    // A valid ONNX file can start with anything, so it is tried even after what looked like a checkpoint.
    let fault = match survivable(checkpoint::open(task, file).await)? {
        Ok(Some(opened)) => return Ok(opened),
        Ok(None) => None,
        Err(fault) => Some(fault),
    };
    survivable(onnx::catalog::open(task, file).await)?.map_err(|error| fault.unwrap_or(error))
}
