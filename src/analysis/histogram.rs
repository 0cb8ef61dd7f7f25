//! Counts finite values in equal bins. The last bin includes the maximum.

use super::sweep::Sink;
use crate::base::error::{Result, ensure};
use crate::base::host::{FileId, Host};
use crate::base::limits::MAX_BINS;
use crate::decode::samples::Samples;

pub struct Histogram {
    /// A power of two that keeps the distances from overflowing.
    shrink: f64,
    min: f64,
    width: f64,
    counts: Vec<u64>,
}

impl Histogram {
    pub fn check(bins: u64) -> Result<()> {
        ensure!(bins <= MAX_BINS, TooLarge, "bins is {bins}, and the limit is {MAX_BINS}.");
        Ok(())
    }

    pub fn new(bins: u64, min: f64, max: f64) -> Result<Self> {
        Self::check(bins)?;
        let shrink = if max - min < 1e300 { 1.0 } else { 0.25 / MAX_BINS as f64 };
        Ok(Self {
            shrink,
            min: min * shrink,
            width: max * shrink - min * shrink,
            counts: vec![0; bins.max(1) as usize],
        })
    }

    /// The counts, as float64.
    pub fn finish(self, host: &dyn Host) -> Result<FileId> {
        let counts: Vec<f64> = self.counts.into_iter().map(|count| count as f64).collect();
        host.store(bytemuck::cast_slice(&counts))
    }

    /// Multiplies before it divides, so that an integer on an edge falls on the right side of it.
    #[inline]
    fn count(&mut self, value: f64, count: u64) {
        if value.is_finite() {
            let bins = self.counts.len();
            let bin = (value * self.shrink - self.min) * bins as f64 / self.width;
            self.counts[(bin as i32 as usize).min(bins - 1)] += count;
        }
    }
}

impl Sink for Histogram {
    fn take(&mut self, _: u64, values: Samples) {
        match values {
            Samples::Narrow(values) => values.iter().for_each(|&value| self.count(value.into(), 1)),
            _ => values.iter().for_each(|value| self.count(value, 1)),
        }
    }

    fn fill(&mut self, _: u64, value: f64, count: u64) {
        self.count(value, count);
    }
}
