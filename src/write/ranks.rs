//! How many axes each value has at least. Most exporters declare no shapes inside the graph.

use crate::formats::onnx::graph::{Graph, Node, ValueId, ValueSource};

const BROADCASTING: &[&str] = &["Add", "Sub", "Mul", "Div", "Pow", "Min", "Max", "Sum", "Where"];
/// Operators whose outputs have as many axes as their first input. So have all normalizations.
#[rustfmt::skip]
const KEEPING_RANK: &[&str] = &[
    "Identity", "Cast", "Transpose", "Concat", "Split", "Slice", "Pad", "Expand", "Tile", "Dropout", "Clip", "Neg",
    "Sqrt", "Erf", "Exp", "Sin", "Cos", "Tanh", "Sigmoid", "HardSigmoid", "HardSwish", "Relu", "LeakyRelu", "PRelu", "Elu",
    "Gelu", "FastGelu", "BiasGelu", "QuickGelu", "Softplus", "Softmax", "MatMulNBits",
];
const MATRIX_MAKERS: &[&str] = &["Gemm", "Flatten", "Conv", "ConvTranspose", "LSTM", "GRU", "RNN"];

/// The length of a list of sizes, or less.
fn least_length(graph: &Graph, list: Option<ValueId>) -> usize {
    match list.map(|list| graph.values[list].source) {
        Some(ValueSource::Tensor(id)) => {
            graph.tensors[id].declared.claimed().1.first().map_or(0, |&length| length as usize)
        }
        Some(ValueSource::Output(id, _)) if graph.nodes[id].is("Concat") => graph.nodes[id].inputs.len(),
        _ => 0,
    }
}

fn least_rank_of_result(graph: &Graph, node: &Node, ranks: &[usize]) -> usize {
    let rank = |input| node.input(input).map_or(0, |value| ranks[value]);
    match str::from_utf8(node.op_type).unwrap_or_default() {
        "MatMul" if rank(0).min(rank(1)) >= 2 => rank(0).max(rank(1)),
        "Gather" => (rank(0) + rank(1)).saturating_sub(1),
        "Reshape" => least_length(graph, node.input(1)),
        "Unsqueeze" => rank(0) + 1,
        _ if node.is_any(BROADCASTING) => (0..node.inputs.len()).map(rank).fold(0, usize::max),
        name if MATRIX_MAKERS.contains(&name) || name.ends_with("Attention") => 2,
        name if KEEPING_RANK.contains(&name) || name.ends_with("Normalization") => rank(0),
        _ => 0,
    }
}

/// By value. A graph's input is taken for a matrix unless it is declared otherwise.
pub fn least_ranks(graph: &Graph) -> Vec<usize> {
    let given = graph.values.iter().map(|value| match (value.rank, value.source) {
        (Some(rank), _) => rank.into(),
        (None, ValueSource::Tensor(id)) => graph.tensors[id].declared.claimed().1.len(),
        (None, ValueSource::Input) => 2,
        (None, ValueSource::Output(..)) => 0,
    });
    let mut ranks: Vec<usize> = given.collect();
    for node in &graph.nodes {
        let rank = least_rank_of_result(graph, node, &ranks).min(u8::MAX.into());
        for value in node.outputs.clone().filter(|&value| graph.values[value].rank.is_none()) {
            ranks[value] = ranks[value].max(rank);
        }
    }
    ranks
}
