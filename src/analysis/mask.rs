//! Tells a mask from learned values.

use super::sweep::{Sink, sweep};
use crate::base::dims;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::decode::samples::Samples;
use crate::decode::selection::{Selection, SlicePart};
use crate::decode::weight::Weight;

/// A score of this or less vanishes in a softmax. It is -10,000 as bfloat16 rounds it.
pub const MASKED: f64 = -9984.0;
/// Learned values show within this many, so the rest of them need not be read.
const FIRST_VALUES: i64 = 256;

#[derive(Default)]
struct Kinds {
    zeros: bool,
    ones: bool,
    masked: bool,
    others: bool,
}

impl Sink for Kinds {
    fn take(&mut self, _: u64, values: Samples) {
        values.iter().for_each(|value| self.fill(0, value, 1));
    }

    fn fill(&mut self, _: u64, value: f64, _: u64) {
        match value {
            0.0 => self.zeros = true,
            1.0 => self.ones = true,
            ..=MASKED => self.masked = true,
            _ => self.others = true,
        }
    }
}

/// Whether it holds zeros and ones, or zeros and scores that are masked out, and nothing else.
pub async fn is_mask(task: Task<'_>, weight: &Weight, shape: &[u64]) -> Result<bool> {
    let (mut kinds, flat) = (Kinds::default(), [dims::count(shape)]);
    let first = Selection::new(&flat, &[SlicePart::Range { start: 0, stop: FIRST_VALUES, step: 1 }])?;
    sweep(task, weight, &first, &mut kinds).await?;
    if !kinds.others && !first.is_whole() {
        sweep(task, weight, &Selection::whole(&flat), &mut kinds).await?;
    }
    Ok(kinds.zeros && kinds.ones != kinds.masked && !kinds.others)
}
