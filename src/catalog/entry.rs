//! All that is known of one tensor.

use super::clues::{Clues, Usage, WEIGHT_WORDS};
use super::header::FileFormat;
use super::info::{Role, TensorInfo};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, error};
use crate::base::host::FileRange;
use crate::decode::weight::{Origin, Weight};

/// The remedy for codes without real values.
pub const STORED_HINT: &str = "The stored values can still be read.";

/// A start and an end in the model's file.
pub type Span = (u64, u64);

#[derive(Default, Encoded)]
pub struct Entry {
    pub info: TensorInfo,
    /// `None` if the tensor is broken. One that has a problem all the same is quantized wrongly.
    pub storage: Option<Storage>,
    pub quantized: Option<Box<Quantized>>,
    pub clues: Clues,
}

#[derive(Encoded)]
pub struct Storage {
    pub values: Part,
    pub sparse: Option<Box<SparseStorage>>,
}

#[derive(Encoded)]
pub struct SparseStorage {
    pub shape: Vec<u64>,
    /// Absent only when there are no values.
    pub indices: Option<Part>,
    pub kept: Vec<Span>,
}

/// A dense tensor, or one of the two parts of a sparse one.
#[derive(Clone, Encoded)]
pub struct Part {
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub place: Place,
    /// The fields that we do not interpret, which encoding writes back.
    pub kept: Vec<Span>,
}

/// Where data is, in the raw layout unless it is `Encoded`.
#[derive(Clone, Encoded)]
pub enum Place {
    File {
        offset: u64,
    },
    SideFile {
        location: String,
        offset: u64,
        /// The size that the model says the file has.
        file_size: Option<u64>,
    },
    /// There is so little that the catalog has it all.
    Catalog(Vec<u8>),
    /// In the format's own encoding, which only its reader can undo, with its `notes`.
    Encoded {
        format: FileFormat,
        span: Span,
        notes: Vec<u8>,
    },
}

/// A part's data in the raw layout. Strings have their text beside it.
pub struct Located {
    pub data: FileRange,
    pub text: Option<FileRange>,
}

#[derive(Encoded)]
pub struct Quantized {
    pub weight: Weight,
    pub checks: Vec<PendingCheck>,
}

/// `count` parameters of each of two consumers, which are stored apart. The weight has real values
/// only if they are equal.
#[derive(Encoded)]
pub struct PendingCheck {
    pub sides: (Weight, Weight),
    pub count: u64,
    /// What to say if they differ.
    pub error: Error,
}

impl Part {
    /// Its size in the raw layout.
    pub fn byte_length(&self) -> u64 {
        self.dtype.byte_length(dims::count(&self.shape))
    }

    pub fn location(&self) -> Option<&str> {
        if let Place::SideFile { location, .. } = &self.place { Some(location) } else { None }
    }
}

impl Place {
    /// At an offset of the side file at `location`, or else of the model's own file.
    pub fn raw(location: Option<String>, offset: u64) -> Self {
        match location {
            Some(location) => Self::SideFile { location, offset, file_size: None },
            None => Self::File { offset },
        }
    }
}

impl Storage {
    pub fn dense(dtype: DType, shape: Vec<u64>, place: Place) -> Self {
        Self { values: Part { dtype, shape, place, kept: Vec::new() }, sparse: None }
    }

    pub fn indices(&self) -> Option<&Part> {
        self.sparse.as_ref()?.indices.as_ref()
    }

    /// Whether its data must be read, and brought into another form, before any of it can be decoded.
    pub fn is_read_on_load(&self) -> bool {
        self.sparse.is_some() || matches!(self.values.place, Place::Encoded { .. })
    }
}

impl Entry {
    /// Of a checkpoint. One that is in a shard has its `location`.
    pub fn named(name: &str, location: Option<&str>) -> Self {
        let info =
            TensorInfo { name: name.into(), location: location.map(Into::into), ..TensorInfo::default() };
        Self { info, ..Self::default() }
    }

    /// Lists it with this shape, if that is within the limits. Returns the number of elements.
    pub fn set_shape(&mut self, shape: &[u64]) -> Result<u64> {
        let count = dims::checked_count(shape)?;
        shape.iter().try_for_each(|&size| dims::check_exact(size))?;
        self.info.shape = dims::to_stored(shape);
        Ok(count)
    }

    pub fn parts(&self) -> impl Iterator<Item = &Part> {
        let storage = self.storage.as_ref();
        [storage.map(|storage| &storage.values), storage.and_then(Storage::indices)].into_iter().flatten()
    }

    /// Fails if the tensor is broken.
    pub fn storage(&self) -> Result<&Storage> {
        match (&self.storage, &self.info.problem) {
            (Some(storage), _) => Ok(storage),
            (None, problem) => Err(problem.clone().expect("a broken tensor has a problem")),
        }
    }

    /// How to decode the tensor with this id: its `stored` values, or else its real ones. Fails if it is
    /// broken or cannot be dequantized.
    pub fn weight(&self, id: usize, stored: bool) -> Result<Weight> {
        let dtype = self.storage()?.values.dtype;
        match (&self.info.problem, &self.info.unresolved, &self.quantized) {
            (Some(problem), ..) if !stored => Err(problem.clone()),
            (_, Some(why), _) if !stored => Err(error!(Unsupported, "{why}").hint(STORED_HINT)),
            (.., Some(quantized)) if !stored => Ok(quantized.weight.clone()),
            _ => Ok(Weight::plain(dtype, Origin::Tensor { id, nnz: self.info.nnz.map(|nnz| nnz as u64) })),
        }
    }

    pub fn usage(&self) -> Option<Usage> {
        self.clues.consumer.map(|consumer| consumer.usage)
    }

    /// Whether only its values can tell it from a mask. GPT-2 calls its mask `attn.bias`.
    pub fn may_be_mask(&self) -> bool {
        let name = &self.info.name;
        let is_named_as_learned = WEIGHT_WORDS.iter().any(|word| name.ends_with(word))
            || name.ends_with("bias") && self.info.shape.len() < 2;
        let is_used_as_learned = self
            .usage()
            .is_some_and(|usage| usage.is_matrix() || matches!(usage, Usage::Gain | Usage::Variance));
        self.info.role == Role::Weight
            && self.quantized.is_none()
            && !is_named_as_learned
            && !is_used_as_learned
    }
}
