//! Sorting. The standard sort takes 3 KB of code for each type of item, so all go through one copy.

use std::cmp::Ordering;

/// What to sort by: the first number, and then the second.
pub type Key = (u64, u64);

/// The indices of the items, in ascending order of their keys. Items with equal keys stay in order.
pub fn order<T>(items: &[T], key: impl Fn(&T) -> Key) -> Vec<usize> {
    positions(items.len(), &|index| key(&items[index]), &|_, _| Ordering::Equal)
}

pub fn sorted<T: Copy>(items: &[T], key: impl Fn(&T) -> Key) -> Vec<T> {
    order(items, key).into_iter().map(|index| items[index]).collect()
}

/// The positions from 0 to `count`, by their keys, then by `compare`, and then in ascending order.
#[inline(never)]
pub fn positions(
    count: usize,
    key: &dyn Fn(usize) -> Key,
    compare: &dyn Fn(usize, usize) -> Ordering,
) -> Vec<usize> {
    let mut keyed: Vec<(Key, usize)> = (0..count).map(|position| (key(position), position)).collect();
    keyed.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| compare(a.1, b.1)).then(a.1.cmp(&b.1)));
    keyed.iter().map(|&(_, position)| position).collect()
}
