//! MatMulInteger and ConvInteger, where the weight's scale is applied to the result:
//!
//! ```text
//! x -> DynamicQuantizeLinear -> (xq, x_scale, x_zero)
//! MatMulInteger(xq, W, x_zero, W_zero) [-> Add(bias)] -> Cast -> Mul(., Mul(x_scale, W_scale))
//! ```
//!
//! The two scales may also take a Mul each. If a QuantizeLinear fixes `x_scale`, they may be one constant.

use super::constant::Constant;
use super::context::Context;
use super::failure::unresolved;
use super::finding::Reading;
use super::linear;
use super::spread::{Along, Fitted, Spread};
use super::subject::Subject;
use crate::base::error::Result;
use crate::formats::onnx::graph::{Node, ValueId};
use crate::kernels::Operation;

/// The Muls that take `value`, after casts and perhaps an integer bias, each with its other operand.
fn multiplications<'a>(
    context: &Context<'a>,
    value: Option<ValueId>,
    takes_bias: bool,
) -> Result<Vec<(&'a Node<'a>, Option<ValueId>)>> {
    let (mut found, mut pending) = (Vec::new(), vec![(value, takes_bias)]);
    while let Some((value, takes_bias)) = pending.pop() {
        for &(node, input) in context.graph.uses(value) {
            context.cross_edge()?;
            let node = &context.graph.nodes[node];
            match input {
                // A value that is added to itself has no bias, and one that is squared has no scale.
                _ if node.input(0) == node.input(1) => {}
                0 if node.is("Identity") => pending.push((node.output(), takes_bias)),
                0 if node.is_any(&["Cast", "CastLike"]) => pending.push((node.output(), false)),
                0 | 1 if takes_bias && node.is("Add") => pending.push((node.output(), false)),
                0 | 1 if node.is("Mul") => found.push((node, node.input(1 - input))),
                _ => {}
            }
        }
    }
    Ok(found)
}

/// Whether a result is soon rounded to codes again. Its factor then holds the next layer's scale too.
fn is_requantized(context: &Context, node: &Node) -> bool {
    let passes = |node: &Node| node.is_any(&["Add", "Mul", "Relu", "Clip", "Identity"]);
    let node = context.graph.first_behind(node, 4, passes);
    node.is_any(&["Round", "Floor"])
        || node.is("Cast") && context.cast_target(node).is_some_and(|dtype| dtype.is_integer())
        || node.is("QuantizeLinear")
            && context.constant(node.input(1), "scale").is_ok_and(|scale| scale.number() == Some(1.0))
}

struct Rescaling<'a> {
    context: &'a Context<'a>,
    /// The activation's scale, if a QuantizeLinear fixes it.
    fixed: Option<Constant>,
}

impl Rescaling<'_> {
    fn is_activation_scale(&self, value: Option<ValueId>) -> bool {
        let is_fixed_one = |fixed: &Constant| {
            self.context.constant(value, "scale").is_ok_and(|scale| {
                scale.weight == fixed.weight || scale.number().is_some() && scale.number() == fixed.number()
            })
        };
        self.context.uncast_producer(value, 1, "DynamicQuantizeLinear").is_some()
            || self.fixed.as_ref().is_some_and(is_fixed_one)
    }

    /// The weight's scale, from the first Mul on the result. The second value is the factor that its
    /// tensors leave out.
    fn weight_scale(&self, multiply: &Node, factor: Option<ValueId>) -> Result<(Constant, f32)> {
        let context = self.context;
        let scale = |value| Ok((context.scale_and_zero(value, None)?.0, 1.0));
        if let Some(product) = context.uncast_producer(factor, 0, "Mul")
            && let Some(side) = (0..2).find(|&side| self.is_activation_scale(product.input(side)))
        {
            return scale(product.input(1 - side));
        }
        let later = multiplications(context, multiply.output(), false)?;
        match (self.is_activation_scale(factor), &later[..], &self.fixed) {
            (true, &[(_, second)], _) => return scale(second),
            (false, &[(_, second)], _) if self.is_activation_scale(second) => return scale(factor),
            (false, _, Some(fixed)) if !is_requantized(context, multiply) => {
                let (both, _) = scale(factor)?;
                let ids = both.ids.clone();
                if let Some(mut quotient) = both.combine(Operation::Divide, fixed.clone()) {
                    return Ok(match fixed.number() {
                        Some(divisor) if !ids.is_empty() => {
                            quotient.ids = ids;
                            (quotient, (1.0 / divisor) as f32)
                        }
                        _ => (quotient, 1.0),
                    });
                }
            }
            _ => {}
        }
        Err(unresolved("The graph gives its scale only as part of a product"))
    }
}

/// The scale broadcasts against the output, and so need not be a plain vector.
fn spread(subject: &Subject, scale: &Constant, along: Along) -> Result<Spread> {
    match (along, &scale.shape[..]) {
        _ if scale.count() == 1 => Ok(Spread::SINGLE),
        (Along::Rows, [_]) => Err(scale.wrong_shape("a single value, or one for each row")),
        (Along::Axis(channels), shape) => {
            let spatial = subject.shape.len().saturating_sub(2);
            if shape.iter().rev().nth(spatial) != Some(&scale.count()) {
                return Err(scale.wrong_shape("a single value, or one for each output channel"));
            }
            Spread::per_axis(subject, scale, channels.into())
        }
        _ => Spread::along(subject, scale, along),
    }
}

/// One outcome for each path on which the result is scaled.
pub fn read(
    context: &Context,
    subject: &Subject,
    node: &Node,
    input: usize,
    report: &mut dyn FnMut(Result<Box<Reading>>),
) -> Result<()> {
    let along = match (node.is("MatMulInteger"), input) {
        (true, 1) => Along::Columns,
        (true, _) => Along::Rows,
        (false, 1) => Along::Axis(0),
        (false, _) => Along::Nothing,
    };
    let quantizer = context.uncast_producer(node.input(1 - input), 0, "QuantizeLinear");
    let fixed = quantizer.and_then(|quantizer| context.scale_and_zero(quantizer.input(1), None).ok());
    let rescaling =
        Rescaling { context, fixed: fixed.map(|fixed| fixed.0).filter(|scale| scale.count() == 1) };
    let paths = multiplications(context, node.output(), true)?;
    if paths.is_empty() {
        return Err(unresolved("The graph applies no scale to the result"));
    }
    for (multiply, factor) in paths {
        report(rescaling.weight_scale(multiply, factor).and_then(|(values, factor)| {
            let scale = Fitted { spread: spread(subject, &values, along)?, values };
            let zero = context.optional(node.input(2 + input), "zero point")?;
            let mut reading = linear::read(node.op_type, subject, &scale, zero, along)?;
            reading.description.scale_factor *= factor;
            Ok(reading)
        }));
    }
    Ok(())
}
