//! The graph as the operators' rules see it, and the budgets that bound the work on it.

use super::constant::Evaluated;
use super::failure::unresolved;
use super::reshape::RESHAPING;
use crate::base::error::Result;
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, Node, ValueId, ValueSource};
use std::cell::Cell;

/// Bounds the recursion, the time and the size of an expression's value. Identities do not count.
pub const MAX_EVALUATED_NODES: usize = 32;

/// The real values that a dequantizer makes of constant codes.
type Dequantize = fn(&Context, &Node, &Evaluated) -> Result<Weight>;

pub struct Context<'a> {
    pub graph: &'a Graph<'a>,
    /// For each value, its source with every Identity on the way left out.
    sources: Vec<ValueSource>,
    /// All traces together may cross a few times as many edges as there are. Paths can join at Concat
    /// or Add, so without this a graph could make them quadratic, or endless.
    edges_left: Cell<usize>,
    /// The same for `suspicion`, apart so that it cannot use up what the traces need.
    pub suspicion_edges_left: Cell<usize>,
    /// What is left of [`MAX_EVALUATED_NODES`] for the expression that is being evaluated, if one is.
    pub nodes_left: Cell<Option<usize>>,
    pub scale_depth: Cell<usize>,
    /// A scale can itself be quantized, so evaluating one calls back into the operators' rules.
    pub is_dequantizer: fn(&Node) -> bool,
    pub dequantize: Dequantize,
}

impl<'a> Context<'a> {
    pub fn new(graph: &'a Graph<'a>, is_dequantizer: fn(&Node) -> bool, dequantize: Dequantize) -> Self {
        let is_copy =
            |source| matches!(source, ValueSource::Output(node, 0) if graph.nodes[node].is("Identity"));
        // A copy that no real source leads to, as in a cycle, stays unknown.
        let mut sources = vec![ValueSource::Input; graph.values.len()];
        let (mut pending, mut edges) = (Vec::new(), 0);
        for (root, value) in graph.values.iter().enumerate().filter(|(_, value)| !is_copy(value.source)) {
            pending.push(root);
            while let Some(copy) = pending.pop() {
                sources[copy] = value.source;
                let uses = &graph.values[copy].uses;
                edges += uses.len();
                let copiers =
                    uses.iter().filter(|&&(node, input)| input == 0 && graph.nodes[node].is("Identity"));
                pending.extend(copiers.filter_map(|&(node, _)| graph.nodes[node].output()));
            }
        }
        let edges_left = Cell::new(8 * edges + (1 << 16));
        Self {
            graph,
            sources,
            suspicion_edges_left: edges_left.clone(),
            edges_left,
            nodes_left: Cell::new(None),
            scale_depth: Cell::new(0),
            is_dequantizer,
            dequantize,
        }
    }

    /// Call it for each edge that a trace crosses.
    pub fn cross_edge(&self) -> Result<()> {
        let left = self.edges_left.get().checked_sub(1);
        self.edges_left.set(left.ok_or_else(|| unresolved("The graph has too many paths to follow"))?);
        Ok(())
    }

    pub fn source(&self, value: Option<ValueId>) -> ValueSource {
        value.map_or(ValueSource::Input, |value| self.sources[value])
    }

    /// The node whose first output is `value`.
    pub fn producer(&self, value: Option<ValueId>) -> Option<&'a Node<'a>> {
        match self.source(value) {
            ValueSource::Output(node, 0) => Some(&self.graph.nodes[node]),
            _ => None,
        }
    }

    /// The source of `value` before any casts, reshapes and transposes.
    pub fn uncast(&self, mut value: Option<ValueId>) -> ValueSource {
        for _ in 0..MAX_EVALUATED_NODES {
            match self.producer(value) {
                Some(node) if node.is_any(&["Cast", "CastLike", "Transpose"]) || node.is_any(RESHAPING) => {
                    value = node.input(0)
                }
                _ => break,
            }
        }
        self.source(value)
    }

    /// That node, if `value` is its output `index` before any casts, reshapes and transposes.
    pub fn uncast_producer(
        &self,
        value: Option<ValueId>,
        index: usize,
        operator: &str,
    ) -> Option<&'a Node<'a>> {
        let ValueSource::Output(node, output) = self.uncast(value) else { return None };
        Some(&self.graph.nodes[node]).filter(|node| output == index && node.is(operator))
    }

    pub fn rank(&self, value: Option<ValueId>) -> Option<usize> {
        match self.source(value) {
            ValueSource::Tensor(id) => {
                Some(self.graph.tensors[id].declared.body.as_ref().ok()?.shape().len())
            }
            _ => self.graph.values[value?].rank.map(usize::from),
        }
    }
}
