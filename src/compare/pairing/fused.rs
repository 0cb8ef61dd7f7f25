//! Finds the tensors that are several of the other model's, joined: Q, K and V, say. A table that an exporter cut
//! short or padded is found in the same way.

use super::{Match, Pairing};
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::compare::MatchedBy;
use crate::compare::fingerprint::{Probe, Wanted, probe, probe_whole};
use crate::compare::groups::Groups;
use crate::compare::nearest::{Edge, close_pairs};
use crate::compare::piece::{Cut, Piece};
use crate::compare::shapes::{class_of, fit};
use crate::compare::sides::{Side, Sides};
use crate::load::values::Loader;

/// Q, K and V are three, and the gates of an LSTM four.
const MOST_PARTS: usize = 4;
/// Lengths of parts along one axis. Grouped-query attention has two.
const MOST_LENGTHS: usize = 4;
/// A stack of experts may have more parts, each one index of the first axis.
const MOST_STACKED: u64 = 512;
const MOST_CUTS: usize = 32;
/// Different shapes of one model that are tried as fused tensors, and as their parts.
const MOST_SHAPES: usize = 64;
/// Where the rows that a model uses of a table start. RoBERTa's positions start at 2.
const FIRST_ROWS: [u64; 3] = [0, 1, 2];
/// A shorter stretch of a table could agree by chance.
const FEWEST_VALUES: u64 = 16;

fn add_cut(cuts: &mut Vec<Option<Cut>>, cut: Cut) {
    if !cuts.contains(&Some(cut)) && cuts.len() < MOST_CUTS {
        cuts.push(Some(cut));
    }
}

/// Adds the cuts of each way to fill `left` indices from `start` on. Returns whether there is one.
fn tile(
    lengths: &[u64],
    axis: usize,
    start: u64,
    left: u64,
    parts: usize,
    cuts: &mut Vec<Option<Cut>>,
) -> bool {
    let mut is_filled = left == 0;
    for &length in lengths.iter().filter(|&&length| parts > 0 && length <= left) {
        if tile(lengths, axis, start + length, left - length, parts - 1, cuts) {
            add_cut(cuts, Cut::along(axis, start, length));
            is_filled = true;
        }
    }
    is_filled
}

/// The cuts of a tensor that fit one of the shapes of `parts`.
fn cuts(shape: &[u64], parts: &[&[u64]]) -> Vec<Option<Cut>> {
    let (count, mut cuts, mut first_rows) = (dims::count(shape), Vec::new(), Vec::new());
    for (axis, &size) in shape.iter().enumerate().filter(|_| count > 0) {
        let (mut cut_shape, mut lengths, each) = (shape.to_vec(), Vec::new(), (count / size).max(1));
        for part in parts {
            let length = dims::count(part) / each;
            if (1..size).contains(&length) && !lengths.contains(&length) && lengths.len() < MOST_LENGTHS {
                cut_shape[axis] = length;
                lengths.extend(fit(&cut_shape, part).map(|_| length));
            }
        }
        if axis == 0 && shape.len() > 2 && size <= MOST_STACKED && lengths.contains(&1) {
            return (0..size).map(|start| Some(Cut::along(axis, start, 1))).collect_vec();
        }
        tile(&lengths, axis, 0, size, MOST_PARTS, &mut cuts);
        for &length in lengths.iter().filter(|&&length| length * each >= FEWEST_VALUES) {
            let starts = FIRST_ROWS
                .into_iter()
                .filter(|&start| start + length <= size && (start == 0 || axis + 1 < shape.len()));
            first_rows.extend(starts.map(|start| Cut::along(axis, start, length)));
        }
    }
    first_rows.into_iter().for_each(|cut| add_cut(&mut cuts, cut));
    cuts
}

