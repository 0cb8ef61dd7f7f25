//! Text from a file: made fit for a caller or a message, and looked up.

use indexmap::IndexSet;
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

/// Where `word` last stands in `text`. The standard search is 2 KB of the download, and names are short.
pub fn find_last(text: &str, word: &str) -> Option<usize> {
    text.as_bytes().windows(word.len()).rposition(|window| window == word.as_bytes())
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

/// Numbers names from 0, in the order in which they are first seen.
#[derive(Default)]
pub struct Interner(IndexSet<Box<[u8]>>);

impl Interner {
    pub fn id(&mut self, name: &[u8]) -> usize {
        self.0.insert_full(name.into()).0
    }

    pub fn get(&self, name: &[u8]) -> Option<usize> {
        self.0.get_index_of(name)
    }

    /// Returns whether the name was new.
    pub fn insert(&mut self, name: &[u8]) -> bool {
        self.0.len() == self.id(name)
    }
}

/// A value for each name. Unlike a map, it adds almost no code for each type of value.
pub struct ByName<T> {
    names: Interner,
    /// In the order in which their names were first seen.
    pub values: Vec<T>,
}

impl<T> Default for ByName<T> {
    fn default() -> Self {
        Self { names: Interner::default(), values: Vec::new() }
    }
}

impl<T> ByName<T> {
    pub fn get(&self, name: &[u8]) -> Option<&T> {
        Some(&self.values[self.names.get(name)?])
    }

    pub fn get_mut(&mut self, name: &[u8]) -> Option<&mut T> {
        Some(&mut self.values[self.names.get(name)?])
    }

    /// The value of a name. A name that is new gets `value()`.
    pub fn get_or_insert(&mut self, name: &[u8], value: impl FnOnce() -> T) -> &mut T {
        let id = self.names.id(name);
        if id == self.values.len() {
            self.values.push(value());
        }
        &mut self.values[id]
    }
}
