//! Which formats a weight can have, by the graph and by its values, and what each saves and loses.

use super::blocks::Rounding;
use super::consumers::Reason;
use super::layout::Layout;
use super::source::Source;
use super::values::{Channels, Floats};
use super::weight::{Form, Weight, WeightFormat};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::FileId;
use crate::base::task::Task;
use crate::catalog::entry::{Entry, Place};
use crate::formats::onnx::graph::TensorId;
use crate::formats::onnx::proto::ModelProto;
use crate::kernels::quantize::SMALLEST;

/// Less is not worth further nodes.
const LEAST_SAVING: i64 = 128;
/// Before it, Mul does not broadcast, and onnxruntime loads no model.
const OLDEST_OPSET: i64 = 7;
/// Of float16, for values that are spread over a few binades: 73.7 dB.
const FLOAT16_NOISE: f64 = 4.3e-8;

pub struct Choice {
    pub form: Form,
    /// In bytes, to within a few.
    pub saving: u64,
    /// The sum of squared errors, if it was asked for.
    pub error: f64,
    /// Of int8, until the host has them.
    pub scales: Vec<f32>,
}

/// Why a tensor can have no other format at all, going by the metadata.
pub fn obstacle(model: &ModelProto, source: &Source, id: TensorId, entry: &Entry) -> Option<&'static str> {
    let (info, Some((message, name))) = (&entry.info, source.definition(id)) else {
        return Some("It is an attribute of an operator, which cannot take another type.");
    };
    let standard = model.opset_import.iter().filter(|opset| matches!(opset.domain(), b"" | b"ai.onnx"));
    let is_float =
        matches!(info.dtype, Some(DType::Float32 | DType::Float16 | DType::Bfloat16 | DType::Float64));
    Some(match () {
        _ if entry.storage.is_none() => "It cannot be read.",
        _ if info.quantization.is_some() || info.unresolved.is_some() || info.problem.is_some() => {
            "It is already quantized."
        }
        _ if !is_float => "It is not a float of 16 bits or more.",
        _ if info.nnz.is_some() => "It is sparse.",
        _ if standard.map(|opset| opset.version()).min().unwrap_or(0) < OLDEST_OPSET => {
            "The model has no standard opset from 7 on, which the new operators need."
        }
        _ if model.ir_version() < 4 => {
            "Before IR version 4 each initializer is also an input, and inputs never change."
        }
        _ if !model.training_info.is_empty() => "The model has a training step, which may update it.",
        _ if !source.is_in_graph(message) => "It lies inside a function, which has opsets of its own.",
        _ if source.inputs.get(name).is_some() => "It is also an input, which a caller may override.",
        _ if source.outputs.get(name).is_some() => "It is also an output.",
        _ if name.is_empty() || source.shadowed.get(name).is_some() => {
            "Its name is missing, or is defined twice."
        }
        _ => return None,
    })
}

/// A format that the graph allows and that saves enough. Its values have yet to be looked at.
pub fn choice(source: &Source, weight: &Weight, format: WeightFormat) -> std::result::Result<Choice, Reason> {
    let (shape, too_small) = (&weight.part.shape, || "It is too small to gain.".into());
    let form = match format {
        _ if weight.part.byte_length() <= LEAST_SAVING as u64 => return Err(too_small()),
        WeightFormat::Float16 if weight.part.dtype.bits() == 16 => {
            return Err(format!("It is already {}.", weight.part.dtype));
        }
        WeightFormat::Float16 => Form::Float16,
        WeightFormat::Int8 => {
            Form::Int8 { axes: weight.consumers.channel_axes(source, shape)?, scales: FileId(0) }
        }
        WeightFormat::Int4 => Form::Int4(weight.consumers.matrix(source, shape)?),
    };
    let mut trial = Layout::new(source, None);
    weight.write(&form, &mut trial);
    let is_external = matches!(weight.part.place, Place::SideFile { .. });
    let saving = if is_external { weight.part.byte_length() as i64 } else { 0 } - trial.splice.growth();
    if saving < LEAST_SAVING {
        Err(too_small())
    } else {
        Ok(Choice { form, saving: saving as u64, error: 0.0, scales: Vec::new() })
    }
}

/// Why values whose largest magnitude is `peak` do not fit a form.
fn misfit(form: &Form, peak: f32) -> Option<Reason> {
    let range = match form {
        // Below this all would be subnormal, with few bits left.
        Form::Float16 => 1.0 / 16384.0..=65504.0,
        // A fitted scale can take a value somewhat beyond the peak.
        Form::Int4(matrix) if matrix.dtype == DType::Float16 => 1.0 / 16384.0..=32768.0,
        _ => 1e3 * SMALLEST..=1.0 / SMALLEST,
    };
    match peak {
        _ if !peak.is_finite() => {
            Some("It holds NaN or infinity, or a value out of range for float32.".into())
        }
        _ if peak == 0.0 || range.contains(&peak) => None,
        _ => Some(format!("Its values are out of range for {}.", form.format().name())),
    }
}

/// Reads a weight, drops the choices that its values do not fit, and gives the reason for the first of those.
/// It completes the others, with their errors if `measures`.
pub async fn check_values(
    task: Task<'_>,
    source: &Source<'_>,
    weight: &Weight<'_>,
    choices: &mut Vec<Choice>,
    measures: bool,
) -> Result<Option<Reason>> {
    let (range, count) = (weight.data.locate(task, source.file).await?, weight.count());
    let mut floats = Floats::new(range.address(), weight.part.dtype);
    let channels = choices.iter().find_map(|choice| match &choice.form {
        Form::Int8 { axes, .. } => Some(weight.channels(axes)),
        _ => None,
    });
    let (channels, share) =
        (channels.unwrap_or(Channels { count: 1, run: count }), if measures { 0.3 } else { 1.0 });
    let mut survey = floats.survey(task.part(0.0, share), count, channels, measures).await?;
    let peak = f32::from_bits(survey.peaks.iter().copied().fold(0, u32::max));
    let reason = choices.iter().find_map(|choice| misfit(&choice.form, peak));
    choices.retain(|choice| misfit(&choice.form, peak).is_none());
    for Choice { form, error, scales, .. } in choices {
        match form {
            Form::Float16 => *error = FLOAT16_NOISE * survey.energy,
            Form::Int8 { .. } => {
                let scale = |peak| (f32::from_bits(peak) / 127.0).max(f32::MIN_POSITIVE);
                *scales = std::mem::take(&mut survey.peaks).into_iter().map(scale).collect();
                // Rounding errors are spread evenly over a step.
                let squares: f64 = scales.iter().map(|&step| f64::from(step).powi(2)).sum();
                *error = squares / 12.0 * (count / channels.count) as f64;
            }
            Form::Int4(matrix) if measures => {
                let rounding = Rounding::new(task.host(), &mut floats, *matrix, 0..matrix.lines);
                *error = rounding.run(task.part(share, 1.0)).await?.min(survey.energy);
            }
            Form::Int4(_) => {}
        }
    }
    Ok(reason)
}
