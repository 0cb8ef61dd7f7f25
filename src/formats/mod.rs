//! The table of formats. Each is a folder with a reader that turns a file into a catalog. Only this file imports
//! from those folders, and the writer from ONNX's. The files beside them hold what several formats share.

mod checkpoint;
mod fields;
mod gguf;
mod numpy;
pub mod onnx;
pub mod roles;
mod safetensors;
pub mod side_file;
mod signatures;

use crate::base::error::{Result, survivable};
use crate::base::host::{File, FileRange};
use crate::base::task::Task;
use crate::catalog::Opened;
use crate::catalog::entry::{Located, Part};
use crate::catalog::header::FileFormat;
use std::pin::Pin;

/// The message in which a caller parses and serializes a single tensor, whichever file it came from.
pub mod tensor_proto {
    #[cfg(any(test, target_arch = "wasm32"))]
    pub use super::onnx::tensor::plain::Plain;
    pub use super::onnx::tensor::{encode, standalone::read};
}

/// How much of a file's start tells its format. Each reader begins with these bytes, so they are fetched once.
const HEAD_BYTES: u64 = 16 << 10;

/// The file that is being opened.
struct Input<'a> {
    file: File,
    /// Without its folder. Empty if the caller gave only bytes.
    name: &'a str,
    head: Vec<u8>,
}

type Opening<'a> = Pin<Box<dyn Future<Output = Result<Opened>> + 'a>>;

struct Reader {
    recognizes: fn(head: &[u8]) -> bool,
    open: for<'a> fn(Task<'a>, &'a Input) -> Opening<'a>,
}

const READERS: &[Reader] = &[
    Reader { recognizes: gguf::recognizes, open: |task, input| Box::pin(gguf::open(task, input)) },
    Reader { recognizes: numpy::recognizes_npy, open: |task, input| Box::pin(numpy::open_npy(task, input)) },
    Reader { recognizes: numpy::recognizes_npz, open: |task, input| Box::pin(numpy::open_npz(task, input)) },
    Reader {
        recognizes: safetensors::recognizes,
        open: |task, input| Box::pin(safetensors::open(task, input)),
    },
    // A valid ONNX file can start with anything, so it is tried even after what looked like another format.
    Reader { recognizes: |_| true, open: |task, input| Box::pin(onnx::catalog::open(task, input.file)) },
];

async fn head_of(task: Task<'_>, file: File) -> Result<Vec<u8>> {
    task.read(file.id.at(0).range(file.size.min(HEAD_BYTES))).await
}

/// Reads a model's structure, and steps over its weights. If no reader can, the first that tried says why.
pub async fn open(task: Task<'_>, file: File, name: &str) -> Result<Opened> {
    let input = Input { file, name, head: head_of(task.part(0.0, 0.0), file).await? };
    let mut first_error = None;
    for reader in READERS.iter().filter(|reader| (reader.recognizes)(&input.head)) {
        match survivable((reader.open)(task, &input).await)? {
            Ok(opened) => return Ok(opened),
            Err(error) => first_error = first_error.or(Some(error)),
        }
    }
    Err(first_error.expect("ONNX's reader tries every file"))
}

/// Brings data that is in a format's own encoding into the raw layout. `notes` are those of its reader.
pub async fn unpack(
    task: Task<'_>,
    format: FileFormat,
    part: &Part,
    notes: &[u8],
    range: FileRange,
) -> Result<Located> {
    match format {
        // The condition keeps NumPy out of the module for tensors alone.
        FileFormat::Npy if cfg!(feature = "models") => numpy::unpack(task, part, notes, range).await,
        _ => onnx::tensor::unpack::unpack(task, part, notes, range).await,
    }
}
