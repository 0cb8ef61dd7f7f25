//! Says why a file that did not parse is no ONNX model.

use crate::base::error::{Error, error};
use crate::base::field::{self, Fault, Value};
use crate::formats::signatures::named_format;

/// How much of a file's start [`mistaken_format`] wants to see.
pub const HEAD_BYTES: usize = 256;

/// What a file is, if not the model that it was opened as. Ask only after parsing has failed: a valid
/// model can start with anything.
pub fn mistaken_format(head: &[u8]) -> Option<Error> {
    let unnamed = || match head {
        [] => Some(error!(WrongFormat, "The file is empty."; "Download or copy it again.")),
        _ if starts_like_onnx(head) => None,
        _ => Some(error!(
            Malformed,
            "This is not an ONNX model: it is not protobuf from its first bytes. It may be a side file \
             (external data). If so, open the .onnx file that goes with it."
        )),
    };
    named_format(head).or_else(|| Some(unnamed()?.at(0)))
}

/// Whether the first two fields, as far as they are in view, could be those of a model or a tensor.
fn starts_like_onnx(mut head: &[u8]) -> bool {
    for is_first in [true, false] {
        let header = match field::header(head) {
            Ok(header) => header,
            Err(fault) => return fault == Fault::Short,
        };
        let body = head[header.length..].iter().take(header.body_length().min(16) as usize);
        let is_known = match header.value {
            Value::Varint(_) => matches!(header.number, 1 | 2) || !is_first && header.number <= 14,
            Value::Delimited(_) if !is_first => header.number <= 26,
            // A name, or a graph whose own first field is delimited.
            Value::Delimited(_) if matches!(header.number, 2 | 8) => body.clone().all(u8::is_ascii),
            Value::Delimited(_) if header.number == 7 => body.take(1).all(|key| key & 0x87 == 2),
            Value::Delimited(_) => header.number == 1,
            _ => !is_first && matches!(header.number, 4 | 10),
        };
        if !is_known {
            return false;
        }
        head = &head
            [header.body_length().saturating_add(header.length as u64).min(head.len() as u64) as usize..];
    }
    true
}
