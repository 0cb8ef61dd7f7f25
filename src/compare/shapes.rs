//! Which shapes can hold the same weight.

use crate::base::collect::CollectVec;
use crate::base::text::hash;

/// Without the axes of size 1, which exporters add and drop freely.
pub fn squeezed(shape: &[u64]) -> Vec<u64> {
    shape.iter().copied().filter(|&size| size != 1).collect_vec()
}

/// The same for any two shapes that may fit each other.
pub fn class_of(shape: &[u64]) -> u64 {
    let mut shape = squeezed(shape);
    if let [.., rows, columns] = &mut shape[..] {
        (*rows, *columns) = (*rows.min(columns), *rows.max(columns));
    }
    hash(bytemuck::cast_slice(&shape))
}

/// Whether it ends in two axes that can be swapped. A kernel of `[out, in, 1, 1]` does.
pub fn is_matrix(mut shape: &[u64]) -> bool {
    while let [rest @ .., 1] = shape {
        shape = rest;
    }
    matches!(shape, [.., rows, _] if *rows != 1)
}

/// How one shape fits another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fit {
    Straight,
    /// With the last two axes of one swapped.
    Transposed,
    /// Both ways.
    Square,
}

pub fn fit(first: &[u64], second: &[u64]) -> Option<Fit> {
    let (mine, mut theirs) = (squeezed(first), squeezed(second));
    let is_straight = mine == theirs;
    if let [.., rows, columns] = &mut theirs[..] {
        std::mem::swap(rows, columns);
    }
    match (is_straight, is_matrix(first) && is_matrix(second) && mine == theirs) {
        (true, true) => Some(Fit::Square),
        // [n, 1] against [1, n] has the same order in memory. Report it as transposed.
        (true, false) if matches!((first, second), ([a, b], [c, d]) if a != b && a == d && b == c) => {
            Some(Fit::Transposed)
        }
        (true, false) => Some(Fit::Straight),
        (false, is_transposed) => is_transposed.then_some(Fit::Transposed),
    }
}
