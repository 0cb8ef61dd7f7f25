//! Turns the moments of an input into the plan that GPTQ follows (Frantar and others, 2022).
//!
//! With the moments H = UᵀU, a line of errors e adds |Ue|² to the squared error of the layer's result. Row i of that
//! is `U[i][i] * (e[i] + Σ U[i][j] / U[i][i] * e[j])`, over j > i. So channels are rounded from the last to the first,
//! each after a shift by that sum. This gives the codes of the paper's method, without inverting H.

use super::moments::{self, Moments};
use super::triangle::{Triangle, position_of, start_of};
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{FileId, Host};
use crate::base::task::Task;
use crate::kernels::panels::{Row, WIDTH};
use bytemuck::{cast_slice, cast_slice_mut, zeroed_vec};

/// Correlations that few rows show are mostly chance, and following them does more harm than plain rounding. So each
/// channel's moment grows by this share, times the channels for each row that was seen, of the geometric mean of its
/// own and the median channel's.
const SHRINKAGE: f32 = 0.5;
/// It also grows by this share of its own, which keeps the factorization stable in float32.
const ROUNDING_MARGIN: f32 = 1e-3;
/// And by this share of the median channel's, so that a dead one still counts.
const DAMPING: f32 = 0.01;
/// And by as much as this many more rows of that median would add.
const PRIOR_ROWS: f32 = 64.0;
/// Panels that are factored between two pauses.
const PANELS_PER_STEP: usize = 8;

#[derive(Encoded)]
pub struct Factor {
    /// The channels, in the reverse order of rounding: those with the largest moments are rounded first.
    pub order: Vec<usize>,
    /// By channel: what its error costs, after later ones have made up for it.
    pub importance: Vec<f32>,
    /// For each 8 places of `order`, a panel with the shift that the error in each place from there on gives them.
    /// None if only the diagonal is known.
    pub feedback: Option<FileId>,
    /// By how much the feedback is expected to divide the squared error.
    pub gain: f64,
}

/// The rows in all panels of feedback before this one.
pub fn feedback_start(size: usize, panel: usize) -> usize {
    start_of(size / WIDTH) - start_of(size / WIDTH - panel)
}

/// The damped diagonal, and its unit. None if the rows were all zeros, or there were none.
pub fn damped(moments: &Moments, diagonal: Vec<f32>) -> Option<(Vec<f32>, f32)> {
    let live: Vec<f32> = diagonal.iter().copied().filter(|sum| sum.is_normal()).collect();
    let rows = moments.rows as f32;
    let chance = if moments.is_diagonal() { 0.0 } else { SHRINKAGE * live.len() as f32 / rows };
    // The mean would follow the few huge channels that language models have.
    let median = moments::median(live)?;
    let damp = |sum: f32| (1.0 + ROUNDING_MARGIN) * sum + chance * sum.sqrt() + DAMPING + PRIOR_ROWS / rows;
    let damped: Vec<f32> = diagonal.iter().map(|sum| damp(sum / median)).collect();
    damped.iter().all(|sum| sum.is_finite()).then_some((damped, median))
}

fn reordered(sums: &[f32], unit: f32, order: &[usize], diagonal: &[f32]) -> Triangle {
    let mut triangle = Triangle::zeros(order.len());
    let floats = triangle.floats();
    for (column, &second) in order.iter().enumerate() {
        let top = position_of(0, column);
        for (row, &first) in order[..column].iter().enumerate() {
            floats[top + row * WIDTH] = sums[position_of(first.min(second), first.max(second))] / unit;
        }
        floats[position_of(column, column)] = diagonal[second];
    }
    triangle
}

/// Stores `U[i][j] / U[i][i]`, transposed.
fn store_feedback(host: &dyn Host, upper: &Triangle, size: usize) -> Result<FileId> {
    let (array, mut rows) = (host.create(size_of_val(&upper.rows[..]) as u64)?, Vec::new());
    for panel in 0..size / WIDTH {
        let tile_in = |other: usize| &upper.panel(other)[WIDTH * panel..][..WIDTH];
        let factors: Row = std::array::from_fn(|i| 1.0 / tile_in(panel)[i][i]);
        rows.clear();
        for tile in (panel..size / WIDTH).map(tile_in) {
            rows.extend((0..WIDTH).map(|j| -> Row { std::array::from_fn(|i| tile[i][j] * factors[i]) }));
        }
        host.write(array.at((size_of::<Row>() * feedback_start(size, panel)) as u64), cast_slice(&rows))?;
    }
    Ok(array)
}

/// None if the moments tell nothing.
pub async fn factorize(task: Task<'_>, moments: &Moments) -> Result<Option<Factor>> {
    let (size, mut sums) = (moments.size(), zeroed_vec(moments::byte_length(moments.channels) as usize / 4));
    task.host().read(moments.sums.at(0), cast_slice_mut(&mut sums))?;
    let Some((diagonal, unit)) = damped(moments, moments.diagonal(&sums)) else { return Ok(None) };
    let mut order: Vec<usize> = (0..size).collect();
    order.sort_by(|&a, &b| diagonal[a].total_cmp(&diagonal[b]));
    let mut factor = Factor { order, importance: diagonal, feedback: None, gain: 1.0 };
    if moments.is_diagonal() {
        return Ok(Some(factor));
    }
    let mut upper = reordered(&sums, unit, &factor.order, &factor.importance);
    drop(sums);
    for panel in 0..size / WIDTH {
        if panel % PANELS_PER_STEP == 0 {
            task.part(((panel * WIDTH) as f32 / size as f32).powi(3), 1.0).pause().await?;
        }
        if !upper.factor_panel(panel) {
            return Ok(Some(factor));
        }
    }
    let total = |importance: &[f32]| importance.iter().map(|&each| f64::from(each)).sum::<f64>();
    let before = total(&factor.importance);
    for (place, &channel) in factor.order.iter().enumerate() {
        factor.importance[channel] = upper.floats()[position_of(place, place)].powi(2);
    }
    factor.gain = before / total(&factor.importance);
    factor.feedback = Some(store_feedback(task.host(), &upper, size)?);
    Ok(Some(factor))
}
