//! Text from a file: made fit for a caller or a message, and looked up.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hasher};

const MAX_SHOWN_BYTES: usize = 200;

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The start of a name. One long name can appear in very many messages.
pub fn shortened(bytes: &[u8]) -> String {
    match bytes.split_at_checked(MAX_SHOWN_BYTES) {
        Some((start, rest)) if !rest.is_empty() => lossy(start) + "…",
        _ => lossy(bytes),
    }
}

/// Such as `[2, 3]`.
pub fn list<T: Display>(items: &[T]) -> String {
    let mut text = String::from("[");
    for (i, item) in items.iter().enumerate() {
        text += &format!("{}{item}", if i > 0 { ", " } else { "" });
    }
    text + "]"
}

/// The same for the same bytes and seed, in any model that one process opens.
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish() ^ seed.rotate_left(17).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

/// Numbers names from 0, in the order in which they are first seen. A model can have millions, so they are
/// kept in one buffer, and not each in an allocation of its own as the keys of a `HashMap` would be.
#[derive(Default)]
pub struct Interner {
    text: Vec<u8>,
    /// Where each name ends, and its hash.
    names: Vec<(usize, u32)>,
    /// One more than an id, or 0. At most half are taken, and their number is a power of two.
    table: Vec<u32>,
}

impl Interner {
    /// The place in the table that has the name, or is free for it.
    fn place(&self, name: Option<&[u8]>, hash: u32) -> usize {
        let mut place = hash as usize;
        loop {
            place &= self.table.len() - 1;
            let Some(id) = (self.table[place] as usize).checked_sub(1) else { return place };
            let start = || id.checked_sub(1).map_or(0, |before| self.names[before].0);
            if name
                .is_some_and(|name| self.names[id].1 == hash && self.text[start()..self.names[id].0] == *name)
            {
                return place;
            }
            place += 1;
        }
    }

    pub fn id(&mut self, name: &[u8]) -> usize {
        if 2 * self.names.len() >= self.table.len() {
            self.table = vec![0; (2 * self.table.len()).max(8)];
            for id in 0..self.names.len() {
                let place = self.place(None, self.names[id].1);
                self.table[place] = id as u32 + 1;
            }
        }
        let hash = hash(0, name) as u32;
        let place = self.place(Some(name), hash);
        if self.table[place] == 0 {
            self.text.extend_from_slice(name);
            self.names.push((self.text.len(), hash));
            self.table[place] = self.names.len() as u32;
        }
        self.table[place] as usize - 1
    }

    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.table.first()?;
        (self.table[self.place(Some(name), hash(0, name) as u32)] as usize).checked_sub(1)
    }

    /// Returns whether the name was new.
    pub fn insert(&mut self, name: &[u8]) -> bool {
        self.names.len() == self.id(name)
    }
}

#[cfg(test)]
#[test]
fn an_interner_numbers_names_as_a_map_would() {
    let (mut interner, mut map) = (Interner::default(), std::collections::HashMap::new());
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..20_000 {
        let name: Vec<u8> = (0..random.usize(..6)).map(|_| random.u8(..7)).collect();
        assert_eq!(interner.get(&name), map.get(&name).copied());
        let next = map.len();
        assert_eq!(interner.id(&name), *map.entry(name).or_insert(next));
    }
}
