//! Tracks a weight's axes through the operators that only move elements.

use super::context::{Context, Miss, Outcome, misfit};
use crate::base::dims::{self, resolve_axis};
use crate::base::limits::MAX_RANK;
use crate::formats::onnx::graph::{Domain, Node};

#[derive(Clone, Copy, Default)]
struct Axis {
    length: Option<u64>,
    /// The stored axis that runs along with this one.
    stored: Option<usize>,
}

#[derive(Clone)]
pub struct View {
    axes: Vec<Axis>,
    /// Where among `axes` an unknown number of further axes lie.
    gap: Option<usize>,
    /// Whether no element has moved.
    pub is_identity: bool,
}

impl View {
    /// Nothing is known, so only per-tensor parameters apply.
    const OPAQUE: Self = Self { axes: Vec::new(), gap: Some(0), is_identity: false };

    pub fn of(shape: &[u64]) -> Self {
        let axes =
            shape.iter().enumerate().map(|(axis, &length)| Axis { length: Some(length), stored: Some(axis) });
        Self { axes: axes.collect(), gap: None, is_identity: true }
    }

    fn known(axes: Vec<Axis>) -> Self {
        Self { axes, gap: None, is_identity: false }
    }

    fn index(&self, axis: i64) -> Option<usize> {
        let index = resolve_axis(axis, self.axes.len())?;
        self.gap.is_none_or(|gap| (axis >= 0) == (index < gap)).then_some(index)
    }

    /// The stored axis behind the consumer's `axis`.
    pub fn stored_axis(&self, axis: i64) -> Outcome<usize> {
        match self.index(axis) {
            Some(index) => self.axes[index].stored.ok_or(Miss::Plain),
            None if self.gap.is_some() => Err(Miss::Plain),
            None => Err(misfit!("The axis is {axis}, but the weight has {} axes.", self.axes.len())),
        }
    }

    /// The view behind `node`, or `None` if it does more than move elements.
    pub fn through(&self, context: &Context, node: &Node) -> Option<Self> {
        let (Domain::Standard, operator) = node.operator() else { return None };
        let moved = match operator {
            b"Identity" => return Some(self.clone()),
            b"Transpose" => self.transposed(context, node),
            b"Gather" => self.gathered(context, node),
            b"Reshape" | b"Flatten" | b"Squeeze" | b"Unsqueeze" => self.reshaped(context, node),
            _ => return None,
        };
        Some(
            moved
                .filter(|view| view.axes.len() <= MAX_RANK && !node.has_open_attribute)
                .unwrap_or(Self::OPAQUE),
        )
    }

    fn transposed(&self, context: &Context, node: &Node) -> Option<Self> {
        let Some(permutation) = node.attribute("perm") else {
            let gap = self.gap.map(|gap| self.axes.len() - gap);
            return Some(Self { gap, ..Self::known(self.axes.iter().rev().copied().collect()) });
        };
        let permutation = context.graph.integers(permutation)?;
        // The permutation tells the rank, and with it the width of a gap.
        let axes = self.with_rank(permutation.len())?;
        let moved = permutation.iter().map(|&axis| axes.get(usize::try_from(axis).ok()?).copied());
        moved.collect::<Option<_>>().map(Self::known)
    }

    fn with_rank(&self, rank: usize) -> Option<Vec<Axis>> {
        let missing =
            rank.checked_sub(self.axes.len()).filter(|&missing| missing == 0 || self.gap.is_some())?;
        let (before, after) = self.axes.split_at(self.gap.unwrap_or(0));
        Some([before, &vec![Axis::default(); missing], after].concat())
    }

    /// The gathered axis gives way to those of the indices, along which no stored axis runs.
    fn gathered(&self, context: &Context, node: &Node) -> Option<Self> {
        let axis = self.index(node.integer("axis").unwrap_or(0)).filter(|_| self.gap.is_none())?;
        let mut view =
            Self { gap: Some(axis), ..Self::known([&self.axes[..axis], &self.axes[axis + 1..]].concat()) };
        if let Some(rank) = context.rank(node.input(1)).filter(|&rank| rank <= MAX_RANK) {
            view = Self::known(view.with_rank(view.axes.len() + rank)?);
        }
        Some(view)
    }

    /// An axis survives if the new shape has one of the same length with as many elements behind it.
    fn reshaped(&self, context: &Context, node: &Node) -> Option<Self> {
        let old: Vec<u64> =
            self.axes.iter().map(|axis| axis.length).collect::<Option<_>>().filter(|_| self.gap.is_none())?;
        let new = new_shape(context, node, &old).filter(|new| dims::count(new) == dims::count(&old))?;
        let mut axes = vec![Axis::default(); new.len()];
        let (mut unmatched, mut behind_old, mut behind_new) = (old.len(), 1u64, 1u64);
        for (axis, &length) in axes.iter_mut().zip(&new).rev() {
            while unmatched > 0 && (behind_old < behind_new || old[unmatched - 1] == 1) {
                unmatched -= 1;
                behind_old = behind_old.saturating_mul(old[unmatched]);
            }
            let survives = unmatched > 0 && behind_old == behind_new && old[unmatched - 1] == length;
            *axis = Axis {
                length: Some(length),
                stored: survives.then(|| self.axes[unmatched - 1].stored).flatten(),
            };
            behind_new = behind_new.saturating_mul(length);
        }
        Some(Self::known(axes))
    }
}

/// `None` if it is not constant, or makes no sense.
fn new_shape(context: &Context, node: &Node, old: &[u64]) -> Option<Vec<u64>> {
    // Older opsets have an attribute where newer ones have a second input.
    let operand = |name| match node.attribute(name) {
        Some(attribute) => context.graph.integers(attribute),
        None => context.integers(node.input(1)),
    };
    let marked = |axes: &[i64], rank: usize| {
        let mut marks = vec![false; rank];
        axes.iter().try_for_each(|&axis| resolve_axis(axis, rank).map(|axis| marks[axis] = true))?;
        Some(marks)
    };
    match node.operator().1 {
        b"Flatten" => {
            let axis = node.integer("axis").unwrap_or(1);
            let (before, after) =
                old.split_at_checked(resolve_axis(axis, old.len() + usize::from(axis >= 0))?)?;
            Some(vec![dims::count(before), dims::count(after)])
        }
        // Which axes of length 1 go changes the numbering of the others.
        b"Squeeze" => {
            let is_listed = node.attribute("axes").is_some() || node.input(1).is_some();
            let marks = if is_listed {
                marked(&operand("axes")?, old.len())?
            } else {
                old.iter().map(|&n| n == 1).collect()
            };
            Some(
                old.iter()
                    .zip(marks)
                    .filter(|(_, is_marked)| !is_marked)
                    .map(|(&length, _)| length)
                    .collect(),
            )
        }
        b"Unsqueeze" => {
            let (axes, mut rest) = (operand("axes")?, old.iter().copied());
            marked(&axes, old.len() + axes.len())?
                .into_iter()
                .map(|is_new| if is_new { Some(1) } else { rest.next() })
                .collect()
        }
        _ => {
            let (sizes, mut shape) = (operand("shape")?, Vec::new());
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
