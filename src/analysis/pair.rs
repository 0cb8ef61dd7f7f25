//! Feeds the values of two weights to a sink, position by position.

use super::blocks::{Block, Blocks};
use super::sweep::check_sparse_walk;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::{Job, Needs, Progress, at_least};
use crate::base::limits::max_sparse_walk_per_tensor;
use crate::base::task::Task;
use crate::decode::grid::pieces;
use crate::decode::reader::{Reader, Window};
use crate::decode::samples::Samples;
use crate::decode::selection::Selection;
use crate::decode::tiles::{Tile, Tiles};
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

struct PairSweep<'a> {
    readers: [Reader; 2],
    windows: [Window; 2],
    /// A block of the candidate, as it is stored and transposed.
    blocks: [Vec<u64>; 2],
    walk: Walk,
    done: u64,
    sink: &'a mut dyn PairSink,
}

/// `selection` is on the reference's shape.
pub async fn sweep_pair(
    task: Task<'_>,
    weights: [&Weight; 2],
    selection: &Selection,
    transposed: bool,
    sink: &mut dyn PairSink,
) -> Result<()> {
    weights.iter().try_for_each(|weight| weight.codes.format.storage().require_real())?;
    let total = selection.count();
    let omits_zeros = |weight: &&Weight| {
        weight.is_plain()
            && weight.codes.is_sparse()
            && weight.codes.format != Format::Plain(DType::Float8E8M0)
    };
    // A dense side bounds the work by its own size. A constant one does not.
    let entries = weights.map(|weight| match weight.codes.origin {
        Origin::Dense(_) => total,
        _ => weight.codes.nnz().unwrap_or(0),
    });
    let entries = entries[0].saturating_add(entries[1]);
    let is_nearly_empty = total / SPARSE_STRETCH > entries;
    let walk = if is_nearly_empty && selection.is_whole() && !transposed && weights.iter().all(omits_zeros) {
        Walk::Entries { total, seen: 0 }
    } else {
        check_sparse_walk(total, max_sparse_walk_per_tensor(entries))?;
        if transposed {
            Walk::Transposed(Blocks::new(selection)?)
        } else {
            Walk::Straight(Tiles::of(selection))
        }
    };
    let (windows, blocks) = Default::default();
    task.run(&mut PairSweep { readers: weights.map(Reader::new), windows, blocks, walk, done: 0, sink }).await
}

impl Job for PairSweep<'_> {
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

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let Self {
            readers: [reference, candidate],
            windows: [left, right],
            blocks: [stored, turned],
            walk,
            done,
            sink,
        } = self;
        let total = match walk {
            Walk::Straight(tiles) => {
                for tile in tiles.step(*done, tiles.total) {
                    sink.take(
                        tile.position,
                        reference.samples(host, tile, left)?,
                        candidate.samples(host, tile, right)?,
                    );
                    *done += tile.count as u64;
                }
                tiles.total
            }
            Walk::Transposed(blocks) => {
                for Block { position, height, width, tiles } in blocks.step(*done) {
                    let (stored, turned): (&mut [u8], &mut [u8]) = (
                        bytemuck::cast_slice_mut(at_least(stored, height * width)),
                        bytemuck::cast_slice_mut(at_least(turned, height * width)),
                    );
                    let mut kind = Samples::Narrow(&[]);
                    for tile in tiles[1].all() {
                        let values = candidate.samples(host, tile, right)?;
                        stored[tile.position as usize * values.width()..][..values.bytes().len()]
                            .copy_from_slice(values.bytes());
                        kind = values.like(bytemuck::cast_slice::<u64, u8>(&[]));
                    }
                    let length = height * width * kind.width();
                    kernels::transpose(&stored[..length], width, height, &mut turned[..length]);
                    for tile in tiles[0].all() {
                        let values = reference.samples(host, tile, left)?;
                        // Unless the block spans whole rows, each of its rows lands somewhere else.
                        let cut = if width as u64 == blocks.columns.count { u64::MAX } else { width as u64 };
                        for (start, count) in pieces(tile.position, tile.count, cut) {
                            let landing =
                                position + start / width as u64 * blocks.columns.count + start % width as u64;
                            let values = values.part((start - tile.position) as usize, count);
                            sink.take(landing, values, kind.like(turned).part(start as usize, count));
                        }
                    }
                    *done += 1;
                }
                blocks.total
            }
            Walk::Entries { total, seen } => {
                for _ in 0..SPARSE_STRETCHES_PER_STEP {
                    *done = reference
                        .next_stored(host, *done)?
                        .min(candidate.next_stored(host, *done)?)
                        .min(*total);
                    let tile = Tile::run(*done, SPARSE_STRETCH.min(*total - *done) as usize);
                    if tile.count > 0 {
                        sink.take(
                            *done,
                            reference.samples(host, tile, left)?,
                            candidate.samples(host, tile, right)?,
                        );
                        (*done, *seen) = (*done + tile.count as u64, *seen + tile.count as u64);
                    }
                    if *done == *total {
                        sink.fill_zeros(*total - *seen);
                        break;
                    }
                }
                *total
            }
        };
        Ok(Progress { done: *done, total })
    }
}
