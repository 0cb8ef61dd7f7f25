//! Works out from the graph how each weight is quantized. It reads no weights.
//!
//! `trace` follows each tensor forwards to its consumers, and `operators` says what each of those makes
//! of it. Their parameters come from `evaluate`. Where the trace cannot follow, `suspicion` decides
//! whether the tensor is plain data or codes that must be marked.

mod agreement;
mod arithmetic;
mod block_operators;
mod context;
mod dequantize;
mod dynamic;
mod evaluate;
mod failure;
mod linear;
mod operators;
mod spread;
mod suspicion;
mod tables;
#[cfg(test)]
mod tests;
mod trace;
mod view;

#[cfg(feature = "write")]
pub use {tables::nibble_pairs, view::Shapes};

use crate::base::error::{Code, Error};
use crate::catalog::entry::PendingCheck;
use crate::catalog::info::{Granularity, QuantizationInfo};
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, Source, TensorId};
use crate::formats::onnx::usage::Role;
use context::Context;

/// One consumer's reading of a weight.
pub struct Reading {
    pub weight: Weight,
    pub shape: Vec<u64>,
    pub description: QuantizationInfo,
    /// The tensors that its zero point, or any other offset, is made of.
    pub zero_ids: Vec<TensorId>,
}

pub struct Quantization {
    pub reading: Box<Reading>,
    pub checks: Vec<PendingCheck>,
}

/// What the graph says about a tensor's real values.
pub enum Finding {
    /// They are the stored ones.
    Plain,
    Quantized(Box<Quantization>),
    /// It holds codes, and this is why their real values cannot be given.
    Unresolved(Error),
}

impl Finding {
    pub fn quantization(&self) -> Option<&Quantization> {
        if let Self::Quantized(quantization) = self { Some(quantization) } else { None }
    }

    fn is_unsupported(&self) -> bool {
        matches!(self, Self::Unresolved(error) if error.code == Code::Unsupported)
    }
}

/// For each tensor, whether it is a scale or a zero point, of a weight or of an activation. All others
/// are given as constants.
pub fn parameter_roles(graph: &Graph, findings: &[Finding]) -> Vec<Role> {
    let (context, mut roles) = (Context::new(graph), vec![Role::Constant; findings.len()]);
    for node in &graph.nodes {
        for (input, role) in operators::parameter_inputs(node) {
            if let Source::Tensor(id) = context.uncast(node.input(input)) {
                roles[id] = role;
            }
        }
    }
    for Quantization { reading, .. } in findings.iter().filter_map(Finding::quantization) {
        reading.description.scale_ids.iter().for_each(|&id| roles[id] = Role::Scale);
        reading.zero_ids.iter().for_each(|&id| roles[id] = Role::ZeroPoint);
    }
    roles
}

/// One finding for each tensor of the graph.
pub fn find(graph: &Graph) -> Vec<Finding> {
    let context = Context::new(graph);
    let mut findings: Vec<_> = (0..graph.tensors.len()).map(|id| trace::follow(&context, id)).collect();
    for annotation in &graph.annotations {
        if let Source::Tensor(id) = graph.values[annotation.tensor].source
            && (matches!(findings[id], Finding::Plain) || findings[id].is_unsupported())
            && let Some(subject) = context.subject(id)
            && subject.dtype.is_integer()
        {
            findings[id] = match linear::annotated(&context, &subject, annotation) {
                Ok(reading) => Finding::Quantized(Box::new(Quantization { reading, checks: Vec::new() })),
                Err(failure) => Finding::Unresolved(failure.within("In its quantization annotation")),
            };
        }
    }
    // Seen alone, an integer zero point on its way into a weight looks like codes.
    let mut parameters = Vec::new();
    for Quantization { reading, .. } in findings.iter().filter_map(Finding::quantization) {
        parameters.extend(reading.zero_ids.iter().chain(&reading.description.scale_ids).copied());
    }
    for id in parameters {
        if findings[id].is_unsupported() {
            findings[id] = Finding::Plain;
        }
    }
    findings
}
