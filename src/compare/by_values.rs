//! The part of pairing that reads values: whole tensors, parts of fused ones, and ties.

use super::MatchedBy;
use super::fingerprint::{Cut, Fingerprint, LOOSE};
use super::fused;
use super::groups::{Keyed, for_each_group};
use super::member::{class_of, fits};
use super::nearest::{Edge, Probe, close_pairs};
use super::pairing::{Doubt, Match, Pairing};
use crate::base::error::{Result, survivable};
use crate::base::task::Task;
use crate::load::values::{Access, Loader};

/// A tensor takes a second partner only this much closer than a first.
const TIE_STRICTNESS: f64 = 0.1;
/// Different shapes of one model that are tried as fused tensors, and as their parts.
const MOST_SHAPES: usize = 64;

/// A tensor's id, and its cuts, where `None` is all of it.
type Wanted<'a> = (usize, &'a [Option<Cut>]);
const WHOLE: &[Option<Cut>] = &[None];

/// A probe for each cut of each tensor that can be read as numbers. All are announced first, so that their
/// requests do not wait for each other.
async fn probe(task: Task<'_>, loader: &mut Loader, wanted: &[Wanted<'_>]) -> Result<Vec<Probe>> {
    let mut probes = Vec::new();
    for is_announcing in [true, false] {
        let is_needed = !is_announcing || wanted.len() > 1 && !task.host().is_all_resident();
        for &(id, cuts) in wanted.iter().filter(|_| is_needed) {
            let entry = loader.catalog.entry(task.host(), id)?;
            if entry.info.unresolved.is_none()
                && !(is_announcing && Loader::share(&entry) > 0.0)
                && let Ok(values) = survivable(loader.values(task, id, &entry, false, Access::Slice).await)?
            {
                for &cut in cuts {
                    if is_announcing {
                        Fingerprint::expect(task, &values, cut)?;
                    } else if let Ok(print) = survivable(Fingerprint::take(task, &values, cut).await)? {
                        probes.push(Probe { id, cut, print });
                    }
                }
            }
            task.host().free_arrays();
        }
    }
    Ok(probes)
}

/// Has the values say which way round a square pair is. Returns whether that turned it.
pub async fn orient(task: Task<'_>, loaders: &mut [Loader; 2], pair: &mut Match) -> Result<bool> {
    let (mut probes, before) = (Vec::new(), pair.transposed);
    for (loader, id) in loaders.iter_mut().zip(pair.ids) {
        probes.extend(probe(task, loader, &[(id, WHOLE)]).await?);
    }
    if let [mine, theirs] = &probes[..] {
        pair.transposed = mine.print.distance(&theirs.print, before).1;
    }
    pair.doubt = Doubt::None;
    Ok(pair.transposed != before)
}

/// The indices of the edges, closest first.
fn closest_first(edges: &[Edge]) -> impl Iterator<Item = usize> + use<> {
    let mut keys: Vec<Keyed> =
        (0..).zip(edges).map(|(index, edge)| [edge.distance.to_bits(), index, 0]).collect();
    keys.sort_unstable();
    keys.into_iter().map(|key| key[1] as usize)
}

impl Pairing {
    fn by_values(&self, probes: [&Probe; 2]) -> Match {
        let ids = probes.map(|probe| probe.id);
        let expected = self.whole(ids, MatchedBy::Values).is_some_and(|pair| pair.transposed);
        let transposed = probes[0].print.distance(&probes[1].print, expected).1;
        let doubt = if probes[0].print.is_flat { Doubt::Flat } else { Doubt::None };
        Match { ids, cuts: probes.map(|probe| probe.cut), transposed, by: MatchedBy::Values, doubt }
    }

    fn free_weights(&self, side: usize) -> impl Iterator<Item = usize> {
        (0..self.members[side].len())
            .filter(move |&id| self.is_free(side, id) && self.members[side][id].is_weight())
    }

