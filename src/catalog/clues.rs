//! What a model says of a tensor's place and purpose, beyond its public description.

use super::header::FileFormat;
use crate::base::encoding::Encoded;

#[derive(Clone, Copy, Default, Encoded)]
pub struct Clues {
    /// Whether its name says more than a counter does.
    pub has_name: bool,
    /// The same for its label, or for its name if it has none.
    pub has_label: bool,
    /// A hash of the way down to its graph or function.
    pub scope: u64,
    /// A checkpoint has no graph, so its tensors have none.
    pub consumer: Option<Consumer>,
    pub format: FileFormat,
    pub change: Option<Change>,
    /// Whether llama.cpp quantized it by an importance matrix, which may give up a large value that matters little.
    pub has_imatrix: bool,
}

/// What llama.cpp's converter has done to a tensor, going by the model's architecture.
#[derive(Clone, Copy, PartialEq, Eq, Encoded)]
pub enum Change {
    /// In each head, the two halves of the rows take turns.
    Interleaved { heads: u64 },
    /// A norm's gain is 1 more than in the checkpoint.
    PlusOne,
    /// The architecture is one whose conversion we do not know.
    Unknown,
}

/// The first node in which a tensor meets run-time data.
#[derive(Clone, Copy, Encoded)]
pub struct Consumer {
    /// Its position in the model.
    pub node: usize,
    pub input: usize,
    pub usage: Usage,
    /// Whether the tensor's last two axes are swapped against the layout that `usage` states.
    pub is_transposed: bool,
    /// A hash of its operator and of the input.
    pub port: u64,
    /// A hash of its module, or else of its name.
    pub place: Option<u64>,
    /// A hash of the name that PyTorch gives a tensor in this place, such as `layer.0.dense.weight`.
    pub place_label: Option<u64>,
    /// The node whose result a bias is added to, or a batch norm applied to.
    pub follows: Option<usize>,
    /// A batch norm's.
    pub epsilon: Option<f32>,
}

/// What a consumer does with a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Encoded)]
pub enum Usage {
    /// A matrix product, with the layout `[in, out]`.
    Linear,
    /// A convolution: `[out, in, ...]`.
    Kernel,
    /// A transposed convolution: `[in, out, ...]`.
    TransposedKernel,
    /// Matrices of `[directions, gates × hidden, in]`, and their biases.
    Lstm,
    Gru,
    /// Rows are looked up.
    Table,
    Gain,
    Bias,
    /// A batch norm's running statistics.
    Mean,
    Variance,
    /// It is added to attention scores.
    Scores,
    /// A bound, a value to fill with, or the like.
    Setting,
    Other,
}

impl Usage {
    pub fn is_matrix(self) -> bool {
        matches!(self, Self::Linear | Self::Kernel | Self::TransposedKernel | Self::Lstm | Self::Gru)
    }

    /// Whether a tensor that is used in this way has been learned, as a rule.
    pub fn is_learned(self) -> bool {
        !matches!(self, Self::Scores | Self::Setting | Self::Other)
    }
}

/// How frameworks end the name of a layer's matrix or gain.
pub const WEIGHT_WORDS: &[&str] = &["weight", "kernel", "gamma", "scale", "embedding", "embeddings"];
