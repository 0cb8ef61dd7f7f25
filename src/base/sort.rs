//! Sorting by numbers. The standard sort takes 3 KB of code for each type of item, so all go through this one.

/// What to sort by: the first number, and then the second.
pub type Key = (u64, u64);

/// The indices of the items, in ascending order of their keys. Items with equal keys stay in order.
pub fn order<T>(items: &[T], key: impl Fn(&T) -> Key) -> Vec<usize> {
    order_of_keys(items.len(), &|index| key(&items[index]))
}

pub fn sorted<T: Copy>(items: &[T], key: impl Fn(&T) -> Key) -> Vec<T> {
    order(items, key).into_iter().map(|index| items[index]).collect()
}

#[inline(never)]
fn order_of_keys(count: usize, key: &dyn Fn(usize) -> Key) -> Vec<usize> {
    let mut keyed: Vec<(Key, usize)> = (0..count).map(|index| (key(index), index)).collect();
    keyed.sort_unstable();
    keyed.iter().map(|&(_, index)| index).collect()
}
