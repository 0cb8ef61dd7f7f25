//! Groups and sorts indices. Going through indices keeps one copy of the map and of the sort in the module.

use super::sides::Sides;
use crate::base::collect::CollectVec;
use crate::base::sort::positions;
use indexmap::IndexMap;
use std::cmp::Ordering;

/// Indices under hashes. Both stay in the order in which they were added.
#[derive(Default)]
pub struct Groups(IndexMap<u64, Vec<usize>>);

impl Groups {
    /// The index of each item, under its keys.
    pub fn of<T, Keys: IntoIterator<Item = u64>>(items: &[T], keys: impl Fn(usize, &T) -> Keys) -> Self {
        let mut groups = Self::default();
        for (index, item) in items.iter().enumerate() {
            keys(index, item).into_iter().for_each(|key| groups.add(key, index));
        }
        groups
    }

    pub fn add(&mut self, key: u64, index: usize) {
        self.0.entry(key).or_default().push(index);
    }

    pub fn get(&self, key: u64) -> &[usize] {
        self.0.get(&key).map_or(&[], Vec::as_slice)
    }

    pub fn has(&self, key: u64) -> bool {
        !self.get(key).is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &[usize]> {
        self.0.values().map(Vec::as_slice)
    }
}

impl Sides<Groups> {
    /// What each side has under a key, wherever both have something.
    pub fn shared(&self) -> impl Iterator<Item = Sides<&[usize]>> {
        let both = |(&key, _)| Sides::from_fn(|side| self[side].get(key));
        self.reference.0.iter().map(both).filter(|group| !group.candidate.is_empty())
    }
}

/// Equal ones are left in ascending order.
pub fn sort(indices: &mut [usize], compare: &dyn Fn(usize, usize) -> Ordering) {
    let given = indices.to_vec();
    let order = sorted(given.len(), &|a, b| compare(given[a], given[b]).then(given[a].cmp(&given[b])));
    indices.iter_mut().zip(order).for_each(|(index, position)| *index = given[position]);
}

/// The indices from 0 to `count`, sorted.
pub fn sorted(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    positions(count, &|_| (0, 0), compare)
}

/// The indices of the items that pass.
pub fn indices<T>(items: &[T], passes: impl Fn(usize, &T) -> bool) -> Vec<usize> {
    (0..items.len()).filter(|&index| passes(index, &items[index])).collect_vec()
}
