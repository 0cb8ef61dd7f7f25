//! A shortcut for the TensorProto that nearly every writer makes: its dims, type and name, and then `raw_data`
//! to the end. It finds no faults. Any other message is left to the scanner.

use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::field::{self, Value};
use crate::base::limits::MAX_RANK;
use crate::base::text::lossy;
use crate::formats::onnx::wire::schema::data;

#[derive(Encoded)]
pub struct Plain {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<u64>,
    /// Of the data.
    pub offset: u64,
}

impl Plain {
    /// `head` is the start of a message of `size` bytes.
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
                    // With any data, no size can be negative or too large.
                    let fits = length > 0
                        && shape.len() <= MAX_RANK
                        && length == size - offset
                        && length == dtype.byte_length(dims::count(&shape));
                    return fits.then(|| Self { name: lossy(name), dtype, shape, offset });
                }
                _ => return None,
            }
        }
    }
}

#[cfg(test)]
#[test]
fn the_scanner_agrees_with_whatever_the_shortcut_accepts() {
    use super::header::{DataLocation, Dense};
    use crate::formats::onnx::proto::TensorProto;
    use crate::formats::onnx::testing::{field, int, tensor};
    use crate::formats::onnx::wire::{scanner::Scanner, schema::Message};

    let (mut rng, mut accepted) = (fastrand::Rng::with_seed(5), 0);
    let packed = [field(1, [2, 1, 3]), int(2, 3), field(9, [7; 6])].concat();
    let seeds =
        [tensor("w", DType::Int4, &[3, 1], &[1, 2]), tensor("", DType::Float16, &[], &[1, 2]), packed];
    for round in 0..30_000 {
        let mut bytes = seeds[round % 3].clone();
        for _ in 0..rng.usize(..3) {
            let (at, byte) = (rng.usize(..bytes.len()), rng.u8(..) >> rng.u8(..8));
            if rng.bool() { bytes[at] = byte } else { bytes.insert(at, byte) }
        }
        let Some(plain) = Plain::parse(&bytes, bytes.len() as u64) else { continue };
        let mut skeleton = Scanner::scan_all(Message::Tensor, &bytes).unwrap();
        let proto: TensorProto = skeleton.decode().unwrap();
        let dense = Dense::from_proto(&proto, &skeleton.fragments).unwrap();
        assert_eq!((plain.name, plain.dtype, plain.shape), (lossy(proto.name()), dense.dtype, dense.shape));
        assert!(
            matches!(dense.place, DataLocation::Inline(offset) if offset == plain.offset)
                && dense.kept.is_empty()
        );
        accepted += 1;
    }
    assert!(accepted > 10_000, "{accepted}");
}
