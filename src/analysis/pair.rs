//! Feeds the values of two weights to a sink, position by position.

use super::alignment::Alignment;
use super::sweep::check_sparse_walk;
use super::transposed;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::{Job, Needs, Progress};
use crate::base::limits::max_sparse_walk_per_tensor;
use crate::base::task::Task;
use crate::decode::reader::{Reader, Window};
use crate::decode::samples::Samples;
use crate::decode::selection::Selection;
use crate::decode::tiles::{Tile, Tiles};
use crate::decode::weight::{Origin, Weight};
use crate::kernels::Format;

/// Between two nearly empty tensors, this many elements are compared from each stored one on.
const SPARSE_STRETCH: u64 = 64;
const SPARSE_STRETCHES_PER_STEP: usize = 1024;

pub trait PairSink {
    /// Equally many values of each, at consecutive positions of the alignment's shape.
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples);
    /// Both are zero at `count` positions, which `take` never saw.
    fn fill_zeros(&mut self, count: u64);
}

/// Passes on the positions of a selection, for a pair that can only be read whole.
pub struct Selected<'a> {
    pub selection: &'a Selection,
    pub sink: &'a mut dyn PairSink,
}

impl PairSink for Selected<'_> {
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples) {
        for index in 0..reference.count() {
            if let Some(position) = self.selection.locate(position + index as u64) {
                self.sink.take(position, reference.part(index, 1), candidate.part(index, 1));
            }
        }
    }

    fn fill_zeros(&mut self, _: u64) {
        // Zeros are never skipped in a rearranged pair.
    }
}

enum Walk {
    Straight([Tiles; 2]),
    /// Both are nearly empty: only the neighbourhoods of their entries are read.
    Entries {
        seen: u64,
    },
}

struct PairSweep<'a> {
    readers: [Reader; 2],
    windows: [Window; 2],
    walk: Walk,
    done: u64,
    total: u64,
    sink: &'a mut dyn PairSink,
}

pub async fn sweep_pair(
    task: Task<'_>,
    weights: [&Weight; 2],
    mut alignment: Alignment,
    sink: &mut dyn PairSink,
) -> Result<()> {
    weights.iter().try_for_each(|weight| weight.codes.format.storage().require_real())?;
    let total = dims::count(&alignment.shape);
    alignment.strides.iter_mut().for_each(|strides| strides.retain(|axis| axis.count != 1));
    let is_transposed =
        total > 0 && matches!(alignment.strides[1][..], [last, before, ..] if last.stride > before.stride);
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
    let walk = if is_nearly_empty && alignment.is_whole && !is_transposed && weights.iter().all(omits_zeros) {
        Walk::Entries { seen: 0 }
    } else {
        check_sparse_walk(total, max_sparse_walk_per_tensor(entries))?;
        if is_transposed {
            return transposed::sweep(task, weights, &alignment, sink).await;
        }
        Walk::Straight([alignment.tiles(0), alignment.tiles(1)])
    };
    let (readers, windows) = (weights.map(Reader::new), Default::default());
    task.run(&mut PairSweep { readers, windows, walk, done: 0, total, sink }).await
}

/// The tiles of one step on both sides, each cut short where its partner ends.
fn step_of([left, right]: &[Tiles; 2], mut position: u64) -> impl Iterator<Item = [Tile<'_>; 2]> {
    let reach = |tiles: &Tiles, end| tiles.step(position, end).last().map_or(end, |tile| tile.end());
    let end = reach(right, reach(left, left.total));
    std::iter::from_fn(move || {
        let second = (position < end).then(|| right.at(position, left.at(position, end).end()))?;
        position = second.end();
        Some([left.at(second.position, position), second])
    })
}

impl Job for PairSweep<'_> {
    fn plan(&self, needs: &mut Needs) {
        let Walk::Straight(tiles) = &self.walk else { return };
        for tiles in step_of(tiles, self.done) {
            self.readers
                .iter()
                .zip(tiles)
                .for_each(|(reader, tile)| reader.needs(tile.start, tile.span, needs));
        }
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let Self { readers: [reference, candidate], windows: [left, right], walk, done, total, sink } = self;
        match walk {
            Walk::Straight(tiles) => {
                for [first, second] in step_of(tiles, *done) {
                    sink.take(
                        *done,
                        reference.samples(host, first, left)?,
                        candidate.samples(host, second, right)?,
                    );
                    *done = first.end();
                }
            }
            Walk::Entries { seen } => {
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
                        (*done, *seen) = (tile.end(), *seen + tile.count as u64);
                    }
                    if *done == *total {
                        sink.fill_zeros(*total - *seen);
                        break;
                    }
                }
            }
        }
        Ok(Progress { done: *done, total: *total })
    }
}
