//! Where a layer stands in the model, which tells how much its errors matter.

use super::search::{Edge, Search};
use crate::formats::onnx::graph::{Node, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LayerKind {
    /// A query or a key: its result only weighs the positions that attention looks at.
    Scores,
    Inner,
    /// No other layer stands between it and an output.
    Output,
}

/// Found in the names of the operators that sum products, in any of their fused and quantized forms.
const PRODUCT_WORDS: [&str; 9] =
    ["MatMul", "Gemm", "Einsum", "Conv", "Attention", "MoE", "LSTM", "GRU", "RNN"];

fn is_product(node: &Node) -> bool {
    let name = str::from_utf8(node.op_type).unwrap_or_default();
    PRODUCT_WORDS.iter().any(|word| name.contains(word))
}

/// For each node, the kind of layer that it would be. `outputs` are those of the graphs.
pub fn kinds(search: &Search, outputs: &[ValueId]) -> Vec<LayerKind> {
    let graph = search.graph;
    let has_weight = |node: &Node| node.inputs.iter().any(|&input| graph.is_constant(input));
    let is_layer: Vec<bool> = graph.nodes.iter().map(|node| is_product(node) && has_weight(node)).collect();
    let reaches_layer_except = |barriers: &[&str]| {
        search.reaches(&[], |id, _| match () {
            _ if is_layer[id] => Edge::Found(()),
            _ if graph.nodes[id].is_any(barriers) => Edge::Stops,
            _ => Edge::Passes,
        })
    };
    // A model that decodes in a loop of its own feeds the chosen token back, which makes no head an inner layer.
    let reaches_layer = reaches_layer_except(&["ArgMax", "TopK", "Multinomial"]);
    let bypasses_softmax = reaches_layer_except(&["Softmax"]);
    let reaches_output = search.reaches(outputs, |_, _| Edge::Passes);
    let kind_of = |node: &Node| match node.output() {
        Some(value) if reaches_output[value] && !reaches_layer[value] => LayerKind::Output,
        Some(value) if reaches_layer[value] && !bypasses_softmax[value] => LayerKind::Scores,
        _ => LayerKind::Inner,
    };
    graph.nodes.iter().map(kind_of).collect()
}
