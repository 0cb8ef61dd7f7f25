//! Names the files that people mistake for ONNX.

use crate::base::error::{Error, error};

/// How much of a file's start [`mistaken_format`] wants to see.
pub const HEAD_BYTES: usize = 256;

const LFS_POINTER: &[u8] = b"version https://git-lfs";
const LFS_ADVICE: &str =
    "a Git LFS pointer, not the file it stands for. Run `git lfs pull`, or download the real file";

/// An offset, the bytes found there, and what they mean.
const SIGNATURES: [(usize, &[u8], &str); 10] = [
    (0, LFS_POINTER, LFS_ADVICE),
    (0, b"ir_version", "a model in protobuf text format. Load it with Python onnx and save it as binary"),
    (
        0,
        b"PK\x03\x04",
        "a ZIP archive, such as a PyTorch checkpoint or an .npz. Unpack it, or export it to ONNX",
    ),
    (0, b"GGUF", "a GGUF file. Use a GGUF reader, or an ONNX export of the model"),
    (4, b"TFL3", "a TensorFlow Lite model. Convert it to ONNX"),
    (4, b"ORTM", "an ORT-format (.ort) model. Open the .onnx file that it was made from"),
    // The high bytes of the header's length, which is far below 4 GiB, and the start of its JSON.
    (4, b"\0\0\0\0{", "a safetensors file. Use a safetensors reader, or an ONNX export of the model"),
    (0, b"\x1f\x8b\x08", "a gzip archive. Unpack it first"),
    (0, b"\x93NUMPY", "a NumPy .npy file. Open it with NumPy"),
    (0, b"\x89HDF", "an HDF5 file, such as a Keras model. Convert it to ONNX"),
];

/// Ask only after parsing has failed: a valid model can start with any of these.
pub fn mistaken_format(head: &[u8]) -> Option<Error> {
    let signed =
        SIGNATURES.iter().find(|(at, magic, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    let what = match signed {
        Some((_, _, what)) => what,
        None if looks_like_markup(head) => {
            "an HTML or XML page. Use the address of the file itself, not of a page"
        }
        None => return None,
    };
    Some(error!(WrongFormat, "This is {what}.").at(0))
}

/// The same question for a side file, which has no format of its own to fail. Weights can start
/// with `<`, so a page also needs the server's word.
pub fn stand_in(head: &[u8], is_served_as_page: bool) -> Option<Error> {
    if is_served_as_page && looks_like_markup(head) {
        return Some(error!(
            ExternalData,
            "The server sent an HTML page in its place. Check that the file is published."
        ));
    }
    head.starts_with(LFS_POINTER).then(|| error!(ExternalData, "It is {LFS_ADVICE}."))
}

fn looks_like_markup(head: &[u8]) -> bool {
    head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start().starts_with(b"<")
}
