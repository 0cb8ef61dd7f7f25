//! Estimates how much each format of each weight harms the model's outputs, without running the model.
//!
//! A layer passes its weight's relative error on to its result, however large the weight is. So the estimate is
//! a mean and not a sum, and a large table matters no more than a small layer.

use super::choices::Assessed;
use super::layers::LayerKind;
use super::original::Original;

/// Against an inner layer. In int4, the output layer of SmolLM2 does as much harm as 80 of its other layers, and
/// that of distilgpt2 as much as 300. A query or a key of MiniLM does a tenth to a twentieth of the mean.
fn sensitivity(kind: LayerKind) -> f64 {
    match kind {
        LayerKind::Scores => 0.05,
        LayerKind::Inner => 1.0,
        LayerKind::Output => 100.0,
    }
}

/// For each weight, the harm of each of its choices. Only their ratios have a meaning.
pub fn estimate(original: &Original, weights: &[Assessed]) -> Vec<Vec<f64>> {
    let kinds: Vec<_> = weights.iter().map(|weight| weight.candidate.layer_kind(original)).collect();
    // Layers add to the same activations, so one with larger weights matters more. They share a yardstick.
    let layers = weights.iter().zip(&kinds).filter(|(weight, kind)| kind.is_some() && weight.energy > 0.0);
    let mut mean_squares: Vec<_> =
        layers.map(|(weight, _)| weight.energy / weight.candidate.count() as f64).collect();
    mean_squares.sort_by(f64::total_cmp);
    let typical = mean_squares.get(mean_squares.len() / 2).copied().unwrap_or(0.0);
    let harms_of = |(weight, kind): (&Assessed, Option<LayerKind>)| {
        let signal = match kind {
            Some(LayerKind::Output) | None => weight.energy,
            Some(_) => typical * weight.candidate.count() as f64,
        };
        let factor = if signal > 0.0 { kind.map_or(1.0, sensitivity) / signal } else { 0.0 };
        weight.choices.iter().map(|choice| factor * choice.error).collect()
    };
    weights.iter().zip(kinds).map(harms_of).collect()
}
