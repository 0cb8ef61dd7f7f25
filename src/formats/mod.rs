//! The table of formats. Each is a folder with a reader that turns a file into a catalog. Only this file imports
//! from those folders, and the writer from ONNX's. The files beside them hold what several formats share.

mod checkpoint;
pub mod onnx;
pub mod roles;
mod safetensors;
pub mod side_file;
mod signatures;

use crate::base::error::{Result, survivable};
use crate::base::host::File;
use crate::base::task::Task;
use crate::catalog::Opened;
use std::pin::Pin;

/// The message in which a caller parses and serializes a single tensor, whichever file it came from.
pub mod tensor_proto {
    pub use super::onnx::tensor::{encode, standalone::read, unpack::unpack};
}

/// How much of a file's start tells its format. Each reader begins with these bytes, so they are fetched once.
const HEAD_BYTES: u64 = 16 << 10;

type Opening<'a> = Pin<Box<dyn Future<Output = Result<Opened>> + 'a>>;

struct Reader {
    recognizes: fn(head: &[u8]) -> bool,
    open: for<'a> fn(Task<'a>, File, head: &'a [u8]) -> Opening<'a>,
}

const READERS: &[Reader] = &[
    Reader {
        recognizes: safetensors::recognizes,
        open: |task, file, head| Box::pin(safetensors::open(task, file, head)),
    },
    // A valid ONNX file can start with anything, so it is tried even after what looked like another format.
    Reader { recognizes: |_| true, open: |task, file, _| Box::pin(onnx::catalog::open(task, file)) },
];

async fn head_of(task: Task<'_>, file: File) -> Result<Vec<u8>> {
    task.read(file.id.at(0).range(file.size.min(HEAD_BYTES))).await
}

/// Reads a model's structure, and steps over its weights. If no reader can, the first that tried says why.
pub async fn open(task: Task<'_>, file: File) -> Result<Opened> {
    let (head, mut first_error) = (head_of(task.part(0.0, 0.0), file).await?, None);
    for reader in READERS.iter().filter(|reader| (reader.recognizes)(&head)) {
        match survivable((reader.open)(task, file, &head).await)? {
            Ok(opened) => return Ok(opened),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.expect("ONNX's reader tries every file"))
}
