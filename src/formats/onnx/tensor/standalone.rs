//! A file that holds one tensor and nothing else.

use super::header::Dense;
use super::sparse::Sparse;
use crate::base::dtype::DType;
use crate::base::error::{Code, Result, ensure};
use crate::base::host::File;
use crate::base::limits::MAX_RANK;
use crate::base::task::Task;
use crate::base::text::lossy;
use crate::catalog::entry::Storage;
use crate::formats::onnx::proto::{AttributeProto, SparseTensorProto, TensorProto};
use crate::formats::onnx::wire::fragment::{Fragment, Notes};
use crate::formats::onnx::wire::open::{Scanned, instead_of, scan};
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
pub struct Declared {
    pub name: String,
    /// Where its message starts, which gives the file order.
    pub offset: u64,
    data_type: i32,
    /// Empty unless it is broken, since the body has the shape. [`Self::claimed`] gives either.
    broken_dims: Vec<i64>,
    /// The number of values that a sparse tensor claims.
    pub nnz: Option<i64>,
    pub body: Result<Body>,
}

impl Declared {
    pub fn dense(proto: &TensorProto, all: &[Fragment]) -> Self {
        let body = Dense::from_proto(proto, all).map(Body::Dense);
        Self::new(Some(proto), &proto.dims, Notes { all, indices: &proto.fragment }, body)
    }

    pub fn sparse(proto: &SparseTensorProto, all: &[Fragment]) -> Self {
        let (values, notes) = (proto.values.as_ref(), Notes { all, indices: &proto.fragment });
        let nnz = values.and_then(|values| values.dims.first().copied()).unwrap_or(0);
        let body = Sparse::from_proto(proto, all).map(|sparse| Body::Sparse(Box::new(sparse)));
        Self { nnz: Some(nnz), ..Self::new(values, &proto.dims, notes, body) }
    }

    /// The numbers or strings of an attribute, under its name.
    pub fn literal(body: Result<Dense>, attribute: &AttributeProto, all: &[Fragment]) -> Self {
        let notes = Notes { all, indices: &attribute.fragment };
        Self { name: lossy(attribute.name()), ..Self::new(None, &[], notes, body.map(Body::Dense)) }
    }

    /// Its dtype and shape, even if it is broken.
    pub fn claimed(&self) -> (Option<DType>, Cow<'_, [u64]>) {
        match &self.body {
            Ok(body) => (Some(body.values().dtype), body.shape().into()),
            Err(_) => (
                DType::from_id(self.data_type).ok(),
                self.broken_dims.iter().map(|&size| size as u64).collect(),
            ),
        }
    }

    fn new(values: Option<&TensorProto>, dims: &[i64], notes: Notes, body: Result<Body>) -> Self {
        let broken_dims = if body.is_err() { dims[..dims.len().min(MAX_RANK)].to_vec() } else { Vec::new() };
        let (name, data_type) =
            values.map(|values| (lossy(values.name()), values.data_type())).unwrap_or_default();
        Self { name, offset: notes.offset(), data_type, broken_dims, nnz: None, body }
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
        let Err(error) = declared.body else { return Ok(declared) };
        if let Some(error) = instead_of(scanned.expected, &scanned.head) {
            return Err(error);
        }
        // Other messages can be mistaken for a tensor without a dtype.
        let may_be_other = error.code == Code::InvalidDtype && !scanned.head.is_empty();
        let hint = "If the file holds a whole model or a sparse tensor, use openModel.";
        declared.body = Err(if may_be_other { error.hint(hint) } else { error });
        Ok(declared)
    }
}
