//! Looks for the values that break models: NaN, infinity, and what float16 cannot hold.

use super::sweep::{Finish, Sink, Sweep, check_sparse_walk};
use crate::base::error::Result;
use crate::base::job::Host;
use crate::base::limits::max_sparse_walk_per_tensor;
use crate::decode::reader::Samples;
use crate::decode::selection::Selection;
use crate::decode::weight::Weight;
use crate::kernels::{self, lanes};
use serde::Serialize;

/// The least magnitude that rounds to infinity in float16.
const FLOAT16_OVERFLOW: f64 = 65520.0;

#[derive(Clone, Copy, Default)]
struct Sightings {
    count: u64,
    first: u64,
}

pub struct Trouble {
    nans: Sightings,
    infinities: Sightings,
    overflows: Sightings,
    /// Two for complex numbers.
    numbers_per_element: u64,
}

#[derive(Debug, Serialize)]
pub struct Warning {
    pub code: &'static str,
    pub index: f64,
    pub message: String,
}

impl Trouble {
    /// `None` for plain integers and strings, which stay as they are in a float16 model.
    pub fn sweep(weight: &Weight, count: u64) -> Result<Option<Sweep<Self>>> {
        let (weight, numbers_per_element) = weight.split_complex();
        if weight.is_plain() && !weight.codes.format.storage().is_float() {
            return Ok(None);
        }
        if let Some(nnz) = weight.codes.nnz().filter(|_| !weight.is_uniform()) {
            check_sparse_walk(count, max_sparse_walk_per_tensor(nnz))?;
        }
        let [nans, infinities, overflows] = [Sightings::default(); 3];
        let sink = Self { nans, infinities, overflows, numbers_per_element };
        let count = count.saturating_mul(numbers_per_element);
        Sweep::new(&weight, Selection::whole(&[count]), sink).map(Some)
    }
}

impl Sink for Trouble {
    fn take(&mut self, position: u64, values: Samples) {
        if let Samples::Narrow(values) = values {
            let summary = kernels::summarize(values, 0.0);
            let (min, max) = summary.extremes();
            if lanes::total(summary.sum).is_finite()
                && f64::from(lanes::greater(-min, max)) < FLOAT16_OVERFLOW
            {
                return;
            }
        }
        (position..).zip(values.iter()).for_each(|(position, value)| self.fill(position, value, 1));
    }

    #[inline]
    fn fill(&mut self, position: u64, value: f64, count: u64) {
        let sightings = match value.abs() {
            magnitude if magnitude < FLOAT16_OVERFLOW => return,
            f64::INFINITY => &mut self.infinities,
            magnitude if magnitude.is_nan() => &mut self.nans,
            _ if self.numbers_per_element == 1 => &mut self.overflows,
            _ => return,
        };
        sightings.first = if sightings.count == 0 { position } else { sightings.first.min(position) };
        sightings.count += count;
    }
}

impl Finish for Trouble {
    type Output = Vec<Warning>;

    fn finish(self, _: &dyn Host) -> Result<Vec<Warning>> {
        let Self { nans, infinities, overflows, .. } = self;
        let mut warnings = Vec::new();
        let mut warn = |code, first: u64, what: String| {
            let index = first / self.numbers_per_element;
            warnings.push(Warning {
                code,
                index: index as f64,
                message: format!("{what}; the first is at index {index}."),
            });
        };
        if let Some(first) =
            [nans, infinities].iter().filter(|seen| seen.count > 0).map(|seen| seen.first).min()
        {
            warn(
                "NON_FINITE",
                first,
                format!("It holds {} NaN and {} infinite values", nans.count, infinities.count),
            );
        }
        if overflows.count > 0 {
            let what =
                format!("{} of its values would overflow float16, whose largest is 65504", overflows.count);
            warn("FLOAT16_OVERFLOW", overflows.first, what);
        }
        Ok(warnings)
    }
}
