//! Where a tensor's bytes are, in the form that the caller who fetches them receives.

use crate::base::dtype::DType;
use crate::base::job::Slot;
use crate::decode::weight::{Origin, Weight};
use crate::formats::onnx::tensor::header::{Dense, Place};
use crate::formats::onnx::tensor::standalone::Body;
use crate::formats::onnx::wire::fragment::Span;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_bytes::ByteBuf;

/// Makes bytes of what the caller must hold between calls without looking inside. They never
/// outlive the process, so their format is free to change.
pub fn seal(value: &impl Serialize) -> ByteBuf {
    ByteBuf::from(postcard::to_allocvec(value).unwrap_or_default())
}

pub fn unseal<T: DeserializeOwned>(bytes: &[u8]) -> crate::base::error::Result<T> {
    postcard::from_bytes(bytes)
        .map_err(|_| crate::base::error::error!(InvalidArgument, "The tensor is not of this model."))
}

pub fn numbers(values: &[u64]) -> Vec<f64> {
    values.iter().map(|&value| value as f64).collect()
}

fn flat_spans(spans: &[Span]) -> Vec<f64> {
    spans.iter().flat_map(|&(start, end)| [start as f64, end as f64]).collect()
}

/// The slot of a tensor's values. The next one is for a sparse tensor's positions.
pub fn slot_of(tensor: usize) -> Slot {
    2 * tensor as Slot
}

/// A tensor's stored values, as the decoder reads them.
pub fn stored_weight(body: &Body, slot: Slot) -> Weight {
    let origin = match body {
        Body::Dense(_) => Origin::Dense(slot),
        Body::Sparse(sparse) => Origin::Sparse { slot, nnz: sparse.values.count() },
    };
    Weight::plain(body.values().dtype, origin)
}

/// One dense tensor, or one of the two parts of a sparse one.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Part {
    pub dtype: DType,
    pub shape: Vec<f64>,
    pub byte_length: f64,
    /// Where the data starts: in the side file if there is one, and else in the model's own.
    pub offset: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// Set if the data is not in the raw layout.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub packed: Option<Packed>,
    /// All of the data, where there is very little.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiny: Option<ByteBuf>,
    /// Starts and ends of the fields that encoding writes back.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<f64>,
}

#[derive(Serialize)]
pub struct Packed {
    /// A sealed [`crate::formats::onnx::tensor::unpack::Fields`].
    pub fields: ByteBuf,
    /// The bytes from `offset` on that hold the fields.
    pub length: f64,
}

#[derive(Serialize)]
pub struct SparseParts {
    pub shape: Vec<f64>,
    pub indices: Option<Part>,
    pub kept: Vec<f64>,
}

#[derive(Serialize)]
pub struct Storage {
    pub values: Part,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sparse: Option<Box<SparseParts>>,
}

impl From<Dense> for Part {
    fn from(dense: Dense) -> Self {
        let (offset, location, packed) = match dense.place {
            Place::Inline(offset) => (offset, None, None),
            Place::External { location, offset } => (offset, Some(location), None),
            Place::Skeleton => (0, None, None),
            Place::Fields(fields) => {
                let (start, end) = fields.extent();
                (
                    start,
                    None,
                    dense
                        .tiny
                        .is_none()
                        .then(|| Packed { fields: seal(&fields), length: (end - start) as f64 }),
                )
            }
        };
        Self {
            dtype: dense.dtype,
            shape: numbers(&dense.shape),
            byte_length: dense.byte_length as f64,
            offset: offset as f64,
            location,
            packed,
            tiny: dense.tiny.map(ByteBuf::from),
            kept: flat_spans(&dense.kept),
        }
    }
}

impl From<Body> for Storage {
    fn from(body: Body) -> Self {
        match body {
            Body::Dense(dense) => Self { values: dense.into(), sparse: None },
            Body::Sparse(sparse) => {
                let (shape, kept) = (numbers(&sparse.shape), flat_spans(&sparse.kept));
                let parts = SparseParts { shape, indices: sparse.indices.map(Part::from), kept };
                Self { values: sparse.values.into(), sparse: Some(Box::new(parts)) }
            }
        }
    }
}
