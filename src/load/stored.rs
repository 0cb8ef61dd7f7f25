//! A whole tensor as it is stored, for a caller to keep.

use super::files::Files;
use crate::array::indices::linearize;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::host::{File, FileId, FileRange};
use crate::base::job::Needs;
use crate::base::task::Task;
use crate::catalog::entry::{Located, Part, Span, Storage};
use crate::formats::tensor_proto;

/// Dense data in the raw layout, in memory. It is borrowed from a file that is.
#[derive(Encoded)]
pub struct StoredArray {
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub data: FileRange,
    pub text: Option<FileRange>,
    /// The fields that encoding writes back.
    pub kept: Option<FileId>,
}

#[derive(Encoded)]
pub struct StoredTensor {
    pub values: StoredArray,
    pub sparse: Option<StoredSparse>,
}

#[derive(Encoded)]
pub struct StoredSparse {
    pub shape: Vec<u64>,
    pub indices: Option<StoredArray>,
    /// The checked row-major positions, as `u64`.
    pub positions: FileId,
    pub kept: Option<FileId>,
}

impl Files {
    async fn kept(&self, task: Task<'_>, spans: &[Span]) -> Result<Option<FileId>> {
        if spans.is_empty() {
            return Ok(None);
        }
        let (mut needs, mut length) = (Needs::default(), 0);
        for &(start, end) in spans {
            needs.add(self.main.id.at(start), end - start);
            length += end - start;
        }
        let mut to = task.host().create(length)?.at(0);
        task.fetch(needs).await?;
        for &(start, end) in spans {
            task.host().copy(self.main.id.at(start), end - start, to)?;
            to = to.plus(end - start);
        }
        Ok(Some(to.file))
    }

    async fn array(&mut self, task: Task<'_>, part: &Part, kept: &[Span]) -> Result<StoredArray> {
        let kept = self.kept(task, kept).await?;
        let Located { data, text } = self.locate(task, part).await?;
        let data = task.hold(data).await?;
        Ok(StoredArray { dtype: part.dtype, shape: part.shape.clone(), data, text, kept })
    }

    /// Without `keeps_fields`, the fields that encoding writes back are not read.
    pub async fn tensor(
        &mut self,
        task: Task<'_>,
        storage: &Storage,
        keeps_fields: bool,
    ) -> Result<StoredTensor> {
        let wanted = |spans| if keeps_fields { spans } else { &[][..] };
        let share = if storage.sparse.is_some() { 0.4 } else { 1.0 };
        let values = self.array(task.part(0.0, share), &storage.values, wanted(&storage.values.kept)).await?;
        let Some(sparse) = &storage.sparse else { return Ok(StoredTensor { values, sparse: None }) };
        let (indices, positions) = match &sparse.indices {
            Some(part) => {
                let indices = self.array(task.part(0.4, 0.8), part, wanted(&part.kept)).await?;
                let (task, from) = (task.part(0.8, 1.0), indices.data.address());
                (Some(indices), linearize(task, &sparse.shape, from, part.dtype, &part.shape).await?)
            }
            None => (None, task.host().create(0)?),
        };
        let kept = self.kept(task.part(0.8, 1.0), wanted(&sparse.kept)).await?;
        let sparse = Some(StoredSparse { shape: sparse.shape.clone(), indices, positions, kept });
        Ok(StoredTensor { values, sparse })
    }
}

/// The name and data of a file that is one TensorProto or SparseTensorProto.
pub async fn parse(task: Task<'_>, file: File, is_sparse: bool) -> Result<(String, StoredTensor)> {
    let (name, storage) = tensor_proto::read(task, file, is_sparse).await?;
    let tensor = match storage.values.location().or_else(|| storage.indices()?.location()) {
        Some(location) => {
            Err(error!(ExternalData, "Use openModel, which reads side files.").in_side_file(location))
        }
        None => Files::new(file).tensor(task, &storage, true).await,
    };
    tensor.map_err(|error| error.in_tensor(&name)).map(|tensor| (name, tensor))
}
