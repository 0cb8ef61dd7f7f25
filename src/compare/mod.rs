//! Compares two models in four steps, with plain data between them: it pairs their tensors, converts them as an
//! exporter would, measures each pair, and judges the result.

mod conversion;
mod convert;
mod fingerprint;
mod groups;
mod judge;
mod limits;
mod measure;
pub mod names;
mod nearest;
pub mod pair;
mod pairing;
mod piece;
mod profile;
#[cfg(feature = "run")]
mod runs;
mod shapes;
mod sides;
pub mod summary;
#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
pub mod verdict;

use crate::analysis::distance::Figures;
use crate::base::collect::CollectVec;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, error};
use crate::base::task::Task;
use crate::base::text::{joined, list};
use crate::decode::selection::SlicePart;
use crate::load::OpenModel;
use crate::load::values::Loader;
use groups::{Groups, indices, sorted};
use judge::Judgement;
use measure::{Measurement, Measurements};
use pair::Pair;
use pairing::{Match, Orientation, Pairing};
use piece::Piece;
use profile::{Kind, Profiles};
use sides::{Side, Sides};
use summary::Summary;
use verdict::{Outcome, Verdict};

/// What showed that two tensors belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
#[non_exhaustive]
pub enum MatchedBy {
    /// Their names.
    Name,
    /// Their places in the graph.
    Graph,
    /// Their values.
    Values,
    /// The caller said so.
    Caller,
}

/// A pair, and how far apart its two sides are.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Measured {
    /// The two tensors.
    pub pair: Pair,
    /// False for constants, and for masks whatever their role.
    pub is_weight: bool,
    /// How they were found.
    pub matched_by: MatchedBy,
    /// What an exporter did, and was done here too before measuring.
    pub conversion: Option<String>,
    /// How far apart they are.
    pub figures: Figures,
    /// Never [`Outcome::Unknown`].
    pub result: Outcome,
}

/// What comparing two models found.
#[derive(Debug, Encoded)]
#[non_exhaustive]
pub struct Comparison {
    /// Whether the candidate is a right copy.
    pub verdict: Verdict,
    /// Weights before constants, different ones before the rest, and then the worst first.
    pub pairs: Vec<Measured>,
    /// Pairs without figures, and why.
    pub unmeasured: Vec<(Pair, Error)>,
    /// The ids of the reference's tensors without a partner.
    pub only_in_reference: Vec<usize>,
    /// The same for the candidate.
    pub only_in_candidate: Vec<usize>,
    /// The totals.
    pub summary: Summary,
}

#[derive(Default, Encoded)]
pub struct Options {
    /// The tensors of each model to leave out, with their partners.
    pub excluded_references: Vec<usize>,
    pub excluded_candidates: Vec<usize>,
    pub pairs: Vec<GivenPair>,
    /// Replaces the limit on a weight's error.
    pub min_sqnr_db: Option<f64>,
    pub min_coverage: Option<f64>,
}

#[derive(Encoded)]
pub struct GivenPair {
    pub reference: usize,
    pub candidate: usize,
    pub reference_slice: Vec<SlicePart>,
    pub candidate_slice: Vec<SlicePart>,
    /// `None` leaves it to the shapes and the graphs.
    pub transposed: Option<bool>,
}

impl GivenPair {
    fn to_match(&self, profiles: &Profiles) -> Result<Match> {
        let piece = |side: Side, id: usize, slice| Piece::of_slice(id, &profiles[side][id].shape, slice);
        let pieces = Sides {
            reference: piece(Side::Reference, self.reference, &self.reference_slice)?,
            candidate: piece(Side::Candidate, self.candidate, &self.candidate_slice)?,
        };
        let mut found = Match::new(profiles, pieces, MatchedBy::Caller).ok_or_else(|| {
            let [mine, theirs] = Side::BOTH.map(|side| list(&pieces[side].shape(&profiles[side])));
            error!(InvalidArgument, "A pair has the shapes {mine} and {theirs}, which do not fit.")
        })?;
        found.orientation = self.transposed.map_or(found.orientation, Orientation::known);
        Ok(found)
    }
}

