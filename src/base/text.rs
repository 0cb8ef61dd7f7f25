//! Text from a file: made fit for a caller or a message, and looked up.

use std::collections::HashMap;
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
    hasher.write_u64(seed);
    hasher.write(bytes);
    hasher.finish()
}

/// Numbers names from 0, in the order in which they are first seen.
#[derive(Default)]
pub struct Interner(HashMap<Vec<u8>, usize>);

impl Interner {
    pub fn id(&mut self, name: &[u8]) -> usize {
        let next = self.0.len();
        *self.0.entry(name.to_vec()).or_insert(next)
    }

    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.0.get(name).copied()
    }

    /// Returns whether the name was new.
    pub fn insert(&mut self, name: &[u8]) -> bool {
        self.0.len() == self.id(name)
    }
}
