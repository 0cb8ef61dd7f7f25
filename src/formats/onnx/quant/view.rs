//! Tracks a weight's axes through the operators that only move elements.

use super::context::Context;
use super::failure::invalid;
use crate::base::dims::{self, resolve_axis};
use crate::base::error::Result;
use crate::base::limits::MAX_RANK;
use crate::formats::onnx::graph::Node;

#[derive(Clone, Copy, Default)]
struct TrackedAxis {
    length: Option<u64>,
    /// The stored axis that runs along with this one.
    stored: Option<usize>,
}

#[derive(Clone)]
pub struct View {
    axes: Vec<TrackedAxis>,
    /// Where among `axes` an unknown number of further axes lie.
    gap: Option<usize>,
    /// Whether all elements are there, in their stored order. The shape is then known.
    keeps_order: bool,
    /// Whether Split or Slice has left a part out.
    pub is_partial: bool,
}

impl View {
    /// Nothing is known, so only per-tensor parameters apply.
    const OPAQUE: Self = Self { axes: Vec::new(), gap: Some(0), keeps_order: false, is_partial: false };

    pub fn of(shape: &[u64]) -> Self {
        let axes = shape
            .iter()
            .enumerate()
            .map(|(axis, &length)| TrackedAxis { length: Some(length), stored: Some(axis) });
        Self { axes: axes.collect(), gap: None, keeps_order: true, is_partial: false }
    }

    fn known(axes: Vec<TrackedAxis>) -> Self {
        Self { axes, gap: None, ..Self::OPAQUE }
    }

    fn index(&self, axis: i64) -> Option<usize> {
        let index = resolve_axis(axis, self.axes.len())?;
        self.gap.is_none_or(|gap| (axis >= 0) == (index < gap)).then_some(index)
    }

    /// The stored axis behind the consumer's `axis`, if one runs along with it.
    pub fn stored_axis(&self, axis: i64) -> Result<Option<usize>> {
        match self.index(axis) {
            Some(index) => Ok(self.axes[index].stored),
            None if self.gap.is_some() => Ok(None),
            None => Err(invalid!("The axis is {axis}, but the weight has {} axes.", self.axes.len())),
        }
    }

    /// Whether it is known to have fewer axes than that.
    pub fn has_rank_below(&self, rank: usize) -> bool {
        self.gap.is_none() && self.axes.len() < rank
    }

    pub fn shape(&self) -> Option<Vec<u64>> {
        self.axes.iter().map(|axis| axis.length).collect::<Option<_>>().filter(|_| self.gap.is_none())
    }

    /// The consumer's shape, if it sees the elements in their stored order.
    pub fn ordered_shape(&self) -> Option<Vec<u64>> {
        self.shape().filter(|_| self.keeps_order)
    }

    /// The view behind `node` of its `input`, or `None` if the node does more than move elements.
    pub fn through(&self, context: &Context, node: &Node, input: usize) -> Option<Self> {
        let axis = || Some(vec![node.integer("axis").unwrap_or(0)]);
        let moved = match node.op_type {
            _ if node.is("Concat") => self.without_lengths(axis()),
            _ if input > 0 => return None,
            _ if node.is("Identity") => return Some(self.clone()),
            _ if node.is(RESHAPING) => self.reshaped(context, node),
            _ if node.is("Expand Tile") || node.is_link() => None,
            _ if !node.is("Transpose Gather Split Slice") => return None,
            b"Transpose" => self.transposed(context, node),
            b"Gather" => self.gathered(context, node),
            b"Split" => self.without_lengths(axis()),
            _ => self.without_lengths(sliced_axes(context, node)),
        };
        let view = moved.filter(|view| view.axes.len() <= MAX_RANK && !node.has_open_attribute);
        Some(Self { is_partial: self.is_partial || node.is("Split Slice"), ..view.unwrap_or(Self::OPAQUE) })
    }

    /// After `axes` are cut or extended, no stored axis runs along with them.
    fn without_lengths(&self, axes: Option<Vec<i64>>) -> Option<Self> {
        let mut view = Self { keeps_order: false, ..self.clone() };
        for axis in axes? {
            view.axes[self.index(axis)?] = TrackedAxis::default();
        }
        Some(view)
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

    fn with_rank(&self, rank: usize) -> Option<Vec<TrackedAxis>> {
        let missing =
            rank.checked_sub(self.axes.len()).filter(|&missing| missing == 0 || self.gap.is_some())?;
        let (before, after) = self.axes.split_at(self.gap.unwrap_or(0));
        Some([before, &vec![TrackedAxis::default(); missing], after].concat())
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
        let old = self.shape()?;
        let new = new_shape(context, node, &old)?;
        let mut axes = vec![TrackedAxis::default(); new.len()];
        let (mut unmatched, mut behind_old, mut behind_new) = (old.len(), 1u64, 1u64);
        for (axis, &length) in axes.iter_mut().zip(&new).rev() {
            while unmatched > 0 && (behind_old < behind_new || old[unmatched - 1] == 1) {
                unmatched -= 1;
                behind_old = behind_old.saturating_mul(old[unmatched]);
            }
            let survives = unmatched > 0 && behind_old == behind_new && old[unmatched - 1] == length;
            *axis = TrackedAxis {
                length: Some(length),
                stored: survives.then(|| self.axes[unmatched - 1].stored).flatten(),
            };
            behind_new = behind_new.saturating_mul(length);
        }
        Some(Self { keeps_order: self.keeps_order, ..Self::known(axes) })
    }
}

/// Older opsets have an attribute where newer ones have an input.
pub fn listed(context: &Context, node: &Node, attribute: &str, input: usize) -> Option<Vec<i64>> {
    match node.attribute(attribute) {
        Some(attribute) => context.graph.integers(attribute),
        None => context.integers(node.input(input)),
    }
}

fn sliced_axes(context: &Context, node: &Node) -> Option<Vec<i64>> {
    if node.attribute("axes").is_some() || node.input(3).is_some() {
        return listed(context, node, "axes", 3);
    }
    Some((0..listed(context, node, "starts", 1)?.len() as i64).collect())
}

/// The operators that change a shape and nothing else.
pub const RESHAPING: &str = "Reshape Flatten Squeeze Unsqueeze";

/// The shape behind a [`RESHAPING`] node. `None` if it is not constant, or makes no sense.
pub fn new_shape(context: &Context, node: &Node, old: &[u64]) -> Option<Vec<u64>> {
    requested_shape(context, node, old)
        .filter(|new| new.len() <= MAX_RANK && dims::count(new) == dims::count(old))
}

/// The shapes that constants take on their way through a graph.
#[cfg(feature = "write")]
pub struct Shapes<'a>(Context<'a>);

#[cfg(feature = "write")]
impl<'a> Shapes<'a> {
    pub fn new(graph: &'a crate::formats::onnx::graph::Graph<'a>) -> Self {
        Self(Context::new(graph))
    }

    /// `None` unless the node only gives its input another shape, which is fixed in the file.
    pub fn behind(&self, node: &Node, old: &[u64]) -> Option<Vec<u64>> {
        (node.is(RESHAPING) && !node.has_open_attribute).then(|| new_shape(&self.0, node, old))?
    }
}

fn requested_shape(context: &Context, node: &Node, old: &[u64]) -> Option<Vec<u64>> {
    let operand = |name| listed(context, node, name, 1);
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