/// Pairs and converts. Some conversions show only in what a first pairing leaves over.
async fn find_matches(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &mut Profiles,
    given: &[GivenPair],
) -> Result<Vec<Match>> {
    let converted = convert::before_pairing(task, loaders, profiles).await?;
    let (mut known, mut taken) = (Vec::new(), Sides::<Groups>::default());
    for found in given.iter().map(|pair| pair.to_match(profiles)) {
        let found = found?;
        let conversions =
            Sides::from_fn(|side| found.profiles(profiles)[side].conversion.as_deref().cloned());
        Pair::of(&found, profiles, &conversions).check(task, loaders)?;
        Side::BOTH.into_iter().for_each(|side| taken[side].add(found.pieces[side].key(), 0));
        known.push(found);
    }
    let is_taken = |found: &Match| Side::either(|side| taken[side].has(found.pieces[side].key()));
    known.extend(converted.into_iter().filter(|found| !is_taken(found)));
    #[cfg(feature = "run")]
    if let Some(run) = runs::side_of_run(profiles) {
        return runs::find_matches(task, loaders, profiles, run, known).await;
    }
    let mut is_last = false;
    loop {
        let matches = Pairing::new(profiles, known.clone()).complete(task, loaders).await?;
        if is_last || !convert::after_pairing(task, loaders, profiles, &matches).await? {
            return Ok(matches);
        }
        is_last = true;
    }
}

/// Drops the pairs of which the caller leaves out a side. A tensor that has no other pair is left out with it.
fn leave_out_partners(profiles: &mut Profiles, matches: &mut Vec<Match>) {
    let is_included = |found: &Match| Side::both(|side| found.profiles(profiles)[side].is_included);
    let (kept, dropped): (Vec<Match>, Vec<Match>) = matches.iter().partition(|found| is_included(found));
    for (found, is_included) in
        dropped.iter().map(|found| (found, false)).chain(kept.iter().map(|found| (found, true)))
    {
        Side::BOTH
            .into_iter()
            .for_each(|side| profiles[side][found.pieces[side].tensor].is_included = is_included);
    }
    *matches = kept;
}

fn worst_first(measured: Vec<Measurement>) -> Vec<Measurement> {
    let order = sorted(measured.len(), &|a, b| {
        let (a, b) = (&measured[a].figures, &measured[b].figures);
        b.non_finite_mismatches.cmp(&a.non_finite_mismatches).then(a.sqnr_db.total_cmp(&b.sqnr_db))
    });
    let mut measured = measured.into_iter().map(Some).collect_vec();
    order.into_iter().filter_map(|index| measured[index].take()).collect_vec()
}

fn listed(profiles: &Profiles, measured: &[Measurement], outcomes: &[Outcome]) -> Vec<Measured> {
    let is_weight = |index: usize| measured[index].found.profiles(profiles).reference.is_weight();
    let rank = |index: usize| (!is_weight(index), outcomes[index] != Outcome::Different);
    let pair = |index: usize| {
        let Measurement { found, pair, figures, .. } = &measured[index];
        let mut names = pair.conversion_names();
        names.extend(found.conversion.map(String::from));
        Measured {
            pair: pair.clone(),
            is_weight: is_weight(index),
            matched_by: found.by,
            conversion: (!names.is_empty()).then(|| joined(&names)),
            figures: figures.clone(),
            result: outcomes[index],
        }
    };
    sorted(measured.len(), &|a, b| rank(a).cmp(&rank(b))).into_iter().map(pair).collect_vec()
}

fn without_partner(profiles: &Profiles, measurements: &Measurements, side: Side) -> Vec<usize> {
    let mut is_paired = vec![false; profiles[side].len()];
    let failed = measurements.failed.iter().map(|(pair, _)| pair);
    for pair in measurements.measured.iter().map(|each| &each.pair).chain(failed) {
        is_paired[pair.ids()[side]] = true;
    }
    indices(&profiles[side], |id, tensor| {
        tensor.is_included && tensor.kind != Kind::Parameter && !is_paired[id]
    })
}

pub async fn compare(task: Task<'_>, models: [OpenModel; 2], options: Options) -> Result<Comparison> {
    let (start, loaders) = (task.part(0.0, 0.0), &mut pair::loaders(models));
    let mut profiles = Sides {
        reference: profile::profiles(start, &mut loaders.reference, &options.excluded_references).await?,
        candidate: profile::profiles(start, &mut loaders.candidate, &options.excluded_candidates).await?,
    };
    let mut matches = find_matches(start, loaders, &mut profiles, &options.pairs).await?;
    leave_out_partners(&mut profiles, &mut matches);
    let mut measurements = measure::measure(task.part(0.0, 0.99), loaders, &profiles, &matches).await?;
    measurements.measured = worst_first(measurements.measured);
    #[cfg(feature = "run")]
    if let Some(run) = runs::side_of_run(&profiles) {
        runs::keep_closest(&mut measurements, &profiles, run);
    }
    let Judgement { verdict, outcomes, summary } =
        judge::judge(task.part(0.99, 0.99), loaders, &profiles, &measurements, &options).await?;
    Ok(Comparison {
        verdict,
        pairs: listed(&profiles, &measurements.measured, &outcomes),
        only_in_reference: without_partner(&profiles, &measurements, Side::Reference),
        only_in_candidate: without_partner(&profiles, &measurements, Side::Candidate),
        unmeasured: measurements.failed,
        summary,
    })
}
