//! The core of `onnx-tensors`: parsing, validation and arithmetic over bytes that a [`base::job::Host`]
//! supplies. `docs/architecture.md` follows one read through these modules.

pub mod analysis;
pub mod array;
pub mod base;
#[cfg(target_arch = "wasm32")]
mod bindings;
pub mod decode;
pub mod formats;
pub mod kernels;
pub mod model;
