//! Puts a weight into the graph in a smaller format.
//!
//! float16 and int8 are undone by a Cast and a Mul, which give the weight under its old name. That needs no
//! newer opset than 7, and runtimes fold it when they load the model. A DequantizeLinear would need opset 13
//! for a scale per channel, and onnxruntime may fuse it into integer arithmetic.
//!
//! A table is gathered first, so only the rows in use are ever floats. That takes standard operators too, since
//! several builds of onnxruntime-web lack GatherBlockQuantized. `formats/onnx/quant/tables.rs` reads it back.

mod float16;
mod int4;
mod int8;
mod steps;
mod writer;

use super::candidate::{Candidate, Packing};
use super::layout::Layout;
use writer::Writer;

pub const MICROSOFT: &[u8] = b"com.microsoft";

/// Gives the bytes of the weight's new codes and scales.
pub fn write(layout: &mut Layout, candidate: &Candidate, packing: &Packing) -> u64 {
    let mut writer = Writer::new(layout, candidate);
    match *packing {
        Packing::Float16 => writer.float16(),
        Packing::Int8 { channels, scales } => writer.int8(channels, scales),
        Packing::Int4 { matrix, rounded } => writer.int4(matrix, rounded),
    }
    writer.finish()
}
