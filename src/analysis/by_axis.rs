//! Figures for each index of one axis, which here is called a channel.
//!
//! Where a channel's values lie together, each run of them goes to the sink that a whole tensor would have.
//! Where they interleave, as along the last axis, the values are laid out in rows and summed by column.

use super::distance::{Distance, Sums};
use super::pair::PairSink;
use super::product_sum::ProductSum;
use super::stats::{Counter, Moments};
use super::sweep::Sink;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure};
use crate::base::host::{FileId, Host};
use crate::base::limits::MAX_AXIS_LENGTH;
use crate::decode::samples::{Exact, Samples};
use crate::kernels;
use crate::kernels::lanes::{ColumnErrors, ColumnSummary, greater};

/// A run this long is worth a sink's call.
const LONG_RUN: u64 = 128;
const FEWEST_COLUMNS: u64 = 256;
/// With fewer rows, merging the columns into their channels would cost more than they save.
const FEWEST_ROWS: u64 = 4;

#[derive(Clone, Copy)]
struct Channels {
    count: u64,
    /// How many consecutive elements share a channel.
    run: u64,
    /// A multiple of the period of the channels, or 0 if columns are not used.
    columns: u64,
}

/// Where some consecutive values go.
enum Route {
    Channel(usize),
    /// From this group of four columns on.
    Columns(usize),
}

impl Channels {
    fn new(shape: &[u64], axis: i64) -> Result<Self> {
        let axis = dims::check_axis(axis, shape.len())?;
        let (count, run) = (shape[axis], dims::count(&shape[axis + 1..]));
        ensure!(
            count <= MAX_AXIS_LENGTH,
            TooLarge,
            "Axis {axis} has {count} indices, which exceeds the limit of {MAX_AXIS_LENGTH}."
        );
        let columns = FEWEST_COLUMNS.next_multiple_of((count * run.min(LONG_RUN)).max(1));
        let pays = run < LONG_RUN && columns <= MAX_AXIS_LENGTH.min(dims::count(shape) / FEWEST_ROWS);
        Ok(Self { count, run, columns: if pays { columns } else { 0 } })
    }

    fn at(self, position: u64) -> usize {
        (position / self.run % self.count) as usize
    }

    fn groups(self) -> usize {
        self.columns as usize / 4
    }

    /// Cuts `count` values from `position`, and calls `visit` with the route, start and length of each piece.
    fn route(
        self,
        position: u64,
        count: usize,
        suits_columns: bool,
        visit: &mut dyn FnMut(Route, usize, usize),
    ) {
        let (mut done, suits_columns) = (0, suits_columns && self.columns > 0);
        while done < count {
            let (at, left) = (position + done as u64, (count - done) as u64);
            let column = if suits_columns { at % self.columns } else { 0 };
            let in_groups = left.min(self.columns - column) & !3;
            let (route, length) = match suits_columns {
                true if column % 4 == 0 && in_groups > 0 => (Route::Columns(column as usize / 4), in_groups),
                true => (Route::Channel(self.at(at)), 1),
                false => (Route::Channel(self.at(at)), left.min(self.run - at % self.run)),
            };
            visit(route, done, length as usize);
            done += length as usize;
        }
    }
}

/// An array of float64, with one value for each channel.
fn store<T>(host: &dyn Host, channels: &[T], figure: fn(&T) -> Option<f64>) -> Result<FileId> {
    let values = channels.iter().map(|channel| figure(channel).unwrap_or(f64::NAN)).collect_vec();
    host.store(bytemuck::cast_slice(&values))
}

#[derive(Encoded)]
pub struct AxisStats {
    pub min: FileId,
    pub max: FileId,
    pub mean: FileId,
    pub std: FileId,
}

/// Both are NaN for a channel that differs only where it is not finite.
#[derive(Encoded)]
pub struct AxisErrors {
    sqnr_db: FileId,
    max_abs_error: FileId,
}

/// The values, if the column kernels can take them.
fn finite_floats(values: Samples<'_>) -> Option<&[f32]> {
    let Samples::Narrow(floats) = values else { return None };
    kernels::largest_magnitude(floats).is_finite().then_some(floats)
}

pub struct StatsByAxis {
    channels: Channels,
    per_channel: u64,
    counters: Vec<Counter>,
    groups: Vec<ColumnSummary>,
}

