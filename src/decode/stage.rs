//! Applies zero points and scales to a window of decoded codes.

use super::codes::CodeReader;
use super::grid::{Grid, pieces};
use super::reader::Reader;
use super::weight::{Codes, Parameter, Weight};
use crate::base::error::{Result, error};
use crate::base::host::Host;
use crate::base::job::{Needs, at_least};
use crate::kernels::{self, Affine, Format, SLACK, Stretches, Unscaled};
use std::ops::Range;

/// Shared parameters of lines shorter than this are laid out one per element, for a few lines.
const SHORT_LINE: u64 = 256;

/// The loaded values of one parameter.
struct LoadedParameter {
    reader: Reader,
    is_single: bool,
    values: Vec<f32>,
}

impl LoadedParameter {
    fn new(parameter: Option<&Parameter>, neutral: f32) -> Self {
        let reader =
            parameter.map_or_else(|| Reader::new(&Weight::constant(neutral)), |p| Reader::new(&p.values));
        Self { reader, is_single: parameter.is_none_or(|p| p.grid == Grid::WHOLE), values: Vec::new() }
    }

    fn needs(&self, range: &Range<u64>, needs: &mut Needs) {
        let range = if self.is_single { &(0..1) } else { range };
        self.reader.needs(range.start, (range.end - range.start) as usize, needs);
    }

    fn load(&mut self, host: &dyn Host, range: &Range<u64>) -> Result<()> {
        let count = (range.end - range.start) as usize;
        if !self.is_single {
            return self.reader.read(host, range.start, count, &mut self.values);
        }
        if self.values.is_empty() {
            self.reader.read(host, 0, 1, &mut self.values)?;
            self.values.truncate(1);
        }
        self.values.resize(self.values.len().max(count + SLACK), self.values[0]);
        Ok(())
    }

    /// Turns one line's parameters into one for each of `length` elements.
    fn spread(&mut self, grid: Grid, length: u64) {
        self.values = (0..length + SLACK as u64).map(|i| self.values[grid.index(i) as usize]).collect();
    }
}

/// One pass of `(code - zero) * scale`, for parameters that share a grid.
pub struct Stage {
    grid: Grid,
    zero: LoadedParameter,
    scale: LoadedParameter,
    loaded: Range<u64>,
    groups: Option<Groups>,
}

/// The group of each place in a line, where a weight lists them.
struct Groups {
    reader: CodeReader,
    loaded: (u64, usize),
    indices: Vec<u32>,
}

impl Stage {
    pub fn new(zero: Option<&Parameter>, scale: Option<&Parameter>, groups: Option<Codes>) -> Self {
        let grid = [zero, scale].into_iter().flatten().map(|p| p.grid).find(|&grid| grid != Grid::WHOLE);
        Self {
            grid: grid.unwrap_or(Grid::WHOLE),
            zero: LoadedParameter::new(zero, 0.0),
            scale: LoadedParameter::new(scale, 1.0),
            loaded: 0..0,
            groups: groups.map(|codes| Groups {
                reader: CodeReader::new(codes),
                loaded: (0, 0),
                indices: Vec::new(),
            }),
        }
    }

    /// Whether it can scale codes straight from their bytes: its stretches must be long enough to
    /// fill most of a step, and must not start inside a byte.
    pub fn takes_stored(&self, format: Format) -> bool {
        let Grid { line, group, row, .. } = self.loaded_grid();
        let stretch = if row == 1 { group } else { row };
        let is_aligned =
            format.storage().bits() == 8 || self.grid == Grid::WHOLE || (line | stretch) % 2 == 0;
        kernels::fuses(format) && self.groups.is_none() && stretch >= SLACK as u64 / 2 && is_aligned
    }

    fn cut(&self) -> u64 {
        if self.groups.is_some() { self.grid.line } else { self.grid.cut() }
    }

    fn parameters(&self, start: u64, count: usize) -> Range<u64> {
        if self.groups.is_none() {
            return self.grid.parameters(start, count as u64);
        }
        let base = start / self.grid.line * self.grid.stride;
        base..base + self.grid.stride
    }

    pub fn needs(&self, start: u64, count: usize, needs: &mut Needs) {
        for (start, count) in pieces(start, count, self.cut()) {
            let range = self.parameters(start, count);
            self.zero.needs(&range, needs);
            self.scale.needs(&range, needs);
            if let Some(groups) = &self.groups {
                groups.reader.needs(start % self.grid.line, count, needs);
            }
        }
    }

