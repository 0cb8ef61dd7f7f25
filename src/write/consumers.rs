//! What the operators that take a weight allow: where its output channels lie, and whether blocks can replace it.

use super::blocks::Matrix;
use super::source::Source;
use crate::base::dims::resolve_axis;
use crate::base::dtype::DType;
use crate::base::text::shortened;
use crate::formats::onnx::graph::{Domain, Node, NodeId, TensorId, is_among};
use std::ops::Range;

/// Why a weight is left as it is.
pub type Reason = String;

/// A node that computes with the weight.
#[derive(Clone, Copy)]
pub struct Consumer {
    pub node: NodeId,
    input: usize,
    /// How the weight arrives there.
    is_transposed: bool,
    dtype: DType,
}

pub struct Consumers {
    pub all: Vec<Consumer>,
    /// The Identity, Cast and Transpose nodes on the way to them.
    pub passed: Vec<NodeId>,
    /// Why the weight must still exist under its name, if it must.
    pinned: Option<Reason>,
}

fn cannot_take(node: &Node, format: &str) -> Reason {
    format!("The operator {} cannot take it as {format}.", shortened(node.op_type))
}

impl Consumers {
    pub fn of(source: &Source, id: TensorId, dtype: DType, shape: &[u64]) -> Self {
        let (graph, mut found) = (&source.graph, Self { all: Vec::new(), passed: Vec::new(), pinned: None });
        let mut pending = vec![(graph.tensors[id].value, false, dtype)];
        while let Some((value, is_transposed, dtype)) = pending.pop() {
            for &(id, input) in graph.uses(value) {
                let node = &graph.nodes[id];
                if node.is_replaced || node.is("Shape Size") {
                    found.pinned = Some(cannot_take(node, "int4"));
                    continue;
                }
                let order = node.attribute("perm").map(|perm| graph.integers(perm).unwrap_or_default());
                let cast = node.integer("to").and_then(|id| DType::from_id(id as i32).ok());
                let next = match cast {
                    _ if input > 0 || node.outputs.len() != 1 => None,
                    _ if node.is("Identity") => Some((is_transposed, dtype)),
                    _ if node.is("Transpose") && shape.len() == 2 => {
                        Some((is_transposed != order.is_none_or(|order| order == [1, 0]), dtype))
                    }
                    Some(to @ (DType::Float16 | DType::Float32)) if node.is("Cast") => {
                        Some((is_transposed, to))
                    }
                    _ => None,
                };
                let Some((is_transposed, dtype)) = next else {
                    found.all.push(Consumer { node: id, input, is_transposed, dtype });
                    continue;
                };
                if node.proto.output.iter().any(|name| source.outputs.get(name).is_some()) {
                    found.pinned = Some("It also reaches an output of a graph.".into());
                }
                found.passed.push(id);
                pending.push((node.output(), is_transposed, dtype));
            }
        }
        found
    }

    /// The axes of the stored weight that number its output channels. If consumers differ, the first decides:
    /// they all get the same floats, so any choice is right.
    pub fn channel_axes(&self, source: &Source, shape: &[u64]) -> Result<Range<usize>, Reason> {
        let mut first = None;
        for consumer in &self.all {
            let node = &source.graph.nodes[consumer.node];
            let axes = consumer.channel_axes(node, shape).ok_or_else(|| cannot_take(node, "int8"))?;
            first.get_or_insert(axes);
        }
        first.ok_or_else(|| UNUSED.into())
    }

    /// The form in which every consumer can be replaced by MatMulNBits or GatherBlockQuantized.
    pub fn matrix(&self, source: &Source, shape: &[u64]) -> Result<Matrix, Reason> {
        let (mut form, mut has_product, mut has_lookup) = (None, false, false);
        for consumer in &self.all {
            let node = &source.graph.nodes[consumer.node];
            let is_lookup = node.is("Gather") && consumer.input == 0;
            let is_product = node.is("MatMul Gemm") && consumer.input == 1;
            if !(is_lookup || is_product) || node.outputs.len() != 1 || node.inputs.len() < 2 {
                return Err(cannot_take(node, "int4"));
            }
            let is_one = |name| node.attribute(name).is_none_or(|factor| factor.f() == 1.0);
            let line_axis = consumer.channel_axes(node, shape).map(|axes| axes.start);
            let fault = match () {
                _ if shape.len() != 2 => "has other than two axes",
                _ if !matches!(consumer.dtype, DType::Float32 | DType::Float16) => {
                    "is neither float32 nor float16"
                }
                _ if is_lookup && line_axis != Some(consumer.is_transposed.into()) => {
                    "is gathered by columns"
                }
                _ if node.flag("transA") || !is_one("alpha") || !is_one("beta") => {
                    "feeds a Gemm with transA, alpha or beta"
                }
                _ if *form.get_or_insert((line_axis, consumer.dtype)) != (line_axis, consumer.dtype) => {
                    "is shared in two layouts or types"
                }
                _ => "",
            };
            if !fault.is_empty() {
                return Err(format!("The int4 operators cannot take a weight that {fault}."));
            }
            (has_product, has_lookup) = (has_product || is_product, has_lookup || is_lookup);
        }
        self.pinned.clone().map_or(Ok(()), Err)?;
        let Some((Some(axis), dtype)) = form else { return Err(UNUSED.into()) };
        let (lines, length) = (shape[axis], shape[1 - axis]);
        // The rows of a table are not padded, and those of a MatMulNBits weight are.
        let multiple = if has_product { 32 } else { 2 };
        if has_lookup && !length.is_multiple_of(multiple) {
            return Err(format!(
                "The int4 operator for this Gather needs rows of a multiple of {multiple} values."
            ));
        }
        Ok(Matrix { lines, length, is_transposed: axis == 1, is_padded: has_product, dtype })
    }
}

const UNUSED: &str = "No operator computes with it.";

impl Consumer {
    fn channel_axes(self, node: &Node, shape: &[u64]) -> Option<Range<usize>> {
        let is_fused = |operators| node.domain == Domain::Microsoft && is_among(operators, node.op_type);
        let is_product = node.is("MatMul Gemm") || is_fused("FusedMatMul FusedGemm");
        let axis = match self.input {
            0 if is_product => -2 + i64::from(node.flag("transA")),
            1 if is_product => -1 - i64::from(node.flag("transB")),
            0 if node.is("Gather") => node.integer("axis").unwrap_or(0),
            1 if node.is("Conv") || is_fused("FusedConv") => 0,
            // With a group for each input channel, axis 1 has only one index.
            1 if node.is("ConvTranspose") => i64::from(shape.get(1) != Some(&1)),
            1 | 2 if node.is("LSTM GRU RNN") && shape.len() == 3 => return Some(0..2),
            1 if is_fused("Attention") => -1,
            2..=4 if is_fused("EmbedLayerNormalization") => 0,
            _ => return None,
        };
        let axis = resolve_axis(axis, shape.len())? ^ usize::from(self.is_transposed);
        Some(axis..axis + 1)
    }
}
