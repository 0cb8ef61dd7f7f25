//! Writes tensors into the model's file or into its side file.

use super::pieces::{Piece, Pieces};
use super::source::Source;
use super::splice::{MessageId, Splice};
use crate::base::dtype::DType;
use crate::catalog::entry::Span;
use crate::formats::onnx::graph::{Listed, TensorOrigin};
use crate::formats::onnx::proto::{ModelProto, TensorProto};
use crate::formats::onnx::tensor::external::SIZE_KEY;
use crate::formats::onnx::tensor::header::Dense;
use crate::formats::onnx::wire::schema::data;

/// Smaller tensors stay in the model's file, as Python onnx leaves them.
const SMALL_BYTES: u64 = 1 << 10;
/// Data in a side file starts on a page, so that it can be mapped. onnxruntime puts a large tensor where
/// Windows can map it too.
const PAGE_BYTES: u64 = 4 << 10;
const LARGE_BYTES: u64 = 1 << 20;
const LARGE_ALIGNMENT: u64 = 64 << 10;

/// The field of a ModelProto that holds a property.
pub const PROPERTY: u32 = 14;

/// A TensorProto, but for its data.
#[derive(Clone, Copy)]
pub struct Description<'a> {
    pub name: Option<&'a [u8]>,
    pub dtype: DType,
    pub shape: &'a [u64],
    /// Fields of the source that we do not interpret.
    pub kept: &'a [Span],
}

impl<'a> Description<'a> {
    pub fn of(proto: &'a TensorProto, dense: &'a Dense) -> Self {
        Self { name: proto.name.as_deref(), dtype: dense.dtype, shape: &dense.shape, kept: &dense.kept }
    }

    /// Shape inference reads lists of integers, and cannot read a side file.
    pub fn suits_side_file(self, byte_length: u64) -> bool {
        let is_list = self.dtype == DType::Int64 && self.shape.len() <= 1;
        self.dtype != DType::String && byte_length >= if is_list { LARGE_BYTES } else { SMALL_BYTES }
    }
}

pub fn entry(key: &str, value: &str) -> Pieces {
    let mut entry = Pieces::default();
    entry.text(1, key.as_bytes()).text(2, value.as_bytes());
    entry
}

/// The fields that place a tensor's data in another file.
pub fn external(location: &str, offset: u64, length: u64) -> Pieces {
    let mut fields = Pieces::default();
    for (key, value) in
        [("location", location), ("offset", &offset.to_string()), ("length", &length.to_string())]
    {
        fields.message(13, entry(key, value));
    }
    fields.integer(14, 1);
    fields
}

pub struct Layout<'a> {
    pub source: &'a Source<'a>,
    pub splice: Splice<'a>,
    location: Option<&'a str>,
    pub side_file: Pieces,
    /// Whether the weights of subgraphs may be external too. onnxruntime-web cannot load such a model.
    pub moves_subgraphs: bool,
}

impl<'a> Layout<'a> {
    /// `location` is that of the side file, if there is to be one.
    pub fn new(source: &'a Source<'a>, location: Option<&'a str>) -> Self {
        Self {
            source,
            splice: Splice::new(source.messages()),
            location,
            side_file: Pieces::default(),
            moves_subgraphs: false,
        }
    }

    pub fn keep(&self, spans: &[Span], message: &mut Pieces) {
        for &(start, end) in spans {
            message.push(Piece::copy(self.source.file.id.at(start).range(end - start)));
        }
    }

    /// Runtimes look in a side file only for dense initializers, and for the Constants of the main graph.
    pub fn may_be_external(&self, id: MessageId) -> bool {
        let source = self.source;
        let suits = |tensor: usize| match source.graph.tensors[tensor] {
            Listed { origin: TensorOrigin::Attribute, .. } => false,
            Listed { origin, scope, .. } => {
                scope == 0 || self.moves_subgraphs && origin == TensorOrigin::Initializer
            }
        };
        source.is_in_graph(id) && source.tensor_of(id).is_some_and(suits)
    }

    pub fn goes_to_side_file(&self, tensor: Description, byte_length: u64) -> bool {
        self.location.is_some() && tensor.suits_side_file(byte_length)
    }

    /// The fields for a tensor's data, which is in the raw layout or, for strings, is those fields already.
    pub fn place(&mut self, tensor: Description, data: Piece, may_be_external: bool) -> Pieces {
        let (length, mut fields) = (data.length(), Pieces::default());
        if let Some(location) = self.location.filter(|_| may_be_external && tensor.suits_side_file(length)) {
            let end = self.side_file.length;
            let offset =
                end.next_multiple_of(if length > LARGE_BYTES { LARGE_ALIGNMENT } else { PAGE_BYTES });
            self.side_file.push(Piece::Zeros(offset - end)).push(data);
            return external(location, offset, length);
        }
        if tensor.dtype != DType::String {
            fields.head(data::RAW, length);
        }
        fields.push(data);
        fields
    }

    /// A TensorProto as the field `number`.
    pub fn tensor(&self, number: u32, tensor: Description, data_fields: Pieces) -> Pieces {
        let (mut message, mut field) = (Pieces::default(), Pieces::default());
        tensor.shape.iter().fold(&mut message, |message, &size| message.integer(1, size));
        message.integer(2, tensor.dtype.id().into());
        tensor.name.iter().fold(&mut message, |message, name| message.text(8, name));
        self.keep(tensor.kept, message.append(data_fields));
        field.message(number, message);
        field
    }

    /// Gives the TensorProto that starts with the message `id` other data fields.
    pub fn set_data(&mut self, id: MessageId, tensor: Description, data_fields: Pieces) {
        let field = self.tensor(self.source.messages()[id].field.number, tensor, data_fields);
        self.splice.replace(id, field);
        for &later in self.source.tensors[id].iter().flat_map(|proto| &proto.fragment[1..]) {
            self.splice.remove(later as usize);
        }
    }

    /// If the source is an index, what it says of other files is not true of the result.
    pub fn drop_stated_sizes(&mut self, model: &ModelProto) {
        let is_property = |&id: &MessageId| {
            let field = self.source.messages()[id].field;
            (field.parent, field.number) == (0, PROPERTY)
        };
        let ids: Vec<_> = (1..self.source.messages().len()).filter(is_property).collect();
        for (id, property) in ids.into_iter().zip(&model.metadata_props) {
            if property.key().starts_with(SIZE_KEY.as_bytes()) {
                self.splice.remove(id);
            }
        }
    }
}
