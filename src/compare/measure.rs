//! Measures the pairs, one at a time.

use super::conversion::{Arithmetic, Conversion};
use super::groups::sorted;
use super::limits;
use super::pair::Pair;
use super::pairing::Match;
use super::profile::{Profile, Profiles};
use super::sides::{Side, Sides};
use crate::analysis::distance::Figures;
use crate::base::collect::CollectVec;
use crate::base::error::{Error, Result, survivable};
use crate::base::task::Task;
use crate::catalog::TENSORS_PER_STEP;
use crate::load::values::Loader;

/// A checkpoint does not state a batch norm's epsilon. These are PyTorch's, Keras', and those of well-known models.
const EPSILONS: [f32; 6] = [1e-5, 1e-3, 1.001e-5, 1e-4, 2e-5, 1e-6];

pub struct Measurement {
    pub found: Match,
    pub pair: Pair,
    pub figures: Figures,
    /// Whether the two formats explain the error.
    pub is_explained: bool,
}

#[derive(Default)]
pub struct Measurements {
    pub measured: Vec<Measurement>,
    pub failed: Vec<(Pair, Error)>,
}

/// The ways in which a tensor may have been converted, the likeliest first.
fn variants(tensor: &Profile, last_epsilon: f32) -> Vec<Option<Conversion>> {
    let Some(conversion) = tensor.conversion.as_deref() else { return vec![None] };
    let with_epsilon = |epsilon: f32| {
        let mut conversion = conversion.clone();
        conversion.arithmetic.as_mut()?.norm().filter(|norm| !norm.is_epsilon_known)?.epsilon = epsilon;
        Some(conversion)
    };
    if with_epsilon(last_epsilon).is_some() {
        return [last_epsilon]
            .into_iter()
            .chain(EPSILONS.into_iter().filter(|&epsilon| epsilon != last_epsilon))
            .map(with_epsilon)
            .collect_vec();
    }
    // An ONNX export may have added the 1 too.
    let may_have_it =
        matches!(conversion.arithmetic, Some(Arithmetic::AddOne)) && tensor.clues.consumer.is_some();
    std::iter::once(Some(conversion.clone())).chain(may_have_it.then_some(None)).collect_vec()
}

/// The first variant that is explained, or else the closest.
async fn measure_one(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    found: Match,
    last_epsilon: &mut f32,
) -> Result<Measurement> {
    let both = found.profiles(profiles);
    let side = if both.candidate.arithmetic().is_some() { Side::Candidate } else { Side::Reference };
    let (mut task, mut best) = (task, None::<Measurement>);
    for variant in variants(both[side], *last_epsilon) {
        let epsilon =
            variant.as_ref().and_then(|variant| variant.arithmetic?.norm().map(|norm| norm.epsilon));
        let pair = Pair::of(
            &found,
            profiles,
            &Sides::with(side, variant, both[side.other()].conversion.as_deref().cloned()),
        );
        let figures = pair.measure(task, loaders, limits::tolerance(both)).await?;
        task = task.part(1.0, 1.0);
        let is_explained = limits::is_explained(task, loaders, profiles, &found, &figures).await?;
        if is_explained || best.as_ref().is_none_or(|best| figures.sqnr_db > best.figures.sqnr_db) {
            best = Some(Measurement { found, pair, figures, is_explained });
        }
        if is_explained {
            *last_epsilon = epsilon.unwrap_or(*last_epsilon);
            break;
        }
    }
    Ok(best.expect("every tensor has a variant"))
}

/// Reads in the order of the reference's file, or in that of a run, whose parts are costly to compute again. A tentative pair that disagrees is left out.
pub async fn measure(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    matches: &[Match],
) -> Result<Measurements> {
    let is_run = profiles.candidate.first().is_some_and(Profile::is_activation);
    let leader = if is_run { Side::Candidate } else { Side::Reference };
    let order = sorted(matches.len(), &|a, b| matches[a].ids()[leader].cmp(&matches[b].ids()[leader]));
    let work = |found: &Match| found.pieces.reference.count(&profiles.reference) + 1;
    let (host, mut total) = (task.host(), 0u64);
    for (done, found) in order.iter().map(|&index| &matches[index]).enumerate() {
        if done % TENSORS_PER_STEP == 0 {
            task.part(0.0, 0.0).pause().await?;
        }
        total = total.saturating_add(work(found));
        for side in Side::BOTH.into_iter().filter(|&side| found.pieces[side].cut.is_none()) {
            let id = found.pieces[side].tensor;
            let entry = loaders[side].catalog.entry(host, id)?;
            if let Ok(weight) = entry.weight(id, false) {
                loaders[side].expect(task, &weight).await?;
                if let Some(scale) = weight.scale.filter(|_| limits::has_steps(&entry)) {
                    loaders[side].expect(task, &scale.values).await?;
                }
            }
        }
    }
    let (mut all, mut done, mut last_epsilon) = (Measurements::default(), 0, EPSILONS[0]);
    for found in order.into_iter().map(|index| matches[index]) {
        let task = task.next_part(&mut done, work(&found), total);
        task.pause().await?;
        match survivable(measure_one(task, loaders, profiles, found, &mut last_epsilon).await)? {
            Ok(measurement) if measurement.is_explained || !found.is_tentative => {
                all.measured.push(measurement)
            }
            Err(error) if !found.is_tentative => {
                all.failed.push((Pair::of(&found, profiles, &Sides::default()), error))
            }
            _ => {}
        }
        host.free_arrays();
    }
    Ok(all)
}
