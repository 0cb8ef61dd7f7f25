//! The quantized operators: which of their inputs are codes, scales and zero points, and how to read them.

use super::constant::Evaluated;
use super::context::Context;
use super::failure::{require, unresolved};
use super::finding::Reading;
use super::spread::{Along, Spread};
use super::subject::{Subject, is_narrow};
use super::{block_operators, dequantize, dynamic, linear};
use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::catalog::info::Role;
use crate::formats::onnx::graph::{Domain, Node, is_among};
use crate::kernels::Operation;

#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// What a vector of parameters runs along, and how quantizers lay the weight out.
    Linear(Along),
    Quantize,
    Dequantize,
    IntegerProduct,
    Bias,
    NBits,
    Bnb4,
    GatheredBlocks,
    Experts,
}

/// The numbers of the inputs that belong together. One that the operator lacks is past the last.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub codes: usize,
    pub scale: usize,
    pub zero: usize,
    pub rule: Rule,
}

const NONE: usize = usize::MAX;
const PER_TENSOR: Rule = Rule::Linear(Along::Nothing);
const DEQUANTIZERS: &[&str] = &[
    "DequantizeLinear",
    "ExtendedDequantizeLinear",
    "VitisDequantizeLinear",
    "TRT_FP8DequantizeLinear",
    "TRT_INT4DequantizeLinear",
    "TRT_MXFP8DequantizeLinear",
];

/// Operators, the inputs of their codes, scale and zero point, and the rule for those.
/// A row without codes gives the parameters of an output.
#[rustfmt::skip]
const OPERATORS: [(&[&str], [usize; 3], Rule); 39] = [
    (DEQUANTIZERS, [0, 1, 2], Rule::Dequantize),
    (&["QuantizeLinear", "ExtendedQuantizeLinear", "VitisQuantizeLinear", "TRT_FP8QuantizeLinear", "TRT_INT4QuantizeLinear"], [0, 1, 2], Rule::Quantize),
    (&["MatMulInteger", "ConvInteger"], [0, NONE, 2], Rule::IntegerProduct),
    (&["MatMulInteger", "ConvInteger"], [1, NONE, 3], Rule::IntegerProduct),
    (&["QLinearConv", "QGemm", "QLinearAdd", "QLinearMul"], [0, 1, 2], PER_TENSOR),
    (&["QLinearConv"], [3, 4, 5], Rule::Linear(Along::Axis(0))),
    (&["QLinearConv"], [8, NONE, NONE], Rule::Bias),
    (&["QLinearMatMul"], [0, 1, 2], Rule::Linear(Along::Rows)),
    (&["QLinearMatMul"], [3, 4, 5], Rule::Linear(Along::Columns)),
    (&["QLinearAdd", "QLinearMul"], [3, 4, 5], PER_TENSOR),
    (&["QLinearConv", "QLinearMatMul", "QLinearAdd", "QLinearMul"], [NONE, 6, 7], PER_TENSOR),
    (&["QGemm"], [3, 4, 5], Rule::Linear(Along::Axis(1))),
    (&["QGemm"], [6, NONE, NONE], Rule::Bias),
    (&["QGemm", "QLinearWhere"], [NONE, 7, 8], PER_TENSOR),
    (UNARY, [0, 1, 2], PER_TENSOR),
    (UNARY, [NONE, 3, 4], PER_TENSOR),
    (&["QLinearWhere"], [1, 2, 3], PER_TENSOR),
    (&["QLinearWhere"], [4, 5, 6], PER_TENSOR),
    (&["QLinearConcat"], [NONE, 0, 1], PER_TENSOR),
    (&["QAttention"], [0, 3, 6], PER_TENSOR),
    (&["QAttention"], [1, 4, 7], Rule::Linear(Along::Axis(1))),
    (&["DynamicQuantizeMatMul"], [1, 2, 3], Rule::Linear(Along::Columns)),
    (&["MatMulIntegerToFloat"], [0, 2, 4], PER_TENSOR),
    (&["MatMulIntegerToFloat"], [1, 3, 5], Rule::Linear(Along::Columns)),
    (&["DynamicQuantizeLSTM"], [1, 8, 9], Rule::Linear(Along::Directions)),
    (&["DynamicQuantizeLSTM"], [2, 10, 11], Rule::Linear(Along::Directions)),
    (&["QEmbedLayerNormalization"], [2, 8, 13], PER_TENSOR),
    (&["QEmbedLayerNormalization"], [3, 9, 14], PER_TENSOR),
    (&["QEmbedLayerNormalization"], [4, 10, 15], PER_TENSOR),
    (&["QEmbedLayerNormalization"], [5, 11, 16], PER_TENSOR),
    (&["QEmbedLayerNormalization"], [6, 12, 17], PER_TENSOR),
    (&["GemmFloat8"], [0, 3, NONE], PER_TENSOR),
    (&["GemmFloat8"], [1, 4, NONE], PER_TENSOR),
    (&["MatMulNBits"], [1, 2, 3], Rule::NBits),
    (&["MatMulBnb4"], [1, 2, NONE], Rule::Bnb4),
    (&["GatherBlockQuantized"], [0, 2, 3], Rule::GatheredBlocks),
    (&["QMoE"], [2, 3, 11], Rule::Experts),
    (&["QMoE"], [5, 6, 12], Rule::Experts),
    (&["QMoE"], [8, 9, 13], Rule::Experts),
];

const UNARY: &[&str] = &[
    "QLinearAveragePool",
    "QLinearGlobalAveragePool",
    "QLinearLeakyRelu",
    "QLinearReduceMean",
    "QLinearSigmoid",
    "QLinearSoftmax",
];
const STANDARD: &[&str] =
    &["QuantizeLinear", "DequantizeLinear", "QLinearConv", "QLinearMatMul", "MatMulInteger", "ConvInteger"];

