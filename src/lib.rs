//! The core of `onnx-tensors`: parsing, validation and arithmetic over bytes that a [`job::Host`]
//! supplies. `docs/architecture.md` follows one read through these modules.

pub mod analysis;
#[cfg(target_arch = "wasm32")]
mod bindings;
pub mod decode;
pub mod dtype;
pub mod error;
pub mod job;
pub mod kernels;
pub mod limits;
pub mod minifloat;
pub mod model;
pub mod quant;
pub mod shape;
pub mod tensor;
pub mod text;
pub mod wire;

/// The messages of `proto/`.
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));

    pub mod tensorflow {
        include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
    }
}
