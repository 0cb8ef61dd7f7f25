//! Says what probably happened to each pair that is too far apart.

use super::{About, Judge, one_decimal};
use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::compare::MatchedBy;
use crate::compare::fingerprint::{Probe, Wanted, probe};
use crate::compare::groups::Groups;
use crate::compare::measure::Measurement;
use crate::compare::nearest::close_pairs;
use crate::compare::pairing::{Match, Orientation};
use crate::compare::piece::Piece;
use crate::compare::shapes::class_of;
use crate::compare::sides::{Side, Sides};
use crate::compare::verdict::{FindingKind, Outcome};

/// A pair that is closer than this holds its own values, whatever else is wrong with it.
const OWN_VALUES_DB: f64 = 30.0;
/// A weight holds another's values only if its fingerprint is this much closer to them than it needs to be.
const STRICTNESS: f64 = 0.1;

/// Where in the reference a candidate's values are.
#[derive(Clone, Copy)]
enum TakenFrom {
    Turned,
    Other(Piece),
}

impl Judge<'_> {
    /// For each measurement that is far apart, where its candidate's values come from, if that can be found.
    async fn sources(&mut self) -> Result<Vec<Option<TakenFrom>>> {
        let (profiles, measured) = (self.profiles, &self.measurements.measured);
        let (mut suspects, mut classes, mut pieces) =
            (Groups::default(), Groups::default(), Sides::<Vec<Piece>>::default());
        let class = |piece: Piece| class_of(&piece.shape(&profiles.reference));
        for (index, Measurement { found, figures, is_explained, .. }) in measured.iter().enumerate() {
            let both = found.profiles(profiles);
            let is_activation = both.reference.is_activation() || both.candidate.is_activation();
            if !is_explained
                && !is_activation
                && figures.sqnr_db < OWN_VALUES_DB
                && both.reference.is_weight()
            {
                suspects.add(found.pieces.candidate.key(), index);
                classes.add(class(found.pieces.reference), index);
                pieces.candidate.push(found.pieces.candidate);
            }
        }
        let mut sources = vec![None; measured.len()];
        if pieces.candidate.is_empty() {
            return Ok(sources);
        }
        let wholes =
            (0..profiles.reference.len()).filter(|&id| profiles.reference[id].is_weight()).map(Piece::whole);
        let parts =
            measured.iter().map(|each| each.found.pieces.reference).filter(|piece| piece.cut.is_some());
        pieces.reference = wholes.chain(parts).filter(|&piece| classes.has(class(piece))).collect_vec();
        let mut probes = Sides::<Vec<Probe>>::default();
        for side in Side::BOTH {
            let wanted = pieces[side].iter().map(|piece| Wanted::piece(piece, &profiles[side])).collect_vec();
            probes[side] = probe(self.task, &mut self.loaders[side], &wanted).await?;
        }
        let mut is_settled = vec![false; measured.len()];
        for edge in close_pairs(self.task, &probes).await? {
            let Sides { reference, candidate } = edge.ends(&probes);
            for &index in suspects.get(candidate.piece.key()) {
                let found = &measured[index].found;
                if std::mem::replace(&mut is_settled[index], true) || candidate.print.is_flat {
                    continue;
                }
                sources[index] = if reference.piece == found.pieces.reference {
                    (reference.print.is_turned(&candidate.print) == Some(!found.orientation.is_transposed()))
                        .then_some(TakenFrom::Turned)
                } else {
                    (edge.distance <= STRICTNESS * candidate.print.tolerance())
                        .then_some(TakenFrom::Other(reference.piece))
                };
            }
        }
        Ok(sources)
    }

    /// Two checkpoints may differ in how they store their layers. One layer that differs from the rest cannot be loaded.
    fn turned_against_siblings(&self) -> impl Fn(&Match) -> bool + use<'_> {
        let is_namesake = |found: &Match| {
            let Sides { reference, candidate } = found.profiles(self.profiles);
            found.by == MatchedBy::Name
                && found.is_whole()
                && reference.name == candidate.name
                && !reference.is_vector()
                && reference.clues.consumer.or(candidate.clues.consumer).is_none()
        };
        let namesakes = self.measurements.measured.iter().filter(|each| is_namesake(&each.found));
        let votes: i64 =
            namesakes.map(|each| if each.found.orientation.is_transposed() { 1 } else { -1 }).sum();
        move |found| votes < 0 && found.orientation.is_transposed() && is_namesake(found)
    }

    fn report_error(&mut self, each: &Measurement, title: &str, ids: About, is_under_limit: bool) {
        let (figures, tensor) = (&each.figures, each.found.profiles(self.profiles).reference);
        let ratio = figures.candidate_rms / figures.reference_rms();
        let is_reordered = figures.sums.count >= 16 && figures.cosine < 0.99 && (ratio - 1.0).abs() < 1e-9;
        let db = one_decimal(figures.sqnr_db);
        let what = if figures.candidate_rms == 0.0 {
            "is all zeros in the candidate".into()
        } else if figures.reference_rms() == 0.0 {
            "is all zeros in the reference only".into()
        } else if is_under_limit {
            format!("is under the limit on SQNR ({db} dB)")
        } else if is_reordered {
            "has the reference's values in another order".into()
        } else if figures.sums.count >= 16
            && figures.cosine.abs() > 0.99
            && (ratio * figures.cosine - 1.0).abs() > 0.1
        {
            format!(
                "is scaled to {}% of the reference's values",
                (100.0 * ratio.copysign(figures.cosine)).round() as i64
            )
        } else if figures.sums.count >= 16 && figures.cosine.abs() < 0.3 {
            format!("has nothing in common with the reference's values ({db} dB)")
        } else {
            format!("is further from the reference than rounding explains ({db} dB)")
        };
        let message = format!("{title} {what}.");
        if !is_under_limit && (tensor.is_vector() || (ratio - 1.0).abs() < 0.01) {
            self.report_unless_converted(FindingKind::Error, ids, message);
        } else {
            self.report(FindingKind::Error, Some(Outcome::Different), ids, message);
        }
    }

    /// `min_sqnr_db` replaces the limit on a weight's error, and nothing else.
    pub(super) async fn judge_pairs(&mut self, min_sqnr_db: Option<f64>) -> Result<Vec<Outcome>> {
        let (sources, measured) = (self.sources().await?, &self.measurements.measured);
        let is_odd: Vec<bool> = {
            let is_turned = self.turned_against_siblings();
            measured.iter().map(|each| is_turned(&each.found)).collect_vec()
        };
        let mut outcomes = Vec::new();
        for ((each, source), is_odd) in measured.iter().zip(sources).zip(is_odd) {
            let Measurement { found, figures, .. } = each;
            let source = source.or(is_odd.then_some(TakenFrom::Turned));
            let is_weight = found.profiles(self.profiles).reference.is_weight();
            let limit = min_sqnr_db.filter(|_| is_weight);
            let is_close = limit.map_or(each.is_explained, |limit| {
                figures.non_finite_mismatches == 0 && figures.sqnr_db >= limit
            });
            let is_right = is_close && source.is_none();
            outcomes.push(if !is_right {
                Outcome::Different
            } else if figures.is_identical() {
                Outcome::Identical
            } else {
                Outcome::Rounded
            });
            if is_right && !matches!(found.orientation, Orientation::Doubtful { .. }) {
                continue;
            }
            let title = self.title(Side::Reference, found.pieces.reference)?;
            let ids = Sides::from_fn(|side| Some(found.pieces[side].tensor));
            let (kind, message) = match source {
                _ if figures.non_finite_mismatches > 0 => (
                    FindingKind::NonFinite,
                    format!(
                        "{title} is NaN or infinite on one side only, in {} of its values.",
                        figures.non_finite_mismatches
                    ),
                ),
                Some(TakenFrom::Other(piece)) => (
                    FindingKind::Misplaced,
                    format!(
                        "In the place of {title}, the candidate holds the reference's {}.",
                        self.title(Side::Reference, piece)?
                    ),
                ),
                Some(TakenFrom::Turned) => (
                    FindingKind::Turned,
                    format!("{title} is transposed: its last two axes are the wrong way round."),
                ),
                None if is_right => {
                    let message = format!(
                        "{title} is square, and is right only if the checkpoint stores it as [in, out], unlike PyTorch's Linear."
                    );
                    self.report(FindingKind::Turned, Some(Outcome::Unknown), ids, message);
                    continue;
                }
                None if is_weight => {
                    self.report_error(each, &title, ids, limit.is_some());
                    continue;
                }
                None => (FindingKind::Constant, format!("The constant {title} has another value.")),
            };
            self.report(kind, Some(Outcome::Different), ids, message);
        }
        Ok(outcomes)
    }
}
