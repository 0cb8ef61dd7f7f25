//! Feeds a weight's selected values to a sink.

use crate::base::error::{Result, ensure};
use crate::base::job::{Host, Job, Needs, Progress, Slot, at_least};
use crate::base::limits::MAX_SPARSE_WALK;
use crate::decode::WINDOW;
use crate::decode::reader::{Reader, Sample, Samples, Window};
use crate::decode::selection::Selection;
use crate::decode::tiles::Tiles;
use crate::decode::weight::{Origin, Weight};

const ENTRIES_PER_STEP: u64 = 8 * WINDOW;

pub trait Sink {
    /// Values at consecutive positions of the selection.
    fn take(&mut self, position: u64, values: Samples);
    /// `count` copies of one value, at all the positions that `take` never saw.
    fn fill(&mut self, first_position: u64, value: f64, count: u64);
}

pub trait Finish {
    type Output;

    fn finish(self, host: &dyn Host) -> Result<Self::Output>;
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

/// A sparse weight, visited entry by entry, so that its size does not matter.
struct Entries {
    slot: Slot,
    nnz: u64,
    selection: Selection,
    /// Reads what an omitted element stands for.
    omitted: Reader,
    taken: u64,
    first_gap: u64,
}

enum Walk {
    Dense(Tiles),
    Sparse(Box<Entries>),
}

struct Feeder {
    reader: Reader,
    is_wide: bool,
    walk: Walk,
    done: u64,
}

pub struct Sweep<S> {
    feeder: Feeder,
    sink: S,
}

impl<S> Sweep<S> {
    pub fn new(weight: &Weight, selection: Selection, sink: S) -> Result<Self> {
        Ok(Self { feeder: Feeder::new(weight, selection)?, sink })
    }
}

impl Feeder {
    fn new(weight: &Weight, selection: Selection) -> Result<Self> {
        weight.codes.format.storage().require_real()?;
        let reader_from = |origin| {
            let mut weight = weight.clone();
            weight.codes.origin = origin;
            Reader::new(&weight)
        };
        let (reader, walk) = match weight.codes.origin {
            Origin::Sparse { slot, nnz } if weight.is_uniform() => {
                let omitted = reader_from(Origin::Sparse { slot, nnz: 0 });
                let entries = Entries { slot, nnz, selection, omitted, taken: 0, first_gap: 0 };
                (reader_from(Origin::Dense(slot)), Walk::Sparse(Box::new(entries)))
            }
            _ => {
                if weight.codes.is_sparse() {
                    check_sparse_walk(selection.count(), MAX_SPARSE_WALK)?;
                }
                (Reader::new(weight), Walk::Dense(Tiles::of(&selection)))
            }
        };
        Ok(Self { reader, is_wide: weight.is_wide(), walk, done: 0 })
    }

    fn plan(&self, needs: &mut Needs) {
        match &self.walk {
            Walk::Dense(tiles) => {
                tiles
                    .step(self.done, tiles.total)
                    .for_each(|tile| self.reader.needs(tile.start, tile.span, needs));
            }
            Walk::Sparse(entries) => entries.omitted.needs(0, 1, needs),
        }
    }

    fn step<T: Sample>(&mut self, host: &dyn Host, sink: &mut dyn Sink) -> Result<Progress> {
        let total = match &mut self.walk {
            Walk::Dense(tiles) => {
                let mut window = Window::<T>::default();
                for tile in tiles.step(self.done, tiles.total) {
                    sink.take(tile.position, T::wrap(window.read(&mut self.reader, host, tile)?));
                    self.done += tile.count as u64;
                }
                tiles.total
            }
            Walk::Sparse(entries) => {
                let (mut values, mut positions) = (Vec::new(), Vec::<u64>::new());
                let end = entries.nnz.min(self.done + ENTRIES_PER_STEP);
                while self.done < end {
                    let positions = at_least(&mut positions, WINDOW.min(end - self.done) as usize);
                    host.read(entries.slot + 1, self.done * 8, bytemuck::cast_slice_mut(positions))?;
                    T::read(&mut self.reader, host, self.done, positions.len(), &mut values)?;
                    for (position, value) in positions.iter().zip(&values) {
                        entries.offer(*position, T::wrap(std::slice::from_ref(value)), sink);
                    }
                    self.done += positions.len() as u64;
                }
                if self.done == entries.nnz {
                    entries.fill_gaps(host, sink)?;
                }
                entries.nnz
            }
        };
        Ok(Progress { done: self.done, total })
    }
}

impl Entries {
    fn offer(&mut self, position: u64, value: Samples, sink: &mut dyn Sink) {
        if let Some(position) = self.selection.locate(position) {
            sink.take(position, value);
            self.taken += 1;
            self.first_gap += u64::from(position == self.first_gap);
        }
    }

    fn fill_gaps(&mut self, host: &dyn Host, sink: &mut dyn Sink) -> Result<()> {
        let (gaps, mut value) = (self.selection.count() - self.taken, Vec::new());
        if gaps > 0 {
            self.omitted.read_wide(host, 0, 1, &mut value)?;
            sink.fill(self.first_gap, value[0], gaps);
        }
        Ok(())
    }
}

impl<S: Sink + Finish> Job for Sweep<S> {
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
