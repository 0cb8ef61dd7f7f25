//! The inner loops. Each exists twice: in [`scalar`], plainly correct, and in `simd`, which ships.
//! `tests.rs` compares the two bit for bit, running as wasm.

pub mod ggml;
pub mod lanes;
#[cfg(feature = "run")]
pub mod panels;
#[cfg(feature = "write")]
pub mod quantize;
#[cfg_attr(target_feature = "simd128", allow(dead_code, reason = "some only stand in for their SIMD twins"))]
pub mod scalar;
#[cfg(target_feature = "simd128")]
pub mod simd;
#[cfg(all(test, target_arch = "wasm32"))]
mod tests;
pub mod tolerance;

#[cfg(not(target_feature = "simd128"))]
use scalar as chosen;
#[cfg(target_feature = "simd128")]
use simd as chosen;

pub use chosen::{
    accumulate, accumulate_columns, combine, decode, every_nth, find_nonzero, first_equal, first_misplaced,
    fuses, largest_magnitude, scale_rows, scale_runs, summarize, summarize_columns, transpose_columns,
    varints, widen_to_bytes,
};

use crate::base::dtype::DType;
use crate::base::encoding::Encoded;

/// Elements past the end of their buffers that the scaling kernels may read and overwrite. It
/// spares them a scalar tail after each row, which would dominate short rows.
pub const SLACK: usize = 32;

/// Transposes a matrix whose elements are 1, 2, 4, 8 or 16 bytes wide.
pub fn transpose(source: &[u8], rows: usize, columns: usize, target: &mut [u8]) {
    transpose_columns(source, columns, (rows, columns), target);
}

/// How stored bits stand for a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
pub enum Format {
    Plain(DType),
    /// bitsandbytes' 4-bit tables. Their first element is in a byte's high half.
    Fp4,
    Nf4,
    /// Blocks that carry their own scales. They have kernels of their own, in [`ggml`].
    Blocks(ggml::BlockType),
}

impl Format {
    /// A dtype with the same width. Blocks are stored as bytes.
    pub fn storage(self) -> DType {
        match self {
            Format::Plain(dtype) => dtype,
            Format::Fp4 | Format::Nf4 => DType::Uint4,
            Format::Blocks(_) => DType::Uint8,
        }
    }
}

/// What the scaling kernels take, with [`SLACK`] behind the last element that is used.
#[derive(Clone, Copy)]
pub enum Unscaled<'a> {
    Decoded(&'a [f32]),
    /// In a format that [`fuses`], from a whole byte on. No stretch may start inside a byte, and
    /// the zero points of integers must be integers of at most 16 bits.
    Stored(Format, &'a [u8]),
}

impl Unscaled<'_> {
    #[inline]
    pub fn skip(self, count: usize) -> Self {
        match self {
            Self::Decoded(values) => Self::Decoded(&values[count..]),
            Self::Stored(format, bytes) => {
                Self::Stored(format, &bytes[count * format.storage().bits() as usize / 8..])
            }
        }
    }
}

/// Zero points and scales, with [`SLACK`] behind the last that is used.
#[derive(Clone, Copy)]
pub struct Affine<'a> {
    pub zeros: &'a [f32],
    pub scales: &'a [f32],
}

impl Affine<'_> {
    pub fn skip(self, count: usize) -> Self {
        Self { zeros: &self.zeros[count..], scales: &self.scales[count..] }
    }
}

/// `count` elements in stretches of `length`, the first of which lacks its first `phase` elements.
#[derive(Clone, Copy, Debug)]
pub struct Stretches {
    pub count: usize,
    pub length: usize,
    pub phase: usize,
}

/// Arithmetic between a value and an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
pub enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// The two halves of a Clip. A NaN value stays.
    AtLeast,
    AtMost,
    /// Rounds the value to the nearest even integer first, as QuantizeLinear does before its zero point.
    RoundAndAdd,
}
