//! Gives any stretch of a weight's real values.

use super::codes::CodeReader;
use super::grid::{Grid, pieces};
use super::samples::Samples;
use super::stage::Stage;
use super::steps::StepReader;
use super::tiles::{Tile, pick};
use super::weight::Weight;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::{Needs, at_least};
use crate::kernels::scalar::{self, Number};
use crate::kernels::{self, SLACK, Unscaled};

pub struct Reader {
    pub(super) codes: CodeReader,
    exact_zero: Option<Box<ExactZero>>,
    stages: Vec<Stage>,
    steps: Vec<StepReader>,
    /// Whether its one stage scales the codes as it decodes them.
    is_fused: bool,
    is_wide: bool,
    spare: Vec<f32>,
}

/// A zero point that float32 arithmetic cannot subtract, because it or the codes are wider.
struct ExactZero {
    reader: Reader,
    grid: Grid,
    window: Window,
}

/// `float32(code - zero)`, with a single rounding wherever both are integers.
fn difference(code: Number, zero: f64) -> f32 {
    let exact = code
        .to_integer()
        .zip(Number::Float(zero).to_integer())
        .filter(|_| matches!(code, Number::Integer(_)));
    match exact.and_then(|(code, zero)| i64::try_from(code - zero).ok()) {
        Some(difference) => difference as f32,
        None => (code.to_f64() - zero) as f32,
    }
}

impl ExactZero {
    fn subtract(
        &mut self,
        host: &dyn Host,
        codes: &mut CodeReader,
        start: u64,
        out: &mut [f32],
    ) -> Result<()> {
        let format = codes.codes.format;
        for (piece, count) in pieces(start, out.len(), self.grid.cut()) {
            let range = self.grid.parameters(piece, count as u64);
            let loaded = (range.end - range.start) as usize;
            let zeros = self.reader.samples(host, Tile::run(range.start, loaded), &mut self.window)?;
            let (bytes, first) = codes.fetch(host, piece, count)?;
            let out = &mut out[(piece - start) as usize..][..count];
            if zeros.iter().all(|zero| zero == 0.0) {
                kernels::decode(format, bytes, first, out);
                continue;
            }
            for (i, value) in out.iter_mut().enumerate() {
                let index = if loaded == 1 { 0 } else { self.grid.index(piece + i as u64) - range.start };
                *value =
                    difference(scalar::number(format.storage(), bytes, first + i), zeros.get(index as usize));
            }
        }
        Ok(())
    }
}

impl Reader {
    pub fn new(weight: &Weight) -> Self {
        let (mut zero, scale) = (weight.zero.as_deref(), weight.scale.as_deref());
        let exact_zero =
            zero.take_if(|zero| zero.values.is_wide() || weight.codes.format.storage().is_wide());
        let exact_zero = exact_zero.map(|zero| {
            Box::new(ExactZero {
                reader: Self::new(&zero.values),
                grid: zero.grid,
                window: Window::default(),
            })
        });
        let mut stages = Vec::new();
        // Grids that differ take a pass each, with the same result: x - 0 and x * 1 are exact.
        let differs = |grid: Grid| {
            scale.is_some_and(|scale| ![grid, scale.grid].contains(&Grid::WHOLE) && grid != scale.grid)
        };
        if let Some(zero) = zero.take_if(|zero| differs(zero.grid)) {
            stages.push(Stage::new(Some(zero), None, None));
        }
        if zero.is_some() || scale.is_some() {
            stages.push(Stage::new(zero, scale, weight.groups));
        }
        let is_fused = weight.zero.as_ref().is_none_or(|zero| zero.values.is_small_integer())
            && weight.steps.is_empty()
            && exact_zero.is_none()
            && weight.codes.padding.is_none()
            && matches!(&stages[..], [only] if only.takes_stored(weight.codes.format));
        Self {
            codes: CodeReader::new(weight.codes),
            exact_zero,
            stages,
            steps: weight.steps.iter().map(StepReader::new).collect(),
            is_fused,
            is_wide: weight.is_wide(),
            spare: Vec::new(),
        }
    }

    pub fn needs(&self, start: u64, count: usize, needs: &mut Needs) {
        self.codes.needs(start, count, needs);
        self.stages.iter().for_each(|stage| stage.needs(start, count, needs));
        self.steps.iter().for_each(|step| step.needs(start, count, needs));
        if let Some(zero) = &self.exact_zero {
            for (start, count) in pieces(start, count, zero.grid.cut()) {
                let range = zero.grid.parameters(start, count as u64);
                zero.reader.needs(range.start, (range.end - range.start) as usize, needs);
            }
        }
    }

