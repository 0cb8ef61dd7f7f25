//! Gives any stretch of a weight's real values.

use super::codes::CodeReader;
use super::grid::{Grid, pieces};
use super::stage::Stage;
use super::steps::StepReader;
use super::tiles::{Tile, pick};
use super::weight::Weight;
use crate::base::error::Result;
use crate::base::job::{Host, Needs, at_least};
use crate::kernels::scalar::{self, Number};
use crate::kernels::{self, SLACK, Unscaled};

pub struct Reader {
    pub(super) codes: CodeReader,
    exact_zero: Option<Box<ExactZero>>,
    stages: Vec<Stage>,
    steps: Vec<StepReader>,
    /// Whether its one stage scales the codes as it decodes them.
    is_fused: bool,
    spare: Vec<f32>,
}

/// A zero point that float32 arithmetic cannot subtract, because it or the codes are wider.
struct ExactZero {
    reader: Reader,
    grid: Grid,
    values: Vec<f64>,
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
            self.reader.read_wide(host, range.start, loaded, &mut self.values)?;
            let (bytes, first) = codes.fetch(host, piece, count)?;
            let out = &mut out[(piece - start) as usize..][..count];
            if self.values[..loaded].iter().all(|&zero| zero == 0.0) {
                kernels::decode(format, bytes, first, out);
                continue;
            }
            for (i, value) in out.iter_mut().enumerate() {
                let index = if loaded == 1 { 0 } else { self.grid.index(piece + i as u64) - range.start };
                *value = difference(
                    scalar::number(format.storage(), bytes, first + i),
                    self.values[index as usize],
                );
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
            Box::new(ExactZero { reader: Self::new(&zero.values), grid: zero.grid, values: Vec::new() })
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
        let steps = weight.steps.iter().map(StepReader::new).collect();
        Self { codes: CodeReader::new(weight.codes), exact_zero, stages, steps, is_fused, spare: Vec::new() }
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

    /// Leaves `count` values at the start of `out`, and at least [`SLACK`] elements behind them.
    pub fn read(&mut self, host: &dyn Host, start: u64, count: usize, out: &mut Vec<f32>) -> Result<()> {
        let padded = at_least(out, count + SLACK);
        let format = self.codes.codes.format;
        if self.is_fused && (start.is_multiple_of(2) || format.storage().bits() == 8) {
            let first = self.codes.fetch(host, start, count)?.1;
            let codes = Unscaled::Stored(format, self.codes.fetched_with_slack()).skip(first);
            return self.stages[0].apply(host, start, count, codes, padded);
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

    /// Keeps the stored precision of a weight that is not quantized.
    pub fn read_wide(&mut self, host: &dyn Host, start: u64, count: usize, out: &mut Vec<f64>) -> Result<()> {
        let out = at_least(out, count);
        if self.codes.dtype().is_wide()
            && self.stages.is_empty()
            && self.steps.is_empty()
            && self.exact_zero.is_none()
        {
            return self.codes.decode_wide(host, start, out);
        }
        let mut narrow = Vec::new();
        self.read(host, start, count, &mut narrow)?;
        out.iter_mut().zip(narrow).for_each(|(wide, narrow)| *wide = narrow.into());
        Ok(())
    }
}

/// A window of values, in the precision that its weight needs.
#[derive(Clone, Copy)]
pub enum Samples<'a> {
    Narrow(&'a [f32]),
    Wide(&'a [f64]),
}

pub trait Sample: bytemuck::Pod + Default {
    fn read(
        reader: &mut Reader,
        host: &dyn Host,
        start: u64,
        count: usize,
        out: &mut Vec<Self>,
    ) -> Result<()>;
    fn wrap(values: &[Self]) -> Samples<'_>;
}

impl Sample for f32 {
    fn read(
        reader: &mut Reader,
        host: &dyn Host,
        start: u64,
        count: usize,
        out: &mut Vec<f32>,
    ) -> Result<()> {
        reader.read(host, start, count, out)
    }

    fn wrap(values: &[f32]) -> Samples<'_> {
        Samples::Narrow(values)
    }
}

impl Sample for f64 {
    fn read(
        reader: &mut Reader,
        host: &dyn Host,
        start: u64,
        count: usize,
        out: &mut Vec<f64>,
    ) -> Result<()> {
        reader.read_wide(host, start, count, out)
    }

    fn wrap(values: &[f64]) -> Samples<'_> {
        Samples::Wide(values)
    }
}

impl Samples<'_> {
    pub fn count(self) -> usize {
        match self {
            Samples::Narrow(values) => values.len(),
            Samples::Wide(values) => values.len(),
        }
    }

    #[inline]
    pub fn get(self, index: usize) -> f64 {
        match self {
            Samples::Narrow(values) => values[index].into(),
            Samples::Wide(values) => values[index],
        }
    }

    pub fn iter(self) -> impl Iterator<Item = f64> {
        (0..self.count()).map(move |index| self.get(index))
    }
}

/// The buffers for reading tiles.
#[derive(Default)]
pub struct Window<T> {
    span: Vec<T>,
    picked: Vec<T>,
}

impl<T: Sample> Window<T> {
    pub fn read(&mut self, reader: &mut Reader, host: &dyn Host, tile: Tile) -> Result<&[T]> {
        T::read(reader, host, tile.start, tile.span, &mut self.span)?;
        if tile.picks.is_empty() {
            return Ok(&self.span[..tile.count]);
        }
        let picked = at_least(&mut self.picked, tile.count);
        pick(&self.span, tile.picks, picked);
        Ok(picked)
    }
}
