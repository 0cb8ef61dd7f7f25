//! Finds the fingerprints of one model that are close to the other's, in about linear time.

use super::fingerprint::Probe;
use super::groups::{Groups, sorted};
use super::shapes::class_of;
use super::sides::Sides;
use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::mix;

/// A group is compared each against each if that takes at most this many distances for each of its members.
const MOST_DISTANCES: usize = 32;
/// A larger one is split by this many keys in turn. A true pair at 20 dB misses them all once in a million.
const BANDS: u64 = 16;
/// The search for a tensor ends once it has a partner this close.
pub const SURE: f64 = 0.02;

#[derive(Clone, Copy)]
pub struct Edge {
    /// The index of a probe of each side.
    pub probes: Sides<usize>,
    pub distance: f64,
}

impl Edge {
    pub fn ends(self, probes: &Sides<Vec<Probe>>) -> Sides<&Probe> {
        Sides::from_fn(|side| &probes[side][self.probes[side]])
    }
}

/// Every pair that was found to be within its tolerance, closest first.
pub async fn close_pairs(task: Task<'_>, probes: &Sides<Vec<Probe>>) -> Result<Vec<Edge>> {
    let mut edges = Vec::new();
    // The class of each probe, until it is settled.
    let mut open: Sides<Vec<_>> = Sides::from_fn(|side| {
        probes[side].iter().map(|probe| Some(class_of(&probe.print.shape))).collect_vec()
    });
    // First all of a class are compared, then the equal ones, and then those of each band.
    for band in std::iter::once(None).chain((0..=BANDS).map(Some)) {
        let groups = Sides::from_fn(|side| {
            Groups::of(&probes[side], |index, probe| {
                open[side][index].map(|class| band.map_or(class, |band| mix(class, probe.print.key(band))))
            })
        });
        if groups.shared().next().is_some() {
            task.pause().await?;
        } else if band.is_none() {
            break;
        }
        for Sides { reference: references, candidate: candidates } in groups.shared() {
            let mut test = |reference: usize, candidate: usize| {
                let (mine, theirs) = (&probes.reference[reference].print, &probes.candidate[candidate].print);
                let distance = mine.distance(theirs);
                if distance <= mine.tolerance() {
                    edges.push(Edge { probes: Sides { reference, candidate }, distance });
                }
                if distance <= SURE || band.is_none() {
                    (open.reference[reference], open.candidate[candidate]) = (None, None);
                }
            };
            let (first, second) = (references.len(), candidates.len());
            if first.saturating_mul(second) <= MOST_DISTANCES * (first + second) {
                references.iter().for_each(|&reference| {
                    candidates.iter().for_each(|&candidate| test(reference, candidate))
                });
            } else if band == Some(0) {
                // They are all equal, so any order will do.
                (0..first.max(second)).for_each(|i| test(references[i % first], candidates[i % second]));
            }
        }
    }
    let order = sorted(edges.len(), &|a, b| edges[a].distance.total_cmp(&edges[b].distance));
    Ok(order.into_iter().map(|index| edges[index]).collect_vec())
}
