//! The inner loops of writing. As with the others, `tests.rs` compares each with its twin bit for bit.
//!
//! The 4-bit kernels take a tile of [`BLOCK`] rows, of which each column is one block. Four blocks then
//! fill the lanes of a vector, and no sum runs across lanes. A tile's width is a multiple of 4.

#[cfg_attr(target_feature = "simd128", allow(dead_code, reason = "some only stand in for their SIMD twins"))]
mod scalar;
#[cfg(target_feature = "simd128")]
mod simd;
#[cfg(all(test, target_arch = "wasm32"))]
mod tests;

#[cfg(not(target_feature = "simd128"))]
use scalar as chosen;
#[cfg(target_feature = "simd128")]
use simd as chosen;

pub use chosen::{raise_magnitudes, search_scales, to_float16, to_int4, to_int8};

/// The values that share a 4-bit scale.
pub const BLOCK: usize = 32;
/// The codes of one block, the first in the low half of the first byte. 8 stands for zero.
pub type Packed = [u8; BLOCK / 2];

/// Where the search tries to put a block's largest value, among the codes -8 to 7. onnxruntime always puts
/// it at -8. Beyond that it is clipped, and the others get finer steps.
pub const PEAK_CODES: [f32; 6] = [-6.9, -7.3, -7.7, -8.0, -8.4, -8.9];

/// Anything smaller counts as zero, so that its reciprocal is finite.
pub const SMALLEST: f32 = 1e-36;
