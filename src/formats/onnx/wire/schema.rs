//! What the scanner does with each field. The numbers are those of `proto/`.

use crate::base::encoding::Encoded;

/// The skeleton's own field, which points from a message to the scanner's notes on it.
pub const FRAGMENT_FIELD: u32 = 1000;
pub const NAME_SCOPES_FIELD: u32 = 1001;
/// How the entry starts in which PyTorch's newer exporter lists a node's modules, and the most bytes that it has.
pub const NAME_SCOPES_KEY: &[u8] = b"\x0a\x1apkg.torch.onnx.name_scopes";
pub const MAX_NAME_SCOPES_BYTES: u64 = 2048;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Message {
    Model,
    Opset,
    Entry,
    Training,
    Function,
    Graph,
    Annotation,
    Node,
    Attribute,
    ValueInfo,
    Type,
    TensorType,
    Shape,
    Dimension,
    Tensor,
    Sparse,
    /// A SequenceProto or an OptionalProto.
    Sequence,
    Map,
    TensorFlowShape,
    TensorFlowDimension,
    /// A message none of whose fields matter.
    #[default]
    Opaque,
}

/// How the entries of a data field are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encoded)]
pub enum Encoding {
    /// One run of bytes; the last one wins.
    #[default]
    Raw,
    Strings,
    Varints,
    /// Numbers of this many bytes.
    Fixed(u32),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    /// Left out of the skeleton.
    Skip,
    Integer,
    /// Repeated integers, packed or not.
    Integers,
    /// An enum that has only 0 and 1. Other values leave it as it was.
    Switch,
    Float,
    Name,
    /// Like a name, but as long as it likes.
    Text,
    /// A node's metadata. All but one entry are left out, as each stack trace takes kilobytes.
    NameScopes,
    Nested(Message),
    /// Noted in a fragment and stepped over.
    Data(Encoding),
}

/// The data fields of TensorProto and AttributeProto.
pub mod data {
    pub const FLOAT: u32 = 4;
    pub const INT32: u32 = 5;
    pub const STRING: u32 = 6;
    pub const INT64: u32 = 7;
    pub const RAW: u32 = 9;
    pub const DOUBLE: u32 = 10;
    pub const UINT64: u32 = 11;

    pub const ATTRIBUTE_FLOAT: u32 = 2;
    pub const ATTRIBUTE_INT: u32 = 3;
    pub const ATTRIBUTE_STRING: u32 = 4;
    pub const ATTRIBUTE_TENSOR: u32 = 5;
    pub const ATTRIBUTE_FLOATS: u32 = 7;
    pub const ATTRIBUTE_INTS: u32 = 8;
    pub const ATTRIBUTE_STRINGS: u32 = 9;
}

impl Message {
    /// Rewriting also needs the place of each node, input and property, and of all messages around a tensor.
    pub fn has_fragments(self) -> bool {
        use Message::*;
        matches!(self, Tensor | Sparse | Attribute)
            || cfg!(feature = "write")
                && matches!(self, Model | Entry | Training | Function | Graph | Node | ValueInfo)
    }

    /// Whether each appearance of the field is one more tensor.
    pub fn lists_tensors(self, field: u32) -> bool {
        matches!(
            (self, field),
            (Message::Graph, 5 | 15) | (Message::Attribute, 10 | 23) | (Message::Sequence, 3 | 4)
        )
    }

    pub fn rule(self, field: u32) -> Rule {
        use {Message::*, Rule::*};
        match (self, field) {
            (Model, 1) | (Opset, 2) | (Attribute, 3) | (Tensor, 2) | (TensorType, 1) | (Dimension, 1) => {
                Integer
            }
            (TensorFlowShape, 3) | (TensorFlowDimension, 1) => Integer,
            (Tensor, 1) | (Sparse, 3) => Integers,
            (Tensor, 14) => Switch,
            (Attribute, 2) => Float,
            (Model, 2 | 3) | (Opset | Entry | Function | Annotation | ValueInfo | Sequence, 1) => Name,
            (Node, 1..=4 | 7 | 8) | (Function, 4 | 5 | 10 | 13) | (Attribute, 1 | 21) | (Tensor, 8) => Name,
            (Dimension, 2 | 3) | (TensorFlowDimension, 2) => Name,
            (Entry, 2) => Text,
            (Node, 9) => NameScopes,

            (Model, 7) | (Training, 1 | 2) | (Attribute, 6 | 11) => Nested(Graph),
            (Model, 8) => Nested(Opset),
            (Model, 14) | (Annotation, 2) | (Tensor, 13) => Nested(Entry),
            (Model, 20) => Nested(Training),
            (Model, 25) => Nested(Function),
            (Graph, 1) | (Function, 7) => Nested(Node),
            (Graph, 5) | (Attribute, 5 | 10) | (Sparse, 1 | 2) | (Sequence, 3) => Nested(Tensor),
            (Graph, 11..=13) => Nested(ValueInfo),
            (Graph, 14) => Nested(Annotation),
            (Graph, 15) | (Attribute, 22 | 23) | (Sequence, 4) => Nested(Sparse),
            (Sequence, 5 | 7) | (Map, 5) => Nested(Sequence),
            (Sequence, 6) => Nested(Map),
            (Node, 5) | (Function, 11) => Nested(Attribute),
            (ValueInfo, 2) => Nested(Type),
            (Type, 1) => Nested(TensorType),
            (Type, 4 | 5 | 7..=9) | (Tensor, 3) => Nested(Opaque),
            (TensorType, 2) => Nested(Shape),
            (Shape, 1) => Nested(Dimension),
            (TensorFlowShape, 2) => Nested(TensorFlowDimension),

            (Tensor, data::RAW) | (Attribute, data::ATTRIBUTE_STRING) => Data(Encoding::Raw),
            (Tensor, data::STRING) | (Attribute, data::ATTRIBUTE_STRINGS) => Data(Encoding::Strings),
            (Tensor, data::FLOAT) | (Attribute, data::ATTRIBUTE_FLOATS) => Data(Encoding::Fixed(4)),
            (Tensor, data::DOUBLE) => Data(Encoding::Fixed(8)),
            (Tensor, data::INT32 | data::INT64 | data::UINT64) => Data(Encoding::Varints),
            (Attribute, data::ATTRIBUTE_INTS) => Data(Encoding::Varints),
            _ => Skip,
        }
    }
}
