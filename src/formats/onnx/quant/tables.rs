//! Tables whose codes and scales are both gathered, and then multiplied, in standard operators.
//!
//! In 8 bits that is `Mul(Cast(Gather(codes, ids)), Gather(scales, ids))`. In 4 bits, each gathered byte is
//! first looked up in a table of the two numbers that it stands for, and the blocks are then reshaped into rows.

use super::block_operators::{assemble, bytes_of};
use super::constant::Constant;
use super::context::Context;
use super::finding::Reading;
use super::spread::{Fitted, Spread};
use super::subject::{Subject, is_full_float};
use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::error::error;
use crate::catalog::entry::PendingCheck;
use crate::decode::weight::{Step, Weight};
use crate::formats::onnx::graph::{Node, NodeId, ValueId};

/// For each byte, its low and its high half, less the 8 that stands for zero.
pub fn nibble_pairs() -> Vec<f32> {
    (0..=u8::MAX).flat_map(|byte| [byte & 15, byte >> 4]).map(|code| f32::from(code) - 8.0).collect_vec()
}

/// The node that takes the output of `node`, if nothing else does and it is this operator.
fn only_user<'a>(context: &Context<'a>, node: &Node, operator: &str) -> Option<&'a Node<'a>> {
    let &[(id, _)] = context.graph.uses(node.output()) else { return None };
    Some(&context.graph.nodes[id]).filter(|user| user.is(operator) && !user.has_open_attribute)
}

fn gathers_rows(node: &Node) -> bool {
    node.is("Gather") && node.integer("axis").unwrap_or(0) == 0 && !node.has_open_attribute
}

/// The Mul behind `steps`, and the scales that it takes the rows `ids` of.
fn scaling<'a>(
    context: &Context<'a>,
    steps: &Node,
    ids: Option<ValueId>,
) -> Option<(&'a Node<'a>, Constant)> {
    let product = only_user(context, steps, "Mul")?;
    let looked_up = |value| {
        let lookup =
            context.producer(value).filter(|lookup| gathers_rows(lookup) && lookup.input(1) == ids)?;
        context.constant(lookup.input(0), "scale").ok().filter(|values| is_full_float(values.dtype))
    };
    let scale = looked_up(product.input(usize::from(product.input(0) == steps.output())))?;
    // An offset for each scale would be part of the values.
    let is_offset = |&(id, input): &(NodeId, usize)| {
        let node = &context.graph.nodes[id];
        node.is_any(&["Add", "Sub"])
            && looked_up(node.input(usize::from(input == 0))).is_some_and(|other| other.shape == scale.shape)
    };
    (!context.graph.uses(product.output()).iter().any(is_offset)).then_some((product, scale))
}

/// The weight, if `gather` starts one of the two patterns.
pub fn read(context: &Context, subject: &Subject, gather: &Node) -> Option<Box<Reading>> {
    (gathers_rows(gather) && subject.is_constant && subject.weight.is_plain() && !subject.view.is_partial)
        .then_some(())?;
    let cast = only_user(context, gather, "Cast")?;
    match (subject.dtype, context.cast_target(cast)?) {
        (DType::Int8, DType::Float32) => in_8_bits(context, subject, cast, gather.input(1)),
        (DType::Uint8, DType::Int32) => in_4_bits(context, subject, cast, gather.input(1)),
        _ => None,
    }
}

fn in_8_bits(
    context: &Context,
    subject: &Subject,
    cast: &Node,
    ids: Option<ValueId>,
) -> Option<Box<Reading>> {
    let (product, values) = scaling(context, cast, ids)?;
    // With other axes than the codes have, a row's scale would meet other rows.
    (values.shape.len() == subject.view.shape()?.len() && values.shape.first() == Some(&values.count()))
        .then_some(())?;
    let spread = Spread::per_axis(subject, &values, 0).ok()?;
    Some(Reading::linear(product.op_type, subject, &Fitted { values, spread }, None))
}

/// The length of a row without the padding of its last block, if `product` is reshaped into rows.
fn row_length(context: &Context, product: &Node, padded: u64) -> Option<u64> {
    let reshape = only_user(context, product, "Reshape")?;
    let sizes =
        context.producer(reshape.input(1)).filter(|sizes| sizes.is("Concat") && sizes.inputs.len() == 2)?;
    (context.integers(sizes.input(1))? == [padded as i64]).then_some(())?;
    let trimmed =
        only_user(context, reshape, "Slice").filter(|slice| slice.input(4).is_none()).and_then(|slice| {
            let list = |attribute, input| context.listed(slice, attribute, input);
            let &[end] = &list("ends", 2)?[..] else { return None };
            (list("starts", 1)? == [0] && list("axes", 3)? == [-1]).then_some(u64::try_from(end).ok()?)
        });
    Some(trimmed.unwrap_or(padded))
}

fn in_4_bits(
    context: &Context,
    subject: &Subject,
    cast: &Node,
    ids: Option<ValueId>,
) -> Option<Box<Reading>> {
    let unpack = only_user(context, cast, "Gather")
        .filter(|node| gathers_rows(node) && node.input(1) == cast.output())?;
    let pairs =
        context.constant(unpack.input(0), "table of pairs").ok().filter(|pairs| pairs.shape == [256, 2])?;
    let (product, scale) = scaling(context, unpack, ids)?;
    let (bytes, shape) = bytes_of(subject).ok()?;
    let &[rows, blocks, block_bytes] = &shape[..] else { return None };
    (scale.shape == [rows, blocks, 1, 1] && subject.count() > 0 && subject.count() < 1 << 52).then_some(())?;
    let (size, padded) = (2 * block_bytes, 2 * block_bytes * blocks);
    // A Slice that drops whole blocks is the model's own.
    let length = row_length(context, product, padded)?;
    let shape = [rows, if length.div_ceil(size) == blocks && length < padded { length } else { padded }];
    let codes = bytes.read_as(DType::Uint4, shape[1], padded);
    let mut reading = assemble(product, codes, &shape, Spread::of_blocks(&shape, 1, size), scale, None);
    // The pairs are too many to have been kept on opening, so they are checked when the weight is read.
    let mut expected = Weight::constant(0.0);
    expected.steps.push(Step::Replace(nibble_pairs()));
    let error = error!(Unsupported, "Its bytes stand for other numbers than two codes from -8 to 7.");
    reading.zero_ids = pairs.ids;
    reading.checks.push(PendingCheck { sides: (pairs.weight, expected), count: 512, error });
    Some(reading)
}
