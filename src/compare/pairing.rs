//! Finds each tensor's partner, from its name, its place in the graph and its values.
//!
//! A name that says something settles a pair, unless the two are in different places, and so do a counter
//! and a place together. Then no value is read. Any other likeness of names or places is a hint. Fingerprints
//! decide among what is left, and a hint stands where they find nothing better: that is a ruined layer.

use super::MatchedBy;
use super::fingerprint::Cut;
use super::groups::{Keyed, for_each_group};
use super::member::{Member, fits};
use crate::base::text::mix;

#[derive(Clone, Copy)]
pub struct Match {
    pub ids: [usize; 2],
    /// For a part of a fused tensor, on that tensor's side.
    pub cuts: [Option<Cut>; 2],
    pub transposed: bool,
    pub by: MatchedBy,
    pub doubt: Doubt,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Doubt {
    None,
    /// It is square, and only its graphs say which way round it is.
    Orientation,
    /// It is square, and nothing says so.
    Unoriented,
    /// Its fingerprints are flat. It is no pair unless it measures well.
    Flat,
}

/// A pair that values may overrule.
#[derive(Clone, Copy)]
pub struct Hint {
    pub pair: Match,
    /// Whether it stands on its own. Otherwise it rests on counters, and needs other pairs around it.
    pub is_strong: bool,
}

pub struct Pairing {
    pub members: [Vec<Member>; 2],
    /// The first partner of each tensor.
    pub partners: [Vec<Option<usize>>; 2],
    pub matches: Vec<Match>,
    pub hints: Vec<Hint>,
}

/// A tensor's key, from its side, its id and itself.
type Key<'a> = &'a dyn Fn(usize, usize, &Member) -> Option<u64>;

fn is_column_and_row(first: &[u64], second: &[u64]) -> bool {
    matches!((first, second), ([a, b], [c, d]) if a != b && a == d && b == c)
}

impl Pairing {
    pub fn new(members: [Vec<Member>; 2]) -> Self {
        let partners = members.each_ref().map(|side| vec![None; side.len()]);
        Self { members, partners, matches: Vec::new(), hints: Vec::new() }
    }

    pub fn is_free(&self, side: usize, id: usize) -> bool {
        self.partners[side][id].is_none() && !self.members[side][id].is_parameter
    }

    pub fn add(&mut self, pair: Match) {
        for side in 0..2 {
            self.partners[side][pair.ids[side]].get_or_insert(pair.ids[1 - side]);
        }
        self.matches.push(pair);
    }

    /// Two whole tensors, turned as their shapes or else their consumers say. `None` if they do not fit.
    pub fn whole(&self, ids: [usize; 2], by: MatchedBy) -> Option<Match> {
        let (mine, theirs) = (&self.members[0][ids[0]], &self.members[1][ids[1]]);
        let (transposed, doubt) = match (
            fits(&mine.shape, &theirs.shape),
            mine.clues.consumer.map(|c| c.is_transposed),
            theirs.clues.consumer.map(|c| c.is_transposed),
        ) {
            ((false, false), ..) => return None,
            ((true, true), Some(mine), Some(theirs)) => (mine != theirs, Doubt::Orientation),
            ((true, true), mine, theirs) => (mine.or(theirs) == Some(true), Doubt::Unoriented),
            // A column against a row reads the same either way, and is called what it is.
            ((straight, _), ..) => (!straight || is_column_and_row(&mine.shape, &theirs.shape), Doubt::None),
        };
        Some(Match { ids, cuts: [None; 2], transposed, by, doubt })
    }

    /// The free tensors that share a key, in their order. With `needs_balance`, only where both sides have
    /// equally many.
    fn sharing(&self, key: Key, by: MatchedBy, needs_balance: bool) -> Vec<Match> {
        let (mut keyed, mut found) = (Vec::<Keyed>::new(), Vec::new());
        for (side, members) in self.members.iter().enumerate() {
            for (id, member) in members.iter().enumerate().filter(|&(id, _)| self.is_free(side, id)) {
                keyed.extend(
                    key(side, id, member).map(|key| [mix(key, member.class), side as u64, id as u64]),
                );
            }
        }
        for_each_group(keyed, &mut |references, candidates| {
            for (&reference, &candidate) in references.iter().zip(candidates) {
                found.extend(
                    self.whole([reference, candidate], by)
                        .filter(|_| !needs_balance || references.len() == candidates.len()),
                );
            }
        });
        found
    }

