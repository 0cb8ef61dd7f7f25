//! The readers. Each turns a file into a catalog.

pub mod onnx;
pub mod safetensors;
