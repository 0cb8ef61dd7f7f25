//! What the graph says about a tensor's real values.

use crate::base::error::{Code, Error};
use crate::catalog::entry::PendingCheck;
use crate::catalog::info::QuantizationInfo;
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::TensorId;

/// One consumer's reading of a weight.
pub struct Reading {
    pub weight: Weight,
    pub shape: Vec<u64>,
    pub description: QuantizationInfo,
    /// The tensors that its zero point, or any other offset, is made of.
    pub zero_ids: Vec<TensorId>,
    /// What a read must confirm first.
    pub checks: Vec<PendingCheck>,
}

/// What its real values are.
pub enum Finding {
    /// They are the stored ones.
    Plain,
    Quantized(Box<Reading>),
    /// It holds codes, and this is why their real values cannot be given.
    Unresolved(Error),
}

impl Finding {
    pub fn reading(&self) -> Option<&Reading> {
        if let Self::Quantized(reading) = self { Some(reading) } else { None }
    }

    pub(super) fn is_unsupported(&self) -> bool {
        matches!(self, Self::Unresolved(error) if error.code == Code::Unsupported)
    }
}
