//! Operations on a tensor that the caller holds in memory.

pub mod convert;
pub mod indices;
pub mod npy;
pub mod sparsify;
pub mod transpose;
