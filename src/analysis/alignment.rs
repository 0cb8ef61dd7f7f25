//! Which element of a candidate stands against which of its reference.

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
    /// One for each axis, from the last to the first.
    pub strides: [Vec<Stride>; 2],
    /// Whether it covers all of both.
    pub is_whole: bool,
}

impl Alignment {
    /// Two tensors of `count` elements in the same order.
    pub fn flat(count: u64) -> Self {
        let strides = || vec![Stride { count, stride: 1 }];
        Self { shape: vec![count], starts: [0; 2], strides: [strides(), strides()], is_whole: true }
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
        if transposed && others.len() >= 2 {
            others.swap(0, 1);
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
        Ok(Self { shape, starts: [start, other_start], strides: [strides, aligned], is_whole })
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
