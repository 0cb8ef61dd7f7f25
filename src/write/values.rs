//! Reads a float weight in flat memory: to measure it, and to round it to float16 or int8.

use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{Address, FileId, FileRange, Host};
use crate::base::job::{Needs, at_least};
use crate::base::task::Task;
use crate::kernels::lanes::total;
use crate::kernels::{self, Format, quantize};
use std::ops::Range;

/// Values that are fetched together, and those that are worked on together, in cache.
pub const STEP: u64 = 1 << 20;
const WINDOW: u64 = 1 << 14;

pub const SMALLEST_NORMAL_FLOAT16: f32 = 1.0 / 16384.0;

/// In parts of `length`, of which the last may be shorter.
pub fn split(range: Range<u64>, length: u64) -> impl Iterator<Item = Range<u64>> {
    let starts =
        (0..(range.end - range.start).div_ceil(length)).map(move |index| range.start + index * length);
    starts.map(move |start| start..range.end.min(start + length))
}

/// SplitMix64's finalizer: each bit of the result depends on all that are given.
pub fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// A dense float tensor in the raw layout.
pub struct Floats {
    address: Address,
    dtype: DType,
    stored: Vec<u8>,
}

/// Which elements share an int8 scale: element `i` has the scale `i / run % count`. For a Conv weight
/// `[8, 3, 5, 5]`, `count` is 8 and `run` 75. For a MatMul weight `[3, 8]`, they are 8 and 1.
#[derive(Clone, Copy, PartialEq, Encoded)]
pub struct Channels {
    pub count: u64,
    pub run: u64,
}

impl Channels {
    /// Splits `length` elements from `start` into parts, each with its first channel. A part has one
    /// channel, or if `run` is 1, a channel for each element.
    fn parts(self, start: u64, length: usize, visit: &mut dyn FnMut(Range<usize>, usize)) {
        let (period, mut done) = (if self.run == 1 { self.count } else { self.run }, 0);
        while done < length {
            let position = start + done as u64;
            let end = done + (period - position % period).min((length - done) as u64) as usize;
            visit(done..end, (position / self.run % self.count) as usize);
            done = end;
        }
    }
}

/// What one pass finds out about a weight.
pub struct Survey {
    /// The largest magnitude in each channel, as bits.
    pub peaks: Vec<u32>,
    /// The sum of squares, if it was asked for.
    pub energy: f64,
    /// Whether no value has a fraction.
    pub is_whole: bool,
}

impl Floats {
    pub fn new(address: Address, dtype: DType) -> Self {
        Self { address, dtype, stored: Vec::new() }
    }

    /// The bytes of these elements.
    pub fn range(&self, elements: Range<u64>) -> FileRange {
        let width = self.dtype.bits() / 8;
        self.address.plus(elements.start * width).range((elements.end - elements.start) * width)
    }

    /// They must have been fetched.
    pub fn read(&mut self, host: &dyn Host, start: u64, out: &mut [f32]) -> Result<()> {
        let range = self.range(start..start + out.len() as u64);
        if self.dtype == DType::Float32 {
            return host.read(range.address(), bytemuck::cast_slice_mut(out));
        }
        let stored = at_least(&mut self.stored, range.length() as usize);
        host.read(range.address(), stored)?;
        kernels::decode(Format::Plain(self.dtype), stored, 0, out);
        Ok(())
    }

    /// Gives `visit` each window of the elements, with its position.
    pub async fn sweep(
        &mut self,
        task: Task<'_>,
        elements: Range<u64>,
        visit: &mut dyn FnMut(u64, &[f32]) -> Result<()>,
    ) -> Result<()> {
        let (mut values, total, mut done) = (Vec::new(), elements.end - elements.start, 0);
        for step in split(elements, STEP) {
            let needs = Needs::of(self.range(step.clone()));
            task.next_part(&mut done, step.end - step.start, total).fetch(needs).await?;
            for window in split(step, WINDOW) {
                let values = at_least(&mut values, (window.end - window.start) as usize);
                self.read(task.host(), window.start, values)?;
                visit(window.start, values)?;
            }
        }
        Ok(())
    }

    pub async fn survey(
        &mut self,
        task: Task<'_>,
        count: u64,
        channels: Channels,
        wants_energy: bool,
    ) -> Result<Survey> {
        let (mut peaks, mut energy, mut is_whole) = (vec![0; channels.count as usize], 0.0, true);
        let mut visit = |start, values: &[f32]| {
            channels.parts(start, values.len(), &mut |part, channel| match channels.run {
                1 => quantize::raise_magnitudes(&values[part.clone()], &mut peaks[channel..][..part.len()]),
                _ => peaks[channel] = kernels::largest_magnitude(&values[part]).to_bits().max(peaks[channel]),
            });
            is_whole = is_whole && values.iter().all(|value| value.fract() == 0.0);
            if wants_energy {
                energy += total(kernels::summarize(values, 0.0).squares);
            }
            Ok(())
        };
        self.sweep(task, 0..count, &mut visit).await?;
        Ok(Survey { peaks, energy, is_whole })
    }

    /// Tells matrices of `count` lines of `length` values apart. It is the same whether those lines are stored as rows
    /// or, if it `is_transposed`, as columns.
    pub async fn digest(
        &mut self,
        task: Task<'_>,
        count: u64,
        length: u64,
        is_transposed: bool,
    ) -> Result<u64> {
        let (width, across, down) = if is_transposed { (count, length, 1) } else { (length, 1, length) };
        let (mut sum, mut row, mut column) = (0u64, 0, 0);
        let mut visit = |_, values: &[f32]| {
            for &value in values {
                // With a weaker hash, two values that change places would leave the sum as it was.
                let position: u64 = row * down + column * across;
                sum = sum.wrapping_add(scramble(u64::from(value.to_bits()) ^ position.rotate_left(32)));
                (row, column) = if column + 1 == width { (row + 1, 0) } else { (row, column + 1) };
            }
            Ok(())
        };
        self.sweep(task, 0..count * length, &mut visit).await?;
        // So many bits fit in a number of JavaScript.
        Ok(sum >> 11)
    }

    pub async fn write_float16(&mut self, task: Task<'_>, elements: Range<u64>, to: Address) -> Result<()> {
        let (first, mut codes) = (elements.start, Vec::new());
        let mut visit = |start, values: &[f32]| {
            let codes = at_least(&mut codes, values.len());
            quantize::to_float16(values, codes);
            task.host().write(to.plus(2 * (start - first)), bytemuck::cast_slice(codes))
        };
        self.sweep(task, elements, &mut visit).await
    }

    /// `scales` is an array with a float32 for each channel.
    pub async fn write_int8(
        &mut self,
        task: Task<'_>,
        elements: Range<u64>,
        channels: Channels,
        scales: FileId,
        to: Address,
    ) -> Result<()> {
        let (first, mut codes, mut spread) = (elements.start, Vec::new(), Vec::new());
        let mut all = vec![0f32; channels.count as usize];
        task.host().read(scales.at(0), bytemuck::cast_slice_mut(&mut all))?;
        let mut visit = |start, values: &[f32]| {
            let (codes, spread) = (at_least(&mut codes, values.len()), at_least(&mut spread, values.len()));
            channels.parts(start, values.len(), &mut |part, channel| match channels.run {
                1 => spread[part.clone()].copy_from_slice(&all[channel..][..part.len()]),
                _ => spread[part].fill(all[channel]),
            });
            quantize::to_int8(values, spread, codes);
            task.host().write(to.plus(start - first), codes)
        };
        self.sweep(task, elements, &mut visit).await
    }
}
