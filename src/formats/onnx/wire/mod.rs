//! The protobuf wire format, and the scanner that walks it without touching weights.

pub mod fragment;
pub mod open;
pub mod scanner;
pub mod schema;
mod signs;
mod sniff;
mod strides;
#[cfg(test)]
mod tests;
mod windows;
