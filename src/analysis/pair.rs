//! Feeds the values of two weights to a sink, position by position.

use super::blocks::{Block, Blocks};
use super::sweep::{Finish, check_sparse_walk};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::job::{Host, Job, Needs, Progress, at_least};
use crate::base::limits::max_sparse_walk_per_tensor;
use crate::decode::grid::pieces;
use crate::decode::reader::{Reader, Sample, Samples, Window};
use crate::decode::selection::Selection;
use crate::decode::tiles::Tiles;
use crate::decode::weight::{Origin, Weight};
use crate::kernels::{self, Format};

/// Between two nearly empty tensors, this many elements are compared from each stored one on.
const SPARSE_STRETCH: u64 = 64;
const SPARSE_STRETCHES_PER_STEP: usize = 1024;

pub trait PairSink {
    /// Equally many values of each, at consecutive positions of the reference's selection.
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples);
    /// Both are zero at `count` positions, which `take` never saw.
    fn fill_zeros(&mut self, count: u64);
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
                    block.tiles[side].all().for_each(|tile| reader.needs(tile.start, tile.span, needs));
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
                    for tile in tiles[1].all() {
                        second[tile.position as usize..][..tile.count]
                            .copy_from_slice(right.read(candidate, host, tile)?);
                    }
                    kernels::transpose(
                        bytemuck::cast_slice(second),
                        width,
                        height,
                        bytemuck::cast_slice_mut(turned),
                    );
                    for tile in tiles[0].all() {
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
