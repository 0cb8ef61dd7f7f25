//! Feeds the values of two weights to a sink, position by position.

use super::sweep::{Finish, check_sparse_walk};
use crate::decode::grid::pieces;
use crate::decode::reader::{Reader, Sample, Samples, Window};
use crate::decode::selection::{Axis, Selection, Stride, offset_of};
use crate::decode::tiles::{Tile, Tiles};
use crate::decode::weight::{Origin, Weight};
use crate::dtype::DType;
use crate::error::{Result, ensure};
use crate::job::{Host, Job, Needs, Progress, at_least};
use crate::kernels::{self, Format};
use crate::limits::max_sparse_walk_per_tensor;

/// The side of the blocks in which a transposed pair is read.
const BLOCK_SIDE: u64 = 512;
/// Between two nearly empty tensors, this many elements are compared from each stored one on.
const SPARSE_STRETCH: u64 = 64;
const SPARSE_STRETCHES_PER_STEP: usize = 1024;

pub trait PairSink {
    /// Equally many values of each, at consecutive positions of the reference's selection.
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples);
    /// Both are zero at `count` positions, which `take` never saw.
    fn fill_zeros(&mut self, count: u64);
}

/// A selection of the reference, whose last two axes the candidate has swapped.
struct Blocks {
    offset: u64,
    /// Of the axes before the last two, innermost first.
    leading: Vec<Stride>,
    rows: Axis,
    columns: Axis,
    height: u64,
    width: u64,
    total: u64,
}

/// One block's place in the selection, and its tiles on each side.
struct Block {
    position: u64,
    height: usize,
    width: usize,
    tiles: [Tiles; 2],
}

impl Blocks {
    fn new(selection: &Selection) -> Result<Self> {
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
    fn step(&self, first: u64) -> impl Iterator<Item = Block> {
        let count = (4 * BLOCK_SIDE * BLOCK_SIDE / (self.height * self.width)).min(1024);
        (first..self.total.min(first + count)).map(|index| self.at(index))
    }
}

fn all_tiles(tiles: &Tiles) -> impl Iterator<Item = Tile<'_>> {
    let next = |tile: &Tile| tile.position + tile.count as u64;
    std::iter::successors(Some(tiles.at(0, tiles.total)), move |tile| {
        (next(tile) < tiles.total).then(|| tiles.at(next(tile), tiles.total))
    })
}

enum Walk {
    Straight(Tiles),
    Transposed(Blocks),
    /// Both are nearly empty: only the neighbourhoods of their entries are read.
    Entries {
        total: u64,
        seen: u64,
    },
}

struct Feeder {
    readers: [Reader; 2],
    is_wide: bool,
    walk: Walk,
    done: u64,
}

pub struct PairSweep<S> {
    feeder: Feeder,
    sink: S,
}

impl<S> PairSweep<S> {
    /// `selection` is on the reference's shape.
    pub fn new(weights: [&Weight; 2], selection: &Selection, transposed: bool, sink: S) -> Result<Self> {
        Ok(Self { feeder: Feeder::new(weights, selection, transposed)?, sink })
    }
}

impl Feeder {
    fn new(weights: [&Weight; 2], selection: &Selection, transposed: bool) -> Result<Self> {
        weights.iter().try_for_each(|weight| weight.codes.format.storage().require_real())?;
        let total = selection.count();
        let omits_zeros = |weight: &&Weight| {
            weight.is_plain()
                && weight.codes.is_sparse()
                && weight.codes.format != Format::Plain(DType::Float8E8M0)
        };
        let is_whole = selection.axes.iter().all(|axis| axis.count == axis.size);
        // A dense side bounds the work by its own size. A constant one does not.
        let entries = weights.map(|weight| match weight.codes.origin {
            Origin::Dense(_) => total,
            _ => weight.codes.nnz().unwrap_or(0),
        });
        let entries = entries[0].saturating_add(entries[1]);
        let is_nearly_empty = total / SPARSE_STRETCH > entries;
        let walk = if is_nearly_empty && is_whole && !transposed && weights.iter().all(omits_zeros) {
            Walk::Entries { total, seen: 0 }
        } else {
            check_sparse_walk(total, max_sparse_walk_per_tensor(entries))?;
            if transposed {
                Walk::Transposed(Blocks::new(selection)?)
            } else {
                Walk::Straight(Tiles::of(selection))
            }
        };
        Ok(Self {
            readers: weights.map(Reader::new),
            is_wide: weights.iter().any(|weight| weight.is_wide()),
            walk,
            done: 0,
        })
    }

