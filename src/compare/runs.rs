//! Pairs saved arrays with the activations of a run.
//!
//! The rules for weights do not fit here. A run has many values that nobody saved, and neighbours resemble each
//! other, as a product does its sum with a bias. So each array takes the one activation that is closest to it.

use super::MatchedBy;
use super::fingerprint::{Probe, probe_whole};
use super::groups::{Groups, indices, sorted};
use super::measure::{Measurement, Measurements};
use super::pairing::{Match, Orientation};
use super::profile::{Profile, Profiles};
use super::sides::{Side, Sides};
use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::load::values::Loader;

/// Fingerprints cannot tell apart what differs only elsewhere, as scores before and after a mask do. So up to this
/// many activations are measured for one array, if they are at most this much further off than the nearest.
const MOST_RIVALS: usize = 6;
const RIVAL_FACTOR: f64 = 1.5;
/// From this many values on, an array resembles an activation down to 3 dB.
const MANY_VALUES: u64 = 16;
const MOST_DISTANCE: f64 = 0.5;

fn is_run(tensors: &[Profile]) -> bool {
    tensors.first().is_some_and(Profile::is_activation)
}

/// The side that is a run. Of two, it is the candidate.
pub fn side_of_run(profiles: &Profiles) -> Option<Side> {
    [Side::Candidate, Side::Reference].into_iter().find(|&side| is_run(&profiles[side]))
}

struct Search<'a> {
    profiles: &'a Profiles,
    run: Side,
    matches: Vec<Match>,
    is_paired: Sides<Vec<bool>>,
}

impl Search<'_> {
    fn add(&mut self, found: Match) {
        Side::BOTH.into_iter().for_each(|side| self.is_paired[side][found.ids()[side]] = true);
        self.matches.push(found);
    }

    fn grouped(&self, key: impl Fn(Side, usize, &Profile) -> Option<u64>) -> Sides<Groups> {
        Sides::from_fn(|side| Groups::of(&self.profiles[side], |id, tensor| key(side, id, tensor)))
    }

    /// Pairs the free tensors that are alone under their key on both sides.
    fn match_alone(&mut self, by: MatchedBy, key: impl Fn(Side, &Profile) -> Option<u64>) {
        let groups = self.grouped(|side, id, tensor| key(side, tensor).filter(|_| !self.is_paired[side][id]));
        for group in groups.shared() {
            if let (&[reference], &[candidate]) = (group.reference, group.candidate)
                && let Some(found) = Match::of_whole(self.profiles, Sides { reference, candidate }, by)
            {
                let orientation = Orientation::known(found.orientation.is_transposed());
                self.add(Match { orientation, ..found });
            }
        }
    }

    fn match_nearest(&mut self, array: &Probe, activations: &[&Probe]) {
        let (saved, print) = (&self.profiles[self.run.other()][array.piece.tensor], &array.print);
        let distances = activations.iter().map(|other| print.distance(&other.print)).collect_vec();
        let order = sorted(distances.len(), &|a, b| distances[a].total_cmp(&distances[b]));
        let most = if saved.count() >= MANY_VALUES { MOST_DISTANCE } else { print.tolerance() };
        let most = order.first().map_or(most, |&nearest| most.min(RIVAL_FACTOR * distances[nearest]));
        for other in
            order.into_iter().take(MOST_RIVALS).filter(|&i| distances[i] <= most).map(|i| activations[i])
        {
            let pieces = Sides::with(self.run, other.piece, array.piece);
            let Some(mut found) = Match::new(self.profiles, pieces, MatchedBy::Values) else { continue };
            if found.orientation == Orientation::Open {
                found.orientation = Orientation::known(print.is_turned(&other.print) == Some(true));
            }
            // Many values of another run have no counterpart, and flat ones or indices resemble anything.
            found.is_tentative = print.is_flat || saved.is_activation() || !saved.is_weight();
            self.add(found);
        }
    }

    async fn match_values(&mut self, task: Task<'_>, loaders: &mut Sides<Loader>) -> Result<()> {
        let (run, profiles) = (self.run, self.profiles);
        let classes = self
            .grouped(|side, id, tensor| (side == run || !self.is_paired[side][id]).then_some(tensor.class));
        let mut probes = Sides::<Vec<Probe>>::default();
        for side in Side::BOTH {
            // In the order of execution, each part of a large run is computed once.
            let ids = indices(&profiles[side], |id, tensor| {
                (side == run || !self.is_paired[side][id]) && classes[side.other()].has(tensor.class)
            });
            probes[side] = probe_whole(task, &mut loaders[side], &profiles[side], &ids).await?;
        }
        let class = |side: Side, probe: &Probe| profiles[side][probe.piece.tensor].class;
        for array in &probes[run.other()] {
            task.pause().await?;
            let alike = probes[run].iter().filter(|other| class(run, other) == class(run.other(), array));
            self.match_nearest(array, &alike.collect_vec());
        }
        Ok(())
    }
}

/// Adds to the `given` pairs. An array may get several, of which [`keep_closest`] leaves one.
pub async fn find_matches(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    run: Side,
    given: Vec<Match>,
) -> Result<Vec<Match>> {
    let is_paired = Sides::from_fn(|side| vec![false; profiles[side].len()]);
    let mut search = Search { profiles, run, matches: Vec::new(), is_paired };
    given.into_iter().for_each(|found| search.add(found));
    // A counter such as `val_12` is another value in the next export.
    search.match_alone(MatchedBy::Name, |_, tensor| tensor.clues.has_label.then_some(tensor.name));
    search.match_values(task, loaders).await?;
    // A ruined output resembles nothing, but its shape may show what it is.
    search.match_alone(MatchedBy::Graph, |side, tensor| {
        let fits = if side == run { !tensor.is_used } else { !tensor.is_activation() && tensor.is_weight() };
        fits.then_some(tensor.class)
    });
    Ok(search.matches)
}

/// Keeps one pair for each array that was paired by its values. The measurements must be in order, worst first.
pub fn keep_closest(measurements: &mut Measurements, profiles: &Profiles, run: Side) {
    let measured = &mut measurements.measured;
    let mut closest = vec![None::<usize>; profiles[run.other()].len()];
    let array = |each: &Measurement| each.found.ids()[run.other()];
    let figures = |each: &Measurement| (each.figures.non_finite_mismatches, each.figures.sqnr_db);
    for (index, each) in measured.iter().enumerate() {
        // Of equals, the first to be computed.
        let closest = &mut closest[array(each)];
        *closest = closest.filter(|&other| figures(&measured[other]) == figures(each)).or(Some(index));
    }
    let mut index = 0..;
    measured.retain(|each| index.next() == closest[array(each)] || each.found.by != MatchedBy::Values);
    // An error would show in what is computed last. If that is right, an array that differs has no counterpart, as
    // happens where a graph is fused.
    if measured.iter().max_by_key(|each| each.found.ids()[run]).is_some_and(|last| last.is_explained) {
        measured.retain(|each| each.is_explained || each.found.by != MatchedBy::Values);
    }
}
