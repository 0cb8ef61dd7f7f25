//! Finds the small tables beside a large one, such as those of positions and token types.
//!
//! They become floats whole when the model loads, which costs little. Gathering codes takes a step on the CPU, and on
//! WebGPU, onnxruntime-web's plain build mixes up two such results of one shape: it uploads the second into the buffer
//! of the first before that has been read.

use super::candidate::Candidate;
use super::original::Original;
use std::collections::BTreeMap;

/// A small table has at most this share of the values of another whose rows are as long.
const SMALL_SHARE: u64 = 4;
/// And at most this many.
const MOST_VALUES: u64 = 1 << 24;

pub fn mark_small(original: &Original, candidates: &mut [Candidate]) {
    let row_length = |candidate: &Candidate| {
        let channels = candidate.channels(original).ok().filter(|_| candidate.feeds(original, "Gather"))?;
        candidate.count().checked_div(channels.count)
    };
    let mut largest = BTreeMap::new();
    for candidate in &*candidates {
        let most = largest.entry(row_length(candidate)).or_insert(0);
        *most = candidate.count().max(*most);
    }
    for candidate in candidates {
        let length = row_length(candidate);
        candidate.is_small_table = length.is_some()
            && candidate.layer_kind(original).is_none()
            && candidate.count() <= MOST_VALUES.min(largest[&length] / SMALL_SHARE);
    }
}
