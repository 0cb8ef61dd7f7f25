//! Validates a sparse tensor from its metadata. `indices` checks the positions themselves.

use super::header::Dense;
use crate::array::indices::check_parts;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::error::{Error, Result, error};
use crate::formats::onnx::proto::SparseTensorProto;
use crate::formats::onnx::wire::fragment::{Fragment, Notes, Span};

#[derive(Clone)]
pub struct Sparse {
    pub shape: Vec<u64>,
    pub values: Dense,
    /// Absent only when there are no values.
    pub indices: Option<Dense>,
    pub kept: Vec<Span>,
}

impl Sparse {
    pub fn from_proto(proto: &SparseTensorProto, all: &[Fragment]) -> Result<Self> {
        let notes = Notes { all, indices: &proto.fragment };
        let part = |part: &Option<_>, name: &str| {
            part.as_ref()
                .map(|part| Dense::from_proto(part, all).map_err(|error| error.within(name)))
                .transpose()
        };
        let validate = || {
            let values = part(&proto.values, "In its values")?;
            let shape = dims::from_stored(&proto.dims)?;
            let indices = part(&proto.indices, "In its indices")?;
            let values =
                values.ok_or_else(|| error!(InvalidSparse, "The sparse tensor has no values field."))?;
            check_parts(&shape, &values.shape, indices.as_ref().map(|part| (part.dtype, &part.shape[..])))?;
            shape.iter().try_for_each(|&size| dims::check_exact(size))?;
            Ok(Self { shape, values, indices, kept: notes.kept().collect_vec() })
        };
        validate().map_err(|error: Error| error.at(notes.offset()))
    }
}