/// Whether its domain is one where its name has the meaning that [`OPERATORS`] assumes.
fn is_in_known_domain(node: &Node) -> bool {
    let name = node.op_type;
    match node.domain {
        // ModelOpt leaves the domain of some of TensorRT's operators empty.
        Domain::Standard => name.starts_with(b"TRT_") || is_among(STANDARD, name),
        Domain::Microsoft => true,
        Domain::TensorRt | Domain::Quark => name.ends_with(b"uantizeLinear"),
        Domain::MachineLearning | Domain::Other => false,
    }
}

/// The groups of inputs of a quantized operator. Empty for any other.
pub fn inputs_of(node: &Node) -> Vec<Inputs> {
    if !is_in_known_domain(node) {
        return Vec::new();
    }
    let rows = OPERATORS.iter().filter(|(operators, ..)| is_among(operators, node.op_type));
    rows.map(|&(_, [codes, scale, zero], rule)| Inputs { codes, scale, zero, rule }).collect_vec()
}

fn is_concat(node: &Node) -> bool {
    node.domain == Domain::Microsoft && node.op_type == b"QLinearConcat"
}

/// The group whose codes are at `input`.
pub fn codes_at(node: &Node, input: usize) -> Option<Inputs> {
    if is_concat(node) && input % 3 == 2 {
        return Some(Inputs { codes: input, scale: input + 1, zero: input + 2, rule: PER_TENSOR });
    }
    inputs_of(node).into_iter().find(|inputs| inputs.codes == input)
}

/// The inputs that are scales and zero points.
pub fn parameter_inputs(node: &Node) -> Vec<(usize, Role)> {
    let mut inputs = Vec::new();
    let mut add = |scale, zero| inputs.extend([(scale, Role::Scale), (zero, Role::ZeroPoint)]);
    inputs_of(node).iter().for_each(|inputs| add(inputs.scale, inputs.zero));
    if is_concat(node) {
        (3..node.inputs.len()).step_by(3).for_each(|scale| add(scale, scale + 1));
    }
    inputs
}

pub fn is_dequantizer(node: &Node) -> bool {
    is_in_known_domain(node) && is_among(DEQUANTIZERS, node.op_type)
}

/// Reports what `node` makes of the weight at one of its inputs of codes. Only MatMulInteger and
/// ConvInteger, whose result can be scaled on several paths, report more than once.
pub fn read(
    context: &Context,
    subject: &Subject,
    node: &Node,
    inputs: Inputs,
    report: &mut dyn FnMut(Result<Box<Reading>>),
) {
    let outcome = match inputs.rule {
        _ if node.has_open_attribute => Err(unresolved("An attribute comes from a caller of the function")),
        // GemmFloat8 also takes ordinary floats, and float8 without a scale.
        _ if node.op_type == b"GemmFloat8"
            && !(is_narrow(subject.dtype) && node.input(inputs.scale).is_some()) =>
        {
            return;
        }
        Rule::Quantize => return,
        Rule::IntegerProduct => match dynamic::read(context, subject, node, inputs.codes, report) {
            Ok(()) => return,
            Err(failure) => Err(failure),
        },
        Rule::Linear(along) => with_parameters(context, subject, node, inputs, along),
        Rule::Dequantize => dequantize::read(context, subject, node),
        Rule::Bias => bias(context, subject, node),
        Rule::NBits => block_operators::n_bits(context, subject, node),
        Rule::Bnb4 => block_operators::bnb4(context, subject, node),
        Rule::GatheredBlocks => block_operators::gathered_blocks(context, subject, node),
        Rule::Experts => {
            block_operators::experts(context, subject, node, inputs.codes, inputs.scale, inputs.zero)
        }
    };
    report(outcome);
}

fn with_parameters(
    context: &Context,
    subject: &Subject,
    node: &Node,
    Inputs { scale, zero, .. }: Inputs,
    along: Along,
) -> Result<Box<Reading>> {
    let along = if along == Along::Axis(1) && node.flag("transB") { Along::Axis(0) } else { along };
    let (scale, zero) = context.scale_and_zero(node.input(scale), node.input(zero))?;
    linear::read(node.op_type, subject, &linear::fit(subject, scale, along)?, zero, along)
}

/// An int32 bias has no scale of its own: it is `(alpha * activation's scale) * weight's scale`.
fn bias(context: &Context, subject: &Subject, node: &Node) -> Result<Box<Reading>> {
    let activation = context.constant(node.input(1), "activation's scale")?;
    let scale = context.constant(node.input(4), "weight's scale")?;
    activation.require_float()?;
    scale.require_float()?;
    require!(subject.dtype == DType::Int32, "The bias is {}, but must be int32.", subject.dtype);
    Spread::along(subject, &activation, Along::Nothing)?;
    let (alpha, ids) =
        (node.attribute("alpha").map_or(1.0, |alpha| alpha.f()), [&activation.ids[..], &scale.ids].concat());
    let factor = activation
        .reshaped(Vec::new())
        .combine(Operation::Multiply, Evaluated::single(DType::Float32, alpha.into()));
    // A bias that is broadcast along the columns stands for another value in each of them.
    let is_broadcast = scale.count() > 1 && subject.shape.last().is_none_or(|&columns| columns == 1);
    let Some(scale) =
        factor.and_then(|factor| scale.combine(Operation::Multiply, factor)).filter(|_| !is_broadcast)
    else {
        return Err(unresolved("The bias has another scale in each column"));
    };
    let mut reading =
        Reading::linear(node.op_type, subject, &linear::fit(subject, scale, Along::Axis(-1))?, None);
    (reading.description.scale_ids, reading.description.scale_factor) = (ids, alpha);
    Ok(reading)
}
