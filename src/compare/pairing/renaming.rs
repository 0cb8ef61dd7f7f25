//! Holds the pairs that values found against what the names say, and pairs anew where the two disagree.
//!
//! Two models may call everything differently and still name it by one plan. The pairs that agree show that plan:
//! `self_attn.o_proj` is `attn.o_proj` in 30 layers. It then gives a ruined layer its partner too.

use super::by_names::Repeats;
use super::{Match, Pairing};
use crate::base::collect::CollectVec;
use crate::base::text::{hash, mix};
use crate::catalog::clues::Usage;
use crate::compare::MatchedBy;
use crate::compare::groups::{Groups, sorted};
use crate::compare::names::{Path, Projection, key_of, without_numbers};
use crate::compare::piece::{Cut, Piece};
use crate::compare::profile::Profile;
use crate::compare::sides::{Side, Sides};

/// Pairs under counters that no value bears out are measured only if they are this small.
const MOST_VALUES_ON_TRIAL: u64 = 1 << 12;

/// The same for the weights that differ only in the numbers of their names, as one layer's does from the next's.
pub fn family_of(tensor: &Profile) -> Option<u64> {
    (tensor.is_weight() && tensor.clues.has_label).then(|| mix(tensor.path().template(), tensor.class))
}

/// What a module is called, whatever its number and whichever of the usual names it has.
fn meaning_of(path: &Path) -> u64 {
    match path.projections()[..] {
        [projection] => projection as u64,
        _ => without_numbers(path.module_word()),
    }
}

