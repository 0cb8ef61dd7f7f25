//! Cuts a transposed pair into blocks, which are cheap to read along either side's rows.

use crate::base::error::{Result, ensure};
use crate::decode::selection::{Axis, Selection, Stride, offset_of};
use crate::decode::tiles::Tiles;

/// The side of the blocks in which a transposed pair is read.
const BLOCK_SIDE: u64 = 512;

/// A selection of the reference, whose last two axes the candidate has swapped.
pub struct Blocks {
    offset: u64,
    /// Of the axes before the last two, innermost first.
    leading: Vec<Stride>,
    rows: Axis,
    pub columns: Axis,
    height: u64,
    width: u64,
    pub total: u64,
}

/// One block's place in the selection, and its tiles on each side.
pub struct Block {
    pub position: u64,
    pub height: usize,
    pub width: usize,
    pub tiles: [Tiles; 2],
}

impl Blocks {
    pub fn new(selection: &Selection) -> Result<Self> {
        let rank = selection.axes.len();
        ensure!(rank >= 2, InvalidArgument, "A transposed pair needs two axes, but this one has {rank}.");
        let (rows, columns) = (selection.axes[rank - 2], selection.axes[rank - 1]);
        let (offset, leading) = Selection { axes: selection.axes[..rank - 2].to_vec() }.layout();
        let area = BLOCK_SIDE * BLOCK_SIDE;
        let width = columns.count.clamp(1, BLOCK_SIDE.max(area / rows.count.max(1)));
        let height = rows.count.clamp(1, area / width);
        let per_matrix = rows.count.div_ceil(height).saturating_mul(columns.count.div_ceil(width));
        let total = leading.iter().fold(per_matrix, |total, axis| total.saturating_mul(axis.count));
        Ok(Self { offset, leading, rows, columns, height, width, total })
    }

    fn at(&self, index: u64) -> Block {
        let Self { rows, columns, .. } = self;
        let (across, down) = (columns.count.div_ceil(self.width), rows.count.div_ceil(self.height));
        let (matrix, row, column) =
            (index / across / down, index / across % down * self.height, index % across * self.width);
        let (height, width) = (self.height.min(rows.count - row), self.width.min(columns.count - column));
        let base = (self.offset + offset_of(&self.leading, matrix)) * rows.size * columns.size;
        let tiles = |(outer, first_outer, lines): (&Axis, u64, u64),
                     (inner, first_inner, length): (&Axis, u64, u64)| {
            let start = (outer.start + first_outer * outer.step) * inner.size
                + inner.start
                + first_inner * inner.step;
            let strides = [
                Stride { count: length, stride: inner.step },
                Stride { count: lines, stride: outer.step * inner.size },
            ];
            Tiles::new(base + start, &strides)
        };
        let (vertical, horizontal) = ((rows, row, height), (columns, column, width));
        Block {
            position: (matrix * rows.count + row) * columns.count + column,
            height: height as usize,
            width: width as usize,
            tiles: [tiles(vertical, horizontal), tiles(horizontal, vertical)],
        }
    }

    /// Several blocks of a small matrix make one step.
    pub fn step(&self, first: u64) -> impl Iterator<Item = Block> {
        let count = (4 * BLOCK_SIDE * BLOCK_SIDE / (self.height * self.width)).min(1024);
        (first..self.total.min(first + count)).map(|index| self.at(index))
    }
}
