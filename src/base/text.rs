//! Text from a file: made fit for a caller or a message, and looked up.

use std::fmt::Display;
use std::hash::{DefaultHasher, Hasher};
use std::ops::Range;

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

/// Such as `2, 3`.
pub fn joined<T: Display>(items: &[T]) -> String {
    let mut text = String::new();
    for (i, item) in items.iter().enumerate() {
        text += &format!("{}{item}", if i > 0 { ", " } else { "" });
    }
    text
}

/// Such as `[2, 3]`.
pub fn list<T: Display>(items: &[T]) -> String {
    format!("[{}]", joined(items))
}

/// The same for the same bytes, in any model that one process opens.
pub fn hash(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

/// One hash from two.
pub fn mix(first: u64, second: u64) -> u64 {
    (first.rotate_left(29) ^ second).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(32).wrapping_add(first)
}

/// Numbers names from 0, in the order in which they are first seen. A model can have millions, so they are
/// kept in one buffer, and not each in an allocation of its own as the keys of a `HashMap` would be.
#[derive(Default)]
pub struct Interner {
    text: Vec<u8>,
    /// Where each name lies in the text.
    names: Vec<Range<usize>>,
    /// A hash and one more than an id, or zeros. At most half are taken, and their number is a power of two.
    table: Vec<(u32, u32)>,
}

impl Interner {
    /// The place in the table that has the name, or is free for it.
    fn place(&self, name: Option<&[u8]>, hash: u32) -> usize {
        let mut place = hash as usize;
        loop {
            place &= self.table.len() - 1;
            let (known, next) = self.table[place];
            if next == 0 || known == hash && name == Some(&self.text[self.names[next as usize - 1].clone()]) {
                return place;
            }
            place += 1;
        }
    }

    pub fn id(&mut self, name: &[u8]) -> usize {
        if 2 * self.names.len() >= self.table.len() {
            let larger = vec![(0, 0); (2 * self.table.len()).max(8)];
            for slot in std::mem::replace(&mut self.table, larger) {
                if slot.1 > 0 {
                    let place = self.place(None, slot.0);
                    self.table[place] = slot;
                }
            }
        }
        let hash = hash(name) as u32;
        let place = self.place(Some(name), hash);
        if self.table[place].1 == 0 {
            self.names.push(self.text.len()..self.text.len() + name.len());
            self.text.extend_from_slice(name);
            self.table[place] = (hash, self.names.len() as u32);
        }
        self.table[place].1 as usize - 1
    }

    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.table.first()?;
        (self.table[self.place(Some(name), hash(name) as u32)].1 as usize).checked_sub(1)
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
