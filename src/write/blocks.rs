//! Rounds a matrix to 4 bits, in blocks of 32.

use super::values::{Floats, STEP, split};
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{Address, Host};
use crate::base::job::{Needs, at_least};
use crate::base::task::Task;
use crate::kernels::quantize::{self, BLOCK, Packed};
use crate::kernels::{self, Format};
use bytemuck::{cast_slice, cast_slice_mut};
use std::ops::Range;

/// Blocks that are rounded together. Not a power of two, with which a tile's rows would compete for
/// the same few lines of the cache.
const TILE_WIDTH: u64 = 1008;
/// Blocks that are collected from the columns of a matrix, so that each line gets several in one write.
const STAGED_BLOCKS: u64 = 1 << 18;
/// The columns that are read together, and the rows, if each is a request of its own.
const MAX_COLUMNS: u64 = 1 << 16;
const MAX_ROWS: u64 = 1 << 5;
const BLOCK_LENGTH: u64 = BLOCK as u64;

/// The result is `lines` rows of `length` values, each in whole blocks: `[N, K]` for a MatMul.
#[derive(Clone, Copy, PartialEq, Encoded)]
pub struct Matrix {
    pub lines: u64,
    pub length: u64,
    /// Whether those rows are the columns of the stored weight, as a MatMul's are.
    pub is_transposed: bool,
    /// What its consumers compute in: float32 or float16.
    pub dtype: DType,
    /// The same, or float16.
    pub scale_dtype: DType,
}

impl Matrix {
    pub fn blocks_per_line(self) -> u64 {
        self.length.div_ceil(BLOCK_LENGTH)
    }

    pub fn code_bytes_per_line(self) -> u64 {
        self.blocks_per_line() * BLOCK_LENGTH / 2
    }

    pub fn scale_bytes_per_line(self) -> u64 {
        self.scale_dtype.byte_length(self.blocks_per_line())
    }

    /// Two share a byte.
    pub fn zero_point_bytes_per_line(self) -> u64 {
        self.blocks_per_line().div_ceil(2)
    }
}

struct Rounding<'a> {
    host: &'a dyn Host,
    floats: Floats,
    matrix: Matrix,
    lines: Range<u64>,
    codes_to: Option<Address>,
    scales_to: Option<Address>,
    error: f64,
    tile: Tile,
    /// Blocks that have yet to be written.
    codes: Vec<Packed>,
    scales: Vec<f32>,
    halves: Vec<u16>,
}

#[derive(Default)]
struct Tile {
    values: Vec<f32>,
    scales: Vec<f32>,
    errors: Vec<f32>,
    codes: Vec<Packed>,
}

/// Rounds some lines of a matrix, and gives the sum of squared errors. Without a place for the codes or the scales,
/// it only measures.
pub async fn round(
    task: Task<'_>,
    floats: Floats,
    matrix: Matrix,
    lines: Range<u64>,
    codes_to: Option<Address>,
    scales_to: Option<Address>,
) -> Result<f64> {
    let (host, (error, tile, codes, scales, halves)) = (task.host(), Default::default());
    let mut rounding =
        Rounding { host, floats, matrix, lines, codes_to, scales_to, error, tile, codes, scales, halves };
    if matrix.is_transposed {
        rounding.run_on_columns(task).await?
    } else {
        rounding.run_on_rows(task).await?
    }
    Ok(rounding.error)
}

