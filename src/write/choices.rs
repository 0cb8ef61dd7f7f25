//! Which formats a weight can have, by the graph and by its values, and what each saves and loses.

use super::blocks;
use super::candidate::{Candidate, Goal, Packing, WeightFormat};
use super::consumers::Reason;
use super::layers::LayerKind;
use super::layout::Layout;
use super::original::Original;
use super::patterns;
use super::special_values::special_values;
use super::values::{Channels, Floats, SMALLEST_NORMAL_FLOAT16};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::FileId;
use crate::base::task::Task;
use crate::catalog::entry::Entry;
use crate::formats::onnx::graph::TensorId;
use crate::kernels::quantize::SMALLEST;
use std::ops::RangeInclusive;

/// Less is not worth further nodes.
const LEAST_SAVING: u64 = 128;
const TOO_SMALL: &str = "It is too small to gain.";
/// Before it, Mul does not broadcast, and onnxruntime loads no model.
const OLDEST_OPSET: i64 = 7;
/// Of float16, for values that are spread over a few binades: 73.7 dB.
const FLOAT16_NOISE: f64 = 4.3e-8;
/// The scale for a smaller peak would have less than 6 bits.
const FLOAT16_SCALE_PEAKS: RangeInclusive<f32> = SMALLEST_NORMAL_FLOAT16 / 2.0..=32768.0;

pub struct Choice {
    pub packing: Packing,
    /// In bytes, to within a few.
    pub saving: u64,
    /// The sum of squared errors, if the goal is a budget.
    pub error: f64,
    /// Of int8, until the host has them.
    pub scales: Vec<f32>,
}

/// A weight, and the formats that it can have. Unless its goal is a budget, that is one.
pub struct Assessed<'a> {
    pub candidate: Candidate<'a>,
    pub choices: Vec<Choice>,
    /// The sum of its squares, if the goal is a budget.
    pub energy: f64,
    /// Whether scales in float16 would serve each of its output channels.
    pub suits_float16_scales: bool,
}

/// Why a tensor can have no other format at all, going by the metadata.
pub fn obstacle(original: &Original, id: TensorId, entry: &Entry) -> Option<Reason> {
    let (info, Some((message, name))) = (&entry.info, original.definition(id)) else {
        return Some("It is an attribute of an operator, which cannot take another type.".into());
    };
    let listed = &original.graph.tensors[id];
    let is_float =
        matches!(info.dtype, Some(DType::Float32 | DType::Float16 | DType::Bfloat16 | DType::Float64));
    let is_listed_by_rule = original.lists_initializers_as_inputs() && listed.scope == 0;
    let reason = match () {
        _ if entry.storage.is_none() => "It cannot be read.",
        _ if info.quantization.is_some() || info.unresolved.is_some() || info.problem.is_some() => {
            "It is already quantized."
        }
        _ if !is_float => "It is not a float of 16 bits or more.",
        _ if info.nnz.is_some() => "It is sparse.",
        _ if original.opset < OLDEST_OPSET => {
            "The model has no standard opset from 7 on, which the new operators need."
        }
        _ if !original.model.training_info.is_empty() => {
            "The model has a training step, which may update it."
        }
        _ if !original.is_in_graph(message) => "It lies inside a function, which has opsets of its own.",
        _ if original.inputs.contains(name) && !is_listed_by_rule => {
            "It is also an input, which a caller may override."
        }
        _ if original.outputs.contains(name) => "It is also an output.",
        _ if name.is_empty() || original.shadowed.contains(name) => {
            "Its name is missing, or is defined twice."
        }
        _ if info.byte_length <= LEAST_SAVING => TOO_SMALL,
        _ => return Some(original.hazards[listed.value?]?.reason(&original.graph)),
    };
    Some(reason.into())
}

/// Those that the goal allows, the smallest first.
fn wanted_formats(original: &Original, candidate: &Candidate) -> Vec<WeightFormat> {
    use WeightFormat::{Float16, Int4, Int8};
    match candidate.goal {
        Goal::Preferably(Int4) if candidate.layer_kind(original) == Some(LayerKind::Output) => vec![Int8],
        Goal::Preferably(Int4) if candidate.is_small_table => vec![Int8],
        Goal::Budget if candidate.is_small_table => vec![Int8, Float16],
        Goal::Preferably(Int4) => vec![Int4, Int8],
        Goal::Preferably(format) | Goal::Exactly(format) => vec![format],
        Goal::Budget => vec![Int4, Int8, Float16],
    }
}

/// A format that the graph allows and that saves enough. Its values have yet to be looked at.
fn choice(
    original: &Original,
    candidate: &Candidate,
    format: WeightFormat,
) -> std::result::Result<Choice, Reason> {
    let dtype = candidate.first().part.dtype;
    let packing = match format {
        WeightFormat::Float16 if dtype.bits() == 16 => return Err(format!("It is already {dtype}.")),
        WeightFormat::Float16 => Packing::Float16,
        WeightFormat::Int8 => Packing::Int8 { channels: candidate.channels(original)?, scales: FileId(0) },
        WeightFormat::Int4 => Packing::Int4 { matrix: candidate.matrix(original)?, rounded: None },
    };
    let saving = saving(original, candidate, &packing).ok_or(TOO_SMALL)?;
    Ok(Choice { packing, saving, error: 0.0, scales: Vec::new() })
}