    /// The grid that the kernels see, which for short lines is one long row.
    fn loaded_grid(&self) -> Grid {
        let is_short = self.grid.stride == 0 && self.grid.line < SHORT_LINE;
        if is_short { Grid::cycle(SHORT_LINE.next_multiple_of(self.grid.line)) } else { self.grid }
    }

    fn load(&mut self, host: &dyn Host, range: Range<u64>) -> Result<()> {
        if range.start < self.loaded.start || range.end > self.loaded.end {
            let grid = self.loaded_grid();
            for operand in [&mut self.zero, &mut self.scale] {
                operand.load(host, &range)?;
                if grid != self.grid {
                    operand.spread(self.grid, grid.line);
                }
            }
            self.loaded = range;
        }
        Ok(())
    }

    /// Both buffers have [`SLACK`] behind their `count` elements, the first of which is `start`.
    pub fn apply(
        &mut self,
        host: &dyn Host,
        start: u64,
        count: usize,
        codes: Unscaled,
        out: &mut [f32],
    ) -> Result<()> {
        for (piece, count) in pieces(start, count, self.cut()) {
            self.load(host, self.parameters(piece, count))?;
            let done = (piece - start) as usize;
            let (codes, out) = (codes.skip(done), &mut out[done..]);
            let affine = Affine { zeros: &self.zero.values, scales: &self.scale.values };
            match (&mut self.groups, codes) {
                (Some(groups), Unscaled::Decoded(codes)) => {
                    let indices = groups.load(host, piece % self.grid.line, count, self.grid.stride)?;
                    for ((out, code), &group) in out.iter_mut().zip(codes).zip(indices) {
                        *out = (code - affine.zeros[group as usize]) * affine.scales[group as usize];
                    }
                }
                _ => scale(self.loaded_grid(), piece, count, self.loaded.start, affine, codes, out),
            }
        }
        Ok(())
    }
}

impl Groups {
    fn load(&mut self, host: &dyn Host, start: u64, count: usize, blocks: u64) -> Result<&[u32]> {
        if self.loaded != (start, count) {
            let indices = at_least(&mut self.indices, count);
            bytemuck::cast_slice_mut(indices).copy_from_slice(self.reader.fetch(host, start, count)?.0);
            if let Some(i) = indices.iter().position(|&group| u64::from(group) >= blocks) {
                let (column, group) = (start + i as u64, indices[i] as i32);
                return Err(error!(
                    InvalidQuantization,
                    "MatMulNBits' g_idx[{column}] is {group}, outside its {blocks} blocks."
                ));
            }
            self.loaded = (start, count);
        }
        Ok(&self.indices[..count])
    }
}

/// Walks the grid, and hands the kernels the longest stretches that they can take. `affine` starts
/// at parameter `first_loaded`.
fn scale(
    grid: Grid,
    start: u64,
    count: usize,
    first_loaded: u64,
    affine: Affine,
    codes: Unscaled,
    out: &mut [f32],
) {
    let mut line_base = (start / grid.line * grid.stride).wrapping_sub(first_loaded);
    let mut in_line = start % grid.line;
    let (mut group_base, mut in_group) = (in_line / grid.group * grid.row, in_line % grid.group);
    let mut done = 0;
    while done < count {
        let base = line_base.wrapping_add(group_base);
        let mut length = ((count - done) as u64).min(grid.line - in_line);
        let (codes, out) = (codes.skip(done), &mut out[done..]);
        if grid.row == 1 {
            // A run longer than the stretch is cut down to it, so that it fits `usize`.
            let (run, first) = (grid.group.min(length), (grid.group - in_group).min(length));
            let runs =
                Stretches { count: length as usize, length: run as usize, phase: (run - first) as usize };
            kernels::scale_runs(codes, out, runs, affine.skip(base as usize));
        } else {
            // Lines that all share one row of parameters are a single stretch.
            let is_cycle = grid.stride == 0 && grid.row == grid.line;
            length = if is_cycle { (count - done) as u64 } else { length.min(grid.group - in_group) };
            let phase = if in_group == 0 { 0 } else { in_group % grid.row };
            // Within one row, the parameters before the phase may not be loaded.
            let (skipped, row, phase) =
                if phase + length <= grid.row { (phase, length, 0) } else { (0, grid.row, phase) };
            let rows = Stretches { count: length as usize, length: row as usize, phase: phase as usize };
            kernels::scale_rows(codes, out, rows, affine.skip(base.wrapping_add(skipped) as usize));
        }
        done += length as usize;
        (in_line, group_base, in_group) = (in_line + length, group_base + grid.row, 0);
        if in_line == grid.line {
            (line_base, in_line, group_base) = (line_base.wrapping_add(grid.stride), 0, 0);
        }
    }
}