impl Rounding<'_> {
    /// Rounds the first `count` blocks of the tile, and stages them at `first`, `first + stride` and so on.
    fn round_tile(&mut self, count: usize, first: usize, stride: usize) {
        let width = count.next_multiple_of(4);
        let (tile, scales) = (&self.tile.values[..BLOCK * width], at_least(&mut self.tile.scales, width));
        quantize::search_scales(tile, scales, at_least(&mut self.tile.errors, width));
        self.error += self.tile.errors[..count].iter().map(|&error| f64::from(error)).sum::<f64>();
        // The codes must suit the scales as they are stored.
        if self.matrix.scale_dtype == DType::Float16 {
            let halves = at_least(&mut self.halves, width);
            quantize::to_float16(scales, halves);
            kernels::decode(Format::Plain(DType::Float16), cast_slice(halves), 0, scales);
        }
        let (codes, end) = (at_least(&mut self.tile.codes, width), first + (count - 1) * stride + 1);
        if self.codes_to.is_some() {
            quantize::to_int4(tile, scales, codes);
        }
        let (staged_codes, staged_scales) = (at_least(&mut self.codes, end), at_least(&mut self.scales, end));
        for i in 0..count {
            (staged_codes[first + i * stride], staged_scales[first + i * stride]) = (codes[i], scales[i]);
        }
    }

    /// Writes staged blocks that follow each other in the result, from its block `first` on.
    fn write(&mut self, staged: Range<usize>, first: u64) -> Result<()> {
        if let Some(to) = self.scales_to {
            let (to, scales) =
                (to.plus(self.matrix.scale_dtype.byte_length(first)), &self.scales[staged.clone()]);
            if self.matrix.scale_dtype == DType::Float32 {
                self.host.write(to, cast_slice(scales))?;
            } else {
                let halves = at_least(&mut self.halves, scales.len());
                quantize::to_float16(scales, halves);
                self.host.write(to, cast_slice(halves))?;
            }
        }
        let Some(to) = self.codes_to else { return Ok(()) };
        self.host.write(to.plus(first * BLOCK_LENGTH / 2), cast_slice(&self.codes[staged]))
    }

    /// A band of 32 stored rows holds one block of every line, and is a tile as it stands.
    async fn run_on_columns(&mut self, task: Task<'_>) -> Result<()> {
        let (bands, lines, mut done) = (self.matrix.blocks_per_line(), self.lines.clone(), 0);
        for columns in split(lines.clone(), MAX_COLUMNS) {
            let (width, first_line) = (columns.end - columns.start, columns.start - lines.start);
            for group in split(0..bands, STAGED_BLOCKS / width) {
                let height = group.end - group.start;
                let task = task.next_part(&mut done, height * width, bands * (lines.end - lines.start));
                self.stage_bands(task, group.clone(), columns.clone()).await?;
                let (runs, length) = if height == bands { (1, width * height) } else { (width, height) };
                for run in 0..runs {
                    let staged = (run * length) as usize..((run + 1) * length) as usize;
                    self.write(staged, (first_line + run) * bands + group.start)?;
                }
            }
        }
        Ok(())
    }

    async fn stage_bands(&mut self, task: Task<'_>, bands: Range<u64>, columns: Range<u64>) -> Result<()> {
        let Matrix { lines: row_length, length: row_count, .. } = self.matrix;
        let rows_of = |bands: Range<u64>| bands.start * BLOCK_LENGTH..row_count.min(bands.end * BLOCK_LENGTH);
        let (width, height, mut done) = (columns.end - columns.start, bands.end - bands.start, 0);
        let most_rows = if width == row_length { STEP / BLOCK_LENGTH } else { MAX_ROWS };
        for step in split(bands.clone(), (most_rows.min(STEP / width) / BLOCK_LENGTH).max(1)) {
            let mut needs = Needs::default();
            for start in rows_of(step.clone()).map(|row| row * row_length + columns.start) {
                let range = self.floats.range(start..start + width);
                needs.add(range.address(), range.length());
            }
            task.next_part(&mut done, step.end - step.start, height).fetch(needs).await?;
            for band in step {
                for tile in split(columns.clone(), TILE_WIDTH) {
                    let (count, mut rows) = ((tile.end - tile.start) as usize, rows_of(band..band + 1));
                    let stride = count.next_multiple_of(4);
                    for out in at_least(&mut self.tile.values, BLOCK * stride).chunks_exact_mut(stride) {
                        match rows.next().map(|row| row * row_length + tile.start) {
                            Some(start) => self.floats.read(self.host, start, &mut out[..count])?,
                            None => out.fill(0.0),
                        }
                    }
                    let first = (tile.start - columns.start) * height + band - bands.start;
                    self.round_tile(count, first as usize, height as usize);
                }
            }
        }
        Ok(())
    }

    /// Blocks follow each other here, and are transposed into tiles.
    async fn run_on_rows(&mut self, task: Task<'_>) -> Result<()> {
        let (length, per_line, mut values) = (self.matrix.length, self.matrix.blocks_per_line(), Vec::new());
        let start_of = |block: u64| block / per_line * length + block % per_line * BLOCK_LENGTH;
        let (first, last, mut done) = (self.lines.start * per_line, self.lines.end * per_line, 0);
        for step in split(first..last, STEP / BLOCK_LENGTH) {
            let needs = Needs::of(self.floats.range(start_of(step.start)..start_of(step.end)));
            task.next_part(&mut done, step.end - step.start, last - first).fetch(needs).await?;
            for tile in split(step, TILE_WIDTH) {
                let (count, mut block) = ((tile.end - tile.start) as usize, tile.start);
                let width = count.next_multiple_of(4);
                let values = at_least(&mut values, BLOCK * width);
                let offset_of = |block: u64| BLOCK * (block - tile.start) as usize;
                while block < tile.end {
                    // One read takes the blocks up to the next padding.
                    let line_end = (block + 1).next_multiple_of(per_line);
                    let end =
                        if length.is_multiple_of(BLOCK_LENGTH) { tile.end } else { tile.end.min(line_end) };
                    let out = &mut values[offset_of(block)..offset_of(end)];
                    let (stored, padding) = out.split_at_mut((start_of(end) - start_of(block)) as usize);
                    self.floats.read(self.host, start_of(block), stored)?;
                    padding.fill(0.0);
                    block = end;
                }
                let transposed = at_least(&mut self.tile.values, BLOCK * width);
                kernels::transpose(cast_slice(values), width, BLOCK, cast_slice_mut(transposed));
                self.round_tile(count, 0, 1);
                self.write(0..count, tile.start - first)?;
            }
        }
        Ok(())
    }
}
