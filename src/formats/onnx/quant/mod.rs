//! Works out from the graph how each weight is quantized. It reads no weights.
//!
//! Each tensor is followed forwards, through operators that only move elements, to its consumers.
//! Such an operator has one data input, so every node is reached once and no cycle is ever entered.
//! `operators` says what each consumer makes of it.

mod agreement;
mod context;
mod dequantize;
mod dynamic;
pub mod given;
mod linear;
mod operators;
mod packed;
mod view;

use crate::base::error::{Code, Error, Result, error};
use crate::decode::weight::Weight;
use crate::formats::onnx::graph::{Graph, NodeId, Source, TensorId};
use crate::formats::onnx::usage::Role;
use context::{Context, Miss, Subject};
use serde::{Deserialize, Serialize};
use view::View;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Granularity {
    Tensor,
    Axis,
    Block,
}

/// The public account of a weight's quantization.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Description {
    pub source: String,
    pub scheme: &'static str,
    pub bits: u32,
    pub granularity: Granularity,
    pub axis: Option<usize>,
    pub block_size: Option<f64>,
    pub scale_ids: Vec<TensorId>,
    pub scale_factor: f32,
    pub zero_point_id: Option<TensorId>,
    pub default_zero_point: f32,
}

/// How a quantizer has arranged a weight's axes, against the float weight that it came from.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Layout {
    Original,
    /// `[K, N]`, even if the original was a Gemm's `[N, K]`.
    MatMul,
    /// `[N, K]`.
    OutputsFirst,
    /// The last two axes are swapped.
    Swapped,
}

/// One consumer's reading of a weight.
pub struct Found {
    pub weight: Weight,
    pub shape: Vec<u64>,
    pub description: Description,
    pub layout: Layout,
}

/// `count` parameters of two consumers, which are stored apart and may or may not be equal.
pub struct Doubt {
    pub sides: [Weight; 2],
    pub count: u64,
    /// What to say if they differ.
    pub error: Error,
}

pub struct Quantization {
    pub found: Found,
    pub doubts: Vec<Doubt>,
}

/// What the graph says about a tensor's real values.
pub enum Finding {
    /// They are the stored ones.
    Plain,
    Quantized(Box<Quantization>),
    /// It holds codes, and the file does not fix their real values. Reading gives the stored numbers.
    Unresolved(Error),
    /// Reading real values fails with this `UNSUPPORTED` or `INVALID_QUANTIZATION`.
    Refused(Error),
}

impl Finding {
    pub fn quantization(&self) -> Option<&Quantization> {
        if let Self::Quantized(quantization) = self { Some(quantization) } else { None }
    }

    /// Why it holds codes whose real values cannot be given.
    pub fn unresolved(&self) -> Option<&str> {
        if let Self::Unresolved(error) | Self::Refused(error) = self { Some(&error.0.message) } else { None }
    }
}

impl Quantization {
    /// Every tensor that it reads: the weight, its scales, zero points and group indices. Some may repeat.
    pub fn tensors(&self) -> Vec<TensorId> {
        let mut tensors = Vec::new();
        for weight in self.doubts.iter().flat_map(|doubt| &doubt.sides).chain([&self.found.weight]) {
            weight.clone().visit_slots(&mut |slot| tensors.push(*slot as usize / 2));
        }
        tensors
    }
}

/// For each tensor, whether it is a scale or a zero point, of a weight or of an activation. All others
/// are given as constants.
pub fn parameter_roles(graph: &Graph, findings: &[Finding]) -> Vec<Role> {
    let mut roles = vec![Role::Constant; findings.len()];
    for Quantization { found, .. } in findings.iter().filter_map(Finding::quantization) {
        found.description.scale_ids.iter().for_each(|&id| roles[id] = Role::Scale);
        found.description.zero_point_id.iter().for_each(|&id| roles[id] = Role::ZeroPoint);
    }
    for node in graph.nodes.iter().filter(|node| node.is("QuantizeLinear DequantizeLinear")) {
        for (input, role) in [(1, Role::Scale), (2, Role::ZeroPoint)] {
            if let Some(Source::Tensor(id)) = node.input(input).map(|value| graph.values[value].source) {
                roles[id] = role;
            }
        }
    }
    roles
}

/// One finding for each tensor of the graph.
pub fn find(graph: &Graph) -> Vec<Finding> {
    let context = Context::new(graph);
    let mut findings: Vec<_> = (0..graph.tensors.len())
        .map(|id| from_consumers(&context, id).unwrap_or_else(Finding::Refused))
        .collect();
    for annotation in &graph.annotations {
        if let Source::Tensor(id) = graph.values[annotation.tensor].source
            && let (Finding::Plain | Finding::Unresolved(_), Some(subject)) =
                (&findings[id], context.subject(id))
        {
            findings[id] = match linear::annotated(&context, &subject, annotation) {
                Ok(found) => Finding::Quantized(Box::new(Quantization { found, doubts: Vec::new() })),
                Err(Miss::Plain) => continue,
                Err(Miss::Refused(error)) => Finding::Refused(error.within("In its quantization annotation")),
            };
        }
    }
    findings
}

fn from_consumers(context: &Context, id: TensorId) -> Result<Finding> {
    let graph = context.graph;
    let Some(subject) = context.subject(id) else { return Ok(Finding::Plain) };
    let (mut readings, mut unsupported): (Vec<(NodeId, Found)>, _) = (Vec::new(), None);
    let mut unresolved = None;
    let mut pending: Vec<(_, View)> = vec![(graph.tensors[id].value, subject.view.clone())];
    while let Some((value, view)) = pending.pop() {
        let subject = Subject { view, ..subject };
        for &(node_id, input) in graph.uses(value) {
            let node = &graph.nodes[node_id];
            if let Some(moved) = (input == 0).then(|| subject.view.through(context, node)).flatten() {
                pending.push((node.output(), moved));
                continue;
            }
            match operators::read(context, &subject, node, input) {
                Ok(found) if !found.is_empty() => {
                    readings.extend(found.into_iter().map(|found| (node_id, found)))
                }
                Ok(_) | Err(Miss::Plain)
                    if node.is("DequantizeLinear") && input == 0
                        || node.is("MatMulInteger ConvInteger") && input < 2 =>
                {
                    let error = error!(Unsupported, "The file does not fix its scale and zero point.");
                    unresolved = Some(error.within(&format!("At {}", node.describe())));
                }
                Ok(_) | Err(Miss::Plain) => {}
                Err(Miss::Refused(error)) => {
                    let error = error.within(&format!("At {}", node.describe()));
                    if error.0.code != Code::Unsupported {
                        return Err(error.hint("The stored values can still be read."));
                    }
                    unsupported = Some(error);
                }
            }
        }
    }
    match unsupported {
        Some(error) if readings.is_empty() => Err(error.hint("The stored values can still be read.")),
        _ if readings.is_empty() => Ok(unresolved.map_or(Finding::Plain, Finding::Unresolved)),
        _ => agreement::reconcile(graph, readings),
    }
}
