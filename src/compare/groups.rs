//! Brings together what has the same key in two models, without a map.

/// A key, a side (0 for the reference, 1 for the candidate) and an index.
pub type Keyed = [u64; 3];

/// Calls `visit` with the ascending indices that each side has under a key, wherever both have some.
pub fn for_each_group(mut keyed: Vec<Keyed>, visit: &mut dyn FnMut(&[usize], &[usize])) {
    keyed.sort_unstable();
    let mut sides = [Vec::new(), Vec::new()];
    for (i, &[key, side, index]) in keyed.iter().enumerate() {
        sides[side as usize].push(index as usize);
        if keyed.get(i + 1).is_none_or(|next| next[0] != key) {
            if sides.iter().all(|indices| !indices.is_empty()) {
                visit(&sides[0], &sides[1]);
            }
            sides.iter_mut().for_each(Vec::clear);
        }
    }
}
