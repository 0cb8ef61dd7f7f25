//! Feeds a weight's selected values to a sink.

use crate::base::error::{Result, ensure};
use crate::base::host::Host;
use crate::base::job::{Job, Needs, Progress, at_least};
use crate::base::limits::MAX_SPARSE_WALK;
use crate::base::task::Task;
use crate::decode::WINDOW;
use crate::decode::reader::{Reader, Window};
use crate::decode::samples::Samples;
use crate::decode::selection::Selection;
use crate::decode::tiles::{Tile, Tiles};
use crate::decode::weight::{Entries, Origin, Weight};

const ENTRIES_PER_STEP: u64 = 8 * WINDOW;

pub trait Sink {
    /// Values at consecutive positions of the selection. The positions ascend from call to call.
    fn take(&mut self, position: u64, values: Samples);
    /// `count` copies of one value, at all the positions that `take` never saw.
    fn fill(&mut self, first_position: u64, value: f64, count: u64);
}

/// Refuses to visit every element of a huge tensor that a small file can describe.
pub fn check_sparse_walk(count: u64, limit: u64) -> Result<()> {
    ensure!(
        count <= limit,
        TooLarge,
        "The zeros of this sparse tensor cannot be skipped here, and its {count} elements exceed the limit of \
         {limit}. Analyse a slice of it."
    );
    Ok(())
}

pub async fn sweep(
    task: Task<'_>,
    weight: &Weight,
    selection: &Selection,
    sink: &mut dyn Sink,
) -> Result<()> {
    weight.codes.format.storage().require_real()?;
    let reader_from = |origin| {
        let mut weight = weight.clone();
        weight.codes.origin = origin;
        Reader::new(&weight)
    };
    let (reader, walk) = match weight.codes.origin {
        Origin::Sparse(entries) if weight.is_uniform() => {
            let omitted = Box::new(reader_from(Origin::Sparse(Entries { nnz: 0, ..entries })));
            let walk = EntryWalk { entries, selection, omitted, taken: 0, first_gap: 0 };
            (reader_from(Origin::Dense(entries.values)), Walk::Sparse(walk))
        }
        _ => {
            if weight.codes.is_sparse() {
                check_sparse_walk(selection.count(), MAX_SPARSE_WALK)?;
            }
            (Reader::new(weight), Walk::Dense(Tiles::of(selection)))
        }
    };
    task.run(&mut Sweep { reader, window: Window::default(), walk, done: 0, sink }).await
}

/// A sparse weight is visited entry by entry, so that its size does not matter.
struct EntryWalk<'a> {
    entries: Entries,
    selection: &'a Selection,
    /// Reads what an omitted element stands for.
    omitted: Box<Reader>,
    taken: u64,
    first_gap: u64,
}

enum Walk<'a> {
    Dense(Tiles),
    Sparse(EntryWalk<'a>),
}

struct Sweep<'a> {
    reader: Reader,
    window: Window,
    walk: Walk<'a>,
    done: u64,
    sink: &'a mut dyn Sink,
}

impl Job for Sweep<'_> {
    fn plan(&self, needs: &mut Needs) {
        match &self.walk {
            Walk::Dense(tiles) => {
                tiles
                    .step(self.done, tiles.total)
                    .for_each(|tile| self.reader.needs(tile.start, tile.span, needs));
            }
            Walk::Sparse(walk) => walk.omitted.needs(0, 1, needs),
        }
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let Self { reader, window, walk, done, sink } = self;
        let total = match walk {
            Walk::Dense(tiles) => {
                for tile in tiles.step(*done, tiles.total) {
                    sink.take(tile.position, reader.samples(host, tile, window)?);
                    *done += tile.count as u64;
                }
                tiles.total
            }
            Walk::Sparse(walk) => {
                let (mut positions, nnz) = (Vec::<u64>::new(), walk.entries.nnz);
                let end = nnz.min(*done + ENTRIES_PER_STEP);
                while *done < end {
                    let positions = at_least(&mut positions, WINDOW.min(end - *done) as usize);
                    host.read(walk.entries.positions.plus(*done * 8), bytemuck::cast_slice_mut(positions))?;
                    let values = reader.samples(host, Tile::run(*done, positions.len()), window)?;
                    for (i, &position) in positions.iter().enumerate() {
                        if let Some(position) = walk.selection.locate(position) {
                            sink.take(position, values.part(i, 1));
                            walk.taken += 1;
                            walk.first_gap += u64::from(position == walk.first_gap);
                        }
                    }
                    *done += positions.len() as u64;
                }
                let gaps = walk.selection.count() - walk.taken;
                if *done == nnz && gaps > 0 {
                    sink.fill(
                        walk.first_gap,
                        walk.omitted.samples(host, Tile::run(0, 1), window)?.get(0),
                        gaps,
                    );
                }
                nnz
            }
        };
        Ok(Progress { done: *done, total })
    }
}
