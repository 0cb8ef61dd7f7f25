//! Tracks a weight's axes through the operators that only move elements.

use super::context::Context;
use super::failure::invalid;
use super::reshape::RESHAPING;
use crate::base::collect::CollectVec;
use crate::base::dims::resolve_axis;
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
        let tracked = |(axis, &length)| TrackedAxis { length: Some(length), stored: Some(axis) };
        Self { keeps_order: true, ..Self::known(shape.iter().enumerate().map(tracked).collect_vec()) }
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
            _ if node.is_any(RESHAPING) => self.reshaped(context, node),
            _ if node.is_any(&["Expand", "Tile"]) || node.is_link() => None,
            _ if !node.is_any(&["Transpose", "Gather", "Split", "Slice"]) => return None,
            b"Transpose" => self.transposed(context, node),
            b"Gather" => self.gathered(context, node),
            b"Split" => self.without_lengths(axis()),
            _ => self.without_lengths(sliced_axes(context, node)),
        };
        let view = moved.filter(|view| view.axes.len() <= MAX_RANK && !node.has_open_attribute);
        Some(Self {
            is_partial: self.is_partial || node.is_any(&["Split", "Slice"]),
            ..view.unwrap_or(Self::OPAQUE)
        })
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
            return Some(Self { gap, ..Self::known(self.axes.iter().rev().copied().collect_vec()) });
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
        let new = context.new_shape(node, &old)?;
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

fn sliced_axes(context: &Context, node: &Node) -> Option<Vec<i64>> {
    if node.attribute("axes").is_some() || node.input(3).is_some() {
        return context.listed(node, "axes", 3);
    }
    Some((0..context.listed(node, "starts", 1)?.len() as i64).collect_vec())
}
