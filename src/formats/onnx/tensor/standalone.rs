//! A file that holds one tensor and nothing else.

use super::header::Dense;
use super::sparse::Sparse;
use crate::base::dtype::DType;
use crate::base::error::{Code, Error, Result, ensure};
use crate::base::host::File;
use crate::base::task::Task;
use crate::base::text::lossy;
use crate::catalog::entry::Storage;
use crate::formats::onnx::proto::{SparseTensorProto, TensorProto};
use crate::formats::onnx::wire::fragment::Fragment;
use crate::formats::onnx::wire::open::{Scanned, scan};
use crate::formats::onnx::wire::schema::Message;
use std::borrow::Cow;

/// The name of the one TensorProto or SparseTensorProto in a file, and where its data lies.
pub async fn read(task: Task<'_>, file: File, is_sparse: bool) -> Result<(String, Storage)> {
    let kind = if is_sparse { Message::Sparse } else { Message::Tensor };
    let Declared { name, body, .. } = Declared::standalone(scan(task, kind, file).await?)?;
    let storage = body.map_err(|error| error.in_tensor(&name))?.into_storage(false);
    Ok((name, storage))
}

#[derive(Clone)]
pub enum Body {
    Dense(Dense),
    Sparse(Box<Sparse>),
}

impl Body {
    pub fn shape(&self) -> &[u64] {
        match self {
            Body::Dense(dense) => &dense.shape,
            Body::Sparse(sparse) => &sparse.shape,
        }
    }

    /// The part that holds the elements.
    pub fn values(&self) -> &Dense {
        match self {
            Body::Dense(dense) => dense,
            Body::Sparse(sparse) => &sparse.values,
        }
    }
}

/// What a message says of itself, sound or not, beside the verdict on it.
#[derive(Clone)]
pub struct Declared {
    pub name: String,
    pub data_type: i32,
    /// Kept only for a broken tensor; a sound one has its shape.
    pub dims: Vec<i64>,
    /// The number of values that a sparse tensor claims.
    pub nnz: Option<i64>,
    pub body: Result<Body>,
}

impl Declared {
    pub fn dense(proto: &TensorProto, fragments: &[Fragment]) -> Self {
        Self::new(Some(proto), &proto.dims, None, Dense::from_proto(proto, fragments).map(Body::Dense))
    }

    pub fn sparse(proto: &SparseTensorProto, fragments: &[Fragment]) -> Self {
        let nnz = proto.values.as_ref().and_then(|values| values.dims.first().copied()).unwrap_or(0);
        let body = Sparse::from_proto(proto, fragments).map(|sparse| Body::Sparse(Box::new(sparse)));
        Self::new(proto.values.as_ref(), &proto.dims, Some(nnz), body)
    }

    pub fn literal(body: Result<Dense>) -> Self {
        let data_type = body.as_ref().map_or(0, |dense| dense.dtype.id().into());
        Self { data_type, ..Self::new(None, &[], None, body.map(Body::Dense)) }
    }

    /// Its dtype and shape, even if it is broken.
    pub fn claimed(&self) -> (Option<DType>, Cow<'_, [u64]>) {
        match &self.body {
            Ok(body) => (Some(body.values().dtype), body.shape().into()),
            Err(_) => {
                (DType::from_id(self.data_type).ok(), self.dims.iter().map(|&size| size as u64).collect())
            }
        }
    }

    fn new(values: Option<&TensorProto>, dims: &[i64], nnz: Option<i64>, body: Result<Body>) -> Self {
        let dims = if body.is_err() {
            dims[..dims.len().min(crate::base::limits::MAX_RANK)].to_vec()
        } else {
            Vec::new()
        };
        let (name, data_type) =
            values.map(|values| (lossy(values.name()), values.data_type())).unwrap_or_default();
        Self { name, data_type, dims, nnz, body }
    }

    /// The tensor of a scanned file. Fails only if the file is of another format altogether.
    pub fn standalone(mut scanned: Scanned) -> Result<Self> {
        ensure!(
            scanned.kind != Message::Sequence,
            WrongFormat,
            "This is a SequenceProto or an OptionalProto, not one tensor. Use openModel, which lists its tensors."
        );
        let mut declared = if scanned.kind == Message::Sparse {
            Self::sparse(&scanned.skeleton.decode()?, &scanned.skeleton.fragments)
        } else {
            Self::dense(&scanned.skeleton.decode()?, &scanned.skeleton.fragments)
        };
        if declared.body.is_err()
            && let Some(error) = scanned.mistaken_format()
        {
            return Err(error);
        }
        declared.body = declared.body.map_err(|error| explain(error, &scanned));
        Ok(declared)
    }
}

/// Other messages can be mistaken for a broken tensor.
fn explain(error: Error, scanned: &Scanned) -> Error {
    if error.0.code == Code::InvalidDtype && !scanned.head.is_empty() {
        error.hint("If the file holds a whole model or a sparse tensor, use openModel.")
    } else {
        error
    }
}
