//! Finds the lesser tables beside the largest one of their width, such as those of positions and token types.
//!
//! They become floats whole when the model loads, which costs little. Gathering codes takes a step on the CPU, and on
//! WebGPU, onnxruntime-web's plain build mixes up two such results of one shape: it uploads the second into the buffer
//! of the first before that has been read.

use super::candidate::Candidate;
use super::original::Original;
use std::collections::BTreeMap;

/// As floats, a larger table would cost too much memory.
const MOST_VALUES: u64 = 1 << 24;

pub fn mark_small(original: &Original, candidates: &mut [Candidate]) {
    let row_length = |candidate: &Candidate| {
        let channels = candidate.channels(original).ok().filter(|_| candidate.feeds(original, "Gather"))?;
        candidate.count().checked_div(channels.count)
    };
    // A tied table stays codes in any case.
    let rank = |candidate: &Candidate| (candidate.layer_kind(original).is_some(), candidate.count());
    let mut largest = BTreeMap::new();
    for index in 0..candidates.len() {
        let Some(length) = row_length(&candidates[index]) else { continue };
        let most = largest.entry(length).or_insert(index);
        if *most == index {
            continue;
        }
        let is_larger = rank(&candidates[index]) > rank(&candidates[*most]);
        let lesser = if is_larger { std::mem::replace(most, index) } else { index };
        let (is_tied, count) = rank(&candidates[lesser]);
        candidates[lesser].is_small_table = !is_tied && count <= MOST_VALUES;
    }
}