    pub fn next_stored(&self, host: &dyn Host, start: u64) -> Result<u64> {
        self.codes.next_stored(host, start)
    }

    /// Decodes and scales in one pass, if it can. `out` has [`SLACK`] behind the values.
    fn read_fused(&mut self, host: &dyn Host, start: u64, count: usize, out: &mut [f32]) -> Result<bool> {
        let format = self.codes.codes.format;
        if !(self.is_fused && (start.is_multiple_of(2) || format.storage().bits() == 8)) {
            return Ok(false);
        }
        let first = self.codes.fetch(host, start, count)?.1;
        let codes = Unscaled::Stored(format, self.codes.fetched_with_slack()).skip(first);
        self.stages[0].apply(host, start, count, codes, out).map(|()| true)
    }

    /// Leaves `count` values at the start of `out`, and at least [`SLACK`] elements behind them.
    pub fn read(&mut self, host: &dyn Host, start: u64, count: usize, out: &mut Vec<f32>) -> Result<()> {
        let padded = at_least(out, count + SLACK);
        if self.read_fused(host, start, count, padded)? {
            return Ok(());
        }
        let codes = &mut padded[..count];
        match &mut self.exact_zero {
            Some(zero) => zero.subtract(host, &mut self.codes, start, codes)?,
            None => self.codes.decode(host, start, codes)?,
        }
        for stage in &mut self.stages {
            stage.apply(
                host,
                start,
                count,
                Unscaled::Decoded(out),
                at_least(&mut self.spare, count + SLACK),
            )?;
            std::mem::swap(out, &mut self.spare);
        }
        self.steps.iter_mut().try_for_each(|step| step.apply(host, start, &mut out[..count], &mut self.spare))
    }

    /// The values of a tile, in the precision that the weight has.
    pub fn samples<'a>(
        &mut self,
        host: &dyn Host,
        tile: Tile,
        window: &'a mut Window,
    ) -> Result<Samples<'a>> {
        if !self.is_wide {
            return self.floats(host, tile, window).map(Samples::Narrow);
        }
        let span = at_least(&mut window.wide, tile.span);
        self.codes.decode_wide(host, tile.start, span)?;
        let bits = picked(span, tile, &mut window.picked);
        Ok(match self.codes.dtype() {
            DType::Int64 => Samples::Signed(bytemuck::cast_slice(bits)),
            DType::Uint64 => Samples::Unsigned(bits),
            _ => Samples::Wide(bytemuck::cast_slice(bits)),
        })
    }

    /// Puts the bytes of a tile's samples at the start of `out`, which has [`SLACK`] elements behind them.
    /// Gives no samples, but of their type.
    pub fn copy_samples(
        &mut self,
        host: &dyn Host,
        tile: Tile,
        window: &mut Window,
        out: &mut [f32],
    ) -> Result<Samples<'static>> {
        if tile.span == tile.count && self.read_fused(host, tile.start, tile.count, out)? {
            return Ok(Samples::Narrow(&[]));
        }
        let values = self.samples(host, tile, window)?;
        bytemuck::cast_slice_mut(out)[..values.bytes().len()].copy_from_slice(values.bytes());
        Ok(values.like(bytemuck::cast_slice::<u64, u8>(&[])))
    }

    /// How many words of four bytes each of its samples takes.
    pub fn sample_words(&self) -> usize {
        1 + usize::from(self.is_wide)
    }

    /// The values of a tile, rounded to float32 if they are wider.
    pub fn floats<'a>(&mut self, host: &dyn Host, tile: Tile, window: &'a mut Window) -> Result<&'a [f32]> {
        self.read(host, tile.start, tile.span, &mut window.narrow)?;
        if tile.stride > 1 && tile.count > 1 {
            let picked =
                &mut bytemuck::cast_slice_mut(at_least(&mut window.picked, tile.count))[..tile.count];
            kernels::every_nth(&window.narrow, tile.stride as usize, picked);
            return Ok(picked);
        }
        Ok(picked(&window.narrow, tile, &mut window.picked))
    }
}

/// The buffers for reading tiles.
#[derive(Default)]
pub struct Window {
    narrow: Vec<f32>,
    wide: Vec<u64>,
    picked: Vec<u64>,
}

fn picked<'a, T: bytemuck::Pod>(span: &'a [T], tile: Tile, buffer: &'a mut Vec<u64>) -> &'a [T] {
    if tile.picks.is_empty() {
        return &span[..tile.count];
    }
    let picked = &mut bytemuck::cast_slice_mut(at_least(buffer, tile.count))[..tile.count];
    pick(span, tile.picks, picked);
    picked
}
