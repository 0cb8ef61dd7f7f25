//! Finds the formats that do least harm within a size, as the files come out in the end.

use super::budget::{self, Cost};
use super::candidate::Goal;
use super::choices::Assessed;
use super::plan::{Change, Output, Plan};
use crate::base::error::{Result, error};
use crate::base::task::Task;

/// Savings leave out a few bytes of framing, so the search starts this far above the room.
const SLACK_BYTES: u64 = 64;

/// `chosen` has the index of a choice for each weight. One past its choices leaves it as it is.
pub fn changes<'a>(weights: &'a [Assessed<'a>], chosen: &[usize]) -> Vec<Change<'a>> {
    let change = |(weight, &index): (&'a Assessed, &usize)| {
        Some(Change { candidate: &weight.candidate, packing: weight.choices.get(index)?.packing })
    };
    weights.iter().zip(chosen).filter_map(change).collect()
}

/// Its choices, and then leaving it as it is, unless the caller has chosen for it.
fn costs_of(weight: &Assessed, harms: &[f64]) -> Vec<Cost> {
    let most = weight.choices.iter().map(|choice| choice.saving).fold(0, u64::max);
    let costs =
        weight.choices.iter().zip(harms).map(|(choice, &harm)| Cost { bytes: most - choice.saving, harm });
    costs.chain((weight.candidate.goal == Goal::Budget).then_some(Cost { bytes: most, harm: 0.0 })).collect()
}

/// `harms` has a finite figure for each choice of each weight, where leaving a weight as it is does none.
pub async fn fit(
    task: Task<'_>,
    plan: &Plan<'_>,
    weights: &[Assessed<'_>],
    harms: &[Vec<f64>],
    max_bytes: u64,
) -> Result<Output> {
    let costs: Vec<_> = weights.iter().zip(harms).map(|(weight, harms)| costs_of(weight, harms)).collect();
    let output_of = |chosen: &[usize]| plan.output(&changes(weights, chosen));
    let largest = output_of(&costs.iter().map(|costs| costs.len() - 1).collect::<Vec<_>>())?;
    if largest.length() <= max_bytes {
        return Ok(largest);
    }
    let smallest = output_of(&budget::choose(&costs, 0))?;
    let least = smallest.length().min(largest.length());
    if least > max_bytes {
        return Err(error!(
            TooLarge,
            "The model cannot be written in {max_bytes} bytes. The least size is {least} bytes."
        )
        .counts(least, max_bytes));
    }
    // They also leave out padding, so it comes down until the files fit.
    let (mut room, mut least_cut) = (max_bytes - least + SLACK_BYTES, 1);
    while room > 0 {
        task.pause().await?;
        let chosen = budget::choose(&costs, room);
        let tried = output_of(&chosen)?;
        if tried.length() <= max_bytes {
            return Ok(tried);
        }
        let used: u64 = chosen.iter().zip(&costs).map(|(&index, costs)| costs[index].bytes).sum();
        (room, least_cut) = (used.saturating_sub((tried.length() - max_bytes).max(least_cut)), 2 * least_cut);
    }
    Ok(smallest)
}
