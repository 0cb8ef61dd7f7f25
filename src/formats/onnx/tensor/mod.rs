//! One tensor: what its message says, whether that holds together, and how to write it back.

pub mod encode;
pub mod external;
pub mod header;
pub mod plain;
pub mod sparse;
pub mod standalone;
mod storage;
pub mod unpack;
