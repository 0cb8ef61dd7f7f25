//! Which scale or zero point belongs to which element.

use super::WINDOW;
use crate::base::dims;
use crate::base::encoding::Encoded;
use std::ops::Range;

/// Up to this many parameters are loaded together and reused, rather than loaded window by window.
const MOST_CACHED: u64 = 4 * WINDOW;
/// So few that loading all of them costs no more than loading one.
const FEW: u64 = 4 << 10;

/// The row-major elements fall into lines, and each line into groups, the last perhaps short. A
/// group cycles through `row` parameters of its own. Each line's parameters start `stride` after
/// those of the line before; a stride of 0 means that all lines share theirs.
///
/// A `[4, 40]` matrix in blocks of 32 along its rows has lines of 40, groups of 32, a `row` of 1 and a
/// stride of 2: element 75 is in line 1, group 1, and takes parameter 3. With a scale for each column
/// instead, all of `line`, `group` and `row` are 40, and the stride is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
pub struct Grid {
    pub line: u64,
    pub group: u64,
    pub row: u64,
    pub stride: u64,
}

impl Grid {
    /// One parameter for everything.
    pub const WHOLE: Self = Self { line: u64::MAX, group: u64::MAX, row: 1, stride: 0 };

    /// `length` parameters, repeated.
    pub fn cycle(length: u64) -> Self {
        Self { line: length, group: length, row: length, stride: 0 }
    }

    pub fn per_axis(shape: &[u64], axis: usize) -> Self {
        match dims::count(&shape[axis + 1..]) {
            _ if dims::count(shape) == 0 || shape[axis] == 1 => Self::WHOLE,
            1 => Self::cycle(shape[axis]),
            inner => Self { line: shape[axis] * inner, group: inner, row: 1, stride: 0 },
        }
    }

    pub fn blocked(shape: &[u64], axis: usize, block: u64) -> Self {
        let (count, inner) = (dims::count(shape), dims::count(&shape[axis + 1..]));
        if count == 0 {
            return Self::WHOLE;
        }
        let block = block.min(shape[axis]);
        if block == 1 {
            return Self::cycle(count);
        }
        // Without a short last block, nothing marks the end of a line, and the kernels run on.
        let line = if shape[axis].is_multiple_of(block) { count } else { shape[axis] * inner };
        let grid = Self { line, group: block * inner, row: inner, stride: 0 };
        Self { stride: grid.per_line(), ..grid }
    }

    pub fn per_line(self) -> u64 {
        self.line.div_ceil(self.group) * self.row
    }

    /// The number of parameters for `elements` elements.
    pub fn count(self, elements: u64) -> u64 {
        if self.stride == 0 { self.per_line() } else { elements / self.line * self.stride }
    }

    /// The first parameter of an element's group.
    fn base(self, element: u64) -> u64 {
        element / self.line * self.stride + element % self.line / self.group * self.row
    }

    pub fn index(self, element: u64) -> u64 {
        self.base(element) + element % self.row
    }

    /// The parameters to load for `count` elements from `start`.
    pub fn parameters(self, start: u64, count: u64) -> Range<u64> {
        let last = start + count - 1;
        if self.stride == 0 && (self.per_line() <= FEW || start / self.line != last / self.line) {
            0..self.per_line()
        } else if start / self.row == last / self.row && (self.row > MOST_CACHED || count < FEW) {
            self.index(start)..self.index(last) + 1
        } else {
            self.base(start)..self.base(last) + self.row
        }
    }

    /// The length at whose multiples a window must be cut, so that it needs few enough parameters.
    pub fn cut(self) -> u64 {
        if self.row > MOST_CACHED {
            self.row
        } else if self.stride == 0 && self.per_line() > MOST_CACHED {
            self.line
        } else {
            u64::MAX
        }
    }
}

/// Cuts `count` elements from `start` at the multiples of `cut`, into starts and counts.
pub fn pieces(mut start: u64, count: usize, cut: u64) -> impl Iterator<Item = (u64, usize)> {
    let end = start + count as u64;
    std::iter::from_fn(move || {
        let length = (end - start).min(if start < cut { cut - start } else { cut - start % cut });
        start += length;
        (length > 0).then_some((start - length, length as usize))
    })
}