impl Pairing<'_> {
    pub(super) fn follow_names(&mut self) {
        for find in
            [Self::by_layer, Self::by_meaning, Self::by_fused_order, Self::by_family, Self::by_counters]
        {
            self.overrule(find(self));
        }
    }

    /// Gives pieces of the candidate these partners, unless more than values spoke for the ones that they have.
    fn overrule(&mut self, expected: Vec<Match>) {
        let held = Groups::of(&self.matches, |_, found| [found.pieces.candidate.key()]);
        let (mut is_dropped, mut added) = (vec![false; self.matches.len()], Vec::new());
        for new in expected {
            // A whole tensor has a partner in each part of a fused reference, but just one for each.
            let is_rival = |&&index: &&usize| {
                let old = self.matches[index].pieces.reference;
                !is_dropped[index] && (old.cut.is_none() || new.pieces.reference.cut.is_some())
            };
            let rivals = held.get(new.pieces.candidate.key()).iter().filter(is_rival).copied().collect_vec();
            let stands = |&index: &usize| {
                self.matches[index].by != MatchedBy::Values || self.matches[index].pieces == new.pieces
            };
            if !held.has(new.pieces.candidate.key()) || !rivals.is_empty() && !rivals.iter().any(stands) {
                rivals.into_iter().for_each(|index| is_dropped[index] = true);
                added.push(new);
            }
        }
        let kept = self.matches.iter().zip(is_dropped).filter(|(_, is_dropped)| !is_dropped);
        *self = Self::new(self.profiles, kept.map(|(found, _)| *found).chain(added).collect_vec());
    }

    fn by_values_with_labels(&self) -> impl Iterator<Item = &Match> {
        self.matches.iter().filter(|found| {
            let both = found.profiles(self.profiles);
            found.by == MatchedBy::Values && both.reference.clues.has_label && both.candidate.clues.has_label
        })
    }

    /// A layer's matrix and its bias belong to one layer of the other model too. This needs no names.
    fn by_layer(&self) -> Vec<Match> {
        let is_bias = |tensor: &Profile| {
            tensor.usage().map_or(tensor.path().leaf() == "bias", |usage| usage == Usage::Bias)
        };
        let key = |_, tensor: &Profile| {
            let is_member = tensor.is_weight() && (is_bias(tensor) || !tensor.is_vector());
            is_member.then(|| mix(tensor.layer(), tensor.is_vector().into()))
        };
        let members = Sides::from_fn(|side| Groups::of(&self.profiles[side], key));
        let expected = |found: &Match| {
            let both = found.profiles(self.profiles);
            // A tied table is in two layers, of which only the output layer has a bias.
            let is_layer = |side: Side| {
                is_bias(both[side]) || !both[side].is_vector() && both[side].usage() != Some(Usage::Table)
            };
            let others = Side::BOTH
                .map(|side| members[side].get(mix(both[side].layer(), (!both[side].is_vector()).into())));
            let [&[reference], &[candidate]] = others else { return None };
            Match::of_whole(self.profiles, Sides { reference, candidate }, MatchedBy::Graph)
                .filter(|_| found.is_whole() && !found.is_tentative && Side::both(is_layer))
        };
        self.matches.iter().filter_map(expected).collect_vec()
    }

    /// A candidate's `q_proj` belongs with the reference's `query`, even if it holds the `value` beside that.
    fn by_meaning(&self) -> Vec<Match> {
        let key = |tensor: &Profile, meaning: u64| {
            let path = tensor.path();
            mix(mix(key_of(path.parent()), key_of(&[path.leaf()])), mix(tensor.class, meaning))
        };
        let siblings = Groups::of(&self.profiles.reference, |_, tensor| {
            tensor.is_weight().then(|| key(tensor, meaning_of(&tensor.path())))
        });
        let expected = |found: &Match| {
            let (both, candidate) = (found.profiles(self.profiles), found.pieces.candidate.tensor);
            let &[reference] = siblings.get(key(both.reference, meaning_of(&both.candidate.path()))) else {
                return None;
            };
            Match::of_whole(self.profiles, Sides { reference, candidate }, MatchedBy::Name)
        };
        self.by_values_with_labels().filter(|found| found.is_whole()).filter_map(expected).collect_vec()
    }

    /// A fused tensor has its parts in the order that its name gives, or else as Q, K, V.
    fn by_fused_order(&self) -> Vec<Match> {
        let mut expected = Vec::new();
        for fused in Side::BOTH {
            let tensors = Groups::of(&self.matches, |_, found| {
                let Piece { tensor, cut } = found.pieces[fused];
                (found.by == MatchedBy::Values && cut.is_some()).then_some(tensor as u64)
            });
            expected.extend(tensors.all().filter_map(|parts| self.parts_in_order(fused, parts)).flatten());
        }
        expected
    }

    /// `None` unless each of these matches has a part of one tensor, and they say which is which.
    fn parts_in_order(&self, fused: Side, indices: &[usize]) -> Option<Vec<Match>> {
        use Projection::{Key, Query, Value};
        let parts = indices.iter().map(|&index| &self.matches[index]).collect_vec();
        let tensor = parts[0].profiles(self.profiles)[fused];
        let order = Some(tensor.path().projections())
            .filter(|named| named.len() > 1)
            .unwrap_or(vec![Query, Key, Value]);
        let (mut expected, mut start) = (Vec::new(), 0);
        for projection in order {
            let is_it = |part: &&&Match| {
                part.profiles(self.profiles)[fused.other()].path().projections() == [projection]
            };
            let Some(part) = parts.iter().find(is_it) else { continue };
            let (mut pieces, cut) = (part.pieces, part.pieces[fused].cut?);
            pieces[fused].cut = Some(Cut { start, ..cut });
            start += cut.length;
            expected.extend(Match::new(self.profiles, pieces, MatchedBy::Name));
        }
        let is_complete =
            expected.len() == parts.len() && start == tensor.shape[parts[0].pieces[fused].cut?.axis];
        is_complete.then_some(expected)
    }

    /// Two families that pair with each other in many layers do so in all.
    fn by_family(&self) -> Vec<Match> {
        let families = Sides::from_fn(|side| Groups::of(&self.profiles[side], |_, tensor| family_of(tensor)));
        let family = |found: &Match, side: Side| family_of(found.profiles(self.profiles)[side]);
        let renamings = Groups::of(&self.matches, |_, found| {
            let key = |side| Some(mix(family(found, side)?, found.pieces[side].cut_key()));
            Some(mix(key(Side::Reference)?, key(Side::Candidate)?))
                .filter(|_| !found.is_tentative && found.conversion.is_none())
        });
        let mut expected = Vec::new();
        for indices in renamings.all() {
            let first = &self.matches[indices[0]];
            let members = Sides::from_fn(|side| families[side].get(family(first, side).unwrap_or(0)));
            if 2 * indices.len() >= members.reference.len().min(members.candidate.len()) {
                let has_shape_of_first = |ids: Sides<usize>, side: Side| {
                    first.pieces[side].cut.is_none()
                        || self.profiles[side][ids[side]].shape == first.profiles(self.profiles)[side].shape
                };
                for ids in self.plan(members, indices) {
                    if Side::both(|side| has_shape_of_first(ids, side)) {
                        let pieces = Sides::from_fn(|side| Piece { tensor: ids[side], ..first.pieces[side] });
                        expected.extend(Match::new(self.profiles, pieces, MatchedBy::Name));
                    }
                }
            }
        }
        expected
    }

    /// Which members of two families belong together: those with the same numbers, or else those of the same rank.
    /// Empty if the matches between them bear out neither.
    fn plan(&self, members: Sides<&[usize]>, matches: &[usize]) -> Vec<Sides<usize>> {
        let (mut numbered, mut ranked) = (Sides::<Groups>::default(), Sides::<Vec<usize>>::default());
        for side in Side::BOTH {
            let numbers =
                members[side].iter().map(|&id| self.profiles[side][id].path().numbers()).collect_vec();
            for (numbers, &id) in numbers.iter().zip(members[side]) {
                numbered[side].add(hash(bytemuck::cast_slice(numbers)), id);
            }
            ranked[side] = sorted(numbers.len(), &|a, b| numbers[a].cmp(&numbers[b]));
        }
        // Names that repeat, as in the branches of an If, say nothing about order.
        if Side::either(|side| numbered[side].all().any(|group| group.len() > 1)) {
            return Vec::new();
        }
        let by_numbers = numbered.shared().map(|group| Sides::from_fn(|side| group[side][0])).collect_vec();
        let size = members.reference.len().min(members.candidate.len());
        let is_balanced = members.reference.len() == members.candidate.len();
        // Two lists of the same layers, each of which is somewhere in the other.
        let is_in_blocks = |side: Side| self.profiles[side][members[side][0]].path().block().is_some();
        if is_balanced && by_numbers.len() == size && matches.len() == size && Side::both(is_in_blocks) {
            return by_numbers;
        }
        let of_rank = |rank: usize| Sides::from_fn(|side| members[side][ranked[side][rank]]);
        let by_rank = (0..size).filter(|_| is_balanced).map(of_rank).collect_vec();
        let key = |ids: Sides<usize>| mix(ids.reference as u64, ids.candidate as u64);
        let found = Groups::of(matches, |_, &index| [key(self.matches[index].ids())]);
        let is_borne_out = |plan: &Vec<Sides<usize>>| {
            let agreeing = plan.iter().filter(|&&ids| found.has(key(ids))).count();
            2 * agreeing >= size && (agreeing > 1 || agreeing == matches.len())
        };
        // Where both fit equally well, they are the same plan. Rank fits better where the numbers have shifted.
        [by_rank, by_numbers].into_iter().find(is_borne_out).unwrap_or_default()
    }

    /// Counters such as `onnx::MatMul_849` name another layer in the next export. They count where most of them are
    /// borne out by values, and none is paired with a weight whose counter the other model lacks.
    fn by_counters(&self) -> Vec<Match> {
        let unsettled =
            self.matches.iter().filter(|found| found.by != MatchedBy::Values).copied().collect_vec();
        let unsettled = Self::new(self.profiles, unsettled);
        let keys = |tensor: &Profile| {
            [Some(tensor.stem), tensor.root]
                .into_iter()
                .flatten()
                .filter(|_| tensor.is_weight())
                .collect_vec()
        };
        let groups = Sides::from_fn(|side| unsettled.group(side, &|_, tensor| keys(tensor)));
        let mut hints = Self::new(self.profiles, Vec::new());
        hints.add_if_free(unsettled.sharing(&groups, Repeats::InOrder));
        let partner = |found: &Match, side: Side| self.partners[side][found.pieces[side].tensor];
        let agreeing = hints
            .matches
            .iter()
            .filter(|hint| partner(hint, Side::Reference) == Some(hint.ids().candidate))
            .count();
        let is_closed = hints.matches.iter().all(|hint| {
            Side::both(|side| partner(hint, side).is_none_or(|id| !hints.is_free(side.other(), id)))
        });
        if is_closed && agreeing > 1 && 2 * agreeing >= hints.matches.len() {
            return hints.matches;
        }
        // Many equal counters, whose values all differ, are two models that have nothing to do with each other.
        let open = hints.matches.into_iter().filter(|hint| self.are_free(hint.ids())).collect_vec();
        let is_tentative = open.len() > self.matches.len().max(1);
        let is_small = |hint: &Match| hint.profiles(self.profiles).reference.count() <= MOST_VALUES_ON_TRIAL;
        open.into_iter()
            .filter(|hint| !is_tentative || is_small(hint))
            .map(|hint| Match { is_tentative, ..hint })
            .collect_vec()
    }
}
