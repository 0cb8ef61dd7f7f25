//! How much error the formats of a pair explain.

use super::conversion::{Arithmetic, stats_of};
use super::pairing::Match;
use super::profile::{Profile, Profiles};
use super::sides::{Side, Sides};
use crate::analysis::distance::{Figures, Tolerance};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::minifloat::Minifloat;
use crate::base::task::Task;
use crate::catalog::clues::Usage;
use crate::catalog::entry::Entry;
use crate::decode::weight::Step;
use crate::kernels::lanes::lesser;
use crate::load::values::Loader;

/// Quantizers such as GPTQ trade the error of the weights for that of the outputs. This is 9.5 dB.
const MARGIN: f64 = 3.0;
/// Nor do they move any one value further than this many steps.
const MOST_STEPS: f64 = 16.0;
/// Steps are no excuse if the codes could span this many times the largest value.
const MOST_IDLE_RANGE: f64 = 20.0;
/// A table of codes, or a block with a scale of its own, has a relative error of about this over 2 to the bits.
const TABLE_ERROR: f64 = 1.6;
/// The same for a float, with the bits of its mantissa.
const FLOAT_ERROR: f64 = 0.21;
/// A table or a block of 4 bits or more moves no value by this share of the largest. MXFP4 comes nearest, at a third.
const TABLE_REACH: f64 = 0.5;
/// The relative error that scales in float16 add.
const SCALE_ERROR: f64 = 1e-3;
/// That of a fold in float32. The long sums of weight normalization come to 4e-6 in wav2vec2. It is 100 dB.
const FOLD_ERROR: f64 = 1e-5;
/// That of activations, whose sums two runtimes add in another order. It is 60 dB.
const RUN_ERROR: f64 = 1e-3;
/// Constants such as 1 / sqrt(d) differ between exporters in their last bits.
const CONSTANT_ERROR: f32 = 4.0 * f32::EPSILON;
/// Below this SQNR, a weight is ruined even if its steps explain that. The second is for 3 bits or fewer.
const RUINED_DB: f64 = 6.0;
const RUINED_NARROW_DB: f64 = 1.0;
/// The SQNR of fewer values is a matter of luck.
const FEWEST_VALUES: u64 = 64;

fn power_of_half(exponent: u32) -> f64 {
    f64::from_bits(u64::from(1023 - exponent) << 52)
}

/// The share of a value, and the amount, by which a dtype can round it. They allow for truncation, and for
/// converters that raise the smallest values to 1e-7.
fn rounding(dtype: Option<DType>) -> (f64, f64) {
    match dtype.and_then(DType::minifloat) {
        Some(format) => {
            let bits = format.mantissa_bits;
            (power_of_half(bits), power_of_half(format.bias as u32 + bits - 2))
        }
        None if dtype == Some(DType::Float32) => (f32::EPSILON.into(), f32::MIN_POSITIVE.into()),
        None => (0.0, 0.0),
    }
}

/// The relative error of the arithmetic that made the two sides, if any did.
fn computing_error(both: Sides<&Profile>) -> Option<f64> {
    let is_folded = |tensor: &Profile| {
        tensor.arithmetic().is_some_and(|arithmetic| !matches!(arithmetic, Arithmetic::AddOne))
    };
    let Sides { reference, candidate } = both;
    // Each of two exporters folds a batch norm in its own way, and gives the result a name of its own.
    let is_of_two_exporters = reference
        .usage()
        .and(candidate.usage())
        .is_some_and(|usage| matches!(usage, Usage::Kernel | Usage::TransposedKernel | Usage::Bias))
        && reference.stem != candidate.stem
        && reference.dtype == candidate.dtype;
    if reference.is_activation() || candidate.is_activation() {
        Some(RUN_ERROR)
    } else {
        (is_folded(reference) || is_folded(candidate) || is_of_two_exporters).then_some(FOLD_ERROR)
    }
}

/// What each value of a pair must keep to, where both sides are plain numbers.
pub fn tolerance(both: Sides<&Profile>) -> Option<Tolerance> {
    if both.reference.is_quantized || both.candidate.is_quantized || computing_error(both).is_some() {
        return None;
    }
    let (is_constant, is_cast) = (!both.reference.is_weight(), both.reference.dtype != both.candidate.dtype);
    let mut tolerance = Tolerance { allows_clamping: is_constant, ..Tolerance::default() };
    if is_constant && both.reference.dtype.is_some_and(DType::is_float) {
        tolerance.relative = CONSTANT_ERROR;
    }
    for (relative, absolute) in
        Side::BOTH.into_iter().filter(|_| is_cast).map(|side| rounding(both[side].dtype))
    {
        tolerance.relative += relative as f32;
        tolerance.absolute += absolute as f32;
    }
    Some(tolerance)
}