/// In bytes, if it is enough.
pub fn saving(original: &Original, candidate: &Candidate, packing: &Packing) -> Option<u64> {
    let mut trial = Layout::new(original, None, false);
    patterns::write(&mut trial, candidate, packing);
    let external = candidate.holders.iter().filter(|holder| holder.part.location().is_some());
    let external_bytes: u64 = external.map(|holder| holder.part.byte_length()).sum();
    external_bytes.checked_add_signed(-trial.splice.growth()).filter(|&saving| saving >= LEAST_SAVING)
}

/// Why values whose largest magnitude is `peak` do not fit a packing.
fn misfit(packing: &Packing, peak: f32) -> Option<Reason> {
    let range = match packing {
        // Below this all would be subnormal, with few bits left.
        Packing::Float16 => SMALLEST_NORMAL_FLOAT16..=65504.0,
        // A fitted scale can take a value somewhat beyond the peak.
        Packing::Int4 { matrix, .. } if matrix.dtype == DType::Float16 => SMALLEST_NORMAL_FLOAT16..=32768.0,
        _ => 1e3 * SMALLEST..=1.0 / SMALLEST,
    };
    match peak {
        _ if !peak.is_finite() => {
            Some("It holds NaN or infinity, or a value out of range for float32.".into())
        }
        _ if peak == 0.0 || range.contains(&peak) => None,
        _ => Some(format!("Its values are out of range for {}.", packing.format().name())),
    }
}

impl<'a> Assessed<'a> {
    /// With the choices that the graph allows. If there are none, it gives the reason against the widest format.
    pub fn by_graph(original: &Original, candidate: Candidate<'a>) -> (Self, Option<Reason>) {
        let (mut choices, mut reason) = (Vec::new(), None);
        for format in wanted_formats(original, &candidate) {
            match choice(original, &candidate, format) {
                Ok(choice) => choices.push(choice),
                Err(why) => reason = Some(why),
            }
        }
        let reason = reason.filter(|_| choices.is_empty());
        (Self { candidate, choices, energy: 0.0, suits_float16_scales: false }, reason)
    }

    /// Reads the weight, drops the choices that its values do not fit, and completes the others. Gives the
    /// reason if none is left.
    pub async fn check_values(&mut self, task: Task<'_>, original: &Original<'_>) -> Result<Option<Reason>> {
        let Self { candidate, choices, energy, suits_float16_scales } = self;
        let (range, count) = (candidate.data.locate(task, original.file).await?, candidate.count());
        let floats = || Floats::new(range.address(), candidate.first().part.dtype);
        let has_codes = choices.iter().any(|choice| choice.packing.format() != WeightFormat::Float16);
        let channels = candidate.channels(original).ok().filter(|_| has_codes);
        let (channels, measures) =
            (channels.unwrap_or(Channels { count: 1, run: count }), candidate.goal == Goal::Budget);
        let share = if measures { 0.3 } else { 1.0 };
        let survey = floats().survey(task.part(0.0, share), count, channels, measures).await?;
        let peak = f32::from_bits(survey.peaks.iter().copied().fold(0, u32::max));
        let mut reason = choices.iter().find_map(|choice| misfit(&choice.packing, peak));
        choices.retain(|choice| misfit(&choice.packing, peak).is_none());
        if !choices.is_empty() {
            reason =
                special_values(task.part(share, share), original, candidate, floats(), &survey, peak).await?;
        }
        if reason.is_some() {
            choices.clear();
            return Ok(reason);
        }
        if !measures {
            // A small table takes fewer bytes in int8 than in int4 with its nodes.
            if candidate.feeds(original, "Gather") {
                choices.sort_by_key(|choice| std::cmp::Reverse(choice.saving));
            }
            choices.truncate(1);
        }
        let is_in_range = |peak: f32| peak == 0.0 || FLOAT16_SCALE_PEAKS.contains(&peak);
        *suits_float16_scales = survey.peaks.iter().map(|&bits| f32::from_bits(bits)).all(is_in_range);
        *energy = survey.energy;
        for Choice { packing, error, scales, .. } in choices {
            match packing {
                Packing::Float16 => *error = FLOAT16_NOISE * survey.energy,
                Packing::Int8 { .. } => {
                    let scale = |&peak| (f32::from_bits(peak) / 127.0).max(f32::MIN_POSITIVE);
                    *scales = survey.peaks.iter().map(scale).collect();
                    // Rounding errors are spread evenly over a step.
                    let squares: f64 = scales.iter().map(|&step| f64::from(step).powi(2)).sum();
                    *error = squares / 12.0 * (count / channels.count) as f64;
                }
                Packing::Int4 { matrix, .. } if measures => {
                    let rounding =
                        blocks::round(task.part(share, 1.0), floats(), *matrix, 0..matrix.lines, None, None);
                    *error = rounding.await?.min(survey.energy);
                }
                Packing::Int4 { .. } => {}
            }
        }
        Ok(None)
    }
}
