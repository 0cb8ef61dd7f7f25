//! Drives the core on a strict host. A target fails by panicking, hanging or taking much memory.

pub mod decode;
pub mod host;
pub mod mutate;

use std::hash::{DefaultHasher, Hash, Hasher};

/// Slices and other arguments come from the input's hash, so that an input stays a plain file.
pub fn choices(input: &[u8]) -> fastrand::Rng {
    let mut hasher = DefaultHasher::new();
    input.hash(&mut hasher);
    fastrand::Rng::with_seed(hasher.finish())
}
