//! Which tensors may be rounded, going by their uses: those whose relative error stays a relative error.
//!
//! A constant is safe only at operators that are listed here. What is computed from it is followed further, for
//! as long as each element stays on its own, to see whether it becomes an angle, a divisor or the like.

use super::search::{Edge, Search};
use crate::base::dtype::DType;
use crate::base::text::shortened;
use crate::formats::onnx::graph::{Domain, Graph, NodeId, ValueId};

const ANGLE: &str = "It gives angles, as frequencies do, and their error grows with their size.";
const DIVISOR: &str = "It is used as a divisor, which rounding could make zero.";
const LOGARITHM: &str = "It reaches a logarithm, and rounding could make that infinite.";
const THRESHOLD: &str = "Its values are compared or turned into whole numbers, so they must stay exact.";
const POSITION: &str = "It gives positions to sample at, which rounding would move.";
const STATISTIC: &str = "It is used as a mean or a variance, where a small error can be a large one.";

/// Why a small error in a value can be a large one in the outputs.
#[derive(Clone, Copy)]
pub enum Hazard {
    Known(&'static str),
    /// A node that is not known to be safe.
    Operator(NodeId),
}

impl Hazard {
    pub fn reason(self, graph: &Graph) -> String {
        match self {
            Self::Known(reason) => reason.into(),
            Self::Operator(id) => {
                let name = shortened(graph.nodes[id].op_type);
                format!("Rounding is not known to be safe for this input of the operator {name}.")
            }
        }
    }
}

/// What an operator does with one input.
enum Effect {
    NeedsExact(&'static str),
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

fn effect_of(graph: &Graph, id: NodeId, input: usize) -> Effect {
    let node = &graph.nodes[id];
    if !matches!(node.domain, Domain::Standard | Domain::Microsoft) {
        return Effect::Unknown;
    }
    let name = str::from_utf8(node.op_type).unwrap_or_default();
    let is_constant = graph.is_constant(node.input(input));
    let has_constant_operand = || node.inputs.iter().take(2).any(|&input| graph.is_constant(input));
    let gives_floats =
        || node.integer("to").is_some_and(|id| DType::from_id(id as i32).is_ok_and(|dtype| dtype.is_float()));
    match (name, input) {
        ("Sin" | "Cos" | "Tan", _) => Effect::NeedsExact(ANGLE),
        ("Div", 1) | ("Reciprocal", _) => Effect::NeedsExact(DIVISOR),
        ("Log", _) => Effect::NeedsExact(LOGARITHM),
        ("Cast", _) if !gives_floats() => Effect::NeedsExact(THRESHOLD),
        _ if THRESHOLDS.contains(&name) => Effect::NeedsExact(THRESHOLD),
        ("GridSample" | "RoiAlign", 1) | ("DeformConv", 2) | ("AffineGrid", 0) => {
            Effect::NeedsExact(POSITION)
        }
        ("BatchNormalization", 3 | 4) => Effect::NeedsExact(STATISTIC),
        ("Sub" | "Sqrt" | "Pow", _) if is_constant => Effect::NeedsExact(STATISTIC),
        ("Add" | "Sub" | "Sum", _) if has_constant_operand() => Effect::Carries,
        ("Add" | "Sub" | "Sum", _) => Effect::Joins,
        (_, 0) if CARRIERS.contains(&name) => Effect::Carries,
        _ if node.is_link() || COMBINERS.contains(&name) => Effect::Carries,
        _ if PRODUCTS.contains(&name) => Effect::Multiplies,
        _ if LAYERS.contains(&name) || name.ends_with("Normalization") => Effect::Absorbs,
        _ => Effect::Unknown,
    }
}

/// For each value, why it must stay as it is, if it must. `outputs` are those of the graphs.
pub fn hazards(search: &Search, outputs: &[ValueId]) -> Vec<Option<Hazard>> {
    let graph = search.graph;
    let is_activation = search.reaches(outputs, |id, input| match effect_of(graph, id, input) {
        Effect::NeedsExact(_) => Edge::Stops,
        Effect::Carries | Effect::Joins => Edge::Passes,
        Effect::Multiplies | Effect::Absorbs | Effect::Unknown => Edge::Found(()),
    });
    search.marks(Vec::new(), |id, input| {
        let node = &graph.nodes[id];
        match effect_of(graph, id, input) {
            Effect::NeedsExact(reason) => Edge::Found(Hazard::Known(reason)),
            Effect::Unknown if graph.is_constant(node.input(input)) => Edge::Found(Hazard::Operator(id)),
            Effect::Carries => Edge::Passes,
            // The product of positions and frequencies is nothing but angles. The result of a layer that is
            // followed by x + sin²(x) is an activation like any other.
            Effect::Joins | Effect::Multiplies
                if node.output().is_some_and(|value| !is_activation[value]) =>
            {
                Edge::Passes
            }
            _ => Edge::Stops,
        }
    })
}
