//! What the operators that take a weight allow: where its output channels lie, and whether blocks can replace it.

use super::blocks::Matrix;
use super::original::Original;
use super::values::Channels;
use crate::base::dims::{self, resolve_axis};
use crate::base::dtype::DType;
use crate::base::text::shortened;
use crate::formats::onnx::graph::{Domain, Node, NodeId, TensorId, is_among};
use crate::formats::onnx::quant::Shapes;

/// Why a weight is left as it is.
pub type Reason = String;

/// How stored values arrive at a node: first reshaped, and then with their axes in another order.
#[derive(Clone)]
pub struct Arrival {
    pub shape: Vec<u64>,
    /// For each axis that the node sees, which one of `shape` that is.
    pub order: Vec<usize>,
    pub dtype: DType,
}

/// A node that computes with the weight, or that otherwise needs it as it is.
pub struct Consumer {
    pub node: NodeId,
    pub input: usize,
    pub arrival: Arrival,
    /// The last of the passed nodes on the way to it.
    via: Option<usize>,
}

/// An Identity, Cast, Transpose or reshaping node on the way to consumers.
struct Passed {
    node: NodeId,
    via: Option<usize>,
}

#[derive(Default)]
pub struct Consumers {
    pub all: Vec<Consumer>,
    passed: Vec<Passed>,
    /// Why the weight must still exist under its name, if it must.
    pub pinned: Option<Reason>,
}

fn cannot_take(node: &Node, format: &str) -> Reason {
    format!("The operator {} cannot take it as {format}.", shortened(node.op_type))
}

pub fn unfit_for_int4(fault: &str) -> Reason {
    format!("The int4 operators cannot take a weight that {fault}.")
}

impl Arrival {
    pub fn stored(shape: &[u64], dtype: DType) -> Self {
        Self { shape: shape.to_vec(), order: (0..shape.len()).collect(), dtype }
    }

    pub fn is_transposed(&self) -> bool {
        !self.order.is_sorted()
    }

    /// How they arrive behind `node`, if that only passes them on.
    fn behind(&self, original: &Original, shapes: &Shapes, node: &Node) -> Option<Self> {
        let mut next = self.clone();
        if node.is("Cast") {
            let dtype = DType::from_id(node.integer("to")? as i32).ok();
            next.dtype = dtype.filter(|dtype| matches!(dtype, DType::Float16 | DType::Float32))?;
        } else if node.is("Transpose") {
            let rank = self.order.len();
            let order = match node.attribute("perm") {
                Some(order) => original.graph.integers(order)?,
                None => (0..rank as i64).rev().collect(),
            };
            let axes = order.iter().map(|&axis| Some(self.order[resolve_axis(axis, rank)?]));
            next.order = axes.collect::<Option<_>>()?;
            (order.len() == rank && (0..rank).all(|axis| next.order.contains(&axis))).then_some(())?;
        } else if !node.is("Identity") {
            let shape = shapes.behind(node, &self.shape).filter(|_| !self.is_transposed())?;
            next = Self::stored(&shape, self.dtype);
        }
        Some(next)
    }
}

impl Consumers {
    pub fn of(original: &Original, shapes: &Shapes, id: TensorId, stored: Arrival) -> Self {
        let (graph, mut found) = (&original.graph, Self::default());
        let mut pending = vec![(graph.tensors[id].value, stored, None)];
        while let Some((value, arrival, via)) = pending.pop() {
            for &(id, input) in graph.uses(value) {
                let node = &graph.nodes[id];
                if node.is_replaced || node.is_any(&["Shape", "Size"]) {
                    found.pinned = Some(cannot_take(node, "int4"));
                    continue;
                }
                let may_pass = input == 0 && node.outputs.len() == 1;
                let Some(next) = may_pass.then(|| arrival.behind(original, shapes, node)).flatten() else {
                    found.all.push(Consumer { node: id, input, arrival: arrival.clone(), via });
                    continue;
                };
                if original.gives_output(node) {
                    found.pinned = Some("It also reaches an output of a graph.".into());
                }
                pending.push((node.output(), next, Some(found.passed.len())));
                found.passed.push(Passed { node: id, via });
            }
        }
        found
    }

