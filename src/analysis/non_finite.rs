//! Looks for the values that break models: NaN, infinity, and what float16 cannot hold.

use super::sweep::{Sink, check_sparse_walk, sweep};
use crate::base::error::Result;
use crate::base::limits::max_sparse_walk_per_tensor;
use crate::base::task::Task;
use crate::decode::samples::Samples;
use crate::decode::selection::Selection;
use crate::decode::weight::Weight;
use crate::kernels;

/// The least magnitude that rounds to infinity in float16.
const FLOAT16_OVERFLOW: f64 = 65520.0;

/// How many numbers of one kind there are, and the index of the first element that has one.
#[derive(Clone, Copy, Default)]
pub struct Occurrences {
    pub count: u64,
    pub first: Option<u64>,
}

#[derive(Default)]
pub struct NonFiniteScan {
    /// NaNs and infinities together.
    pub non_finite: Occurrences,
    pub nans: u64,
    /// How many are -infinity.
    pub masked: u64,
    pub overflows: Occurrences,
    /// Two for complex numbers.
    numbers_per_element: u64,
    skips_masked: bool,
}

/// Plain integers and strings are not scanned: they stay as they are in a float16 model.
pub fn applies(weight: &Weight) -> bool {
    !weight.is_plain() || weight.split_complex().0.codes.format.storage().is_float()
}

/// `skips_masked` leaves out negative numbers, minus infinity too.
pub async fn scan(task: Task<'_>, weight: &Weight, count: u64, skips_masked: bool) -> Result<NonFiniteScan> {
    let (weight, numbers_per_element) = weight.split_complex();
    let mut scan = NonFiniteScan { numbers_per_element, skips_masked, ..NonFiniteScan::default() };
    if let Some(nnz) = weight.codes.nnz().filter(|_| !weight.is_uniform()) {
        check_sparse_walk(count, max_sparse_walk_per_tensor(nnz))?;
    }
    if applies(&weight) {
        sweep(task, &weight, &Selection::whole(&[count.saturating_mul(numbers_per_element)]), &mut scan)
            .await?;
    }
    Ok(scan)
}

impl Sink for NonFiniteScan {
    fn take(&mut self, position: u64, values: Samples) {
        if matches!(values, Samples::Narrow(values) if f64::from(kernels::largest_magnitude(values)) < FLOAT16_OVERFLOW)
        {
            return;
        }
        (position..).zip(values.iter()).for_each(|(position, value)| self.fill(position, value, 1));
    }

    #[inline]
    fn fill(&mut self, position: u64, value: f64, count: u64) {
        let seen = match value.abs() {
            magnitude if magnitude < FLOAT16_OVERFLOW => return,
            _ if self.skips_masked && value < 0.0 => return,
            magnitude if !magnitude.is_finite() => &mut self.non_finite,
            _ if self.numbers_per_element == 1 => &mut self.overflows,
            _ => return,
        };
        seen.first = Some(seen.first.unwrap_or(u64::MAX).min(position / self.numbers_per_element));
        seen.count += count;
        self.nans += count * u64::from(value.is_nan());
        self.masked += count * u64::from(value == f64::NEG_INFINITY);
    }
}
