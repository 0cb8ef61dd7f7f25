//! Sums XᵀX over the rows X that a layer is given. The host keeps the sums between samples.

use super::triangle::{position_of, start_of, tiles_of};
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{FileId, Host};
use crate::base::job::at_least;
use crate::base::task::Task;
use crate::kernels::lanes::total;
use crate::kernels::panels::{Chosen, Row, WIDTH, add_products};
use crate::kernels::quantize::BLOCK;
use crate::kernels::summarize;
use crate::run::measure::Numbers;
use crate::write::values::{Floats, split};
use bytemuck::{cast_slice, cast_slice_mut};

/// A wider input keeps only the diagonal. The triangle of this one takes 128 MiB, and its factorization twice that.
pub const MOST_CHANNELS: usize = 8192;
/// The rows that are added together. Two of their panels stay in the first cache.
const ROWS_PER_STEP: u64 = 256;
/// The squares of a larger row could overflow the sums.
const LARGEST_NORM: f32 = 1e14;
/// A language model's first token can be thousands of times as large as the others, which would then count for
/// nothing. In one layer of SmolLM2, this limit gains the others 3 dB.
const MOST_TIMES_MEDIAN: f32 = 10.0;

#[derive(Clone, Copy, Encoded)]
pub struct Moments {
    /// A triangle or a diagonal, with channels of zeros up to a whole block.
    pub sums: FileId,
    pub channels: usize,
    pub rows: u64,
}

pub fn byte_length(channels: usize) -> u64 {
    let size = channels.next_multiple_of(BLOCK);
    4 * if channels > MOST_CHANNELS { size } else { start_of(size / WIDTH) * WIDTH } as u64
}

/// Leaves out rows that are zeros or not finite, and scales down those that dwarf the others.
fn tamed(rows: &mut [f32], size: usize) -> impl Iterator<Item = &[f32]> {
    let is_usable = |norm: &f32| *norm > 0.0 && *norm <= LARGEST_NORM;
    let norms: Vec<_> =
        rows.chunks(size).map(|row| total(summarize(row, 0.0).squares).sqrt() as f32).collect();
    let limit = MOST_TIMES_MEDIAN * median(norms.iter().copied().filter(is_usable).collect()).unwrap_or(0.0);
    rows.chunks_mut(size).zip(norms).filter(move |(_, norm)| is_usable(norm)).map(move |(row, norm)| {
        if norm > limit {
            row.iter_mut().for_each(|value| *value *= limit / norm);
        }
        &*row
    })
}

/// The lower one, of an even count.
pub fn median(mut numbers: Vec<f32>) -> Option<f32> {
    numbers.sort_by(f32::total_cmp);
    numbers.get(numbers.len().checked_sub(1)? / 2).copied()
}

impl Moments {
    pub fn size(&self) -> usize {
        self.channels.next_multiple_of(BLOCK)
    }

    pub fn is_diagonal(&self) -> bool {
        self.channels > MOST_CHANNELS
    }

    /// `sums` are those that the host keeps.
    pub fn diagonal(&self, sums: &[f32]) -> Vec<f32> {
        (0..self.size()).map(|i| sums[if self.is_diagonal() { i } else { position_of(i, i) }]).collect()
    }

    /// Gives the new number of rows.
    pub async fn add(mut self, task: Task<'_>, values: &Numbers) -> Result<u64> {
        let (host, row_count, mut done) = (task.host(), values.count() / self.channels as u64, 0);
        let mut floats = Floats::new(values.data.at(0), values.dtype);
        let (mut rows, mut panels) = (Vec::new(), Vec::new());
        for step in split(0..row_count, ROWS_PER_STEP) {
            let height = (step.end - step.start) as usize;
            task.next_part(&mut done, height as u64, row_count).pause().await?;
            let rows: &mut [f32] = at_least(&mut rows, height * self.size());
            for (index, row) in step.zip(rows.chunks_mut(self.size())) {
                floats.read(host, index * self.channels as u64, &mut row[..self.channels])?;
            }
            let (panels, mut count): (&mut [Row], _) =
                (at_least(&mut panels, self.size() / WIDTH * height), 0);
            for row in tamed(rows, self.size()) {
                for (panel, part) in row.as_chunks().0.iter().enumerate() {
                    panels[panel * height + count] = *part;
                }
                count += 1;
            }
            let panels: Vec<_> = panels.chunks(height).map(|panel| &panel[..count]).collect();
            if self.is_diagonal() {
                self.add_squares(host, &panels)?
            } else {
                self.add_panels(host, &panels)?
            }
            self.rows += count as u64;
        }
        Ok(self.rows)
    }

    fn add_panels(&self, host: &dyn Host, panels: &[&[Row]]) -> Result<()> {
        let mut sums = Vec::new();
        for (index, right) in panels.iter().enumerate() {
            let sums: &mut [Row] = at_least(&mut sums, WIDTH * (index + 1));
            let place = self.sums.at((size_of::<Row>() * start_of(index)) as u64);
            host.read(place, cast_slice_mut(sums))?;
            for (left, tile) in panels.iter().zip(tiles_of(sums)) {
                add_products::<Chosen>(left, right, tile);
            }
            host.write(place, cast_slice(sums))?;
        }
        Ok(())
    }

    fn add_squares(&self, host: &dyn Host, panels: &[&[Row]]) -> Result<()> {
        let mut sums = vec![Row::default(); panels.len()];
        host.read(self.sums.at(0), cast_slice_mut(&mut sums))?;
        for (sums, panel) in sums.iter_mut().zip(panels) {
            for row in *panel {
                sums.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
            }
        }
        host.write(self.sums.at(0), cast_slice(&sums))
    }
}
