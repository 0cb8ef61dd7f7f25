//! What the graph uses each tensor for: its final consumers, and its role.

use super::consumer::usage;
use super::graph::{Graph, Node, NodeId, TensorId, TensorOrigin, ValueId, is_among};
use super::purpose::{Purpose, purpose};
use super::quant::{self, Finding};
use crate::base::dims;
use crate::catalog::clues::Usage;
use crate::catalog::info::Role;
use crate::formats::roles::is_buffer;

/// The search for one tensor's consumers ends after this many edges, which keeps a whole model linear.
const MAX_EDGES: u32 = 64;

/// A node where a tensor meets run-time data, after any dequantizers, casts and transposes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FinalUse {
    pub node: NodeId,
    pub input: usize,
    /// Whether the last two axes of the real values are swapped against what a plain MatMul, Conv or
    /// LSTM would take: by a Transpose on the way, by `transB`, or by the operator, as in MatMulNBits.
    pub is_transposed: bool,
}

fn takes_transposed(graph: &Graph, node: &Node, input: usize) -> bool {
    match (node.op_type, input) {
        (b"Transpose", _) => node.attribute("perm").is_none_or(|perm| {
            matches!(graph.integers(perm).as_deref(), Some([rest @ .., a, b]) if (*b, *a) == (rest.len() as i64, rest.len() as i64 + 1))
        }),
        (b"MatMulNBits" | b"MatMulBnb4", 1) | (b"DynamicQuantizeLSTM", 1 | 2) => true,
        (_, 0) => node.flag("transA"),
        (b"QGemm", _) => input == 3 && node.flag("transB"),
        _ => input == 1 && node.flag("transB"),
    }
}

struct Search<'a> {
    graph: &'a Graph<'a>,
    edges_left: u32,
    found: Vec<FinalUse>,
}

impl Search<'_> {
    fn follow(&mut self, value: Option<ValueId>, is_transposed: bool) {
        let graph = self.graph;
        for &(id, input) in graph.uses(value) {
            let Some(edges_left) = self.edges_left.checked_sub(1) else { return };
            self.edges_left = edges_left;
            let node = &graph.nodes[id];
            if node.is_replaced || node.is_any(&["Shape", "Size"]) {
                continue;
            }
            let (is_transposed, before) =
                (is_transposed != takes_transposed(graph, node, input), self.found.len());
            let prepares = graph.is_constant(node.output()) && purpose(graph, node, input).is_none()
                || input == 0 && node.op_type.ends_with(b"uantizeLinear")
                || node.is_link();
            if prepares {
                node.outputs
                    .clone()
                    .take(MAX_EDGES as usize)
                    .for_each(|output| self.follow(Some(output), is_transposed));
            }
            if self.found.len() == before && !node.is_link() {
                self.found.push(FinalUse { node: id, input, is_transposed });
            }
        }
    }
}

/// A tensor's final consumers, in graph order. Of very many, the first few dozen.
pub fn consumers(graph: &Graph, id: TensorId) -> Vec<FinalUse> {
    let mut search = Search { graph, edges_left: MAX_EDGES, found: Vec::new() };
    search.follow(graph.tensors[id].value, false);
    search.found
}

/// The role of each tensor. `findings` are those of [`quant::find`].
pub fn roles(graph: &Graph, findings: &[Finding]) -> Vec<Role> {
    let mut roles = quant::parameter_roles(graph, findings);
    for (id, role) in roles.iter_mut().enumerate() {
        if *role == Role::Constant && is_learned(graph, id, &findings[id]) {
            *role = Role::Weight;
        }
    }
    roles
}

fn is_learned(graph: &Graph, id: TensorId, finding: &Finding) -> bool {
    let tensor = &graph.tensors[id];
    let (name, (dtype, shape)) = (&tensor.declared.name, tensor.declared.claimed());
    let is_real = dtype.is_some_and(|dtype| dtype.is_float() || dtype.complex_part().is_some());
    if !is_real && matches!(finding, Finding::Plain) || is_buffer(name) {
        return false;
    }
    let consumers = consumers(graph, id);
    let mut purposes = consumers.iter().map(|found| purpose(graph, &graph.nodes[found.node], found.input));
    // What is added to attention scores is a mask, unless it is named as a module's parameter is.
    let is_mask =
        |found: &FinalUse| usage(graph, &graph.nodes[found.node], found.input, &shape) == Usage::Scores;
    let is_parameter = name.contains('.') && !name.ends_with("_output_0") || name.ends_with("bias");
    if !is_parameter && !consumers.is_empty() && consumers.iter().all(is_mask) {
        return false;
    }
    if dims::count(&shape) > 1 {
        return consumers.is_empty() || purposes.any(|purpose| purpose != Some(Purpose::Setting));
    }
    // A single number is most often an epsilon or a factor, so it needs a sign of being learned.
    match tensor.origin {
        TensorOrigin::Attribute => is_among(&["coefficients", "intercepts"], name.as_bytes()),
        _ if name.ends_with("weight") || name.ends_with("bias") => true,
        _ => {
            !shape.is_empty()
                && purposes.any(|purpose| purpose.is_some_and(|purpose| purpose != Purpose::Setting))
        }
    }
}
