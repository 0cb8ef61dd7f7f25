//! What the inputs of the common operators hold.

use super::graph::{Graph, Node, ValueSource, is_among};

/// What an input of an operator holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Matrix,
    Gain,
    Bias,
    /// Floats that are not learned.
    Setting,
}

/// Operators, a bit for each of their inputs, and what those hold.
#[rustfmt::skip]
const PURPOSES: [(&[&str], u32, Purpose); 13] = [
    (&["MatMul", "Gemm", "Einsum", "FusedMatMul", "FusedGemm"], 0b11, Purpose::Matrix),
    (&["Conv", "ConvTranspose", "DeformConv", "FusedConv", "NhwcConv", "Attention"], 0b10, Purpose::Matrix),
    (&["LSTM", "GRU", "RNN"], 0b110, Purpose::Matrix),
    (&["PRelu", "BatchNormalization", "InstanceNormalization", "GroupNormalization", "LayerNormalization", "RMSNormalization", "SimplifiedLayerNormalization"], 0b10, Purpose::Gain),
    (&["Gemm", "FusedGemm", "Conv", "ConvTranspose", "FusedConv", "NhwcConv", "Attention", "InstanceNormalization", "GroupNormalization", "LayerNormalization"], 0b100, Purpose::Bias),
    (&["BatchNormalization"], 0b11100, Purpose::Bias),
    (&["LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"], 1 << 3, Purpose::Bias),
    (&["MatMulNBits"], 1 << 5, Purpose::Bias),
    (&["QGemm", "MatMulIntegerToFloat"], 1 << 6, Purpose::Bias),
    (&["QLinearConv"], 1 << 8, Purpose::Bias),
    (&["Resize", "Upsample", "Clip", "Pad", "Pow", "Dropout", "OneHot", "RotaryEmbedding", "NonMaxSuppression"], !1, Purpose::Setting),
    (&["Range", "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Sin", "Cos"], !0, Purpose::Setting),
    (&["GroupQueryAttention"], 0b11 << 7, Purpose::Setting),
];

pub fn purpose(graph: &Graph, node: &Node, input: usize) -> Option<Purpose> {
    if node.is("Add") && input < 2 {
        let ValueSource::Output(other, _) = graph.values[node.input(1 - input)?].source else { return None };
        return is_among(&["MatMul", "MatMulNBits", "Conv"], graph.nodes[other].op_type)
            .then_some(Purpose::Bias);
    }
    PURPOSES.iter().find_map(|&(operators, inputs, purpose)| {
        (inputs >> input.min(31) & 1 == 1 && is_among(operators, node.op_type)).then_some(purpose)
    })
}
