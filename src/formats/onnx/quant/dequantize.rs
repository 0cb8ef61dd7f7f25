//! DequantizeLinear.

use super::Found;
use super::context::{Context, Miss, Operand, Outcome, Subject, require};
use super::linear::{Spread, assemble};
use crate::base::dtype::DType;
use crate::base::limits::MAX_SCALE_DEPTH;
use crate::formats::onnx::graph::{Domain, Node};

/// `depth` counts the DequantizeLinear nodes above this one whose scale it gives.
pub fn read(context: &Context, subject: &Subject, node: &Node, depth: usize) -> Outcome<Found> {
    let (scale, zero) = context.scale_and_zero((node.input(1), node.input(2)), depth)?;
    let axis = node.integer("axis").unwrap_or(1);
    let block = node.integer("block_size").filter(|_| node.operator().0 == Domain::Standard).unwrap_or(0);
    require!(block >= 0, "block_size is {block}, but cannot be negative.");
    let is_single = |operand: &Operand| matches!(operand.shape, [] | [1]);
    let spread = match scale.shape {
        _ if is_single(&scale) => Spread::Single,
        _ if block > 0 => Spread::blocks(subject, subject.shape, &scale, axis, block as u64)?,
        [_] => Spread::per_axis(subject, &scale, axis)?,
        _ => return Err(scale.wrong_shape("a single value, a vector or a block_size")),
    };
    if let Some(zero) = zero.as_ref().filter(|zero| !(is_single(zero) && is_single(&scale))) {
        zero.require_shape(scale.shape)?;
    }
    assemble(b"DequantizeLinear", subject, (&scale, spread), zero.as_ref().map(|zero| (zero, spread)))
}

/// The output of `node`, as another weight's scale.
pub fn as_scale<'a>(context: &Context<'a>, node: &Node, depth: usize) -> Outcome<Operand<'a>> {
    require!(
        depth < MAX_SCALE_DEPTH,
        "Its scales are quantized in a cycle, or more than {MAX_SCALE_DEPTH} levels deep."
    );
    let stored = context.operand(node.input(0), "scale")?;
    let subject = context.subject(stored.id).filter(|_| !node.has_open_attribute).ok_or(Miss::Plain)?;
    Ok(Operand { dtype: DType::Float32, weight: read(context, &subject, node, depth + 1)?.weight, ..stored })
}