impl<'a> Pairing<'a> {
    /// The distinct shapes of a side's free weights.
    fn free_shapes(&self, side: Side) -> Vec<&'a [u64]> {
        let mut shapes = Vec::new();
        for shape in self.free_weights(side).map(|id| &self.profiles[side][id].shape[..]) {
            if shapes.len() < MOST_SHAPES && !shapes.contains(&shape) {
                shapes.push(shape);
            }
        }
        shapes
    }

    pub(super) async fn match_parts(&mut self, task: Task<'_>, loaders: &mut Sides<Loader>) -> Result<()> {
        for fused in [Side::Candidate, Side::Reference] {
            let (split, profiles) = (fused.other(), self.profiles);
            let (shapes, parts) = (self.free_shapes(fused), self.free_shapes(split));
            let cuts = shapes.iter().map(|shape| cuts(shape, &parts)).collect_vec();
            let cut_up = |id: usize| {
                let (whole, tensor) = (Wanted::whole(id, &profiles[fused]), &profiles[fused][id]);
                let cuts = &cuts[shapes.iter().position(|&shape| shape == tensor.shape)?];
                (!cuts.is_empty() && tensor.rearrangement().is_none()).then_some(Wanted { cuts, ..whole })
            };
            let wanted = self.free_weights(fused).filter_map(cut_up).collect_vec();
            if wanted.is_empty() {
                continue;
            }
            let wholes = self.free_weights(split).collect_vec();
            let cut_probes = probe(task, &mut loaders[fused], &wanted).await?;
            let whole_probes = probe_whole(task, &mut loaders[split], &profiles[split], &wholes).await?;
            let probes = Sides::with(fused, cut_probes, whole_probes);
            let taken = self.assign_parts(fused, &probes, &close_pairs(task, &probes).await?);
            self.fill_gaps(fused, &probes, &taken);
        }
        Ok(())
    }

    /// Returns the cuts that were taken of each tensor on the fused side.
    fn assign_parts(&mut self, fused: Side, probes: &Sides<Vec<Probe>>, edges: &[Edge]) -> Vec<Vec<Cut>> {
        let mut taken = vec![Vec::<Cut>::new(); self.profiles[fused].len()];
        for found in edges.iter().filter_map(|edge| self.by_values(edge.ends(probes))).collect_vec() {
            let taken = &mut taken[found.pieces[fused].tensor];
            if let Some(cut) = found.pieces[fused].cut
                && self.is_free(fused.other(), found.pieces[fused.other()].tensor)
                && !taken.iter().any(|other| other.overlaps(cut))
            {
                taken.push(cut);
                self.add(found);
            }
        }
        taken
    }

    /// A ruined part resembles nothing. It is known by being the only one to fit the only gap.
    fn fill_gaps(&mut self, fused: Side, probes: &Sides<Vec<Probe>>, taken: &[Vec<Cut>]) {
        let is_gap = |tensor: usize, cut: Cut| {
            let (taken, size) = (&taken[tensor], self.profiles[fused][tensor].shape[cut.axis]);
            taken.iter().map(|other| other.length).sum::<u64>() + cut.length == size
                && !taken.iter().any(|other| other.overlaps(cut))
        };
        let groups = Sides::from_fn(|side| {
            Groups::of(&probes[side], |_, &Probe { piece: Piece { tensor, cut }, ref print }| {
                let is_open = cut.map_or_else(|| self.is_free(side, tensor), |cut| is_gap(tensor, cut));
                is_open.then(|| class_of(&print.shape))
            })
        });
        for group in groups.shared().filter(|group| group.reference.len() == 1 && group.candidate.len() == 1)
        {
            let ends = Sides::from_fn(|side| &probes[side][group[side][0]]);
            // Exporters fill the place of a bias that a layer lacks with zeros.
            if let Some(found) =
                Match::new(self.profiles, Sides::from_fn(|side| ends[side].piece), MatchedBy::Graph)
            {
                self.add(Match { is_tentative: ends[fused].print.is_flat, ..found });
            }
        }
    }
}
