//! Pairs whole weights by their fingerprints.

use super::{Match, Pairing};
use crate::base::error::Result;
use crate::base::task::Task;
use crate::compare::MatchedBy;
use crate::compare::fingerprint::{Probe, probe_whole};
use crate::compare::groups::{Groups, sort};
use crate::compare::nearest::close_pairs;
use crate::compare::sides::{Side, Sides};
use crate::load::values::Loader;

/// A tensor takes a second partner only this much closer than a first.
const TIE_STRICTNESS: f64 = 0.1;

/// A pair of which one side may have a partner already, as a tied table has.
pub struct Tie {
    found: Match,
    is_flat: bool,
}

impl Pairing<'_> {
    pub(super) fn by_values(&self, probes: Sides<&Probe>) -> Option<Match> {
        let found = Match::new(self.profiles, Sides::from_fn(|side| probes[side].piece), MatchedBy::Values)?;
        // A flat fingerprint could be of nearly any tensor.
        Some(Match { is_tentative: probes.reference.print.is_flat, ..found })
    }

    /// A weight is worth a probe if the other model has one of its shape, and one of the two is free.
    fn worth_probing(&self) -> Sides<Vec<usize>> {
        let classes = Sides::from_fn(|side| {
            Groups::of(&self.profiles[side], |_, tensor| tensor.is_weight().then_some(tensor.class))
        });
        let mut wanted = Sides::<Vec<usize>>::default();
        for class in classes.shared() {
            for side in Side::BOTH {
                let may_tie = class[side.other()].iter().any(|&id| self.is_free(side.other(), id));
                wanted[side].extend(class[side].iter().filter(|&&id| may_tie || self.is_free(side, id)));
            }
        }
        wanted
    }

    pub(super) async fn match_values(
        &mut self,
        task: Task<'_>,
        loaders: &mut Sides<Loader>,
    ) -> Result<Vec<Tie>> {
        let (mut ids, mut probes) = (self.worth_probing(), Sides::<Vec<Probe>>::default());
        for side in Side::BOTH {
            // The free ones come first, and so are the first of equals.
            sort(&mut ids[side], &|a, b| self.is_free(side, b).cmp(&self.is_free(side, a)));
            probes[side] = probe_whole(task, &mut loaders[side], &self.profiles[side], &ids[side]).await?;
        }
        let mut ties = Vec::new();
        for edge in close_pairs(task, &probes).await? {
            let (ends, print) = (edge.ends(&probes), &edge.ends(&probes).candidate.print);
            match self.by_values(ends) {
                Some(found) if self.are_free(found.ids()) => self.add(found),
                Some(found) if edge.distance <= TIE_STRICTNESS * print.tolerance() => {
                    // The gains of different layers resemble each other.
                    let is_tentative =
                        found.is_tentative || found.profiles(self.profiles).candidate.is_vector();
                    ties.push(Tie { found: Match { is_tentative, ..found }, is_flat: print.is_flat })
                }
                _ => {}
            }
        }
        Ok(ties)
    }

    pub(super) fn match_ties(&mut self, ties: Vec<Tie>) {
        for Tie { found, is_flat } in ties {
            let is_free = Sides::from_fn(|side| self.is_free(side, found.pieces[side].tensor));
            // Exporters store equal tensors once, flat ones too. A flat one that is new is just new.
            if is_free.reference || is_free.candidate && !is_flat {
                self.add(found);
            }
        }
    }
}
