//! The shape behind Reshape and its like.

use crate::base::collect::CollectVec;
use crate::base::dims::{self, resolve_axis};
use crate::base::limits::MAX_RANK;
use crate::formats::onnx::graph::Node;

/// The operators that change a shape and nothing else.
pub const RESHAPING: &[&str] = &["Reshape", "Flatten", "Squeeze", "Unsqueeze"];

/// The shape behind a [`RESHAPING`] node. `None` if it is not constant, or makes no sense. `operand` is the node's
/// `shape` or `axes`, if it has those and they are known.
pub fn new_shape(node: &Node, old: &[u64], operand: Option<Vec<i64>>) -> Option<Vec<u64>> {
    requested_shape(node, old, operand)
        .filter(|new| new.len() <= MAX_RANK && dims::count(new) == dims::count(old))
}

fn requested_shape(node: &Node, old: &[u64], operand: Option<Vec<i64>>) -> Option<Vec<u64>> {
    let marked = |axes: &[i64], rank: usize| {
        let mut marks = vec![false; rank];
        axes.iter().try_for_each(|&axis| resolve_axis(axis, rank).map(|axis| marks[axis] = true))?;
        Some(marks)
    };
    match node.op_type {
        b"Flatten" => {
            let axis = node.integer("axis").unwrap_or(1);
            let (before, after) =
                old.split_at_checked(resolve_axis(axis, old.len() + usize::from(axis >= 0))?)?;
            Some(vec![dims::count(before), dims::count(after)])
        }
        // Which axes of length 1 go changes the numbering of the others.
        b"Squeeze" => {
            let is_listed = node.attribute("axes").is_some() || node.input(1).is_some();
            let marks = if is_listed { Some(marked(&operand?, old.len())?) } else { None };
            let goes = |axis: usize| marks.as_ref().map_or(old[axis] == 1, |marks| marks[axis]);
            Some((0..old.len()).filter(|&axis| !goes(axis)).map(|axis| old[axis]).collect_vec())
        }
        b"Unsqueeze" => {
            let (axes, mut rest) = (operand?, old.iter().copied());
            let marks = marked(&axes, old.len() + axes.len())?;
            marks.into_iter().map(|is_new| if is_new { Some(1) } else { rest.next() }).collect()
        }
        _ => {
            let (sizes, mut shape) = (operand?, Vec::new());
            for (axis, &size) in sizes.iter().enumerate() {
                shape.push(match size {
                    0 if node.integer("allowzero") != Some(1) => *old.get(axis)?,
                    -1 => 1,
                    _ => u64::try_from(size).ok()?,
                });
            }
            if let Some(axis) = sizes.iter().position(|&size| size == -1) {
                shape[axis] = dims::count(old).checked_div(dims::count(&shape))?;
            }
            Some(shape)
        }
    }
}
