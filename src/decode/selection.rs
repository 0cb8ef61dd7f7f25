//! A slice, resolved against a shape.

use crate::base::dims;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure};

/// One entry of a caller's slice.
#[derive(Clone, Copy, Debug, Encoded)]
pub enum SlicePart {
    Index(i64),
    Range { start: i64, stop: i64, step: u64 },
}

#[derive(Clone, Copy)]
pub struct Axis {
    pub size: u64,
    pub start: u64,
    pub step: u64,
    pub count: u64,
    is_dropped: bool,
}

/// `count` elements that lie `stride` apart.
#[derive(Clone, Copy, PartialEq)]
pub struct Stride {
    pub count: u64,
    pub stride: u64,
}

#[derive(Clone)]
pub struct Selection {
    pub axes: Vec<Axis>,
}

impl Axis {
    fn whole(size: u64) -> Self {
        Self { size, start: 0, step: 1, count: size, is_dropped: false }
    }
}

impl Selection {
    pub fn whole(shape: &[u64]) -> Self {
        Self { axes: shape.iter().map(|&size| Axis::whole(size)).collect() }
    }

    pub fn new(shape: &[u64], slice: &[SlicePart]) -> Result<Self> {
        let (parts, rank) = (slice.len(), shape.len());
        let is_list = parts > 1 && slice.iter().all(|part| matches!(part, SlicePart::Index(_)));
        let hint = if is_list { " For several indices of one axis, use Model.gather." } else { "" };
        ensure!(
            parts <= rank,
            InvalidArgument,
            "slice has {parts} entries, but the tensor has only {rank} axes.{hint}"
        );
        let mut selection = Self::whole(shape);
        for (i, (axis, part)) in selection.axes.iter_mut().zip(slice).enumerate() {
            let size = axis.size as i64;
            let from_end = |position: i64| if position < 0 { position + size } else { position };
            match *part {
                SlicePart::Index(index) => {
                    let is_inside = (0..size).contains(&from_end(index));
                    ensure!(
                        is_inside,
                        InvalidArgument,
                        "The index {index} is outside axis {i}, whose size is {size}.{hint}"
                    );
                    (axis.start, axis.count, axis.is_dropped) = (from_end(index) as u64, 1, true);
                }
                SlicePart::Range { start, stop, step } => {
                    let [start, stop] = [start, stop].map(|bound| from_end(bound).clamp(0, size) as u64);
                    (axis.start, axis.count) = (start, stop.saturating_sub(start).div_ceil(step));
                    axis.step = if axis.count > 1 { step } else { 1 };
                }
            }
        }
        Ok(selection)
    }

    pub fn shape(&self) -> Vec<u64> {
        self.axes.iter().filter(|axis| !axis.is_dropped).map(|axis| axis.count).collect()
    }

    pub fn is_whole(&self) -> bool {
        self.axes.iter().all(|axis| axis.count == axis.size)
    }

    pub fn count(&self) -> u64 {
        dims::count(&self.shape())
    }

    /// The position of the first element, and the strides of its shape from the last axis to the first.
    pub fn layout(&self) -> (u64, Vec<Stride>) {
        let mut unit = 1u64;
        // Only the sizes of an empty tensor can overflow, and nothing of that is ever read.
        let strides = self.axes.iter().rev().map(|axis| {
            let stride = Stride { count: axis.size, stride: unit };
            unit = unit.wrapping_mul(axis.size);
            stride
        });
        let mut strides = strides.collect();
        (self.narrow(&mut strides), strides)
    }

    /// Turns the strides of the whole shape into its own. Returns the distance to its first element.
    pub fn narrow(&self, strides: &mut Vec<Stride>) -> u64 {
        let (mut offset, mut axes) = (0u64, self.axes.iter().rev());
        strides.retain_mut(|Stride { count, stride }| {
            axes.next().is_some_and(|axis| {
                offset = offset.wrapping_add(stride.wrapping_mul(axis.start));
                (*count, *stride) = (axis.count, stride.wrapping_mul(axis.step));
                !axis.is_dropped
            })
        });
        offset
    }

    /// Where the element at `position` of the whole tensor lands, if it is selected.
    pub fn locate(&self, mut position: u64) -> Option<u64> {
        let (mut located, mut unit) = (0, 1);
        for axis in self.axes.iter().rev() {
            let distance = (position % axis.size).checked_sub(axis.start)?;
            if distance % axis.step != 0 || distance / axis.step >= axis.count {
                return None;
            }
            located += distance / axis.step * unit;
            (position, unit) = (position / axis.size, unit * axis.count);
        }
        Some(located)
    }
}

/// The distance to element `index` of a layout whose strides run from the last axis to the first.
pub fn offset_of(strides: &[Stride], mut index: u64) -> u64 {
    strides.iter().fold(0, |offset, axis| {
        let place = index % axis.count;
        index /= axis.count;
        offset + place * axis.stride
    })
}
