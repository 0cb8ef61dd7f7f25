//! What `run/calibration/` found out about a model, and how that changes the choices for its weights.

use super::candidate::{Candidate, Packing, Rounded};
use super::choices::{self, Assessed};
use super::original::Original;
use super::values::Floats;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::task::Task;
use crate::formats::onnx::graph::TensorId;
use indexmap::IndexMap;

/// A weight that was rounded to suit its inputs.
#[derive(Encoded)]
pub struct CalibratedWeight {
    /// More than one for a tied weight.
    pub ids: Vec<TensorId>,
    /// Of the values that were rounded.
    pub digest: u64,
    pub scale_dtype: DType,
    pub rounded: Rounded,
    /// By about this factor, the squared error of the layer's result is less than with the nearest codes.
    pub gain: f64,
}

/// How much the outputs suffer for each unit of a weight's squared error.
#[derive(Encoded)]
pub struct Sensitivity {
    pub ids: Vec<TensorId>,
    pub harm_per_error: f64,
}

#[derive(Encoded)]
pub struct Calibration {
    pub weights: Vec<CalibratedWeight>,
    pub sensitivities: Vec<Sensitivity>,
}

/// A table that is written apart from its output layer is better off with its nearest codes. A matrix that is looked
/// up can have no zero points.
fn suits(original: &Original, candidate: &Candidate, weight: &CalibratedWeight) -> bool {
    candidate.layer_kind(original).is_some()
        && !(candidate.feeds(original, "Gather") && weight.rounded.zero_points.is_some())
}

/// Gives each choice of int4 its calibrated codes, or else scales in float16. Fails if a weight has other values than
/// it was calibrated with, unless `is_replaced`.
pub async fn apply(
    task: Task<'_>,
    original: &Original<'_>,
    weights: &mut [Assessed<'_>],
    calibrated: &[CalibratedWeight],
    is_replaced: impl Fn(TensorId) -> bool,
) -> Result<()> {
    let by_tensor: IndexMap<_, _> =
        calibrated.iter().flat_map(|each| each.ids.iter().map(move |id| (id, each))).collect();
    let (total, mut done) = (weights.len() as u64, 0);
    for Assessed { candidate, choices, suits_float16_scales, .. } in weights {
        let (task, first) = (task.next_part(&mut done, 1, total), candidate.first());
        let Some(choice) = choices.first_mut() else { continue };
        let Packing::Int4 { mut matrix, .. } = choice.packing else { continue };
        let found = by_tensor
            .get(&first.id)
            .filter(|found| !is_replaced(first.id) && suits(original, candidate, found));
        if let Some(found) = found {
            let address = candidate.data.locate(task, original.file).await?.address();
            let mut floats = Floats::new(address, first.part.dtype);
            if floats.digest(task, matrix.lines, matrix.length, matrix.is_transposed).await? != found.digest {
                let error =
                    error!(InvalidArgument, "It has other values than the calibration was made with.");
                return Err(error.in_tensor(&original.graph.tensors[first.id].declared.name));
            }
            matrix.scale_dtype = found.scale_dtype;
        } else if *suits_float16_scales {
            matrix.scale_dtype = DType::Float16;
        }
        let packing = Packing::Int4 { matrix, rounded: found.map(|found| found.rounded) };
        if let Some(saving) = choices::saving(original, candidate, &packing) {
            (choice.packing, choice.saving) = (packing, saving);
            choice.error /= found.map_or(1.0, |found| found.gain);
        }
    }
    Ok(())
}