    pub async fn match_values(&mut self, task: Task<'_>, loaders: &mut [Loader; 2]) -> Result<()> {
        // A weight is worth a probe if the other model has one of its shape, and one of the two is free.
        let (mut keyed, mut wanted) = (Vec::new(), [Vec::new(), Vec::new()]);
        for (side, members) in (0..).zip(&self.members) {
            let weights = (0..).zip(members).filter(|(_, member)| member.is_weight() && !member.is_parameter);
            keyed.extend(weights.map(|(id, member)| [member.class, side, id]));
        }
        for_each_group(keyed, &mut |references, candidates| {
            for (side, (mine, theirs)) in
                [(references, candidates), (candidates, references)].into_iter().enumerate()
            {
                let may_tie = theirs.iter().any(|&id| self.is_free(1 - side, id));
                wanted[side].extend(mine.iter().filter(|&&id| may_tie || self.is_free(side, id)));
            }
        });
        let mut probes = [Vec::new(), Vec::new()];
        for side in 0..2 {
            // The free ones come first, and so are the first of equals.
            let mut order: Vec<Keyed> = wanted[side]
                .iter()
                .map(|&id: &usize| [!self.is_free(side, id) as u64, id as u64, 0])
                .collect();
            order.sort_unstable();
            let whole: Vec<Wanted> = order.iter().map(|key| (key[1] as usize, WHOLE)).collect();
            probes[side] = probe(task, &mut loaders[side], &whole).await?;
        }
        let found = close_pairs(task, &probes).await?;
        let (mut pairs, mut edges) = self.hinted(task, loaders, &probes).await?;
        for edge in &found {
            pairs.push(self.by_values([0, 1].map(|side| &probes[side][edge.probes[side]])));
            edges.push(Edge { ..*edge });
        }
        for index in closest_first(&edges) {
            if self.are_free(pairs[index].ids) {
                self.add(pairs[index]);
            }
        }
        self.accept_hints(true);
        self.match_parts(task, loaders).await?;
        for edge in closest_first(&found).map(|index| &found[index]) {
            let sides = [0, 1].map(|side| &probes[side][edge.probes[side]]);
            // Exporters store equal tensors once, flat ones too. A flat one that is new is just new.
            let is_wanted =
                self.is_free(0, sides[0].id) || self.is_free(1, sides[1].id) && !sides[1].print.is_flat;
            if is_wanted && edge.distance <= TIE_STRICTNESS * sides[0].print.tolerance() {
                self.add(self.by_values(sides));
            }
        }
        Ok(())
    }

    /// The hints that the values bear out, or cannot judge. They count as closer than they are.
    async fn hinted(
        &self,
        task: Task<'_>,
        loaders: &mut [Loader; 2],
        probes: &[Vec<Probe>; 2],
    ) -> Result<(Vec<Match>, Vec<Edge>)> {
        let mut known = self.members.each_ref().map(|side| vec![None; side.len()]);
        for side in 0..2 {
            probes[side].iter().for_each(|probe| known[side][probe.id] = Some(probe));
        }
        let (mut pairs, mut edges) = (Vec::new(), Vec::new());
        for hint in &self.hints {
            let (mut pair, mut fresh) = (hint.pair, [Vec::new(), Vec::new()]);
            for side in (0..2).filter(|&side| known[side][pair.ids[side]].is_none()) {
                fresh[side] = probe(task, &mut loaders[side], &[(pair.ids[side], WHOLE)]).await?;
            }
            let mut distance = LOOSE;
            if let [Some(mine), Some(theirs)] =
                [0, 1].map(|side| known[side][pair.ids[side]].or(fresh[side].first()))
            {
                (distance, pair.transposed) = mine.print.distance(&theirs.print, pair.transposed);
                pair.doubt = Doubt::None;
            }
            if distance <= LOOSE {
                pairs.push(pair);
                edges.push(Edge { probes: pair.ids, distance: distance / 4.0 });
            }
        }
        Ok((pairs, edges))
    }

