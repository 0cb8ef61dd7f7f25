//! Which tensors may be rounded, going by their uses: those whose relative error stays a relative error.
//!
//! A constant is safe only at operators that are listed here. What is computed from it is followed further, for
//! as long as each element stays on its own, to see whether it becomes an angle, a divisor or the like.

use super::flow::{Edge, Flow};
use crate::base::dtype::DType;
use crate::base::text::shortened;
use crate::formats::onnx::graph::{Domain, Graph, Node, NodeId, ValueId};

/// Why a small error in a value can be a large one in the outputs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hazard {
    Angle,
    Divisor,
    Logarithm,
    Threshold,
    Position,
    Statistic,
    /// A node that is not known to be safe.
    Operator(NodeId),
}

impl Hazard {
    pub fn reason(self, graph: &Graph) -> String {
        String::from(match self {
            Self::Angle => "It gives angles, as frequencies do, and their error grows with their size.",
            Self::Divisor => "It is used as a divisor, which rounding could make zero.",
            Self::Logarithm => "It reaches a logarithm, and rounding could make that infinite.",
            Self::Threshold => {
                "Its values are compared or turned into whole numbers, so they must stay exact."
            }
            Self::Position => "It gives positions to sample at, which rounding would move.",
            Self::Statistic => "It is used as a mean or a variance, where a small error can be a large one.",
            Self::Operator(id) => {
                let name = shortened(graph.nodes[id].op_type);
                return format!("Rounding is not known to be safe for this input of the operator {name}.");
            }
        })
    }
}

/// What an operator does with one input.
#[derive(Clone, Copy, PartialEq)]
enum Use {
    NeedsExact(Hazard),
    /// Moves or scales each element.
    Carries,
    /// Adds another computed value to it.
    Joins,
    /// Sums products of it.
    Multiplies,
    /// Takes it as the data or a learned parameter of some other layer.
    Absorbs,
    Unknown,
}

#[rustfmt::skip]
const CARRIERS: &[&str] = &[
    "Identity", "Cast", "CastLike", "Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Expand", "Tile", "Slice",
    "Split", "Gather", "GatherElements", "GatherND", "Pad", "Resize", "Upsample", "Dropout", "Clip", "Neg", "Abs", "Div",
    "CumSum", "Trilu", "SequenceAt", "Sqrt", "Pow",
];
/// Those that carry each of their inputs, and not only the first.
const COMBINERS: &[&str] = &["Mul", "Concat", "Where", "Min", "Max", "ScatterND", "SequenceConstruct"];
const PRODUCTS: &[&str] = &["MatMul", "Gemm", "Einsum", "Conv", "FusedMatMul"];
#[rustfmt::skip]
const LAYERS: &[&str] = &[
    "ConvTranspose", "DeformConv", "FusedConv", "NhwcConv", "FusedGemm", "GemmFastGelu", "LSTM", "GRU", "RNN", "MoE",
    "Attention", "MultiHeadAttention", "PRelu", "BiasAdd", "BiasGelu", "FastGelu", "BiasSplitGelu", "ReduceL2",
    "GroupNorm", "SkipGroupNorm", "MatMulNBits", "MatMulIntegerToFloat", "DynamicQuantizeMatMul",
    "DynamicQuantizeLSTM", "QAttention", "RelativePositionBias",
];
#[rustfmt::skip]
const THRESHOLDS: &[&str] = &[
    "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "Floor", "Ceil", "Round", "Mod", "Range", "OneHot",
    "NonZero",
];

fn use_of(graph: &Graph, id: NodeId, input: usize) -> Use {
    let node: &Node = &graph.nodes[id];
    if !matches!(node.domain, Domain::Standard | Domain::Microsoft) {
        return Use::Unknown;
    }
    let name = str::from_utf8(node.op_type).unwrap_or_default();
    let is_constant = graph.is_constant(node.input(input));
    let gives_floats =
        || node.integer("to").is_some_and(|id| DType::from_id(id as i32).is_ok_and(|dtype| dtype.is_float()));
    match (name, input) {
        ("Sin" | "Cos" | "Tan", _) => Use::NeedsExact(Hazard::Angle),
        ("Div", 1) | ("Reciprocal", _) => Use::NeedsExact(Hazard::Divisor),
        ("Log", _) => Use::NeedsExact(Hazard::Logarithm),
        ("Cast", _) if !gives_floats() => Use::NeedsExact(Hazard::Threshold),
        _ if THRESHOLDS.contains(&name) => Use::NeedsExact(Hazard::Threshold),
        ("GridSample" | "RoiAlign", 1) | ("DeformConv", 2) | ("AffineGrid", 0) => {
            Use::NeedsExact(Hazard::Position)
        }
        ("BatchNormalization", 3 | 4) => Use::NeedsExact(Hazard::Statistic),
        ("Sub" | "Sqrt" | "Pow", _) if is_constant => Use::NeedsExact(Hazard::Statistic),
        ("Add" | "Sub" | "Sum", _) => {
            if node.inputs.iter().take(2).any(|&input| graph.is_constant(input)) {
                Use::Carries
            } else {
                Use::Joins
            }
        }
        _ if node.is_link() || COMBINERS.contains(&name) || input == 0 && CARRIERS.contains(&name) => {
            Use::Carries
        }
        _ if PRODUCTS.contains(&name) => Use::Multiplies,
        _ if LAYERS.contains(&name) || name.ends_with("Normalization") => Use::Absorbs,
        _ => Use::Unknown,
    }
}

/// For each value, why it must stay as it is, if it must. `outputs` are those of the graphs.
pub fn hazards(flow: &Flow, outputs: &[ValueId]) -> Vec<Option<Hazard>> {
    let graph = flow.graph;
    let is_activation = flow.reaches(outputs, |id, input| match use_of(graph, id, input) {
        Use::NeedsExact(_) => Edge::Stops,
        Use::Carries | Use::Joins => Edge::Passes,
        Use::Multiplies | Use::Absorbs | Use::Unknown => Edge::Found(()),
    });
    flow.search(Vec::new(), |id, input| {
        let node = &graph.nodes[id];
        match use_of(graph, id, input) {
            Use::NeedsExact(hazard) => Edge::Found(hazard),
            Use::Unknown if graph.is_constant(node.input(input)) => Edge::Found(Hazard::Operator(id)),
            Use::Carries => Edge::Passes,
            // The product of positions and frequencies is nothing but angles. The result of a layer that is
            // followed by x + sin²(x) is an activation like any other.
            Use::Joins | Use::Multiplies if node.output().is_some_and(|value| !is_activation[value]) => {
                Edge::Passes
            }
            _ => Edge::Stops,
        }
    })
}
