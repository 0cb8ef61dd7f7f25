//! How much each weight's error harms the model's outputs: as calibration measured it, or else by estimate.
//!
//! A layer passes its weight's relative error on to its result, however large the weight is. So the estimate is
//! a mean and not a sum, and a large table matters no more than a small layer.

use super::calibrated::Sensitivity;
use super::choices::Assessed;
use super::layers::LayerKind;
use super::original::Original;
use indexmap::IndexMap;

/// Against an inner layer. In int4, the output layer of SmolLM2 does as much harm as 80 of its other layers, and
/// that of distilgpt2 as much as 300. A query or a key of MiniLM does a tenth to a twentieth of the mean.
fn importance(kind: LayerKind) -> f64 {
    match kind {
        LayerKind::Scores => 0.05,
        LayerKind::Inner => 1.0,
        LayerKind::Output => 100.0,
    }
}

/// A few samples may not reach a weight at all. So none counts for less than this share of its estimate.
const LEAST_SHARE: f64 = 0.01;

fn median(mut numbers: Vec<f64>) -> Option<f64> {
    numbers.sort_by(f64::total_cmp);
    numbers.get(numbers.len() / 2).copied()
}

/// From each weight's place and size alone.
fn estimate(original: &Original, weights: &[Assessed]) -> Vec<f64> {
    let kinds: Vec<_> = weights.iter().map(|weight| weight.candidate.layer_kind(original)).collect();
    // Layers add to the same activations, so one with larger weights matters more. They share a yardstick.
    let layers = weights.iter().zip(&kinds).filter(|(weight, kind)| kind.is_some() && weight.energy > 0.0);
    let mean_squares = layers.map(|(weight, _)| weight.energy / weight.candidate.count() as f64);
    let typical = median(mean_squares.collect()).unwrap_or(0.0);
    let estimate_of = |(weight, kind): (&Assessed, Option<LayerKind>)| {
        let signal = match kind {
            Some(LayerKind::Output) | None => weight.energy,
            Some(_) => typical * weight.candidate.count() as f64,
        };
        if signal > 0.0 { kind.map_or(1.0, importance) / signal } else { 0.0 }
    };
    weights.iter().zip(kinds).map(estimate_of).collect()
}

/// For each weight, the harm for each unit of its squared error. Only their ratios have a meaning.
pub fn sensitivities(original: &Original, weights: &[Assessed], measured: &[Sensitivity]) -> Vec<f64> {
    let by_tensor: IndexMap<_, _> =
        measured.iter().flat_map(|each| each.ids.iter().map(move |id| (id, each))).collect();
    let measured_of = |weight: &Assessed| Some(by_tensor.get(&weight.candidate.first().id)?.harm_per_error);
    let estimates = estimate(original, weights);
    // The weights that have both tell how estimates compare with measurements.
    let ratios =
        weights.iter().zip(&estimates).filter_map(|(weight, estimate)| Some(measured_of(weight)? / estimate));
    let ratio = median(ratios.filter(|ratio| ratio.is_normal()).collect()).unwrap_or(1.0);
    let sensitivity_of = |(weight, estimate): (&Assessed, f64)| {
        measured_of(weight).map_or(ratio * estimate, |own| own.max(LEAST_SHARE * ratio * estimate))
    };
    weights.iter().zip(estimates).map(sensitivity_of).collect()
}
