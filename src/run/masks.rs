//! Finds the values that may hold an attention mask. Models switch a position off by adding a number such as
//! -3.4e38 or minus infinity to its score, and that is neither an overflow nor a signal to measure noise against.

use super::flow::{Flow, FlowNode, Protos, ValueId};
use crate::formats::onnx::tensor::header::Dense;
use crate::kernels::{self, Format};

/// Masks are -10,000 or less, and a score is added to that.
const MASKED_BELOW: f64 = -5000.0;

/// What a converter may make of another mask.
const CLAMPED_MASKS: [f64; 2] = [-1e4, -65504.0];
const HUGE_MASK: f64 = -1e8;

/// Whether two very negative numbers are one mask with a score added to it. Data that the graph does not tell from a
/// mask is measured wherever it differs by more.
pub fn is_same_mask(first: f64, second: f64) -> bool {
    let is_near = |value: f64, mask: f64| (value - mask).abs() <= -0.01 * mask;
    let is_usual = |value: f64| value <= HUGE_MASK || CLAMPED_MASKS.iter().any(|&mask| is_near(value, mask));
    first < MASKED_BELOW
        && second < MASKED_BELOW
        && (is_near(first, second) || is_usual(first) || is_usual(second))
}

/// A very negative number passes through these.
#[rustfmt::skip]
const CARRIERS: &[&str] = &[
    "Add", "Sub", "Mul", "Div", "Sum", "Min", "Max", "Clip", "Where", "Cast", "CastLike", "Identity", "Reshape",
    "Expand", "Tile", "Slice", "Concat", "Split", "Squeeze", "Unsqueeze", "Flatten", "Transpose", "Trilu", "Pad",
    "Gather", "GatherElements", "GatherND", "ScatterND", "ScatterElements", "ReduceMin", "ReduceMax", "MaxPool",
];

const ARITHMETIC: &[&str] = &["Add", "Sub", "Mul", "Div", "Sum", "Min", "Max"];
#[rustfmt::skip]
const FLAG_MAKERS: &[&str] = &[
    "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Not", "And", "Or", "Shape", "Range",
];

/// The inputs of a node that take masked scores or a mask.
fn takes_mask(node: &FlowNode) -> &'static [usize] {
    match &node.op_type[..] {
        "Softmax" | "LogSoftmax" => &[0],
        // The standard operator and onnxruntime's have this name.
        "Attention" => &[3, 5],
        "MultiHeadAttention" => &[5],
        "GroupQueryAttention" => &[10],
        _ => &[],
    }
}

/// Whether it has a mask's number, and nothing else but zeros.
fn is_mask_constant(constant: &Dense) -> bool {
    let Some(bytes) = constant.tiny.as_ref().filter(|_| constant.dtype.is_float()) else { return false };
    let mut numbers = vec![0.0; constant.count() as usize];
    kernels::decode(Format::Plain(constant.dtype), bytes, 0, &mut numbers);
    numbers.retain(|&number| number != 0.0);
    !numbers.is_empty() && numbers.iter().all(|&number| f64::from(number) < MASKED_BELOW)
}

/// Whether a mask may come from it although the graph does not show one.
fn is_opaque(flow: &Flow, protos: &Protos, value: ValueId) -> bool {
    match (&protos.constants[value], flow.values[value].node) {
        (Some(constant), _) => constant.tiny.is_none(),
        (None, None) => true,
        (None, Some(node)) => {
            let is_function = !matches!(protos.nodes[node].domain(), b"" | b"ai.onnx" | b"com.microsoft");
            is_function || flow.nodes[node].is(&["Log", "Neg", "If", "Loop"])
        }
    }
}

/// Whether it is a constant of one element, or a cast of one.
fn is_one_number(flow: &Flow, protos: &Protos, value: ValueId) -> bool {
    let cast = flow.producer(value).filter(|node| node.is(&["Cast", "CastLike"]));
    let stored = cast.and_then(|node| node.input(0)).unwrap_or(value);
    protos.constants[stored].as_ref().is_some_and(|constant| constant.count() == 1)
}

/// By value: whether it is made of nothing but conditions, sizes, constants and the masks that are fed.
fn flags(flow: &Flow, protos: &Protos) -> Vec<bool> {
    let mut is_flag = vec![false; flow.values.len()];
    for value in 0..is_flag.len() {
        is_flag[value] = match flow.producer(value) {
            _ if protos.constants[value].is_some() => true,
            Some(node) if node.is(CARRIERS) => node.given_inputs().all(|input| is_flag[input]),
            Some(node) => node.is(FLAG_MAKERS),
            None => flow.values[value].name.to_ascii_lowercase().contains("mask"),
        };
    }
    is_flag
}

pub fn mark(flow: &mut Flow, protos: &Protos) {
    let mut reaches_softmax = vec![false; flow.values.len()];
    for node in flow.nodes.iter().rev() {
        let taken = takes_mask(node).iter().filter_map(|&input| node.input(input));
        taken.for_each(|input| reaches_softmax[input] = true);
        if node.is(CARRIERS) && node.given_outputs().any(|output| reaches_softmax[output]) {
            node.given_inputs().for_each(|input| reaches_softmax[input] = true);
        }
    }
    let is_flag = flags(flow, protos);
    for (value, reaches_softmax) in reaches_softmax.into_iter().enumerate() {
        let is_carried = flow.producer(value).is_some_and(|node| {
            // One number that shifts, scales or bounds all of the data switches no position off.
            let changes_data = node.is(ARITHMETIC) && !is_flag[value] && !reaches_softmax;
            let gives_mask = |input: ValueId| {
                flow.values[input].holds_mask && !(changes_data && is_one_number(flow, protos, input))
            };
            // Clip only bounds its first input by the others, as models do to keep float16 finite.
            let carried = if node.is(&["Clip"]) { 1 } else { usize::MAX };
            node.is(CARRIERS) && node.given_inputs().take(carried).any(gives_mask)
        });
        flow.values[value].holds_mask = is_carried
            || protos.constants[value].as_ref().is_some_and(is_mask_constant)
            || reaches_softmax && is_opaque(flow, protos, value);
    }
}
