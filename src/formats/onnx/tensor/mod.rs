//! One tensor: what its message says, whether that holds together, and how to write it back.

pub mod encode;
pub mod external;
pub mod header;
#[cfg(any(test, target_arch = "wasm32"))]
pub mod plain;
pub mod sparse;
pub mod standalone;
mod storage;
pub mod unpack;
