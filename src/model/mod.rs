//! A whole model: its graphs flattened, its tensors listed, and its tensors paired with another's.

pub mod catalog;
pub mod graph;
pub mod pairing;
pub mod storage;
mod walk;
