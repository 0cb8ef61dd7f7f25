//! Names the files that people mistake for a model.

use crate::base::error::{Code, Error, error};

/// What a file is, and what to do about it.
#[derive(Clone, Copy)]
struct Kind {
    what: &'static str,
    hint: Option<&'static str>,
}

const fn just(what: &'static str) -> Kind {
    Kind { what, hint: None }
}

const fn advised(what: &'static str, hint: &'static str) -> Kind {
    Kind { what, hint: Some(hint) }
}

impl Kind {
    fn error(self, code: Code, subject: &str) -> Error {
        let error = Error::new(code, format_args!("{subject} {}.", self.what));
        self.hint.into_iter().fold(error, Error::hint)
    }
}

const LFS_POINTER: &[u8] = b"version https://git-lfs";
const LFS_ADVICE: Kind = advised(
    "a Git LFS pointer, not the file it stands for",
    "Run `git lfs pull`, or download the real file.",
);

const ZIP: Kind = advised("a ZIP archive, such as a PyTorch checkpoint", "Export it to ONNX or safetensors.");

const SAVE_AS_BINARY: &str = "Load it with Python onnx and save it as binary.";
const ONNX_TEXT: Kind = advised("a model in ONNX text format", SAVE_AS_BINARY);

/// An offset, the bytes found there, and what they mean.
#[rustfmt::skip]
const SIGNATURES: [(usize, &[u8], Kind); 16] = [
    (0, LFS_POINTER, LFS_ADVICE),
    (0, b"PK\x03\x04", ZIP),
    (0, b"GGUF", advised("a GGUF file", "Open it with openModel.")),
    (4, b"TFL3", advised("a TensorFlow Lite model", "Convert it to ONNX.")),
    (4, b"ORTM", advised("an ORT-format (.ort) model", "Open the .onnx file that it was made from.")),
    // The high bytes of the header's length, which is far below 4 GiB, and the start of its JSON.
    (4, b"\0\0\0\0{", advised("a safetensors file", "Open it with openModel.")),
    (0, b"\x1f\x8b\x08", advised("a gzip archive", "Unpack it first.")),
    (0, b"\x93NUMPY", advised("a NumPy .npy file", "Open it with openModel.")),
    (0, b"\x89HDF", advised("an HDF5 file, such as a Keras model", "Convert it to ONNX.")),
    (0, b"\x89PNG", just("a PNG picture, not a model")),
    (0, b"\xff\xd8\xff", just("a JPEG picture, not a model")),
    (0, b"GIF8", just("a GIF picture, not a model")),
    (8, b"WEBP", just("a WebP picture, not a model")),
    (0, b"BM", just("a BMP picture, not a model")),
    (0, b"II*\0", just("a TIFF picture, not a model")),
    (4, b"ftyp", just("a picture or video (AVIF, HEIC or MP4), not a model")),
];

/// What a file is, going by its first bytes. Ask only once a reader has refused it.
pub fn named_format(head: &[u8]) -> Option<Error> {
    let signed =
        SIGNATURES.iter().find(|(at, magic, _)| head.get(*at..).is_some_and(|rest| rest.starts_with(magic)));
    let what = signed.map(|&(.., kind)| kind).or_else(|| kind_of_text(head))?;
    Some(what.error(Code::WrongFormat, "This is").at(0))
}

/// For an archive that holds no NumPy arrays.
pub fn other_zip() -> Error {
    ZIP.error(Code::WrongFormat, "This is").at(0)
}

fn kind_of_text(head: &[u8]) -> Option<Kind> {
    let has = |word: &[u8]| head.windows(word.len()).any(|window| window == word);
    let is_text = head.iter().all(|&byte| byte >= b' ' || byte.is_ascii_whitespace());
    let is_model = has(b"ir_version") || has(b"irVersion");
    Some(match first_character(head)? {
        b'<' if is_model => ONNX_TEXT,
        b'<' => advised("an HTML or XML page", "Use the address of the file itself, not of a page."),
        _ if !is_text => return None,
        b'{' if is_model => advised("an ONNX model in JSON", SAVE_AS_BINARY),
        b'{' | b'[' => advised(
            "a JSON file, such as a configuration or a tokenizer, not a model",
            "Open the .onnx file.",
        ),
        _ if is_model || has(b"graph {") => advised("a model in protobuf text format", SAVE_AS_BINARY),
        _ if has(b") => (") => ONNX_TEXT,
        // A short run of weights can be printable by chance.
        _ if head.len() >= 8 && head.is_ascii() && has(b"\n") => just("a text file, not a model"),
        _ => return None,
    })
}

/// The same question for a side file, which has no format of its own to fail. Weights can start
/// with `<`, so a page also needs the server's word.
pub fn stand_in(head: &[u8], is_served_as_page: bool) -> Option<Error> {
    if is_served_as_page && first_character(head) == Some(b'<') {
        return Some(error!(
            ExternalData,
            "The server sent an HTML page in its place."; "Check that the file is published."
        ));
    }
    head.starts_with(LFS_POINTER).then(|| LFS_ADVICE.error(Code::ExternalData, "It is"))
}

fn first_character(head: &[u8]) -> Option<u8> {
    head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head).trim_ascii_start().first().copied()
}
