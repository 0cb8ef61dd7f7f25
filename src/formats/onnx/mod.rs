//! ONNX: its wire format, standalone messages, shapes, the graph and its quantization.

pub mod catalog;
mod consumer;
pub mod graph;
pub mod label;
mod links;
mod purpose;
pub mod quant;
mod shape;
pub mod tensor;
#[cfg(test)]
mod testing;
pub mod usage;
mod walk;
pub mod wire;

/// The messages of `proto/`.
#[allow(clippy::enum_variant_names, reason = "the names are ONNX's")]
pub mod proto {
    include!(concat!(env!("OUT_DIR"), "/onnx.rs"));

    pub mod tensorflow {
        include!(concat!(env!("OUT_DIR"), "/tensorflow.rs"));
    }
}
