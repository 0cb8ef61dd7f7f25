//! A whole model: its graphs flattened, its tensors listed, and its tensors paired with another's.

pub mod catalog;
pub mod pairing;
pub mod storage;
