//! Counts, extremes, mean and standard deviation.
//!
//! Each window is measured against a pivot within its own range, so that values far from zero lose nothing
//! to cancellation, and the windows are then merged by their means and deviations.

use super::sweep::{Sink, sweep};
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::decode::samples::{Exact, Samples};
use crate::decode::selection::Selection;
use crate::decode::weight::Weight;
use crate::kernels::{self, lanes};

/// Of finite values.
#[derive(Clone, Copy)]
pub(super) struct Moments {
    count: u64,
    mean: f64,
    /// Kept instead of the variance, which overflows for values above 1e154.
    deviation: f64,
}

impl Moments {
    /// From the sums of `count` distances from `pivot`, measured in `unit`s.
    pub fn from_sums(count: u64, pivot: f64, unit: f64, (sum, squares): (f64, f64)) -> Self {
        let shift = sum / count as f64;
        let deviation = lanes::greater(0.0, squares / count as f64 - shift * shift).sqrt() * unit;
        Self { count, mean: (pivot / unit + shift) * unit, deviation }
    }

    /// Works in units of a power of two near the largest value, so that no square overflows.
    fn of_wide(values: &[f64]) -> Self {
        let largest = values.iter().fold(0.0, |largest, value| lanes::greater(largest, value.abs()));
        let exponent = largest.to_bits() >> 52;
        let unit = f64::from_bits(exponent.clamp(2, 2044) << 52);
        let (inverse, pivot) = (1.0 / unit, values[0]);
        let sums = values.iter().fold((0.0, 0.0), |(sum, squares), value| {
            let distance = value * inverse - pivot * inverse;
            (sum + distance, squares + distance * distance)
        });
        Self::from_sums(values.len() as u64, pivot, unit, sums)
    }

    pub fn merge(&mut self, other: Self) {
        if self.count == 0 {
            *self = other;
            return;
        }
        let count = self.count + other.count;
        let (mine, theirs) = (self.count as f64 / count as f64, other.count as f64 / count as f64);
        let half_gap = other.mean / 2.0 - self.mean / 2.0;
        let unit = lanes::greater(lanes::greater(self.deviation, other.deviation), half_gap.abs());
        if unit > 0.0 {
            let square = |value: f64| (value / unit) * (value / unit);
            let within = mine * square(self.deviation) + theirs * square(other.deviation);
            self.deviation = (within + 4.0 * mine * theirs * square(half_gap)).sqrt() * unit;
        }
        // Stepping from the heavier side keeps the small share of a few values among very many.
        self.mean = if mine >= theirs {
            self.mean + half_gap * (2.0 * theirs)
        } else {
            other.mean - half_gap * (2.0 * mine)
        };
        self.count = count;
    }
}

/// Counts of all values, and figures of the finite ones, which are `None` without any.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Stats {
    /// How many values there are.
    pub count: u64,
    /// How many are 0 or -0.
    pub zeros: u64,
    /// How many are NaN.
    pub nans: u64,
    /// How many are infinite.
    pub infinities: u64,
    /// The least.
    pub min: Option<f64>,
    /// The greatest.
    pub max: Option<f64>,
    /// The mean.
    pub mean: Option<f64>,
    /// The population's standard deviation.
    pub std: Option<f64>,
    /// The row-major position of the first least value, exact for every dtype.
    pub min_index: Option<u64>,
    /// The same for the greatest.
    pub max_index: Option<u64>,
}

impl Stats {
    /// The largest finite magnitude.
    pub(crate) fn peak(&self) -> f64 {
        lanes::greater(-self.min.unwrap_or(0.0), self.max.unwrap_or(0.0))
    }

    pub(crate) fn mean_square(&self) -> f64 {
        self.mean.zip(self.std).map_or(0.0, |(mean, std)| mean * mean + std * std)
    }
}

pub async fn stats(task: Task<'_>, weight: &Weight, selection: &Selection) -> Result<Stats> {
    let mut sink = Counter::EMPTY;
    sweep(task, weight, selection, &mut sink).await.map(|()| sink.stats())
}

#[derive(Clone)]
pub(super) struct Counter {
    pub finite: Moments,
    /// Each with its first position.
    min: (Exact, u64),
    max: (Exact, u64),
    zeros: u64,
    nans: u64,
    infinities: u64,
}

impl Counter {
    pub const EMPTY: Self = Self {
        finite: Moments { count: 0, mean: 0.0, deviation: 0.0 },
        min: (Exact { value: f64::INFINITY, rest: 0.0 }, 0),
        max: (Exact { value: f64::NEG_INFINITY, rest: 0.0 }, 0),
        zeros: 0,
        nans: 0,
        infinities: 0,
    };

    pub fn stats(&self) -> Stats {
        let Self { finite, min, max, zeros, nans, infinities } = *self;
        let any = finite.count > 0;
        Stats {
            count: finite.count + nans + infinities,
            zeros,
            nans,
            infinities,
            min: any.then_some(min.0.value),
            max: any.then_some(max.0.value),
            mean: any.then_some(finite.mean),
            std: any.then_some(finite.deviation),
            min_index: any.then_some(min.1),
            max_index: any.then_some(max.1),
        }
    }

    /// Counts copies of a value, the first at `position`. Returns whether it is finite.
    #[inline(always)]
    fn classify(&mut self, position: u64, exact: Exact, count: u64) -> bool {
        let value = exact.value;
        if !value.is_finite() {
            *(if value.is_nan() { &mut self.nans } else { &mut self.infinities }) += count;
            return false;
        }
        self.zeros += count * u64::from(value == 0.0);
        if value <= self.min.0.value || value >= self.max.0.value {
            self.offer(position, exact);
        }
        true
    }

    pub fn offer(&mut self, position: u64, exact: Exact) {
        if exact < self.min.0 || exact == self.min.0 && position < self.min.1 {
            self.min = (exact, position);
        }
        if exact > self.max.0 || exact == self.max.0 && position < self.max.1 {
            self.max = (exact, position);
        }
    }
}

impl Sink for Counter {
    fn take(&mut self, position: u64, values: Samples) {
        if let Samples::Narrow(floats) = values {
            // Zero is the quickest pivot, and as good as any if there are values on both sides of it.
            let spans_zero = floats.iter().take(16).any(|&value| (value < 0.0) != (floats[0] < 0.0));
            let pivot = if spans_zero { 0.0 } else { floats[0] };
            let summary = kernels::summarize(floats, pivot);
            let sums = (lanes::total(summary.sum), lanes::total(summary.squares));
            if sums.1.is_finite() {
                // Few windows hold a new extreme, and only those are searched.
                let (min, max) = summary.extremes();
                for extreme in [min, max] {
                    if !(self.min.0.value..=self.max.0.value).contains(&extreme.into()) {
                        let index = kernels::first_equal(floats, extreme);
                        self.offer(position + index as u64, values.exact(index));
                    }
                }
                self.zeros += u64::from(summary.zeros.iter().sum::<u32>());
                return self.finite.merge(Moments::from_sums(floats.len() as u64, pivot.into(), 1.0, sums));
            }
        }
        let mut kept = Vec::with_capacity(values.count());
        for index in 0..values.count() {
            let exact = values.exact(index);
            if self.classify(position + index as u64, exact, 1) {
                kept.push(exact.value);
            }
        }
        if !kept.is_empty() {
            self.finite.merge(Moments::of_wide(&kept));
        }
    }

    fn fill(&mut self, position: u64, value: f64, count: u64) {
        if self.classify(position, Exact { value, rest: 0.0 }, count) {
            self.finite.merge(Moments { count, mean: value, deviation: 0.0 });
        }
    }
}
