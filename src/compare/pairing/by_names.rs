//! The rules that pair two tensors without reading a value.

use super::{Match, Pairing};
use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::text::{hash, mix};
use crate::compare::MatchedBy;
use crate::compare::groups::Groups;
use crate::compare::names::key_of;
use crate::compare::profile::Profile;
use crate::compare::sides::{Side, Sides};

/// What to do where several tensors of a model have one key.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repeats {
    /// Pair them in the order of their files, as a name that repeats across subgraphs should be.
    InOrder,
    /// The same, but only if both models have equally many.
    IfBalanced,
    Skip,
}

/// Two tensors whose shapes fit are a pair if they have the same key.
struct Rule {
    key: fn(&Profile) -> Option<u64>,
    repeats: Repeats,
}

/// From the strongest evidence down.
const RULES: &[Rule] = &[
    Rule { key: same_name_in_same_place, repeats: Repeats::InOrder },
    // A weight is what its place makes it, whatever it is called. So this comes before its name alone.
    Rule { key: weight_in_same_place, repeats: Repeats::Skip },
    Rule { key: same_name_in_same_graph, repeats: Repeats::InOrder },
    Rule { key: same_stem_in_same_graph, repeats: Repeats::InOrder },
    Rule { key: same_stem, repeats: Repeats::InOrder },
    Rule { key: same_label, repeats: Repeats::Skip },
    Rule { key: constant_in_same_place, repeats: Repeats::Skip },
];

fn place(tensor: &Profile) -> u64 {
    tensor.clues.consumer.map_or(0, |consumer| mix(consumer.place.unwrap_or(0), consumer.port))
}

/// A constant's generated name, such as `val_12`, counts only here.
fn same_name_in_same_place(tensor: &Profile) -> Option<u64> {
    (tensor.clues.has_name || !tensor.is_weight())
        .then(|| mix(mix(tensor.name, tensor.clues.scope), place(tensor)))
}

/// In a checkpoint, a name is a place.
fn weight_in_same_place(tensor: &Profile) -> Option<u64> {
    let label = tensor
        .clues
        .consumer
        .map_or(tensor.clues.has_name.then_some(tensor.stem), |consumer| consumer.place_label);
    label.filter(|_| tensor.is_weight()).map(|label| mix(label, tensor.clues.scope))
}

fn same_name_in_same_graph(tensor: &Profile) -> Option<u64> {
    tensor.clues.has_name.then(|| mix(tensor.name, tensor.clues.scope))
}

fn same_stem_in_same_graph(tensor: &Profile) -> Option<u64> {
    tensor.clues.has_name.then(|| mix(tensor.stem, tensor.clues.scope))
}

fn same_stem(tensor: &Profile) -> Option<u64> {
    tensor.clues.has_name.then_some(tensor.stem)
}

fn same_label(tensor: &Profile) -> Option<u64> {
    (tensor.is_weight() && tensor.clues.has_label).then(|| hash(tensor.label.as_bytes()))
}

fn constant_in_same_place(tensor: &Profile) -> Option<u64> {
    tensor.clues.consumer.filter(|_| !tensor.is_weight())?.place_label.map(|label| mix(label, place(tensor)))
}

/// The share of the generated names that two graphs must have in common, to be the same graph.
const SAME_GRAPH: f64 = 0.95;

