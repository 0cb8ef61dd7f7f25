//! The ways in which a tensor may be several of the other model's, joined: Q, K and V, say.

use super::fingerprint::Cut;
use super::member::fits;
use crate::base::dims;

/// Q, K and V are three, and the gates of an LSTM four.
const MOST_PARTS: usize = 4;
/// Lengths of parts along one axis. Grouped-query attention has two.
const MOST_LENGTHS: usize = 4;
/// A stack of experts may have more parts, each one index of the first axis.
const MOST_STACKED: u64 = 512;
const MOST_CUTS: usize = 32;

/// Adds the cuts of each way to fill `left` indices from `start` on. Returns whether there is one.
fn tile(lengths: &[u64], axis: usize, start: u64, left: u64, parts: usize, cuts: &mut Vec<Cut>) -> bool {
    let mut is_filled = left == 0;
    for &length in lengths.iter().filter(|&&length| parts > 0 && length <= left) {
        if tile(lengths, axis, start + length, left - length, parts - 1, cuts) {
            let cut = Cut { axis, start, length };
            if !cuts.contains(&cut) && cuts.len() < MOST_CUTS {
                cuts.push(cut);
            }
            is_filled = true;
        }
    }
    is_filled
}

/// The cuts of a tensor that fit one of the shapes of `parts`, and that others of them can complete.
pub fn cuts(shape: &[u64], parts: &[&[u64]]) -> Vec<Cut> {
    let (count, mut cuts) = (dims::count(shape), Vec::new());
    for (axis, &size) in shape.iter().enumerate().filter(|_| count > 0) {
        let (mut cut_shape, mut lengths) = (shape.to_vec(), Vec::new());
        for part in parts {
            let length = dims::count(part) / (count / size).max(1);
            if (1..size).contains(&length) && !lengths.contains(&length) && lengths.len() < MOST_LENGTHS {
                cut_shape[axis] = length;
                lengths.extend((fits(&cut_shape, part) != (false, false)).then_some(length));
            }
        }
        if axis == 0 && shape.len() > 2 && size <= MOST_STACKED && lengths.contains(&1) {
            return (0..size).map(|start| Cut { axis, start, length: 1 }).collect();
        }
        tile(&lengths, axis, 0, size, MOST_PARTS, &mut cuts);
    }
    cuts
}
