//! Finds the formats that do least harm within a size, as the files come out in the end.

use super::budget::{self, Cost};
use super::candidate::Goal;
use super::choices::Assessed;
use super::plan::{Output, Plan};
use crate::base::error::{Result, error};
use crate::base::task::Task;

/// Savings leave out a few bytes of framing, so the search starts this far above the room.
const SLACK_BYTES: u64 = 64;

/// Its choices, and then leaving it as it is, unless the caller has chosen for it.
fn costs_of(weight: &Assessed, harm_per_error: f64) -> Vec<Cost> {
    let most = weight.choices.iter().map(|choice| choice.saving).fold(0, u64::max);
    let costs = weight
        .choices
        .iter()
        .map(|choice| Cost { bytes: most - choice.saving, harm: harm_per_error * choice.error });
    costs.chain((weight.candidate.goal == Goal::Budget).then_some(Cost { bytes: most, harm: 0.0 })).collect()
}

/// `sensitivities` has each weight's harm for each unit of its squared error.
pub async fn fit(task: Task<'_>, plan: &Plan<'_>, sensitivities: &[f64], max_bytes: u64) -> Result<Output> {
    let costs: Vec<_> =
        plan.weights.iter().zip(sensitivities).map(|(weight, &each)| costs_of(weight, each)).collect();
    let largest = plan.output(&costs.iter().map(|costs| costs.len() - 1).collect::<Vec<_>>())?;
    if largest.length() <= max_bytes {
        return Ok(largest);
    }
    let smallest = plan.output(&budget::choose(&costs, 0))?;
    let least = smallest.length().min(largest.length());
    if least > max_bytes {
        let error = error!(
            TooLarge,
            "The model cannot be written in {max_bytes} bytes. The least size is {least} bytes."
        );
        return Err(error.counts(least, max_bytes));
    }
    // Savings leave out padding too, so the room shrinks until the files fit.
    let (mut room, mut least_cut) = (max_bytes - least + SLACK_BYTES, 1);
    while room > 0 {
        task.pause().await?;
        let chosen = budget::choose(&costs, room);
        let tried = plan.output(&chosen)?;
        if tried.length() <= max_bytes {
            return Ok(tried);
        }
        let used: u64 = chosen.iter().zip(&costs).map(|(&index, costs)| costs[index].bytes).sum();
        (room, least_cut) = (used.saturating_sub((tried.length() - max_bytes).max(least_cut)), 2 * least_cut);
    }
    Ok(smallest)
}
