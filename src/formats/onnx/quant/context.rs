//! What the operators' rules are written in: the graph, and a weight on its way through it.

use super::evaluate::{Constant, MAX_EVALUATED_NODES};
use super::failure::{unresolved, unsupported};
use super::spread::Fitted;
use super::view::{RESHAPING, View};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, Node, Source, TensorId, ValueId};
use std::cell::Cell;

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

impl Subject<'_> {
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

pub struct Context<'a> {
    pub graph: &'a Graph<'a>,
    /// For each value, its source with every Identity on the way left out.
    sources: Vec<Source>,
    /// All traces together may cross a few times as many edges as there are. Paths can join at Concat
    /// or Add, so without this a graph could make them quadratic, or endless.
    edges_left: Cell<usize>,
    /// The same for `suspicion`, apart so that it cannot use up what the traces need.
    pub suspicion_edges_left: Cell<usize>,
    /// What is left of [`MAX_EVALUATED_NODES`] for the expression that is being evaluated, if one is.
    pub nodes_left: Cell<Option<usize>>,
    pub scale_depth: Cell<usize>,
}

impl<'a> Context<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let is_copy = |source| matches!(source, Source::Output(node, 0) if graph.nodes[node].is("Identity"));
        // A copy that no real source leads to, as in a cycle, stays unknown.
        let mut sources = vec![Source::Input; graph.values.len()];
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
        }
    }

    /// Call it for each edge that a trace crosses.
    pub fn cross_edge(&self) -> Result<()> {
        let left = self.edges_left.get().checked_sub(1);
        self.edges_left.set(left.ok_or_else(|| unresolved("The graph has too many paths to follow"))?);
        Ok(())
    }

    pub fn source(&self, value: Option<ValueId>) -> Source {
        value.map_or(Source::Input, |value| self.sources[value])
    }

    /// The node whose first output is `value`.
    pub fn producer(&self, value: Option<ValueId>) -> Option<&'a Node<'a>> {
        match self.source(value) {
            Source::Output(node, 0) => Some(&self.graph.nodes[node]),
            _ => None,
        }
    }

    /// The source of `value` before any casts, reshapes and transposes.
    pub fn uncast(&self, mut value: Option<ValueId>) -> Source {
        for _ in 0..MAX_EVALUATED_NODES {
            match self.producer(value) {
                Some(node) if node.is("Cast CastLike Transpose") || node.is(RESHAPING) => {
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
        let Source::Output(node, output) = self.uncast(value) else { return None };
        Some(&self.graph.nodes[node]).filter(|node| output == index && node.is(operator))
    }

    /// `None` for a broken tensor.
    pub fn subject(&self, id: TensorId) -> Option<Subject<'a>> {
        let body = self.graph.tensors[id].declared.body.as_ref().ok()?;
        Some(Subject::new(body.values().dtype, body.shape(), body.weight(id)))
    }

    pub fn rank(&self, value: Option<ValueId>) -> Option<usize> {
        match self.source(value) {
            Source::Tensor(id) => Some(self.subject(id)?.shape.len()),
            _ => self.graph.values[value?].rank.map(usize::from),
        }
    }

    /// A scale and its optional zero point.
    pub fn scale_and_zero(
        &self,
        scale: Option<ValueId>,
        zero: Option<ValueId>,
    ) -> Result<(Constant, Option<Constant>)> {
        let (scale, zero) = (self.constant(scale, "scale")?, self.optional(zero, "zero point")?);
        scale.require_float()?;
        Ok((scale, zero))
    }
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
}
