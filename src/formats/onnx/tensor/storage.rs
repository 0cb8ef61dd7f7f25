//! Says where a message's data lies, in the catalog's terms.

use super::header::{DataLocation, Dense};
use super::sparse::Sparse;
use super::standalone::Body;
use crate::base::encoding::Encoded;
use crate::catalog::entry::{Part, Place, SparseStorage, Storage};
use crate::catalog::header::FileFormat;
use crate::decode::weight::{Origin, Weight};

impl Body {
    pub fn byte_length(&self) -> u64 {
        let indices = if let Body::Sparse(sparse) = self { sparse.indices.as_ref() } else { None };
        self.values().byte_length.saturating_add(indices.map_or(0, |indices| indices.byte_length))
    }

    /// The stored values of the tensor with this id.
    pub fn weight(&self, id: usize) -> Weight {
        let nnz = matches!(self, Body::Sparse(_)).then(|| self.values().count());
        Weight::plain(self.values().dtype, Origin::Tensor { id, nnz })
    }

    /// With `prefers_copy`, tiny data is taken along, which saves reading it again.
    pub fn into_storage(self, prefers_copy: bool) -> Storage {
        let part = |Dense { dtype, shape, place, tiny, kept, .. }| {
            let place = match (place, tiny) {
                (DataLocation::Inline(offset), tiny) if tiny.is_none() || !prefers_copy => {
                    Place::File { offset }
                }
                (DataLocation::External { location, offset }, _) => {
                    Place::SideFile { location, offset, file_size: None }
                }
                (DataLocation::Fields(fields), None) => Place::Encoded {
                    format: FileFormat::Onnx,
                    span: fields.extent(),
                    notes: fields.to_bytes(),
                },
                (_, tiny) => Place::Catalog(tiny.unwrap_or_default()),
            };
            Part { dtype, shape, place, kept }
        };
        match self {
            Body::Dense(dense) => Storage { values: part(dense), sparse: None },
            Body::Sparse(sparse) => {
                let Sparse { shape, values, indices, kept } = *sparse;
                let sparse = SparseStorage { shape, indices: indices.map(part), kept };
                Storage { values: part(values), sparse: Some(Box::new(sparse)) }
            }
        }
    }
}
