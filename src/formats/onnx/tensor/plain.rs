//! A shortcut for the TensorProto that nearly every writer makes: its dims, type and name, and then `raw_data`
//! to the end. It finds no faults. Any other message is left to the scanner, which costs a small one
//! several times as much.

use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::field::{self, Value};
use crate::base::text::lossy;
use crate::formats::onnx::wire::schema::data;

/// How much of a file's start is looked at.
pub const HEAD_BYTES: u64 = 256;

pub struct Plain {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<u64>,
    /// Of the data.
    pub offset: u64,
}

impl Plain {
    /// `size` is that of the whole message.
    pub fn parse(head: &[u8], size: u64) -> Option<Self> {
        let (mut rest, mut name, mut dtype, mut shape) = (head, &b""[..], None, Vec::new());
        loop {
            let header = field::header(rest).ok()?;
            rest = &rest[header.length..];
            match (header.number, header.value) {
                (1, Value::Varint(length)) => shape.push(length),
                (1, Value::Delimited(length)) => {
                    let mut packed = rest.split_off(..length.try_into().ok()?)?;
                    while !packed.is_empty() {
                        let (length, used) = field::varint(packed).ok()?;
                        shape.push(length);
                        packed = &packed[used..];
                    }
                }
                (2, Value::Varint(id)) => dtype = DType::from_id(id.try_into().ok()?).ok(),
                (8, Value::Delimited(length)) => name = rest.split_off(..length.try_into().ok()?)?,
                (data::RAW, Value::Delimited(length)) => {
                    let (dtype, offset) =
                        (dtype.filter(|&dtype| dtype != DType::String)?, (head.len() - rest.len()) as u64);
                    // With any data, no size can be negative or too large, and the head has no room for too many.
                    let fits = length > 0
                        && length == size - offset
                        && length == dtype.byte_length(dims::count(&shape));
                    return fits.then(|| Self { name: lossy(name), dtype, shape, offset });
                }
                _ => return None,
            }
        }
    }
}
