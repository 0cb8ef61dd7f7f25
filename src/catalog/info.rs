//! The public description of a tensor.

use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Error;

/// One tensor of a model.
#[derive(Clone, Debug, Default, Encoded)]
#[non_exhaustive]
pub struct TensorInfo {
    /// It can be empty, and can repeat across subgraphs.
    pub name: String,
    /// What to call it, where its name says nothing.
    pub label: Option<String>,
    /// What the model uses it for.
    pub role: Role,
    /// `None` where the stored type is missing or unknown.
    pub dtype: Option<DType>,
    /// As stored. Only a broken tensor has negative sizes.
    pub shape: Vec<i64>,
    /// The shape of the real values, where packing makes that another.
    pub logical_shape: Option<Vec<u64>>,
    /// Its size in the raw layout; of the text for strings; of both parts if sparse; 0 if broken.
    pub byte_length: u64,
    /// Where the model declares it.
    pub origin: TensorOrigin,
    /// An index into the header's scopes.
    pub(crate) scope: usize,
    /// An index into the header's nodes, and that node's input.
    pub(crate) consumers: Vec<(usize, usize)>,
    /// The node that computes an activation.
    pub producer: Option<Box<Producer>>,
    /// How many elements a sparse tensor lists.
    pub nnz: Option<i64>,
    /// The side file that holds it.
    pub location: Option<String>,
    /// How it is quantized.
    pub quantization: Option<Box<QuantizationInfo>>,
    /// Why it holds a quantizer's codes whose real values cannot be given.
    pub unresolved: Option<String>,
    /// What is known to be wrong from the metadata alone. A read can still find more.
    pub problem: Option<Error>,
}

/// What a model uses a tensor for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encoded)]
#[non_exhaustive]
pub enum Role {
    /// Learned values, biases and norm gains too.
    Weight,
    /// Of a quantized weight or activation.
    Scale,
    /// The same.
    ZeroPoint,
    /// Shapes, indices, masks, epsilons and the like.
    #[default]
    Constant,
    /// What a node computed in a run.
    Activation,
}

/// The node that computes an activation.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Producer {
    /// Its name, which can be empty.
    pub node: String,
    /// Its operator.
    pub op_type: String,
    /// Whether a very negative number in the activation only stands for a position that is masked out.
    pub(crate) passes_mask: bool,
}

/// Where a model declares a tensor.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encoded)]
#[non_exhaustive]
pub enum TensorOrigin {
    /// In a graph's list of tensors, or in a checkpoint.
    #[default]
    Initializer,
    /// In a Constant node.
    Constant,
    /// In an attribute of any other node.
    Attribute,
}

/// How the graph says that a weight is quantized.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct QuantizationInfo {
    /// The operator that the parameters were found on, or "annotation".
    pub source: String,
    /// "linear", or the table that the codes index: "nf4" or "fp4".
    pub scheme: String,
    /// Of each code.
    pub bits: u32,
    /// What shares a scale.
    pub granularity: Granularity,
    /// An axis of the logical shape. `None` per tensor, and for blocks that run on across rows.
    pub axis: Option<usize>,
    /// How many indices of the axis share a scale.
    pub block_size: Option<u64>,
    /// The scale is the product of these tensors' real values and `scale_factor`.
    pub scale_ids: Vec<usize>,
    /// See `scale_ids`.
    pub scale_factor: f32,
    /// The tensor of its zero points.
    pub zero_point_id: Option<usize>,
    /// Applies where there is no such tensor.
    pub default_zero_point: f32,
}

/// What shares a scale.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
#[non_exhaustive]
pub enum Granularity {
    /// All elements.
    Tensor,
    /// Those at one index of an axis.
    Axis,
    /// A few consecutive ones along an axis.
    Block,
}

impl TensorInfo {
    pub(crate) fn stored_shape(&self) -> Vec<u64> {
        self.shape.iter().map(|&size| size as u64).collect_vec()
    }

    pub(crate) fn shape_of(&self, stored: bool) -> Vec<u64> {
        if stored { self.stored_shape() } else { self.real_shape() }
    }

    /// The shape of the real values.
    pub fn real_shape(&self) -> Vec<u64> {
        self.logical_shape.clone().unwrap_or_else(|| self.stored_shape())
    }
}