impl StatsByAxis {
    pub fn new(shape: &[u64], axis: i64) -> Result<Self> {
        let channels = Channels::new(shape, axis)?;
        Ok(Self {
            channels,
            per_channel: dims::count(shape) / channels.count.max(1),
            counters: vec![Counter::EMPTY; channels.count as usize],
            groups: vec![ColumnSummary::default(); channels.groups()],
        })
    }

    pub fn finish(mut self, host: &dyn Host) -> Result<AxisStats> {
        for column in (0..4 * self.groups.len()).filter(|column| self.groups[column / 4].rows > 0) {
            let (group, lane) = (&self.groups[column / 4], column % 4);
            let counter = &mut self.counters[self.channels.at(column as u64)];
            for extreme in [group.min[lane], group.max[lane]] {
                counter.offer(0, Exact { value: extreme.into(), rest: 0.0 });
            }
            let sums = (group.sum[lane], group.squares[lane]);
            counter.finite.merge(Moments::from_sums(group.rows, group.pivot[lane].into(), 1.0, sums));
        }
        Ok(AxisStats {
            min: store(host, &self.counters, |counter| counter.stats().min)?,
            max: store(host, &self.counters, |counter| counter.stats().max)?,
            mean: store(host, &self.counters, |counter| counter.stats().mean)?,
            std: store(host, &self.counters, |counter| counter.stats().std)?,
        })
    }
}

impl Sink for StatsByAxis {
    fn take(&mut self, position: u64, values: Samples) {
        let floats = finite_floats(values);
        self.channels.route(
            position,
            values.count(),
            floats.is_some(),
            &mut |route, start, count| match route {
                Route::Channel(channel) if count == 1 => self.counters[channel].fill(0, values.get(start), 1),
                Route::Channel(channel) => self.counters[channel].take(0, values.part(start, count)),
                Route::Columns(first) => {
                    let values = floats.unwrap_or_default()[start..][..count].as_chunks().0;
                    kernels::summarize_columns(values, &mut self.groups[first..])
                }
            },
        );
    }

    /// A sparse tensor's entries come one at a time, so none is in the columns.
    fn fill(&mut self, _: u64, value: f64, _: u64) {
        for counter in &mut self.counters {
            let unseen = self.per_channel - counter.stats().count;
            if unseen > 0 {
                counter.fill(0, value, unseen);
            }
        }
    }
}

pub struct ErrorByAxis {
    channels: Channels,
    distances: Vec<Distance>,
    groups: Vec<ColumnErrors>,
}

impl ErrorByAxis {
    pub fn new(shape: &[u64], axis: i64) -> Result<Self> {
        let channels = Channels::new(shape, axis)?;
        let distances = vec![Distance::default(); channels.count as usize];
        Ok(Self { channels, distances, groups: vec![ColumnErrors::default(); channels.groups()] })
    }

    pub fn finish(mut self, host: &dyn Host) -> Result<AxisErrors> {
        for column in 0..4 * self.groups.len() {
            let (group, lane) = (&self.groups[column / 4], column % 4);
            let distance = &mut self.distances[self.channels.at(column as u64)];
            let [reference, error] = [group.reference[lane], group.error[lane]].map(ProductSum::moderate);
            distance.sums.add(Sums { reference, error, count: 0 });
            distance.largest_error = greater(distance.largest_error, group.largest_error[lane]);
        }
        fn has_figures(distance: &Distance) -> bool {
            distance.mismatches == 0 || !distance.sums.error.is_zero()
        }
        Ok(AxisErrors {
            sqnr_db: store(host, &self.distances, |each| has_figures(each).then(|| each.sums.sqnr_db()))?,
            max_abs_error: store(host, &self.distances, |each| {
                has_figures(each).then_some(each.largest_error)
            })?,
        })
    }
}

impl PairSink for ErrorByAxis {
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples) {
        let floats = finite_floats(reference).zip(finite_floats(candidate));
        self.channels.route(position, reference.count(), floats.is_some(), &mut |route, start, count| {
            match route {
                Route::Channel(channel) if count == 1 => {
                    self.distances[channel].add_pair(reference.exact(start), candidate.exact(start))
                }
                Route::Channel(channel) => self.distances[channel].take(
                    0,
                    reference.part(start, count),
                    candidate.part(start, count),
                ),
                Route::Columns(first) => {
                    let (reference, candidate) = floats.unwrap_or_default();
                    let [reference, candidate] =
                        [reference, candidate].map(|side| side[start..][..count].as_chunks().0);
                    kernels::accumulate_columns(reference, candidate, &mut self.groups[first..])
                }
            }
        });
    }

    fn fill_zeros(&mut self, _: u64) {}
}