impl Pairing<'_> {
    /// The free tensors of a side by their keys. `keys` is given each one's id.
    pub(super) fn group(&self, side: Side, keys: &dyn Fn(usize, &Profile) -> Vec<u64>) -> Groups {
        Groups::of(&self.profiles[side], |id, tensor| {
            let (keys, class) =
                (if self.is_free(side, id) { keys(id, tensor) } else { Vec::new() }, tensor.class);
            keys.into_iter().map(move |key| mix(key, class))
        })
    }

    pub(super) fn group_both(&self, key: &dyn Fn(&Profile) -> Option<u64>) -> Sides<Groups> {
        Sides::from_fn(|side| self.group(side, &|_, tensor| key(tensor).into_iter().collect_vec()))
    }

    /// The tensors that share a key and fit.
    pub(super) fn sharing(&self, groups: &Sides<Groups>, repeats: Repeats) -> Vec<Match> {
        let mut found = Vec::new();
        for Sides { reference: references, candidate: candidates } in groups.shared() {
            // A filter can say which of several is meant: an encoder's layer, and not the decoder's.
            let is_meant = |&id: &usize| {
                repeats != Repeats::Skip || references.len() == 1 || self.profiles.reference[id].is_included
            };
            let references = references.iter().copied().filter(is_meant).collect_vec();
            let is_clear = match repeats {
                Repeats::InOrder => true,
                Repeats::IfBalanced => references.len() == candidates.len(),
                Repeats::Skip => references.len() == 1 && candidates.len() == 1,
            };
            for (&reference, &candidate) in references.iter().zip(candidates).filter(|_| is_clear) {
                let (mine, theirs) =
                    (&self.profiles.reference[reference], &self.profiles.candidate[candidate]);
                let is_by_name = mine.stem == theirs.stem
                    || mine.clues.has_name
                        && theirs.clues.has_name
                        && mine.path().leaf() == theirs.path().leaf()
                        && mine.path().module_word() == theirs.path().module_word();
                let by = if is_by_name { MatchedBy::Name } else { MatchedBy::Graph };
                found.extend(Match::of_whole(self.profiles, Sides { reference, candidate }, by));
            }
        }
        found
    }

    pub(super) fn add_if_free(&mut self, matches: Vec<Match>) {
        for found in matches {
            if self.are_free(found.ids()) {
                self.add(found);
            }
        }
    }

    pub(super) fn match_names(&mut self) {
        for Rule { key, repeats } in RULES {
            self.add_if_free(self.sharing(&self.group_both(key), *repeats));
        }
        Side::BOTH.into_iter().for_each(|side| self.match_prefixed(side));
        self.match_copy_of_graph();
        self.doubt_generated_integers();
    }

    /// One name is the other with a prefix, as `bert.` or `model.`.
    fn match_prefixed(&mut self, prefixed: Side) {
        let keys = |side: Side, tensor: &Profile| {
            let words = tensor.path().words;
            let starts = if side == prefixed { words.len() } else { 1 };
            let endings = (0..starts).map(|start| &words[start..]).filter(|ending| ending.len() > 1);
            endings
                .filter(|_| tensor.clues.has_label && tensor.is_weight() || tensor.clues.has_name)
                .map(key_of)
                .collect_vec()
        };
        let groups = Sides::from_fn(|side| self.group(side, &|_, tensor| keys(side, tensor)));
        self.add_if_free(self.sharing(&groups, Repeats::Skip));
    }

    /// Counters such as `val_12` count where every weight that is left has the same one at a node of the same name.
    fn match_copy_of_graph(&mut self) {
        let key = |tensor: &Profile| {
            let place = tensor.clues.consumer.filter(|_| tensor.is_weight())?.place?;
            Some(mix(tensor.stem, place))
        };
        let found = self.sharing(&self.group_both(&key), Repeats::InOrder);
        if Side::both(|side| self.free_weights(side).count() == found.len()) {
            self.add_if_free(found);
        }
    }

    /// A graph has hundreds of indices and shapes, whose names and places are counters. In another export some of
    /// those coincide, and mean something else.
    fn doubt_generated_integers(&mut self) {
        let is_generated = |tensor: &Profile| {
            !tensor.is_weight()
                && !tensor.is_quantized
                && !tensor.dtype.is_some_and(DType::is_float)
                && !tensor.clues.has_name
        };
        let generated = self.profiles.reference.iter().filter(|tensor| is_generated(tensor)).count();
        let profiles = self.profiles;
        let kept = self.matches.iter().map(|found| found.profiles(profiles));
        let kept = kept
            .filter(|both| is_generated(both.reference) && both.reference.name == both.candidate.name)
            .count();
        for found in self.matches.iter_mut().filter(|_| (kept as f64) < SAME_GRAPH * generated as f64) {
            found.is_tentative =
                found.by != MatchedBy::Caller && is_generated(found.profiles(profiles).reference);
        }
    }
}
