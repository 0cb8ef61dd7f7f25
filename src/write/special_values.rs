//! Tells from its values that a tensor is more than learned numbers, and must not be rounded.

use super::candidate::Candidate;
use super::consumers::Reason;
use super::original::Original;
use super::values::{Floats, SMALLEST_NORMAL_FLOAT16, Survey};
use crate::base::error::Result;
use crate::base::task::Task;

/// Masks are -100 or beyond. Few learned weights come near this, so few are read again.
const LEAST_MASK: f32 = 32.0;
/// From here on, float16 moves an offset by more than 0.03.
const LARGE_OFFSET: f32 = 64.0;

/// Whether many values stand near the peak, and few between those and the rest. Learned values thin out
/// towards their peak.
async fn holds_mask(task: Task<'_>, floats: &mut Floats, count: u64, peak: f32) -> Result<bool> {
    let (mut near_peak, mut between) = (0, 0);
    let mut visit = |_, values: &[f32]| {
        let above = |least: f32| values.iter().filter(|value| value.abs() > least).count() as u64;
        let high = above(peak / 2.0);
        (near_peak, between) = (near_peak + high, between + above(peak / 8.0) - high);
        Ok(())
    };
    floats.sweep(task, 0..count, &mut visit).await?;
    Ok(near_peak > 1 && near_peak > 4 * between)
}

async fn holds_tiny_value(task: Task<'_>, floats: &mut Floats, count: u64) -> Result<bool> {
    let mut is_found = false;
    let mut visit = |_, values: &[f32]| {
        is_found |= values.iter().any(|&value| value != 0.0 && value.abs() < SMALLEST_NORMAL_FLOAT16);
        Ok(())
    };
    floats.sweep(task, 0..count, &mut visit).await?;
    Ok(is_found)
}

/// `peak` is its largest magnitude, which is finite.
pub async fn special_values(
    task: Task<'_>,
    original: &Original<'_>,
    candidate: &Candidate<'_>,
    mut floats: Floats,
    survey: &Survey,
    peak: f32,
) -> Result<Option<Reason>> {
    let (count, is_layer) = (candidate.count(), candidate.layer_kind(original).is_some());
    let mut consumers = candidate.consumers(original);
    let is_factor = consumers.any(|(_, node)| node.is("Mul") && !original.graph.is_constant(node.output()));
    let may_hold_mask = peak >= LEAST_MASK && (is_layer || candidate.feeds(original, "Gather"));
    let reason = if may_hold_mask && holds_mask(task, &mut floats, count, peak).await? {
        "It holds a mask, or other values that dwarf the rest."
    } else if survey.is_whole && peak >= LEAST_MASK && !is_layer {
        "It holds only whole numbers, as ids and counts are, which must stay exact."
    } else if peak >= LARGE_OFFSET && candidate.feeds(original, "Add") {
        "It holds large offsets, which may cancel what they are added to."
    } else if is_factor && holds_tiny_value(task, &mut floats, count).await? {
        "It holds factors that are too small for float16."
    } else {
        return Ok(None);
    };
    Ok(Some(reason.into()))
}
