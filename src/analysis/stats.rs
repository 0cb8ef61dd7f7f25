//! Counts, extremes, mean and standard deviation.
//!
//! Each window is measured against one of its own values, so that values far from zero lose nothing
//! to cancellation, and the windows are then merged by their means and deviations.

use super::sweep::{Finish, Sink};
use crate::base::error::Result;
use crate::base::job::Host;
use crate::decode::reader::Samples;
use crate::kernels::{self, lanes};
use serde::Serialize;

/// Of finite values.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: u64,
    min: f64,
    max: f64,
    mean: f64,
    /// Kept instead of the variance, which overflows for values above 1e154.
    deviation: f64,
}

impl Moments {
    /// From the sums of `count` distances from `pivot`, measured in `unit`s.
    fn from_sums(
        count: usize,
        (min, max): (f64, f64),
        pivot: f64,
        unit: f64,
        (sum, squares): (f64, f64),
    ) -> Self {
        let shift = sum / count as f64;
        let deviation = lanes::greater(0.0, squares / count as f64 - shift * shift).sqrt() * unit;
        Self { count: count as u64, min, max, mean: (pivot / unit + shift) * unit, deviation }
    }

    /// Works in units of a power of two near the largest value, so that no square overflows.
    fn of_wide(values: &[f64]) -> Self {
        let extremes = values.iter().fold((values[0], values[0]), |(min, max), &value| {
            (lanes::lesser(min, value), lanes::greater(max, value))
        });
        let exponent = lanes::greater(-extremes.0, extremes.1).abs().to_bits() >> 52;
        let unit = f64::from_bits(exponent.clamp(2, 2044) << 52);
        let (inverse, pivot) = (1.0 / unit, values[0]);
        let sums = values.iter().fold((0.0, 0.0), |(sum, squares), value| {
            let distance = value * inverse - pivot * inverse;
            (sum + distance, squares + distance * distance)
        });
        Self::from_sums(values.len(), extremes, pivot, unit, sums)
    }

    fn merge(&mut self, other: Self) {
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
        (self.count, self.min, self.max) =
            (count, lanes::lesser(self.min, other.min), lanes::greater(self.max, other.max));
    }
}

#[derive(Default)]
pub struct Tally {
    finite: Moments,
    zeros: u64,
    nans: u64,
    infinities: u64,
    kept: Vec<f64>,
}

#[derive(Debug, Serialize)]
pub struct Stats {
    pub count: f64,
    pub zeros: f64,
    pub nans: f64,
    pub infinities: f64,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub mean: Option<f64>,
    pub std: Option<f64>,
}

impl Tally {
    /// Returns whether the value is finite.
    fn classify(&mut self, value: f64, count: u64) -> bool {
        self.zeros += count * u64::from(value == 0.0);
        self.nans += count * u64::from(value.is_nan());
        self.infinities += count * u64::from(value.is_infinite());
        value.is_finite()
    }
}

impl Sink for Tally {
    fn take(&mut self, _: u64, values: Samples) {
        if let Samples::Narrow(values) = values {
            let summary = kernels::summarize(values, values[0]);
            let (sums, (min, max)) =
                ((lanes::total(summary.sum), lanes::total(summary.squares)), summary.extremes());
            if sums.1.is_finite() {
                self.zeros += u64::from(summary.zeros.iter().sum::<u32>());
                return self.finite.merge(Moments::from_sums(
                    values.len(),
                    (min.into(), max.into()),
                    values[0].into(),
                    1.0,
                    sums,
                ));
            }
        }
        let mut kept = std::mem::take(&mut self.kept);
        kept.clear();
        kept.extend(values.iter().filter(|&value| self.classify(value, 1)));
        if !kept.is_empty() {
            self.finite.merge(Moments::of_wide(&kept));
        }
        self.kept = kept;
    }

    fn fill(&mut self, _: u64, value: f64, count: u64) {
        if self.classify(value, count) {
            self.finite.merge(Moments { count, min: value, max: value, mean: value, deviation: 0.0 });
        }
    }
}

impl Finish for Tally {
    type Output = Stats;

    fn finish(self, _: &dyn Host) -> Result<Stats> {
        let finite = (self.finite.count > 0).then_some(self.finite);
        Ok(Stats {
            count: (self.finite.count + self.nans + self.infinities) as f64,
            zeros: self.zeros as f64,
            nans: self.nans as f64,
            infinities: self.infinities as f64,
            min: finite.map(|finite| finite.min),
            max: finite.map(|finite| finite.max),
            mean: finite.map(|finite| finite.mean),
            std: finite.map(|finite| finite.deviation),
        })
    }
}
