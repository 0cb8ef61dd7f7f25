//! One tensor: what its message says, whether that holds together, and how to write it back.

pub mod convert;
pub mod dims;
pub mod encode;
pub mod external;
pub mod header;
pub mod indices;
pub mod lone;
pub mod npy;
pub mod sparse;
pub mod sparsify;
pub mod transpose;
pub mod unpack;
