//! Works out from the graph how each weight is quantized. It reads no weights.
//!
//! `trace` follows each tensor forwards to its consumers, and `operators` says what each of those makes
//! of it. Their parameters come from `evaluate`. Where the trace cannot follow, `suspicion` decides
//! whether the tensor is plain data or codes that must be marked.

mod agreement;
mod arithmetic;
mod block_operators;
mod constant;
mod context;
mod dequantize;
mod dynamic;
mod evaluate;
mod failure;
mod finding;
mod fit;
mod linear;
mod operators;
mod reshape;
mod spread;
mod subject;
mod suspicion;
mod tables;
#[cfg(test)]
mod tests;
mod trace;
mod view;

pub use finding::{Finding, Reading};
#[cfg(feature = "write")]
pub use tables::nibble_pairs;

use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::catalog::info::Role;
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, Node, ValueSource};
use constant::Evaluated;
use context::Context;
use subject::Subject;

fn context_of<'a>(graph: &'a Graph<'a>) -> Context<'a> {
    Context::new(graph, operators::is_dequantizer, dequantized)
}

fn dequantized(context: &Context, node: &Node, codes: &Evaluated) -> Result<Weight> {
    Ok(dequantize::read(context, &Subject::new(codes.dtype, &codes.shape, codes.weight.clone()), node)?
        .weight)
}

/// For each tensor, whether it is a scale or a zero point, of a weight or of an activation. All others
/// are given as constants.
pub fn parameter_roles(graph: &Graph, findings: &[Finding]) -> Vec<Role> {
    let (context, mut roles) = (context_of(graph), vec![Role::Constant; findings.len()]);
    for node in &graph.nodes {
        for (input, role) in operators::parameter_inputs(node) {
            if let ValueSource::Tensor(id) = context.uncast(node.input(input)) {
                roles[id] = role;
            }
        }
    }
    for reading in findings.iter().filter_map(Finding::reading) {
        reading.description.scale_ids.iter().for_each(|&id| roles[id] = Role::Scale);
        reading.zero_ids.iter().for_each(|&id| roles[id] = Role::ZeroPoint);
    }
    roles
}

/// One finding for each tensor of the graph.
pub fn find(graph: &Graph) -> Vec<Finding> {
    let context = context_of(graph);
    let mut findings = (0..graph.tensors.len()).map(|id| trace::follow(&context, id)).collect_vec();
    for annotation in &graph.annotations {
        if let ValueSource::Tensor(id) = graph.values[annotation.tensor].source
            && (matches!(findings[id], Finding::Plain) || findings[id].is_unsupported())
            && let Some(subject) = Subject::stored(graph, id)
            && subject.dtype.is_integer()
        {
            findings[id] = match linear::annotated(&context, &subject, annotation) {
                Ok(reading) => Finding::Quantized(reading),
                Err(failure) => Finding::Unresolved(failure.within("In its quantization annotation")),
            };
        }
    }
    // Seen alone, an integer zero point on its way into a weight looks like codes.
    let mut parameters = Vec::new();
    for reading in findings.iter().filter_map(Finding::reading) {
        parameters.extend(reading.zero_ids.iter().chain(&reading.description.scale_ids).copied());
    }
    for id in parameters {
        if findings[id].is_unsupported() {
            findings[id] = Finding::Plain;
        }
    }
    findings
}

/// The shapes that constants take on their way through a graph.
#[cfg(feature = "write")]
pub struct Shapes<'a>(Context<'a>);

#[cfg(feature = "write")]
impl<'a> Shapes<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        Self(context_of(graph))
    }

    /// `None` unless the node only gives its input another shape, which is fixed in the file.
    pub fn behind(&self, node: &Node, old: &[u64]) -> Option<Vec<u64>> {
        (node.is_any(reshape::RESHAPING) && !node.has_open_attribute).then(|| self.0.new_shape(node, old))?
    }
}
