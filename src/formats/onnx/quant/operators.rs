//! What each operator makes of a tensor at each of its inputs.

use super::context::{Context, Miss, Outcome, Subject, require};
use super::linear::{self, Along, Spread};
use super::{Found, Layout, dequantize, dynamic, packed};
use crate::base::dtype::DType;
use crate::base::error::error;
use crate::decode::weight::{Parameter, Weight};
use crate::formats::onnx::graph::Domain::{self, Microsoft, Standard};
use crate::formats::onnx::graph::Node;

/// Operators that take a weight beside its parameters: the inputs of the data, the scale and the
/// zero point, what a vector of parameters runs along, and how quantizers lay the weight out.
#[rustfmt::skip]
const TAKE_PARAMETERS: [(Domain, &str, [usize; 3], Along, Layout); 13] = [
    (Standard, "QLinearConv", [3, 4, 5], Along::Axis(0), Layout::Original),
    (Standard, "QLinearMatMul", [0, 1, 2], Along::Rows, Layout::Original),
    (Standard, "QLinearMatMul", [3, 4, 5], Along::Columns, Layout::Original),
    (Microsoft, "QGemm", [3, 4, 5], Along::Axis(1), Layout::Original),
    (Microsoft, "QLinearAdd", [0, 1, 2], Along::Nothing, Layout::Original),
    (Microsoft, "QLinearAdd", [3, 4, 5], Along::Nothing, Layout::Original),
    (Microsoft, "QLinearMul", [0, 1, 2], Along::Nothing, Layout::Original),
    (Microsoft, "QLinearMul", [3, 4, 5], Along::Nothing, Layout::Original),
    (Microsoft, "QAttention", [1, 4, 7], Along::Axis(1), Layout::Original),
    (Microsoft, "DynamicQuantizeMatMul", [1, 2, 3], Along::Columns, Layout::MatMul),
    (Microsoft, "MatMulIntegerToFloat", [1, 3, 5], Along::Columns, Layout::MatMul),
    (Microsoft, "DynamicQuantizeLSTM", [1, 8, 9], Along::Directions, Layout::Swapped),
    (Microsoft, "DynamicQuantizeLSTM", [2, 10, 11], Along::Directions, Layout::Swapped),
];

/// The starts of the names of `com.microsoft` operators whose quantization is not decoded.
const NOT_COVERED: [&str; 6] =
    ["QEmbedLayerNormalization", "QMoE", "QOrdered", "MatMulFpQ4", "MatMulNBits", "MatMulBlockQuantized"];

/// The readings that `node` gives of the weight at its `input`. Only MatMulInteger and ConvInteger,
/// whose result can be scaled on several paths, give more than one.
pub fn read(context: &Context, subject: &Subject, node: &Node, input: usize) -> Outcome<Vec<Found>> {
    if node.has_open_attribute {
        return Err(Miss::Plain);
    }
    let (domain, operator) = node.operator();
    let found = match (domain, operator, input) {
        (Standard | Microsoft, b"DequantizeLinear", 0) => dequantize::read(context, subject, node, 0),
        (Standard, b"MatMulInteger" | b"ConvInteger", 0 | 1) => {
            return dynamic::read(context, subject, node, input);
        }
        (Standard, b"QLinearConv", 8) | (Microsoft, b"QGemm", 6) => bias(context, subject, node),
        (Microsoft, b"MatMulNBits", 1) => packed::n_bits(context, subject, node),
        (Microsoft, b"MatMulNBits", _) => Err(Miss::Plain),
        (Microsoft, b"MatMulBnb4", 1) => packed::bnb4(context, subject, node),
        (Microsoft, b"GatherBlockQuantized", 0) => packed::gathered_blocks(context, subject, node),
        (Microsoft, ..) if NOT_COVERED.iter().any(|start| operator.starts_with(start.as_bytes())) => {
            not_covered(subject)
        }
        _ => with_parameters(context, subject, node, input),
    };
    Ok(vec![found?])
}

fn not_covered(subject: &Subject) -> Outcome<Found> {
    if subject.dtype.bits() > 8 || subject.dtype == DType::Bool || subject.shape.len() < 2 {
        return Err(Miss::Plain);
    }
    Err(Miss::Refused(error!(
        Unsupported,
        "This operator's quantization is not supported, so the real values are unknown."
    )))
}

fn with_parameters(context: &Context, subject: &Subject, node: &Node, input: usize) -> Outcome<Found> {
    let row =
        TAKE_PARAMETERS.iter().find(|row| row.2[0] == input && (row.0, row.1.as_bytes()) == node.operator());
    let &(_, operator, [_, scale, zero], along, layout) = row.ok_or(Miss::Plain)?;
    let along =
        if operator == "QGemm" && node.integer("transB").unwrap_or(0) != 0 { Along::Axis(0) } else { along };
    let (scale, zero) = context.scale_and_zero((node.input(scale), node.input(zero)), 0)?;
    let spread = Spread::along(subject, &scale, along)?;
    Ok(Found { layout, ..linear::fit(operator.as_bytes(), subject, (&scale, spread), zero.as_ref(), along)? })
}

/// An int32 bias has no scale of its own: it is `(alpha * activation's scale) * weight's scale`.
fn bias(context: &Context, subject: &Subject, node: &Node) -> Outcome<Found> {
    let activation = context.operand(node.input(1), "activation's scale")?;
    let mut scale = context.operand(node.input(4), "weight's scale")?;
    activation.require_float()?;
    scale.require_float()?;
    require!(subject.dtype == DType::Int32, "The bias is {}, but must be int32.", subject.dtype);
    Spread::along(subject, &activation, Along::Nothing)?;
    // A bias that is broadcast along the columns stands for another value in each of them.
    if scale.count() > 1 && subject.shape.last().is_none_or(|&columns| columns == 1) {
        return Err(Miss::Plain);
    }
    let alpha = node.attribute("alpha").map_or(1.0, |alpha| alpha.f());
    let factor = Weight::linear(activation.weight.codes, None, Parameter::single(Weight::constant(alpha)));
    scale.weight = Weight::linear(scale.weight.codes, None, Parameter::single(factor));

    let spread = Spread::along(subject, &scale, Along::Axis(-1))?;
    let mut found = linear::assemble(node.operator().1, subject, (&scale, spread), None)?;
    (found.description.scale_ids, found.description.scale_factor) = (vec![activation.id, scale.id], alpha);
    Ok(found)
}