    fn plan(&self, needs: &mut Needs) {
        for (side, reader) in self.readers.iter().enumerate() {
            match &self.walk {
                Walk::Straight(tiles) => {
                    tiles
                        .step(self.done, tiles.total)
                        .for_each(|tile| reader.needs(tile.start, tile.span, needs));
                }
                Walk::Transposed(blocks) => blocks.step(self.done).for_each(|block| {
                    all_tiles(&block.tiles[side]).for_each(|tile| reader.needs(tile.start, tile.span, needs));
                }),
                Walk::Entries { .. } => {}
            }
        }
    }

    fn step<T: Sample>(&mut self, host: &dyn Host, sink: &mut dyn PairSink) -> Result<Progress> {
        let [reference, candidate] = &mut self.readers;
        let (mut left, mut right) = (Window::<T>::default(), Window::<T>::default());
        let [mut first, mut second, mut turned]: [Vec<T>; 3] = Default::default();
        let total = match &mut self.walk {
            Walk::Straight(tiles) => {
                for tile in tiles.step(self.done, tiles.total) {
                    let (left, right) =
                        (left.read(reference, host, tile)?, right.read(candidate, host, tile)?);
                    sink.take(tile.position, T::wrap(left), T::wrap(right));
                    self.done += tile.count as u64;
                }
                tiles.total
            }
            Walk::Transposed(blocks) => {
                for Block { position, height, width, tiles } in blocks.step(self.done) {
                    let (second, turned) =
                        (at_least(&mut second, height * width), at_least(&mut turned, height * width));
                    for tile in all_tiles(&tiles[1]) {
                        second[tile.position as usize..][..tile.count]
                            .copy_from_slice(right.read(candidate, host, tile)?);
                    }
                    kernels::transpose(
                        bytemuck::cast_slice(second),
                        width,
                        height,
                        bytemuck::cast_slice_mut(turned),
                    );
                    for tile in all_tiles(&tiles[0]) {
                        let values = left.read(reference, host, tile)?;
                        // Unless the block spans whole rows, each of its rows lands somewhere else.
                        let cut = if width as u64 == blocks.columns.count { u64::MAX } else { width as u64 };
                        for (start, count) in pieces(tile.position, tile.count, cut) {
                            let landing =
                                position + start / width as u64 * blocks.columns.count + start % width as u64;
                            let values = &values[(start - tile.position) as usize..][..count];
                            sink.take(landing, T::wrap(values), T::wrap(&turned[start as usize..][..count]));
                        }
                    }
                    self.done += 1;
                }
                blocks.total
            }
            Walk::Entries { total, seen } => {
                for _ in 0..SPARSE_STRETCHES_PER_STEP {
                    self.done = reference
                        .next_stored(host, self.done)?
                        .min(candidate.next_stored(host, self.done)?)
                        .min(*total);
                    let count = SPARSE_STRETCH.min(*total - self.done) as usize;
                    if count > 0 {
                        T::read(reference, host, self.done, count, &mut first)?;
                        T::read(candidate, host, self.done, count, &mut second)?;
                        sink.take(self.done, T::wrap(&first[..count]), T::wrap(&second[..count]));
                        (self.done, *seen) = (self.done + count as u64, *seen + count as u64);
                    }
                    if self.done == *total {
                        sink.fill_zeros(*total - *seen);
                        break;
                    }
                }
                *total
            }
        };
        Ok(Progress { done: self.done, total })
    }
}

impl<S: PairSink + Finish> Job for PairSweep<S> {
    type Output = S::Output;

    fn plan(&self, needs: &mut Needs) {
        self.feeder.plan(needs);
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let Self { feeder, sink } = self;
        if feeder.is_wide { feeder.step::<f64>(host, sink) } else { feeder.step::<f32>(host, sink) }
    }

    fn finish(self, host: &dyn Host) -> Result<S::Output> {
        self.sink.finish(host)
    }
}
