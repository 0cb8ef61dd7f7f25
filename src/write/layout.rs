//! Writes tensors into the model's file or into its side files.

use super::fields::{PROPERTY, head, integer, message, text};
use super::original::Original;
use super::pieces::{Piece, Pieces};
use super::splice::{MessageId, Splice};
use crate::base::dtype::DType;
use crate::base::error::{Result, ensure, error};
use crate::catalog::entry::Span;
use crate::catalog::location::normalize;
use crate::formats::onnx::graph::{Listed, TensorOrigin};
use crate::formats::onnx::proto::TensorProto;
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

/// Chrome allocates no array of much more, and transformers.js loads each side file into one.
const MAX_SIDE_FILE_BYTES: u64 = 2_000_000_000;

/// A TensorProto, but for its data.
#[derive(Clone, Copy)]
pub struct Description<'a> {
    pub name: Option<&'a [u8]>,
    pub dtype: DType,
    pub shape: &'a [u64],
    /// Fields of the original that we do not interpret.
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

/// The one spelling of a location that the option `option` gives.
pub fn relative_location(option: &str, location: &str) -> Result<String> {
    normalize(location.as_bytes())
        .map_err(|error| error!(InvalidArgument, "{}", error.message).of_option(option))
}

/// A StringStringEntryProto as the field `number`.
pub fn entry(number: u32, key: &str, value: &str) -> Pieces {
    message(number, [text(1, key), text(2, value)])
}

/// The fields that place a tensor's data in another file.
pub fn external(location: &str, offset: u64, length: u64) -> Pieces {
    let keys = [("location", location), ("offset", &offset.to_string()), ("length", &length.to_string())];
    keys.into_iter().map(|(key, value)| entry(13, key, value)).chain([integer(14, 1)]).collect()
}

pub struct FileNames {
    pub model: String,
    /// Of the first.
    side_file: String,
}

impl FileNames {
    pub fn new(name: &str, side_file: Option<&str>) -> Result<Self> {
        let model = relative_location("name", name)?;
        ensure!(!model.contains('/'), InvalidArgument, "name must be a file's name, without a folder.");
        let side_file = match side_file {
            Some(location) => relative_location("externalData", location)?,
            None => format!("{model}_data"),
        };
        let differs = !side_file.eq_ignore_ascii_case(&model);
        ensure!(differs, InvalidArgument, "The side file cannot have the model's own name.");
        Ok(Self { model, side_file })
    }

    /// Side files of the usual name are split as transformers.js expects. Any other name means one file.
    fn may_split(&self) -> bool {
        self.side_file.strip_prefix(&self.model) == Some("_data")
    }

    pub fn side_file(&self, index: usize) -> String {
        if index == 0 { self.side_file.clone() } else { format!("{}_{index}", self.side_file) }
    }
}

pub struct Layout<'a> {
    pub original: &'a Original<'a>,
    pub splice: Splice<'a>,
    pub target: Option<&'a FileNames>,
    pub side_files: Vec<Pieces>,
    pub uses_microsoft_domain: bool,
    /// Whether the weights of subgraphs may be external too. onnxruntime-web cannot load such a model.
    pub moves_subgraphs: bool,
}

impl<'a> Layout<'a> {
    /// Without a `target`, all data goes into the model's file.
    pub fn new(original: &'a Original<'a>, target: Option<&'a FileNames>, moves_subgraphs: bool) -> Self {
        let (splice, side_files) = (Splice::new(original.messages()), Vec::new());
        Self { original, splice, target, side_files, uses_microsoft_domain: false, moves_subgraphs }
    }

    /// Runtimes look in a side file only for dense initializers, and for the Constants of the main graph.
    pub fn may_be_external(&self, id: MessageId) -> bool {
        let original = self.original;
        let suits = |tensor: usize| match original.graph.tensors[tensor] {
            Listed { origin: TensorOrigin::Attribute, .. } => false,
            Listed { origin, scope, .. } => {
                scope == 0 || self.moves_subgraphs && origin == TensorOrigin::Initializer
            }
        };
        original.is_in_graph(id) && original.tensor_of(id).is_some_and(suits)
    }

    /// The fields for a tensor's data, which is in the raw layout or, for strings, is those fields already.
    pub fn place(&mut self, tensor: Description, data: Piece, may_be_external: bool) -> Pieces {
        match self.target.filter(|_| may_be_external && tensor.suits_side_file(data.length())) {
            Some(target) => self.place_in_side_file(target, data),
            None if tensor.dtype == DType::String => data.into(),
            None => Pieces::from_iter([head(data::RAW, data.length()), data.into()]),
        }
    }

    fn place_in_side_file(&mut self, target: &FileNames, data: Piece) -> Pieces {
        let length = data.length();
        let alignment = if length > LARGE_BYTES { LARGE_ALIGNMENT } else { PAGE_BYTES };
        let is_full = |file: &Pieces| {
            target.may_split() && file.length.next_multiple_of(alignment) + length > MAX_SIDE_FILE_BYTES
        };
        if self.side_files.last().is_none_or(is_full) {
            self.side_files.push(Pieces::default());
        }
        let index = self.side_files.len() - 1;
        let file = &mut self.side_files[index];
        let offset = file.length.next_multiple_of(alignment);
        file.push(Piece::Zeros(offset - file.length));
        file.push(data);
        external(&target.side_file(index), offset, length)
    }

    /// A TensorProto as the field `number`.
    pub fn tensor(&self, number: u32, tensor: Description, data_fields: Pieces) -> Pieces {
        let dims = tensor.shape.iter().map(|&size| integer(1, size));
        let name = tensor.name.map(|name| text(8, name)).unwrap_or_default();
        let rest = [integer(2, tensor.dtype.id().into()), name, data_fields, self.original.kept(tensor.kept)];
        message(number, dims.chain(rest))
    }

    /// Gives the TensorProto that starts with the message `id` other data fields.
    pub fn set_data(&mut self, id: MessageId, tensor: Description, data_fields: Pieces) {
        let field = self.tensor(self.original.messages()[id].field.number, tensor, data_fields);
        self.splice.replace(id, field);
        for &later in self.original.tensors[id].iter().flat_map(|proto| &proto.fragment[1..]) {
            self.splice.remove(later as usize);
        }
    }

    /// If the original is an index, what it says of other files is not true of the result.
    pub fn drop_stated_sizes(&mut self) {
        let original = self.original;
        for (id, property) in original.messages_at(&[PROPERTY]).zip(&original.model.metadata_props) {
            if property.key().starts_with(SIZE_KEY.as_bytes()) {
                self.splice.remove(id);
            }
        }
    }
}