    /// The distinct shapes of a side's free weights.
    fn free_shapes(&self, side: usize) -> Vec<&[u64]> {
        let mut shapes = Vec::new();
        for shape in self.free_weights(side).map(|id| &self.members[side][id].shape[..]) {
            if shapes.len() < MOST_SHAPES && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        shapes
    }

    async fn match_parts(&mut self, task: Task<'_>, loaders: &mut [Loader; 2]) -> Result<()> {
        for fused in [1, 0] {
            let (shapes, parts) = (self.free_shapes(fused), self.free_shapes(1 - fused));
            let cuts: Vec<Vec<_>> = shapes
                .iter()
                .map(|shape| fused::cuts(shape, &parts).into_iter().map(Some).collect())
                .collect();
            let cuts_of = |id: usize| {
                let index = shapes.iter().position(|&shape| shape == self.members[fused][id].shape)?;
                Some((id, &cuts[index][..])).filter(|(_, cuts)| !cuts.is_empty())
            };
            let wanted: Vec<Wanted> = self.free_weights(fused).filter_map(cuts_of).collect();
            if wanted.is_empty() {
                continue;
            }
            let mut probes = [Vec::new(), Vec::new()];
            probes[fused] = probe(task, &mut loaders[fused], &wanted).await?;
            let wanted: Vec<Wanted> = self.free_weights(1 - fused).map(|id| (id, WHOLE)).collect();
            probes[1 - fused] = probe(task, &mut loaders[1 - fused], &wanted).await?;
            let edges = close_pairs(task, &probes).await?;
            self.assign_parts(fused, &probes, &edges);
        }
        Ok(())
    }

    fn assign_parts(&mut self, fused: usize, probes: &[Vec<Probe>; 2], edges: &[Edge]) {
        // The pairs that each fused tensor is in.
        let mut taken = vec![Vec::<Match>::new(); self.members[fused].len()];
        let has_room = |taken: &[Match], cut: Cut| {
            let mut others = taken.iter().filter_map(|pair| pair.cuts[fused]);
            others.all(|other| {
                other.axis == cut.axis
                    && (other.start >= cut.start + cut.length || cut.start >= other.start + other.length)
            })
        };
        for edge in closest_first(edges).map(|index| &edges[index]) {
            let pair = self.by_values([0, 1].map(|side| &probes[side][edge.probes[side]]));
            let taken = &mut taken[pair.ids[fused]];
            if self.is_free(1 - fused, pair.ids[1 - fused])
                && pair.cuts[fused].is_some_and(|cut| has_room(taken, cut))
            {
                taken.push(pair);
                self.add(pair);
            }
        }
        // A ruined part resembles nothing. It is known by being the only one to fit the only gap.
        let mut keyed = Vec::new();
        for (side, probes) in probes.iter().enumerate() {
            for (index, Probe { id, cut, print }) in (0..).zip(probes) {
                let is_gap = |cut: Cut| {
                    let filled: u64 =
                        taken[*id].iter().filter_map(|pair| Some(pair.cuts[fused]?.length)).sum();
                    filled + cut.length == self.members[fused][*id].shape[cut.axis]
                        && has_room(&taken[*id], cut)
                };
                if cut.map_or_else(|| self.is_free(side, *id), is_gap) {
                    keyed.push([class_of(&print.shape), side as u64, index]);
                }
            }
        }
        for_each_group(keyed, &mut |references, candidates| {
            if let (&[reference], &[candidate]) = (references, candidates) {
                let (mine, theirs) = (&probes[0][reference], &probes[1][candidate]);
                let pair = self.by_values([mine, theirs]);
                let (_, transposed) =
                    mine.print.distance(&theirs.print, taken[pair.ids[fused]][0].transposed);
                if fits(&mine.print.shape, &theirs.print.shape) != (false, false) {
                    self.add(Match { transposed, by: MatchedBy::Graph, doubt: Doubt::None, ..pair });
                }
            }
        });
    }
}
