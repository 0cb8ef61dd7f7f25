//! Follows a weight through the standard operators that change its values: Cast, Clip, and the
//! arithmetic on constants with which weight-only tools spell out a dequantization.

use super::constant::{Evaluated, is_lossless};
use super::context::Context;
use super::evaluate::operation_of;
use super::finding::Reading;
use super::spread::{Fitted, Spread};
use super::subject::{Subject, is_full_float, is_narrow};
use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::decode::weight::{Parameter, Step};
use crate::formats::onnx::graph::Node;
use crate::kernels::Operation;

/// Each costs a pass over the values. Brevitas, with 8, needs the most.
const MAX_STEPS: usize = 16;

/// The weight behind `node`, if that is one of these operators and its other inputs are constants.
pub fn through<'a>(
    context: &Context,
    subject: &Subject<'a>,
    node: &Node,
    input: usize,
) -> Option<Subject<'a>> {
    if subject.weight.steps.len() >= MAX_STEPS || node.has_open_attribute {
        return None;
    }
    match input {
        0 if node.is_any(&["Cast", "CastLike"]) => cast(subject, context.cast_target(node)?),
        0 if node.is("Clip") => clipped(context, subject, node),
        0 | 1 => combined(context, subject, node, input),
        _ => None,
    }
}

fn cast<'a>(subject: &Subject<'a>, dtype: DType) -> Option<Subject<'a>> {
    let mut cast = Subject { dtype, ..subject.clone() };
    // As with DequantizeLinear, real values are not rounded to the float type that the model computes in.
    let is_widened = is_full_float(dtype) && !is_full_float(subject.stored_dtype);
    let is_restored = subject.weight.is_plain() && is_lossless(subject.stored_dtype, dtype);
    if !(is_widened || is_restored || is_lossless(subject.dtype, dtype)) {
        subject.scales.is_empty().then_some(())?;
        cast.weight.steps.push(Step::Cast(dtype));
    }
    Some(cast)
}

fn clipped<'a>(context: &Context, subject: &Subject<'a>, node: &Node) -> Option<Subject<'a>> {
    let mut clipped = subject.clone();
    for (input, attribute, operation) in [(1, "min", Operation::AtLeast), (2, "max", Operation::AtMost)] {
        let bound = match node.attribute(attribute) {
            Some(bound) => Some(Evaluated::single(DType::Float32, bound.f().into())),
            None => context.optional(node.input(input), "bound").ok()?,
        };
        if let Some(bound) = bound {
            (bound.count() == 1 && bound.dtype.require_real().is_ok()).then_some(())?;
            clipped.weight = clipped.weight.then(operation, Parameter::single(bound.weight));
        }
    }
    Some(clipped)
}

fn combined<'a>(context: &Context, subject: &Subject<'a>, node: &Node, input: usize) -> Option<Subject<'a>> {
    let operation = operation_of(node).filter(|_| input == 0 || node.is_any(&["Add", "Mul"]))?;
    let is_scale = matches!(operation, Operation::Multiply | Operation::Divide);
    let stored = subject.stored_dtype;
    // Integer arithmetic can wrap, unless it only shifts codes that have been widened.
    let is_exact = is_full_float(subject.dtype)
        || !is_scale && subject.dtype.is_signed_integer() && subject.dtype.bits() > stored.bits();
    (is_exact && !is_full_float(stored) && (stored.bits() <= 32 || subject.is_matrix())).then_some(())?;
    let values = context
        .constant(node.input(1 - input), "operand")
        .ok()
        .filter(|values| values.dtype.require_real().is_ok())?;
    let fitted = Fitted { spread: Spread::broadcast(subject, &values)?, values };
    // Adding a whole matrix is no part of a dequantization.
    if !is_scale
        && subject.is_matrix()
        && fitted.values.count() == subject.count()
        && !subject.scales.is_empty()
    {
        return None;
    }
    let mut result = subject.clone();
    result.weight = result.weight.then(operation, fitted.parameter());
    if is_scale { &mut result.scales } else { &mut result.offsets }.push(fitted);
    Some(result)
}

/// Whether it is multiplied by a matrix of its own size, as a pruning mask is by its weight.
pub fn is_mask(subject: &Subject) -> bool {
    let is_elementwise = subject.scales.iter().any(|scale| scale.values.count() == subject.count());
    subject.stored_dtype == DType::Uint8
        && subject.offsets.is_empty()
        && subject.is_matrix()
        && is_elementwise
}

/// The reading of a weight that has been scaled on its way here, if it has.
pub fn reading(subject: &Subject) -> Option<Box<Reading>> {
    let scale =
        subject.scales.iter().find(|scale| scale.spread != Spread::SINGLE).or(subject.scales.first())?;
    // Only an offset that is subtracted first is a zero point in the usual sense.
    let zero = subject.offsets.first().filter(|_| subject.weight.zero.is_some());
    let mut reading = Reading::described(b"Mul", subject, scale, zero);
    let ids = |parameters: &[Fitted]| {
        parameters.iter().flat_map(|fitted| fitted.values.ids.iter().copied()).collect_vec()
    };
    (reading.description.scale_ids, reading.zero_ids) = (ids(&subject.scales), ids(&subject.offsets));
    Some(reading)
}

/// Whether scaled values of this type are suspect even where no operator takes them as a weight. Masks
/// and pictures, which are scaled too, are uint8.
pub fn is_typical_of_codes(subject: &Subject) -> bool {
    is_narrow(subject.stored_dtype) && subject.stored_dtype != DType::Uint8
}
