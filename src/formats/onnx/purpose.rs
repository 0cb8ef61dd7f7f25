//! What the inputs of the common operators hold.

use super::consumer::follows;
use super::graph::{Graph, Node, is_among};
use std::ops::Range;

/// What an input of an operator holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Matrix,
    Gain,
    Bias,
    /// Floats that are not learned.
    Setting,
}

/// Operators, some of their inputs, and what those hold.
#[rustfmt::skip]
const PURPOSES: [(&[&str], Range<usize>, Purpose); 13] = [
    (&["MatMul", "Gemm", "Einsum", "FusedMatMul", "FusedGemm"], 0..2, Purpose::Matrix),
    (&["Conv", "ConvTranspose", "DeformConv", "FusedConv", "NhwcConv", "Attention"], 1..2, Purpose::Matrix),
    (&["LSTM", "GRU", "RNN"], 1..3, Purpose::Matrix),
    (&["PRelu", "BatchNormalization", "InstanceNormalization", "GroupNormalization", "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"], 1..2, Purpose::Gain),
    (&["Gemm", "FusedGemm", "Conv", "ConvTranspose", "FusedConv", "NhwcConv", "Attention", "InstanceNormalization", "GroupNormalization", "LayerNormalization"], 2..3, Purpose::Bias),
    (&["BatchNormalization"], 2..5, Purpose::Bias),
    (&["LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"], 3..4, Purpose::Bias),
    (&["MatMulNBits"], 5..6, Purpose::Bias),
    (&["QGemm", "MatMulIntegerToFloat"], 6..7, Purpose::Bias),
    (&["QLinearConv"], 8..9, Purpose::Bias),
    (&["Resize", "Upsample", "Clip", "Pad", "Pow", "Dropout", "OneHot", "RotaryEmbedding", "NonMaxSuppression"], 1..usize::MAX, Purpose::Setting),
    (&["Range", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Sin", "Cos"], 0..usize::MAX, Purpose::Setting),
    (&["GroupQueryAttention"], 7..9, Purpose::Setting),
];

pub fn purpose(graph: &Graph, node: &Node, input: usize) -> Option<Purpose> {
    if node.is("Add") {
        let layer = &graph.nodes[follows(graph, node, input)?];
        return is_among(&["MatMul", "MatMulNBits", "Conv"], layer.op_type).then_some(Purpose::Bias);
    }
    PURPOSES.iter().find_map(|(operators, inputs, purpose)| {
        (inputs.contains(&input) && is_among(operators, node.op_type)).then_some(*purpose)
    })
}
