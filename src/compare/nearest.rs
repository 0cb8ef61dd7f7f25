//! Finds the fingerprints of one model that are close to the other's, in about linear time.

use super::fingerprint::{Cut, Fingerprint};
use super::groups::for_each_group;
use super::member::class_of;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::mix;

/// A group is compared each against each if that takes at most this many distances for each of its members.
const MOST_DISTANCES: usize = 32;
/// A larger one is split by this many keys in turn. A true pair at 20 dB misses them all once in a million.
const BANDS: u64 = 16;
/// The search for a tensor ends once it has a partner this close.
const SURE: f64 = 0.02;

/// A tensor, or a cut of one, that may need a partner.
pub struct Probe {
    pub id: usize,
    pub cut: Option<Cut>,
    pub print: Fingerprint,
}

/// The indices of a probe of each side.
pub struct Edge {
    pub probes: [usize; 2],
    pub distance: f64,
}

/// Every pair that was found to be within its tolerance.
pub async fn close_pairs(task: Task<'_>, probes: &[Vec<Probe>; 2]) -> Result<Vec<Edge>> {
    let mut edges = Vec::new();
    // The class of each probe, until it is settled.
    let mut open = probes
        .each_ref()
        .map(|side| side.iter().map(|probe| Some(class_of(&probe.print.shape))).collect::<Vec<_>>());
    for round in 0..BANDS + 2 {
        let mut keyed = Vec::new();
        for (side, open) in open.iter().enumerate() {
            for (index, class) in open.iter().enumerate() {
                let key = |class| {
                    if round == 0 { class } else { mix(class, probes[side][index].print.key(round - 1)) }
                };
                keyed.extend(class.map(|class| [key(class), side as u64, index as u64]));
            }
        }
        if keyed.is_empty() {
            break;
        }
        task.pause().await?;
        for_each_group(keyed, &mut |references, candidates| {
            let mut test = |reference: usize, candidate: usize| {
                let (mine, theirs) = (&probes[0][reference].print, &probes[1][candidate].print);
                let (distance, _) = mine.distance(theirs, false);
                if distance <= mine.tolerance() {
                    edges.push(Edge { probes: [reference, candidate], distance });
                }
                if distance <= SURE || round == 0 {
                    (open[0][reference], open[1][candidate]) = (None, None);
                }
            };
            let (first, second) = (references.len(), candidates.len());
            if first.saturating_mul(second) <= MOST_DISTANCES * (first + second) {
                references.iter().for_each(|&reference| {
                    candidates.iter().for_each(|&candidate| test(reference, candidate))
                });
            } else if round == 1 {
                // They are all equal, so any order will do.
                (0..first.max(second)).for_each(|i| test(references[i % first], candidates[i % second]));
            }
        });
    }
    Ok(edges)
}
