//! Decides whether a tensor that no rule explains is plain data, or codes that must not pass for values.

use super::context::Context;
use super::failure::{unresolved, unsupported};
use super::operators::{self, Rule};
use super::reshape::RESHAPING;
use super::subject::{Subject, is_full_float, is_narrow};
use crate::base::dtype::DType;
use crate::base::error::Error;
use crate::formats::onnx::graph::{Domain, Node, is_among};
use crate::formats::onnx::purpose::{Purpose, purpose};

/// How far to look behind a node that changes the values.
const MAX_EDGES: usize = 256;

/// The starts of the names of `com.microsoft` operators whose quantization is not decoded.
const NOT_COVERED: &[&str] = &[
    "QOrdered",
    "QLinear",
    "MatMulFpQ4",
    "MatMulNBits",
    "MatMulBlockQuantized",
    "MatMulPacked",
    "GatherPacked",
    "MoEPacked",
    "Dequantize",
];
/// Operators of Quark, ModelOpt and QONNX that round a float weight in a way that is not decoded.
const ROUNDING: &[&str] = &[
    "BFPQuantizeDequantize",
    "MXQuantizeDequantize",
    "BFPFixNeuron",
    "MXFixNeuron",
    "FixNeuron",
    "TRT_FP4QDQ",
    "Quant",
    "IntQuant",
    "FloatQuant",
    "BipolarQuant",
];

/// Operators whose output has the values of each of their inputs in it.
const COMBINING: &[&str] =
    &["Add", "Mul", "Sum", "Min", "Max", "Concat", "BitwiseAnd", "BitwiseOr", "BitwiseXor"];
/// Operators that only move the values of their first input, or do simple arithmetic on them.
const PASSING: &[&str] = &[
    "Identity",
    "Cast",
    "CastLike",
    "Clip",
    "Sub",
    "Div",
    "Mod",
    "Neg",
    "BitShift",
    "Transpose",
    "Gather",
    "GatherND",
    "GatherElements",
    "Slice",
    "Split",
    "Expand",
    "Tile",
    "Pad",
    "SequenceConstruct",
    "SequenceAt",
];

/// What has been done to a tensor on one path through the graph.
#[derive(Clone, Copy)]
struct History {
    is_gathered: bool,
    is_scaled: bool,
    is_float: bool,
}

pub fn rounds_floats(node: &Node) -> bool {
    is_among(ROUNDING, node.op_type)
}

/// The failure if `node` is an operator that we do not know, and the tensor may be its codes.
pub fn at_unknown_operator(subject: &Subject, node: &Node, input: usize) -> Option<Error> {
    let name = node.op_type;
    // No standard operator has an underscore. TensorRT's plugins often have one, and no domain.
    let is_standard =
        node.domain == Domain::Standard && !name.contains(&b'_') || node.domain == Domain::MachineLearning;
    if is_standard || !operators::inputs_of(node).is_empty() {
        return None;
    }
    let is_wide = !is_narrow(subject.stored_dtype);
    let is_dequantized =
        input == 0 && subject.dtype.is_integer() && name.windows(6).any(|word| word == b"equant");
    if node.domain != Domain::Microsoft {
        return (subject.may_be_codes() || is_dequantized)
            .then(|| unresolved("Nothing says what this operator computes"));
    }
    let is_quantized = NOT_COVERED.iter().any(|start| name.starts_with(start.as_bytes()));
    match subject.may_be_codes() && !is_wide {
        true if is_quantized => Some(unsupported("This operator's quantization")),
        true => Some(unresolved("Nothing says what this operator computes")),
        false => None,
    }
}

/// Whether the values at `input` of a standard operator flow into its output.
fn carries_values(context: &Context, subject: &Subject, node: &Node, input: usize, is_float: bool) -> bool {
    match input {
        _ if node.is_any(&["Shape", "Size", "ConstantOfShape"]) => false,
        _ if node.is_any(COMBINING) => true,
        _ if node.is("Where") => input > 0,
        // Floats that have met run-time data are activations after anything but a move or simple arithmetic.
        0 if !is_float || context.graph.is_constant(node.output()) => true,
        0 => node.is_link() || node.is_any(RESHAPING) || node.is_any(PASSING),
        // The codes of a palette are indices into it.
        1 => node.is("Gather") && is_narrow(subject.stored_dtype) && context.graph.is_constant(node.output()),
        _ => false,
    }
}

/// The failure if the tensor, once `start` has changed it in a way that we cannot follow, is used as
/// codes or as a weight.
pub fn behind(context: &Context, subject: &Subject, start: &Node, input: usize) -> Option<Error> {
    if subject.stored_dtype.bits() > 32 || subject.count() < 2 {
        return None;
    }
    let graph = context.graph;
    let is_table = subject.shape.len() == 2 && is_narrow(subject.stored_dtype);
    let (is_scaled, is_float) = (!subject.scales.is_empty(), is_full_float(subject.dtype));
    let mut pending = vec![(start, input, History { is_gathered: subject.is_gathered, is_scaled, is_float })];
    let mut edges_left = MAX_EDGES;
    while let Some((node, input, History { mut is_gathered, mut is_scaled, mut is_float })) = pending.pop() {
        let Some(left) = context.suspicion_edges_left.get().checked_sub(1) else {
            return subject.may_be_codes().then(|| unresolved("The graph has too many paths to follow"));
        };
        context.suspicion_edges_left.set(left);
        let is_constant = graph.is_constant(node.input(input));
        is_gathered |= input == 0 && node.is("Gather") && !graph.is_constant(node.output());
        is_float |= input == 1 && node.is("Gather")
            || node.is_any(&["Cast", "CastLike"]) && context.cast_target(node).is_none_or(is_full_float);
        if input < 2 && node.is("Mul") {
            let factor = node.input(1 - input);
            let lookup = context.uncast_producer(factor, 0, "Gather");
            is_scaled |= graph.is_constant(lookup.map_or(factor, |lookup| lookup.input(0)));
        }
        let is_weight = match purpose(graph, node, input) {
            Some(Purpose::Matrix) => is_constant || input > 0,
            Some(Purpose::Gain | Purpose::Bias) => is_constant && subject.stored_dtype != DType::Uint8,
            _ => false,
        };
        let is_used = operators::codes_at(node, input).is_some_and(|inputs| inputs.rule != Rule::Quantize)
            || is_weight && is_float && subject.may_be_codes()
            || is_table && is_gathered && is_scaled
            || is_constant && at_unknown_operator(subject, node, input).is_some();
        if is_used || edges_left == 0 && is_constant && is_table {
            return Some(if is_constant && graph.is_constant(start.output()) {
                unsupported("What this node does to the codes")
            } else {
                unresolved("The codes are combined with run-time values")
            });
        }
        if !node.is_replaced && carries_values(context, subject, node, input, is_float) {
            let uses = node.outputs.clone().take(MAX_EDGES).flat_map(|output| graph.uses(Some(output)));
            for &(next, input) in uses.take(edges_left) {
                edges_left -= 1;
                pending.push((&graph.nodes[next], input, History { is_gathered, is_scaled, is_float }));
            }
        }
    }
    None
}