    /// The passed nodes that lead only to consumers that are replaced.
    pub fn unneeded(&self, is_replaced: impl Fn(&Consumer) -> bool) -> Vec<NodeId> {
        let mut is_needed = vec![false; self.passed.len()];
        for consumer in self.all.iter().filter(|consumer| !is_replaced(consumer)) {
            let mut via = consumer.via;
            while let Some(index) = via.filter(|&index| !is_needed[index]) {
                (is_needed[index], via) = (true, self.passed[index].via);
            }
        }
        (0..is_needed.len()).filter(|&index| !is_needed[index]).map(|index| self.passed[index].node).collect()
    }
}

impl Consumer {
    /// Whether it is a Gather of rows.
    pub fn is_lookup(&self, node: &Node) -> bool {
        let axis = resolve_axis(node.integer("axis").unwrap_or(0), self.arrival.order.len());
        let is_well_formed = node.inputs.len() == 2 && node.outputs.len() == 1;
        node.is("Gather") && is_well_formed && self.input == 0 && axis == Some(0)
    }

    /// Which stored elements belong to one of the node's output channels.
    pub fn channels(&self, node: &Node) -> Result<Channels, Reason> {
        let Arrival { shape, order, .. } = &self.arrival;
        if matches!(self.input, 1 | 2) && node.is_any(&["LSTM", "GRU", "RNN"]) && order[..] == [0, 1, 2] {
            return Ok(Channels { count: shape[0] * shape[1], run: shape[2] });
        }
        let axis = self.channel_axis(node).ok_or_else(|| cannot_take(node, "int8"))?;
        Ok(Channels { count: shape[axis], run: dims::count(&shape[axis + 1..]) })
    }

    /// An axis of the arrival's shape.
    pub fn channel_axis(&self, node: &Node) -> Option<usize> {
        let Arrival { shape, order, .. } = &self.arrival;
        let is_fused = |operators| node.domain == Domain::Microsoft && is_among(operators, node.op_type);
        let is_product = node.is_any(&["MatMul", "Gemm"]) || is_fused(&["FusedMatMul", "FusedGemm"]);
        let axis = match self.input {
            0 if is_product || is_fused(&["MatMulNBits"]) => -2 + i64::from(node.flag("transA")),
            1 if is_product => -1 - i64::from(node.flag("transB")),
            0 if node.is("Gather") => node.integer("axis").unwrap_or(0),
            1 if node.is("Conv") || is_fused(&["FusedConv"]) => 0,
            // With a group for each input channel, axis 1 has only one index.
            1 if node.is("ConvTranspose") => i64::from(shape[*order.get(1)?] != 1),
            1 if is_fused(&["Attention"]) => -1,
            2..=4 if is_fused(&["EmbedLayerNormalization"]) => 0,
            _ => return None,
        };
        Some(order[resolve_axis(axis, order.len())?])
    }

    /// The blocks that it could take in the place of a weight of the shape `stored`.
    pub fn matrix(&self, node: &Node, stored: &[u64]) -> Result<Matrix, Reason> {
        let is_gather = node.is("Gather") && self.input == 0;
        let is_product = node.is_any(&["MatMul", "Gemm"]) && self.input == 1;
        if !(is_gather || is_product) || node.outputs.len() != 1 || node.inputs.len() < 2 {
            return Err(cannot_take(node, "int4"));
        }
        let Arrival { ref shape, dtype, .. } = self.arrival;
        let is_one = |name| node.attribute(name).is_none_or(|factor| factor.f() == 1.0);
        // Blocks have the consumer's shape, and could not be compared with a weight that had quite another.
        let is_long = |length: &&u64| **length != 1;
        let fault = match self.channel_axis(node).filter(|_| shape.len() == 2) {
            None => "has other than two axes",
            _ if !shape.iter().filter(is_long).eq(stored.iter().filter(is_long)) => {
                "is stored in another shape"
            }
            _ if !matches!(dtype, DType::Float32 | DType::Float16) => "is neither float32 nor float16",
            _ if is_gather && !self.is_lookup(node) => "is gathered by columns",
            _ if node.flag("transA") || !is_one("alpha") || !is_one("beta") => {
                "feeds a Gemm with transA, alpha or beta"
            }
            Some(axis) => {
                let (lines, length, is_transposed) = (shape[axis], shape[1 - axis], axis == 1);
                return Ok(Matrix { lines, length, is_transposed, dtype, scale_dtype: dtype });
            }
        };
        Err(unfit_for_int4(fault))
    }
}
