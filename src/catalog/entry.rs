//! All that is known of one tensor.

use super::info::TensorInfo;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, error};
use crate::decode::weight::{Origin, Weight};

/// A start and an end in the model's file.
pub type Span = (u64, u64);

#[derive(Default, Encoded)]
pub struct Entry {
    pub info: TensorInfo,
    /// `None` if the tensor is broken. A sound one with a problem cannot be dequantized.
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
        span: Span,
        notes: Vec<u8>,
    },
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

/// What pairing goes by, apart from the public description.
#[derive(Default, Encoded)]
pub struct Clues {
    /// Whether its name says more than a counter does.
    pub has_name: bool,
    /// The same for its label, or for its name if it has none.
    pub has_label: bool,
    /// A hash of the way down to its graph or function.
    pub scope: u64,
    /// A hash of the module or the name of its first consumer.
    pub place: Option<u64>,
    /// That consumer's position in the model, and its input.
    pub order: Option<(usize, usize)>,
    /// Whether that consumer takes it with its last two axes swapped.
    pub is_transposed: Option<bool>,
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

impl Storage {
    pub fn indices(&self) -> Option<&Part> {
        self.sparse.as_ref()?.indices.as_ref()
    }

    /// Whether its data must be read, and brought into another form, before any of it can be decoded.
    pub fn is_read_on_load(&self) -> bool {
        self.sparse.is_some() || matches!(self.values.place, Place::Encoded { .. })
    }
}

impl Entry {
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

    /// Why what is read of it is only codes, where reading does not fail for that.
    pub fn unresolved_error(&self) -> Option<Error> {
        self.info
            .unresolved
            .as_ref()
            .filter(|_| self.info.problem.is_none())
            .map(|why| error!(Unsupported, "{why}"))
    }

    /// How to decode the tensor with this id: its `stored` values, or else its real ones. Fails if it is
    /// broken or cannot be dequantized.
    pub fn weight(&self, id: usize, stored: bool) -> Result<Weight> {
        let dtype = self.storage()?.values.dtype;
        match (&self.info.problem, &self.quantized) {
            (Some(problem), _) if !stored => Err(problem.clone()),
            (_, Some(quantized)) if !stored => Ok(quantized.weight.clone()),
            _ => Ok(Weight::plain(dtype, Origin::Tensor { id, nnz: self.info.nnz.map(|nnz| nnz as u64) })),
        }
    }
}
