//! A weight on its way through the graph.

use super::failure::{unresolved, unsupported};
use super::spread::Fitted;
use super::view::View;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, TensorId};

/// A stored tensor, as it reaches a node.
#[derive(Clone)]
pub struct Subject<'a> {
    pub stored_dtype: DType,
    pub shape: &'a [u64],
    /// Its type and its values here, still in the stored layout.
    pub dtype: DType,
    pub weight: Weight,
    pub view: View,
    /// Whether no run-time input, such as Gather's indices, has had a part in it so far.
    pub is_constant: bool,
    /// Whether it is a table that Gather has looked rows up in.
    pub is_gathered: bool,
    /// The constants that the graph has so far multiplied it by, and added or subtracted.
    pub scales: Vec<Fitted>,
    pub offsets: Vec<Fitted>,
}

/// Whether a type is too narrow for weights that are not quantized.
pub fn is_narrow(dtype: DType) -> bool {
    dtype.bits() <= 8 && dtype != DType::Bool
}

pub fn is_full_float(dtype: DType) -> bool {
    dtype.is_float() && !is_narrow(dtype)
}

impl<'a> Subject<'a> {
    pub fn new(dtype: DType, shape: &'a [u64], weight: Weight) -> Self {
        Self {
            stored_dtype: dtype,
            shape,
            dtype,
            weight,
            view: View::of(shape),
            is_constant: true,
            is_gathered: false,
            scales: Vec::new(),
            offsets: Vec::new(),
        }
    }

    /// `None` for a broken tensor.
    pub fn stored(graph: &'a Graph<'a>, id: TensorId) -> Option<Self> {
        let body = graph.tensors[id].declared.body.as_ref().ok()?;
        Some(Self::new(body.values().dtype, body.shape(), body.weight(id)))
    }

    /// Whether its type and shape are those of codes, or of codes packed into int32.
    pub fn may_be_codes(&self) -> bool {
        let dtype = self.stored_dtype;
        match dtype {
            DType::Int32 | DType::Uint32 => self.is_matrix(),
            _ => self.count() > 1 && (is_narrow(dtype) || matches!(dtype, DType::Int16 | DType::Uint16)),
        }
    }

    /// Whether it has two or more axes that are longer than 1.
    pub fn is_matrix(&self) -> bool {
        self.shape.iter().filter(|&&length| length > 1).count() > 1
    }

    pub fn count(&self) -> u64 {
        dims::count(self.shape)
    }

    /// The failure for parameters that cannot be mapped back to the stored elements.
    pub fn unmapped(&self) -> Error {
        if self.is_constant {
            unsupported("Moving elements in this way between a weight and its scales")
        } else {
            unresolved("Which scale an element gets is decided at run time")
        }
    }

    pub fn ordered_shape(&self) -> Result<Vec<u64>> {
        self.view.ordered_shape().ok_or_else(|| self.unmapped())
    }
}
