//! Rounds a matrix to 4 bits, in blocks of 32.

use super::values::{Floats, STEP};
use crate::base::dtype::DType;
use crate::base::encoding::encoded;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::{Needs, at_least};
use crate::base::task::Task;
use crate::kernels::quantize::{self, BLOCK, Packed};
use crate::kernels::{self, Format};
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

/// Blocks that are rounded together. Not a power of two, with which a tile's rows would compete for
/// the same few lines of the cache.
const TILE_WIDTH: u64 = 1008;
const BLOCK_LENGTH: u64 = BLOCK as u64;

/// The result is `lines` rows of `length` values, each in whole blocks: `[N, K]` for a MatMul.
#[derive(Clone, Copy, PartialEq)]
pub struct Matrix {
    pub lines: u64,
    pub length: u64,
    /// Whether those rows are the columns of the stored weight, as a MatMul's are.
    pub is_transposed: bool,
    /// Whether the last block of a row keeps its padding, as MatMulNBits wants it.
    pub is_padded: bool,
    /// Of the scales: float32 or float16.
    pub dtype: DType,
}

encoded!(struct Matrix { lines, length, is_transposed, is_padded, dtype });

impl Matrix {
    pub fn blocks_per_line(self) -> u64 {
        self.length.div_ceil(BLOCK_LENGTH)
    }

    pub fn code_bytes_per_line(self) -> u64 {
        if self.is_padded { self.blocks_per_line() * BLOCK_LENGTH / 2 } else { self.length / 2 }
    }

    pub fn scale_bytes_per_line(self) -> u64 {
        self.dtype.byte_length(self.blocks_per_line())
    }
}

/// Some lines of a matrix, rounded.
#[derive(Default)]
pub struct Rounded {
    /// Leaves out the codes and scales.
    only_measures: bool,
    codes: Vec<Packed>,
    scales: Vec<f32>,
    /// The sum of squared errors.
    pub error: f64,
    tile: Vec<f32>,
    tile_scales: Vec<f32>,
    tile_errors: Vec<f32>,
    tile_codes: Vec<Packed>,
    halves: Vec<u16>,
}

impl Rounded {
    /// The sum of squared errors of a whole matrix.
    pub async fn measure(task: Task<'_>, floats: &mut Floats, matrix: Matrix) -> Result<f64> {
        let mut rounded = Self { only_measures: true, ..Self::default() };
        rounded.fill(task, floats, matrix, 0..matrix.lines).await.map(|()| rounded.error)
    }

    pub async fn fill(
        &mut self,
        task: Task<'_>,
        floats: &mut Floats,
        matrix: Matrix,
        lines: Range<u64>,
    ) -> Result<()> {
        if !self.only_measures {
            let blocks = ((lines.end - lines.start) * matrix.blocks_per_line()) as usize;
            self.codes.reserve_exact(blocks.saturating_sub(self.codes.len()));
            self.codes.resize(blocks, Packed::default());
            self.scales.resize(blocks, 0.0);
        }
        if matrix.is_transposed {
            self.fill_from_columns(task, floats, matrix, lines).await
        } else {
            self.fill_from_rows(task, floats, matrix, lines).await
        }
    }

    pub fn code_bytes(&mut self, matrix: Matrix) -> &[u8] {
        let (padded, kept) = (16 * matrix.blocks_per_line() as usize, matrix.code_bytes_per_line() as usize);
        let bytes: &mut [u8] = cast_slice_mut(&mut self.codes);
        let lines = bytes.len() / padded;
        if kept < padded {
            (1..lines).for_each(|line| bytes.copy_within(line * padded..line * padded + kept, line * kept));
        }
        &bytes[..lines * kept]
    }

    pub fn scale_bytes(&mut self, matrix: Matrix) -> &[u8] {
        if matrix.dtype == DType::Float32 {
            return cast_slice(&self.scales);
        }
        let halves = at_least(&mut self.halves, self.scales.len());
        quantize::to_float16(&self.scales, halves);
        cast_slice(halves)
    }

    /// Rounds the first `count` blocks of the tile, which go to the places `first`, `first + stride` and so on.
    fn round_tile(&mut self, dtype: DType, count: usize, first: u64, stride: u64) {
        let width = count.next_multiple_of(4);
        let (tile, scales) = (&self.tile[..BLOCK * width], at_least(&mut self.tile_scales, width));
        quantize::search_scales(tile, scales, at_least(&mut self.tile_errors, width));
        if self.only_measures {
            self.error += self.tile_errors[..count].iter().map(|&error| f64::from(error)).sum::<f64>();
            return;
        }
        // The codes must suit the scales as they are stored.
        if dtype == DType::Float16 {
            let halves = at_least(&mut self.halves, width);
            quantize::to_float16(scales, halves);
            kernels::decode(Format::Plain(dtype), cast_slice(halves), 0, scales);
        }
        let codes = at_least(&mut self.tile_codes, width);
        quantize::to_int4(tile, scales, codes);
        for i in 0..count {
            let place = first as usize + i * stride as usize;
            (self.codes[place], self.scales[place]) = (codes[i], scales[i]);
        }
    }

