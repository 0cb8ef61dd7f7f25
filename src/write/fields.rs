//! Encodes new protobuf fields, and the nodes that are made of them.

use super::pieces::{Piece, Pieces};
use crate::base::dtype::DType;
use crate::formats::onnx::tensor::encode::length_prefix;

/// Fields of a ModelProto.
pub const MAIN_GRAPH: u32 = 7;
pub const PROPERTY: u32 = 14;
/// Fields of a GraphProto.
pub const INITIALIZER: u32 = 5;
pub const INPUT: u32 = 11;

/// Values of `AttributeProto.type`.
const INT: u64 = 2;
pub const TENSOR: u64 = 4;
const INTS: u64 = 7;

pub fn integer(number: u32, value: u64) -> Pieces {
    let mut bytes = Vec::new();
    prost::encoding::uint64::encode(number, &value, &mut bytes);
    Piece::Bytes(bytes).into()
}

/// The start of a field whose `length` bytes follow.
pub fn head(number: u32, length: u64) -> Pieces {
    Piece::Bytes(length_prefix(number, length)).into()
}

pub fn text(number: u32, text: impl AsRef<[u8]>) -> Pieces {
    let text = text.as_ref();
    Piece::Bytes([&length_prefix(number, text.len() as u64), text].concat()).into()
}

pub fn message(number: u32, fields: impl IntoIterator<Item = Pieces>) -> Pieces {
    let content = Pieces::from_iter(fields);
    Pieces::from_iter([head(number, content.length), content])
}

/// As a field of a NodeProto.
pub fn attribute(name: &str, kind: u64, value: Pieces) -> Pieces {
    message(5, [text(1, name), value, integer(20, kind)])
}

/// A NodeProto, but for its one output.
pub struct NewNode {
    inputs: Pieces,
    rest: Pieces,
}

impl NewNode {
    pub fn new(op_type: &str, inputs: &[&[u8]]) -> Self {
        Self { inputs: inputs.iter().map(|input| text(1, input)).collect(), rest: text(4, op_type) }
    }

    pub fn cast(input: &[u8], to: DType) -> Self {
        Self::new("Cast", &[input]).integer("to", to.id().into())
    }

    /// Gives the second copy of a tied weight.
    pub fn copy(input: &[u8], is_transposed: bool) -> Self {
        Self::new(if is_transposed { "Transpose" } else { "Identity" }, &[input])
    }

    pub fn with(mut self, fields: Pieces) -> Self {
        self.rest.append(fields);
        self
    }

    pub fn integer(self, name: &str, value: u64) -> Self {
        self.with(attribute(name, INT, integer(3, value)))
    }

    pub fn integers(self, name: &str, values: &[i64]) -> Self {
        self.with(attribute(name, INTS, values.iter().map(|&value| integer(8, value as u64)).collect()))
    }

    /// As a field of a GraphProto.
    pub fn giving(self, output: &[u8]) -> Pieces {
        message(1, [self.inputs, text(2, output), self.rest])
    }
}