    /// Settles what names and places can, and notes the hints.
    pub fn match_names(&mut self) {
        // From the strongest evidence down: a key, and whether it is strong. The first four are names.
        let rounds: [(Key, bool); 9] = [
            (&|_, _, tensor| tensor.clues.has_name.then(|| mix(tensor.name, tensor.clues.scope)), true),
            (&|_, _, tensor| tensor.clues.has_name.then(|| mix(tensor.stem, tensor.clues.scope)), true),
            (&|_, _, tensor| tensor.clues.has_name.then_some(tensor.stem), true),
            (&|_, _, tensor| tensor.clues.has_label.then(|| mix(tensor.label, tensor.stem)), true),
            (&|_, _, tensor| tensor.clues.has_label.then_some(tensor.label), true),
            (&|_, _, tensor| Some(mix(tensor.stem, tensor.clues.scope)), false),
            (&|side, _, tensor| if side == 0 { Some(tensor.stem) } else { tensor.root }, false),
            (&|side, _, tensor| if side == 0 { tensor.root } else { Some(tensor.stem) }, false),
            (&|_, _, tensor| Some(tensor.label), false),
        ];
        for (round, (key, is_strong)) in rounds.into_iter().enumerate() {
            let by = if matches!(round, 3 | 4 | 8) { MatchedBy::Graph } else { MatchedBy::Name };
            for pair in self.sharing(key, by, false) {
                let places = [0, 1]
                    .map(|side| self.members[side][pair.ids[side]].clues.consumer.and_then(|c| c.place));
                let is_displaced = places[0].zip(places[1]).is_some_and(|(mine, theirs)| mine != theirs);
                self.add(pair);
                if round > 3 || is_displaced {
                    self.matches.pop();
                    self.hints.push(Hint { pair, is_strong });
                }
            }
        }
        for hint in &self.hints {
            (self.partners[0][hint.pair.ids[0]], self.partners[1][hint.pair.ids[1]]) = (None, None);
        }
    }

    pub fn are_free(&self, ids: [usize; 2]) -> bool {
        self.is_free(0, ids[0]) && self.is_free(1, ids[1])
    }

    /// Accepts the strong or the weak hints that values have not overruled. Many equal counters, whose values
    /// all differ, are two models that have nothing to do with each other.
    pub fn accept_hints(&mut self, strong: bool) {
        let open = |hint: &&Hint| hint.is_strong == strong && self.are_free(hint.pair.ids);
        let pairs: Vec<Match> = self.hints.iter().filter(open).map(|hint| hint.pair).collect();
        if strong || pairs.len() <= self.matches.len().max(1) {
            pairs.into_iter().for_each(|pair| self.add(pair));
        }
    }

    /// For each tensor, a key for the nearest paired weight before or after it in its graph.
    fn neighbours(&self, side: usize, is_after: bool) -> Vec<Option<u64>> {
        let mut order: Vec<Keyed> = Vec::new();
        for (id, member) in (0..).zip(&self.members[side]).filter(|(_, member)| member.is_weight()) {
            order.extend(member.clues.consumer.map(|c| [c.node as u64, c.input as u64, id]));
        }
        order.sort_unstable();
        if is_after {
            order.reverse();
        }
        let (mut keys, mut anchor) = (vec![None; self.members[side].len()], usize::MAX);
        for [.., id] in order {
            let id = id as usize;
            anchor = self.partners[side][id].map_or(anchor, |partner| if side == 0 { id } else { partner });
            keys[id] = Some(anchor as u64);
        }
        keys
    }

    /// In models that are mostly paired, a weight that resembles nothing may still have the outline of a name, or
    /// its neighbours, in common with one that is left over.
    pub fn match_leftovers(&mut self) {
        let weights = |side: usize| {
            self.members[side].iter().zip(&self.partners[side]).filter(|(member, _)| member.is_weight())
        };
        if (0..2).all(|side| {
            2 * weights(side).filter(|(_, partner)| partner.is_some()).count() < weights(side).count()
        }) {
            return;
        }
        let outline: Key =
            &|_, _, tensor| (tensor.is_weight() && tensor.clues.has_label).then_some(tensor.outline);
        self.sharing(outline, MatchedBy::Name, true).into_iter().for_each(|pair| self.add(pair));
        for is_after in [false, true] {
            let keys = [0, 1].map(|side| self.neighbours(side, is_after));
            for pair in self.sharing(&|side, id, _| keys[side][id], MatchedBy::Graph, true) {
                // Two that have names of their own are two layers.
                if (0..2).any(|side| !self.members[side][pair.ids[side]].clues.has_label) {
                    self.add(pair);
                }
            }
        }
    }
}
