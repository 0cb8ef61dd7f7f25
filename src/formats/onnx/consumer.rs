//! What the node that takes a tensor does with it.

use super::graph::{Graph, Node, NodeId, ValueSource, is_among};
use crate::catalog::clues::Usage;

const PRODUCTS: &[&str] = &[
    "MatMul",
    "Gemm",
    "FusedMatMul",
    "FusedGemm",
    "MatMulInteger",
    "MatMulNBits",
    "MatMulBnb4",
    "DynamicQuantizeMatMul",
    "MatMulIntegerToFloat",
    "GemmFloat8",
    "Attention",
    "QAttention",
];
const CONVOLUTIONS: &[&str] = &["Conv", "FusedConv", "NhwcConv", "DeformConv", "ConvInteger"];
const NORMS: &[&str] = &[
    "BatchNormalization",
    "InstanceNormalization",
    "GroupNormalization",
    "LayerNormalization",
    "RMSNormalization",
    "SimplifiedLayerNormalization",
    "PRelu",
];
const SKIP_NORMS: &[&str] = &["SkipLayerNormalization", "SkipSimplifiedLayerNormalization"];

/// Operators, some of their inputs, and what those are for. The first row that fits counts.
const USAGES: &[(&[&str], &[usize], Usage)] = &[
    (PRODUCTS, &[0, 1], Usage::Linear),
    (&["QLinearMatMul", "QGemm"], &[0, 3], Usage::Linear),
    (CONVOLUTIONS, &[1], Usage::Kernel),
    (&["QLinearConv"], &[3], Usage::Kernel),
    (&["ConvTranspose"], &[1], Usage::TransposedKernel),
    (&["LSTM", "DynamicQuantizeLSTM"], &[1, 2, 3], Usage::Lstm),
    (&["GRU"], &[1, 2, 3], Usage::Gru),
    (&["Gather", "GatherBlockQuantized"], &[0], Usage::Table),
    (&["EmbedLayerNormalization", "QEmbedLayerNormalization"], &[2, 3, 4], Usage::Table),
    (NORMS, &[1], Usage::Gain),
    (SKIP_NORMS, &[2], Usage::Gain),
    (NORMS, &[2], Usage::Bias),
    (SKIP_NORMS, &[3, 4], Usage::Bias),
    (
        &["Gemm", "FusedGemm", "Attention", "QAttention", "Conv", "FusedConv", "ConvTranspose"],
        &[2],
        Usage::Bias,
    ),
    (&["BiasGelu", "FastGelu"], &[1], Usage::Bias),
    (&["MatMulNBits"], &[5], Usage::Bias),
    (&["QGemm", "MatMulIntegerToFloat"], &[6], Usage::Bias),
    (&["QLinearConv"], &[8], Usage::Bias),
    (&["BatchNormalization"], &[3], Usage::Mean),
    (&["BatchNormalization"], &[4], Usage::Variance),
    (&["Clip", "Pad", "Where"], &[1, 2], Usage::Setting),
    (&["Min", "Max", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"], &[0, 1], Usage::Setting),
];

/// Between a mask and its softmax there may be a few more masks, a cast and a reshape.
const STEPS_TO_SOFTMAX: usize = 4;

fn reaches_softmax(graph: &Graph, node: &Node) -> bool {
    let passes = |node: &Node| is_among(&["Add", "Cast", "Reshape", "Where", "Max"], node.op_type);
    is_among(&["Softmax", "LogSoftmax"], graph.first_behind(node, STEPS_TO_SOFTMAX, passes).op_type)
}

/// The node whose result `node` adds this input to, or normalizes with it.
pub fn follows(graph: &Graph, node: &Node, input: usize) -> Option<NodeId> {
    let data = match node.op_type {
        b"Add" if input < 2 => 1 - input,
        b"BatchNormalization" => 0,
        _ => return None,
    };
    let ValueSource::Output(producer, _) = graph.values[node.input(data)?].source else { return None };
    Some(producer)
}

/// What `node` does with a tensor of this shape at this input.
pub fn usage(graph: &Graph, node: &Node, input: usize, shape: &[u64]) -> Usage {
    if node.op_type != b"Add" {
        let row = USAGES
            .iter()
            .find(|(operators, inputs, _)| inputs.contains(&input) && is_among(operators, node.op_type));
        return row.map_or(Usage::Other, |&(.., usage)| usage);
    }
    let is_vector = shape.iter().filter(|&&size| size != 1).count() <= 1;
    // A classifier's bias goes to a softmax too, but has one value for each class or channel.
    let has_shape_of_scores = !is_vector || matches!(shape, [_, _, .., last] if *last > 1);
    let layer = follows(graph, node, input).map_or(&b""[..], |producer| graph.nodes[producer].op_type);
    if has_shape_of_scores && reaches_softmax(graph, node) {
        Usage::Scores
    } else if is_vector && (is_among(PRODUCTS, layer) || is_among(CONVOLUTIONS, layer)) {
        Usage::Bias
    } else {
        Usage::Other
    }
}
