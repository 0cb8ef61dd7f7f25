//! The one decode path: a [`weight::Weight`] and a [`selection::Selection`] in, windows of values out.

mod codes;
pub mod gather;
pub mod given;
pub mod grid;
pub mod read;
pub mod reader;
pub mod samples;
pub mod selection;
mod stage;
mod steps;
pub mod tiles;
pub mod weight;
pub mod writer;

/// Elements decoded at a time. Their buffers stay in the processor's cache.
pub const WINDOW: u64 = 16 << 10;
