//! The block types of ggml, which GGUF files hold. A block has a fixed number of elements and carries its own
//! scales. [`scalar`] gives the layout of each.

mod codebooks;
mod entries;
#[cfg(any(test, not(target_feature = "simd128")))]
mod scalar;
#[cfg(target_feature = "simd128")]
mod simd;
#[cfg(test)]
mod tests;

#[cfg(not(target_feature = "simd128"))]
use scalar::decode_blocks;
#[cfg(target_feature = "simd128")]
use simd::decode_blocks;

use crate::base::encoding::Encoded;

/// The facts about a block type.
pub struct Layout {
    /// ggml's, in lower case.
    pub name: &'static str,
    /// Its number in a file.
    pub id: u32,
    pub elements: usize,
    pub bytes: usize,
    /// Of each code, rounded up.
    pub bits: u32,
}

macro_rules! block_types {
    ($($variant:ident $name:literal $id:literal $elements:literal $bytes:literal $bits:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
        #[allow(non_camel_case_types, reason = "the names are ggml's")]
        pub enum BlockType { $($variant,)* }

        impl BlockType {
            pub const ALL: &[Self] = &[$(Self::$variant,)*];
            const LAYOUTS: &[Layout] =
                &[$(Layout { name: $name, id: $id, elements: $elements, bytes: $bytes, bits: $bits },)*];
        }
    };
}

block_types! {
    // The name, the id, a block's elements and bytes, and a code's bits.
    Q4_0 "q4_0" 2 32 18 4,
    Q4_1 "q4_1" 3 32 20 4,
    Q5_0 "q5_0" 6 32 22 5,
    Q5_1 "q5_1" 7 32 24 5,
    Q8_0 "q8_0" 8 32 34 8,
    Q2_K "q2_k" 10 256 84 2,
    Q3_K "q3_k" 11 256 110 3,
    Q4_K "q4_k" 12 256 144 4,
    Q5_K "q5_k" 13 256 176 5,
    Q6_K "q6_k" 14 256 210 6,
    IQ2_XXS "iq2_xxs" 16 256 66 2,
    IQ2_XS "iq2_xs" 17 256 74 2,
    IQ3_XXS "iq3_xxs" 18 256 98 3,
    IQ1_S "iq1_s" 19 256 50 2,
    IQ4_NL "iq4_nl" 20 32 18 4,
    IQ3_S "iq3_s" 21 256 110 3,
    IQ2_S "iq2_s" 22 256 82 2,
    IQ4_XS "iq4_xs" 23 256 136 4,
    IQ1_M "iq1_m" 29 256 56 2,
    TQ1_0 "tq1_0" 34 256 54 2,
    TQ2_0 "tq2_0" 35 256 66 2,
    Mxfp4 "mxfp4" 39 32 17 4,
    Nvfp4 "nvfp4" 40 64 36 4,
    Q1_0 "q1_0" 41 128 18 1,
    Q2_0 "q2_0" 42 64 18 2,
}

impl BlockType {
    pub fn layout(self) -> &'static Layout {
        &Self::LAYOUTS[self as usize]
    }
}

const LARGEST_BLOCK: usize = 256;
/// What the codes of IQ4_NL and IQ4_XS stand for.
const NON_LINEAR: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/// Twice the values of float4e2m1, with no negative zero. The scales of MXFP4 and NVFP4 are halved to match.
const FP4_DOUBLED: [i8; 16] = [0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12];

/// Fills `out` with the elements of whole blocks, from element `first` of the first block on.
pub fn decode(kind: BlockType, mut bytes: &[u8], mut first: usize, mut out: &mut [f32]) {
    let layout = kind.layout();
    while !out.is_empty() {
        let (mut blocks, mut count) = (1, out.len().min(layout.elements - first));
        if count == layout.elements {
            blocks = out.len() / layout.elements;
            count *= blocks;
            decode_blocks(kind, bytes, &mut out[..count]);
        } else {
            let mut block = [0.0; LARGEST_BLOCK];
            decode_blocks(kind, bytes, &mut block[..layout.elements]);
            out[..count].copy_from_slice(&block[first..][..count]);
        }
        (bytes, first, out) = (&bytes[blocks * layout.bytes..], 0, &mut out[count..]);
    }
}

#[inline(always)]
fn u16_at(block: &[u8], offset: usize) -> u16 {
    bytemuck::pod_read_unaligned(&block[offset..offset + 2])
}

#[inline(always)]
fn u32_at(block: &[u8], offset: usize) -> u32 {
    bytemuck::pod_read_unaligned(&block[offset..offset + 4])
}

/// A float16. Scales are often subnormal, and processors multiply those slowly, so they go by way of an integer.
#[inline(always)]
fn half(bits: u16) -> f32 {
    let (sign, rest) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
    let magnitude = match rest {
        0x0400..0x7c00 => (rest << 13) + (112 << 23),
        ..0x0400 => (rest as i32 as f32 / (1 << 24) as f32).to_bits(),
        _ => rest << 13 | 0xff << 23,
    };
    f32::from_bits(sign | magnitude)
}

#[inline(always)]
fn half_at(block: &[u8], offset: usize) -> f32 {
    half(u16_at(block, offset))
}

/// 2^(exponent - 128). Unlike in float8e8m0, 255 is a number.
#[inline(always)]
fn mxfp4_scale(exponent: u8) -> f32 {
    f32::from_bits(if exponent < 2 { 1 << (21 + exponent) } else { u32::from(exponent - 1) << 23 })
}

/// Half of a float8e4m3fn without its sign. ggml takes that type's NaN for 0.
#[inline(always)]
fn nvfp4_scale(byte: u8) -> f32 {
    if byte == 0x7f { 0.0 } else { half(u16::from(byte & 0x7f) << 7) * 128.0 }
}