/// What one side's format may add to the error.
#[derive(Default)]
struct Noise {
    /// A share of the values, as a root mean square.
    relative: f64,
    /// The root mean square of its steps, and the largest.
    step: f64,
    largest_step: f64,
    /// How far it can move one value, if there is a limit.
    reach: Option<f64>,
    /// Of its codes.
    bits: Option<u32>,
}

/// The format of a quantized tensor's codes, if they are floats.
fn float_codes(entry: &Entry) -> Option<Minifloat> {
    let bits = u64::from(entry.info.quantization.as_ref()?.bits);
    let steps = &entry.quantized.as_ref()?.weight.steps;
    let casts =
        steps.iter().filter_map(|step| if let Step::Cast(dtype) = step { Some(*dtype) } else { None });
    casts.chain(entry.info.dtype).filter(|dtype| dtype.bits() == bits).find_map(DType::minifloat)
}

/// Whether its codes are evenly spaced, so that [`is_explained`] reads its scales.
pub fn has_steps(entry: &Entry) -> bool {
    let is_linear = entry.info.quantization.as_ref().is_some_and(|described| described.scheme == "linear");
    is_linear && float_codes(entry).is_none()
}

impl Noise {
    /// `share` is how much of the tensor is in the pair, and `peak` the largest value there.
    async fn of_codes(
        task: Task<'_>,
        loader: &mut Loader,
        entry: &Entry,
        share: f64,
        peak: f64,
    ) -> Result<Self> {
        let (Some(described), Some(_)) = (&entry.info.quantization, &entry.quantized) else {
            return Ok(Self::default());
        };
        let noise = Self { relative: SCALE_ERROR, bits: Some(described.bits), ..Self::default() };
        if let Some(format) = float_codes(entry) {
            return Ok(Self {
                relative: MARGIN * FLOAT_ERROR * power_of_half(format.mantissa_bits),
                ..noise
            });
        }
        if !has_steps(entry) {
            // A part may share its blocks with larger values.
            let is_bounded = described.bits >= 4 && share == 1.0 && !entry.clues.has_imatrix;
            let reach = is_bounded.then_some(TABLE_REACH * peak);
            return Ok(Self {
                relative: MARGIN * TABLE_ERROR * power_of_half(described.bits),
                reach,
                ..noise
            });
        }
        let (mut step, mut largest_step) =
            (f64::from(described.scale_factor.abs()), f64::from(described.scale_factor.abs()));
        for &id in &described.scale_ids {
            let scales = stats_of(task, loader, id, None).await?;
            (step, largest_step) = (step * scales.mean_square().sqrt(), largest_step * scales.peak());
        }
        let reach = (described.bits <= 8).then_some(MOST_STEPS * largest_step);
        // A part of a fused tensor may have all of its large scales.
        Ok(Self { step: lesser(step / share.sqrt(), largest_step), largest_step, reach, ..noise })
    }
}

/// Whether a pair is no further apart than its formats explain. `figures` were measured with [`tolerance`].
pub async fn is_explained(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    found: &Match,
    figures: &Figures,
) -> Result<bool> {
    let both = found.profiles(profiles);
    if tolerance(both).is_some() {
        return Ok(figures.is_within_tolerance);
    }
    if figures.is_identical() || figures.non_finite_mismatches > 0 {
        return Ok(figures.is_identical());
    }
    let size = lesser(figures.reference_rms(), figures.candidate_rms);
    let (mut rmse, mut reach) = (computing_error(both).unwrap_or(0.0) * size, 0.0);
    for side in Side::BOTH {
        let (tensor, piece) = (both[side], found.pieces[side]);
        let noise = if tensor.is_quantized {
            let entry = loaders[side].catalog.entry(task.host(), piece.tensor)?;
            let share = piece.count(&profiles[side]) as f64 / tensor.count() as f64;
            Noise::of_codes(task, &mut loaders[side], &entry, share, figures.candidate_peak).await?
        } else {
            Noise { relative: rounding(tensor.dtype).0, reach: Some(0.0), ..Noise::default() }
        };
        rmse += noise.relative * size + MARGIN * noise.step / 12f64.sqrt();
        reach += noise.reach.unwrap_or(f64::INFINITY);

        // Wider codes are biases, whose steps are set by their layers.
        let Some(bits) = noise.bits.filter(|&bits| bits <= 8 && figures.sums.count >= FEWEST_VALUES) else {
            continue;
        };
        if figures.sqnr_db < if bits > 3 { RUINED_DB } else { RUINED_NARROW_DB } {
            return Ok(false);
        }
        // What was measured mostly spares a second read, for the largest value of the whole tensor.
        let least_peak = noise.largest_step / power_of_half(bits - 1) / MOST_IDLE_RANGE;
        if least_peak > figures.candidate_peak - figures.max_abs_error
            && least_peak > stats_of(task, &mut loaders[side], piece.tensor, None).await?.peak()
        {
            return Ok(false);
        }
    }
    let has_outlier = reach > 0.0 && figures.max_abs_error > reach;
    Ok(figures.rmse <= rmse && !has_outlier)
}
