//! Which element of a candidate stands against which of its reference.

use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure};
use crate::base::text::list;
use crate::decode::selection::{Selection, SlicePart, Stride};
use crate::decode::tiles::Tiles;

/// Where each side keeps the elements of one shape. A reference `[2, 3]` has the strides 1 and 3, from the
/// last axis to the first, and a candidate that is its transpose has 2 and 1.
pub struct Alignment {
    pub shape: Vec<u64>,
    /// The position of the first element in each tensor.
    pub starts: [u64; 2],
    /// From the last axis to the first.
    pub strides: [Vec<Stride>; 2],
    /// Whether it covers all of both.
    pub is_whole: bool,
    is_rearranged: bool,
}

/// A tensor's elements in another order: NumPy's `reshape(split).transpose(order).reshape(shape)`. The first reshape
/// only divides axes, and the last only joins them. A Keras kernel of `[3, 3, 8, 16]` has that as its `stored` and
/// `split`, the `order` `[3, 2, 0, 1]`, and the `shape` `[16, 8, 3, 3]`.
#[derive(Clone, Debug, Encoded)]
pub struct Rearrangement {
    pub stored: Vec<u64>,
    pub split: Vec<u64>,
    pub order: Vec<usize>,
    pub shape: Vec<u64>,
}

impl Rearrangement {
    pub fn permutation(stored: &[u64], order: Vec<usize>) -> Self {
        let shape = order.iter().map(|&axis| stored[axis]).collect();
        Self { stored: stored.to_vec(), split: stored.to_vec(), order, shape }
    }

    /// Where the elements are stored, in their new order. The strides run from the last axis to the first.
    pub fn strides(&self) -> Vec<Stride> {
        let (_, stored) = Selection::whole(&self.split).layout();
        self.order.iter().rev().map(|&axis| stored[stored.len() - 1 - axis]).collect()
    }
}

impl Alignment {
    /// Two tensors of `count` elements in the same order.
    pub fn flat(count: u64) -> Self {
        let strides = || vec![Stride { count, stride: 1 }];
        Self {
            shape: vec![count],
            starts: [0; 2],
            strides: [strides(), strides()],
            is_whole: true,
            is_rearranged: false,
        }
    }

    /// In the shape of the reference's selection. The candidate's, with its last two axes swapped if
    /// `transposed`, may differ from that only in axes of size 1.
    pub fn new([reference, candidate]: [&Selection; 2], transposed: bool) -> Result<Self> {
        let ((start, strides), (other_start, mut others)) = (reference.layout(), candidate.layout());
        let (shape, rank) = (reference.shape(), strides.len().max(others.len()));
        ensure!(
            !transposed || rank >= 2,
            InvalidArgument,
            "A transposed pair needs two axes, but this one has {rank}."
        );
        // The axes to swap in a kernel of [out, in, 1, 1] are the first two.
        let last =
            others.iter().take(others.len().saturating_sub(2)).take_while(|axis| axis.count == 1).count();
        if transposed && others.len() >= 2 {
            others.swap(last, last + 1);
        }
        let (mut others, mut aligned) = (others.iter().filter(|axis| axis.count != 1), strides.clone());
        let fits = aligned.iter_mut().filter(|axis| axis.count != 1).all(|axis| {
            others.next().is_some_and(|&other| std::mem::replace(axis, other).count == other.count)
        });
        ensure!(
            fits && others.next().is_none(),
            InvalidArgument,
            "A pair has the shapes {} and {}, which do not fit.",
            list(&shape),
            list(&candidate.shape())
        );
        let is_whole = reference.is_whole() && candidate.is_whole();
        Ok(Self {
            shape,
            starts: [start, other_start],
            strides: [strides, aligned],
            is_whole,
            is_rearranged: false,
        })
    }

    /// Has one side, which was aligned whole and in its rearranged shape, read where it is stored. The elements
    /// stay in the reference's stored order, so an axis may get several strides.
    pub fn rearrange(&mut self, side: usize, rearrangement: &Rearrangement) {
        // Each axis of the split shape lies within one of ours. `unit` is its stride in the rearranged shape.
        let (mut axes, mut unit) = (Vec::<[Stride; 2]>::new(), 1);
        for stored in rearrangement.strides().into_iter().filter(|axis| axis.count > 1) {
            let holds = |axis: &Stride| (axis.stride..axis.stride * axis.count).contains(&unit);
            if let Some(outer) = self.strides[side].iter().position(holds) {
                let stride = self.strides[1 - side][outer].stride * (unit / self.strides[side][outer].stride);
                let mut both = [Stride { stride, ..stored }; 2];
                both[side] = stored;
                axes.insert(axes.partition_point(|axis| axis[0].stride < both[0].stride), both);
            }
            unit *= stored.count;
        }
        if side == 0 {
            self.shape.clone_from(&rearrangement.stored);
        }
        for (axis, _) in self.shape.iter().rev().enumerate().filter(|&(_, &size)| size == 1) {
            axes.insert(axis.min(axes.len()), [Stride { count: 1, stride: 1 }; 2]);
        }
        self.strides = [0, 1].map(|side| axes.iter().map(|axis| axis[side]).collect());
        (self.is_rearranged, self.is_whole) = (true, false);
    }

    /// For a sink that takes no notice of positions. A rearranged pair is read fastest with its two longest axes
    /// as rows and columns.
    pub fn in_any_order(mut self) -> Self {
        for place in (0..self.strides[0].len().min(2)).filter(|_| self.is_rearranged) {
            let longest = (place..self.strides[0].len())
                .max_by_key(|&axis| self.strides[0][axis].count)
                .unwrap_or(place);
            self.strides.iter_mut().for_each(|strides| strides[place..=longest].rotate_right(1));
        }
        if matches!(self.strides[0][..], [last, before, ..] if self.is_rearranged && last.stride > before.stride)
        {
            self.strides.iter_mut().for_each(|strides| strides.swap(0, 1));
        }
        self
    }

    /// Whether an axis has several strides, so that it cannot be sliced.
    pub fn is_interleaved(&self) -> bool {
        self.strides[0].len() != self.shape.len()
    }

    /// Narrows it to a slice of its shape.
    pub fn slice(&mut self, slice: &[SlicePart]) -> Result<()> {
        let selection = Selection::new(&self.shape, slice)?;
        for (start, strides) in self.starts.iter_mut().zip(&mut self.strides) {
            *start = start.wrapping_add(selection.narrow(strides));
        }
        self.is_whole &= selection.is_whole();
        self.shape = selection.shape();
        Ok(())
    }

    pub fn tiles(&self, side: usize) -> Tiles {
        Tiles::new(self.starts[side], &self.strides[side])
    }
}