    /// A band of 32 stored rows holds one block of every line, and is a tile as it stands.
    async fn fill_from_columns(
        &mut self,
        task: Task<'_>,
        floats: &mut Floats,
        matrix: Matrix,
        lines: Range<u64>,
    ) -> Result<()> {
        let (bands, mut done) = (matrix.blocks_per_line(), 0);
        let rows_of =
            |bands: Range<u64>| bands.start * BLOCK_LENGTH..matrix.length.min(bands.end * BLOCK_LENGTH);
        for left in lines.clone().step_by(2 * STEP as usize / BLOCK) {
            let right = lines.end.min(left + 2 * STEP / BLOCK_LENGTH);
            let bands_per_step = (STEP / BLOCK_LENGTH / (right - left)).clamp(1, 256);
            for first in (0..bands).step_by(bands_per_step as usize) {
                let (step, mut needs) = (first..bands.min(first + bands_per_step), Needs::default());
                for row in rows_of(step.clone()) {
                    let range = floats.range(row * matrix.lines + left..row * matrix.lines + right);
                    needs.add(range.address(), range.length());
                }
                let size = (step.end - step.start) * (right - left);
                task.next_part(&mut done, size, bands * (lines.end - lines.start)).fetch(needs).await?;
                for band in step {
                    for column in (left..right).step_by(TILE_WIDTH as usize) {
                        let count = TILE_WIDTH.min(right - column) as usize;
                        self.read_band(task.host(), floats, matrix, rows_of(band..band + 1), column, count)?;
                        self.round_tile(matrix.dtype, count, (column - lines.start) * bands + band, bands);
                    }
                }
            }
        }
        Ok(())
    }

    fn read_band(
        &mut self,
        host: &dyn Host,
        floats: &mut Floats,
        matrix: Matrix,
        mut rows: Range<u64>,
        column: u64,
        count: usize,
    ) -> Result<()> {
        let width = count.next_multiple_of(4);
        for out in at_least(&mut self.tile, BLOCK * width).chunks_exact_mut(width) {
            match rows.next() {
                Some(row) => floats.read(host, row * matrix.lines + column, &mut out[..count])?,
                None => out.fill(0.0),
            }
        }
        Ok(())
    }

    /// Blocks follow each other here, and are transposed into tiles.
    async fn fill_from_rows(
        &mut self,
        task: Task<'_>,
        floats: &mut Floats,
        matrix: Matrix,
        lines: Range<u64>,
    ) -> Result<()> {
        let (per_line, mut blocks) = (matrix.blocks_per_line(), Vec::new());
        let start_of = |block: u64| block / per_line * matrix.length + block % per_line * BLOCK_LENGTH;
        let (first, last, mut done) = (lines.start * per_line, lines.end * per_line, 0);
        while first + done < last {
            let mut block = first + done;
            let step_end = last.min(block + STEP / BLOCK_LENGTH);
            let needs = Needs::of(floats.range(start_of(block)..start_of(step_end)));
            task.next_part(&mut done, step_end - block, last - first).fetch(needs).await?;
            while block < step_end {
                let (start, count) = (block, TILE_WIDTH.min(step_end - block));
                let width = count.next_multiple_of(4) as usize;
                let blocks = at_least(&mut blocks, BLOCK * width);
                while block < start + count {
                    // One read takes the blocks up to the next padding.
                    let is_whole = matrix.length.is_multiple_of(BLOCK_LENGTH);
                    let end = (start + count).min(if is_whole {
                        last
                    } else {
                        (block + 1).next_multiple_of(per_line)
                    });
                    let out = &mut blocks[BLOCK * (block - start) as usize..BLOCK * (end - start) as usize];
                    let (values, padding) = out.split_at_mut((start_of(end) - start_of(block)) as usize);
                    floats.read(task.host(), start_of(block), values)?;
                    padding.fill(0.0);
                    block = end;
                }
                kernels::transpose(
                    cast_slice(blocks),
                    width,
                    BLOCK,
                    cast_slice_mut(at_least(&mut self.tile, BLOCK * width)),
                );
                self.round_tile(matrix.dtype, count as usize, start - first, 1);
            }
        }
        Ok(())
    }
}
