//! Dynamic quantization, where the weight's scale is applied to the result:
//!
//! ```text
//! x -> DynamicQuantizeLinear -> (xq, x_scale, x_zero)
//! MatMulInteger(xq, W, x_zero, W_zero) [-> Add(bias)] -> Cast -> Mul(., Mul(x_scale, W_scale))
//! ```

use super::context::{Context, Miss, Operand, Outcome, Subject};
use super::linear::{self, Along, Spread};
use super::{Found, Layout};
use crate::formats::onnx::graph::{Node, ValueId};

/// The nodes of a standard operator that take `value`, each with the input that it comes in at.
fn consumers<'a>(
    context: &Context<'a>,
    value: Option<ValueId>,
    operator: &'a str,
) -> impl Iterator<Item = (&'a Node<'a>, usize)> {
    let graph = context.graph;
    let nodes = graph.uses(value).iter().map(move |&(node, input)| (&graph.nodes[node], input));
    // An Add of a value to itself is no bias, and visiting it twice would double the work below.
    nodes.filter(move |(node, input)| node.is(operator) && *input < 2 && node.input(0) != node.input(1))
}

/// The operand beside the activation's scale, in the Mul that gives `product`.
fn weight_scale(context: &Context, product: Option<ValueId>) -> Option<ValueId> {
    let node = context.producer(product, 0).filter(|node| node.is("Mul"))?;
    let is_activation_scale =
        |side| context.producer(node.input(side), 1).is_some_and(|node| node.is("DynamicQuantizeLinear"));
    node.input(1 - (0..2).find(|&side| is_activation_scale(side))?)
}

/// The scale broadcasts against the output, and so need not be a plain vector.
fn spread(subject: &Subject, scale: &Operand, along: Along) -> Outcome<Spread> {
    match (along, scale.shape) {
        _ if scale.count() == 1 => Ok(Spread::Single),
        (Along::Rows, [_]) => Err(scale.wrong_shape("a single value, or one for each row")),
        (Along::Axis(channels), shape) => {
            let spatial = subject.shape.len().saturating_sub(2);
            if shape.iter().rev().nth(spatial) != Some(&scale.count()) {
                return Err(scale.wrong_shape("a single value, or one for each output channel"));
            }
            Spread::per_axis(subject, scale, channels)
        }
        _ => Spread::along(subject, scale, along),
    }
}

pub fn read(context: &Context, subject: &Subject, node: &Node, input: usize) -> Outcome<Vec<Found>> {
    let (along, layout) = match (node.is("MatMulInteger"), input) {
        (true, 1) => (Along::Columns, Layout::MatMul),
        (true, _) => (Along::Rows, Layout::Original),
        (false, 1) => (Along::Axis(0), Layout::Original),
        (false, _) => (Along::Nothing, Layout::Original),
    };
    let totals = consumers(context, node.output(), "Add").map(|(add, _)| add.output()).chain([node.output()]);
    let casts = totals.flat_map(|total| consumers(context, total, "Cast"));
    let mut readings = Vec::new();
    for (multiply, side) in casts.flat_map(|(cast, _)| consumers(context, cast.output(), "Mul")) {
        let Some(scale) = weight_scale(context, multiply.input(1 - side)) else { continue };
        let (scale, zero) = match context.scale_and_zero((Some(scale), node.input(2 + input)), 0) {
            Err(Miss::Plain) => continue,
            other => other?,
        };
        let scale = (&scale, spread(subject, &scale, along)?);
        readings
            .push(Found { layout, ..linear::fit(node.operator().1, subject, scale, zero.as_ref(), along)? });
    }
    Ok(readings)
}
