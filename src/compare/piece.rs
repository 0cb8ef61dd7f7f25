//! A tensor, or the part of one that is a weight of its own in the other model.

use super::profile::Profile;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::error::{Result, ensure};
use crate::base::text::mix;
use crate::decode::selection::{Selection, SlicePart};

/// `length` indices of one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cut {
    pub axis: usize,
    pub start: u64,
    pub length: u64,
    /// If it is also just one index of the first axis, such as a direction of an LSTM.
    pub matrix: Option<u64>,
}

impl Cut {
    pub fn along(axis: usize, start: u64, length: u64) -> Self {
        Self { axis, start, length, matrix: None }
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.axis != other.axis
            || other.start < self.start + self.length && self.start < other.start + other.length
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub tensor: usize,
    pub cut: Option<Cut>,
}

impl Piece {
    pub fn whole(tensor: usize) -> Self {
        Self { tensor, cut: None }
    }

    /// The inverse of [`Self::slice`].
    pub fn of_slice(tensor: usize, whole: &[u64], slice: &[SlicePart]) -> Result<Self> {
        let selection = Selection::new(whole, slice)?;
        let (shape, mut cut) = (selection.shape(), None::<Cut>);
        for (axis, part) in slice.iter().enumerate() {
            let is_plain_range =
                shape.len() == whole.len() && matches!(part, SlicePart::Range { start: 0.., step: 1, .. });
            ensure!(
                is_plain_range,
                InvalidArgument,
                "The slice of a pair must be made of ranges from 0 up, without steps."
            );
            if let (&SlicePart::Range { start, .. }, true) = (part, shape[axis] < whole[axis]) {
                ensure!(
                    cut.is_none_or(|cut| (cut.axis, cut.length) == (0, 1)),
                    InvalidArgument,
                    "The slice of a pair may cut only one axis."
                );
                cut = Some(Cut {
                    axis,
                    start: whole[axis].min(start as u64),
                    length: shape[axis],
                    matrix: cut.map(|cut| cut.start),
                });
            }
        }
        Ok(Self { tensor, cut })
    }

    /// Its first index and its size along each axis of a tensor of this shape.
    pub fn bounds(self, whole: &[u64]) -> (Vec<u64>, Vec<u64>) {
        let (mut starts, mut shape) = (vec![0; whole.len()], whole.to_vec());
        if let Some(cut) = self.cut {
            (starts[cut.axis], shape[cut.axis]) = (cut.start, cut.length);
            cut.matrix.into_iter().for_each(|matrix| (starts[0], shape[0]) = (matrix, 1));
        }
        (starts, shape)
    }

    pub fn shape(self, profiles: &[Profile]) -> Vec<u64> {
        self.bounds(&profiles[self.tensor].shape).1
    }

    pub fn count(self, profiles: &[Profile]) -> u64 {
        if self.cut.is_some() { dims::count(&self.shape(profiles)) } else { profiles[self.tensor].count() }
    }

    /// Empty for a whole tensor.
    pub fn slice(self, profiles: &[Profile]) -> Vec<SlicePart> {
        let (starts, shape) = self.bounds(&profiles[self.tensor].shape);
        let range = |axis| SlicePart::Range {
            start: starts[axis] as i64,
            stop: (starts[axis] + shape[axis]) as i64,
            step: 1,
        };
        (0..self.cut.map_or(0, |cut| cut.axis + 1)).map(range).collect_vec()
    }

    /// The same for the same cut of any tensor.
    pub fn cut_key(self) -> u64 {
        self.cut.map_or(0, |cut| {
            [cut.start, cut.length, cut.matrix.unwrap_or(0)].into_iter().fold(cut.axis as u64 + 1, mix)
        })
    }

    pub fn key(self) -> u64 {
        mix(self.cut_key(), self.tensor as u64)
    }
}
