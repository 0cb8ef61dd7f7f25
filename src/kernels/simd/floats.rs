//! Floats of 16, 8 and 6 bits, rebuilt as float32 from their fields.

use super::{map_chunks, zip8, zip16};
use crate::base::dtype::DType;
use crate::base::minifloat::{Minifloat, Specials};
use bytemuck::cast;
use core::arch::wasm32::*;
use std::hint::black_box;

/// Builds the two halves of each float32 in 16-bit lanes, eight values at a time.
///
/// A subnormal is given the smallest normal exponent, whose implicit one is then subtracted.
/// Multiplying by 2^112 would be shorter, but feeds the processor subnormals, which stall Intel's.
#[inline(always)]
fn eight_float16(codes: v128) -> [v128; 2] {
    let magnitude = v128_and(codes, u16x8_splat(0x7fff));
    let is_subnormal = i16x8_lt(magnitude, u16x8_splat(0x0400));
    let is_special = i16x8_gt(magnitude, u16x8_splat(0x7bff));
    let is_nan = i16x8_gt(magnitude, u16x8_splat(0x7c00));
    let rebased = i16x8_add(u16x8_shr(magnitude, 3), u16x8_splat(112 << 7));
    let raised = i16x8_add(rebased, v128_and(is_subnormal, u16x8_splat(1 << 7)));
    let high = v128_or(raised, v128_and(is_special, u16x8_splat(0x7f80)));
    let high = v128_bitselect(u16x8_splat(0x7fc0), high, is_nan);
    let low = v128_andnot(i16x8_shl(codes, 13), is_nan);

    let zero = u8x16_splat(0);
    let values = zip16(low, high);
    let ones = zip16(zero, v128_and(is_subnormal, u16x8_splat(113 << 7)));
    let signs = zip16(zero, v128_xor(codes, magnitude));
    [v128_or(f32x4_sub(values[0], ones[0]), signs[0]), v128_or(f32x4_sub(values[1], ones[1]), signs[1])]
}

/// Nearly all weights are normal numbers, which need only be shifted and rebased. Sixteen at a
/// time are checked for that, and take the long way if one is not.
pub fn float16(bytes: &[u8], out: &mut [f32]) -> usize {
    let [one, upper_exponent, sign_and_fields, rebase] =
        black_box([0x0400, 0x7800, 0x8fff, 112 << 7].map(|lane| u16x8_splat(lane)));
    map_chunks::<32, 16, _, _>(bytes, out, |codes| {
        let [a, b] = cast(codes);
        // Zero only for the lowest and the highest exponent.
        let middling = |codes| v128_and(i16x8_add(codes, one), upper_exponent);
        let normal = |codes| {
            zip16(i16x8_shl(codes, 13), i16x8_add(v128_and(i16x8_shr(codes, 3), sign_and_fields), rebase))
        };
        if i16x8_all_true(i16x8_min(middling(a), middling(b))) {
            [normal(a), normal(b)]
        } else {
            [eight_float16(a), eight_float16(b)]
        }
    })
}

/// Every float of 8 bits or fewer is exactly a bfloat16. For most codes that is the magnitude,
/// shifted and rebased. The eight lowest and eight highest magnitudes, which hold the subnormals
/// and the specials, are corrected from a table.
#[derive(Clone, Copy)]
struct ByteFloats {
    magnitude_mask: v128,
    sign_mask: v128,
    eight: v128,
    factor: v128,
    rebase: v128,
    corrections: [v128; 2],
}

impl ByteFloats {
    fn new(format: Minifloat) -> Self {
        let mask = format.magnitude_mask();
        let (factor, rebase) = (1 << (7 - format.mantissa_bits), (127 - format.bias as u32) << 7);
        let mut corrections = [[0u8; 16]; 2];
        for i in 0..16u32 {
            let magnitude = i.wrapping_sub(8) & mask;
            let correction = (format.decode(magnitude).to_bits() >> 16) ^ (magnitude * factor + rebase);
            [corrections[0][i as usize], corrections[1][i as usize]] = (correction as u16).to_le_bytes();
        }
        Self {
            magnitude_mask: u8x16_splat(mask as u8),
            sign_mask: u8x16_splat(if format.is_signed() { 0x80 } else { 0 }),
            eight: black_box(u8x16_splat(8)),
            factor: u16x8_splat(factor as u16),
            rebase: u16x8_splat(rebase as u16),
            corrections: cast(corrections),
        }
    }

    /// `codes` has each sign in a byte's top bit.
    #[inline(always)]
    fn decode<const ZERO_IS_NAN: bool>(self, codes: v128) -> [[v128; 2]; 2] {
        let zero = u8x16_splat(0);
        let magnitudes = v128_and(codes, self.magnitude_mask);
        let index = v128_and(i8x16_add(codes, self.eight), self.magnitude_mask);
        let mut low = i8x16_swizzle(self.corrections[0], index);
        let mut high = v128_xor(i8x16_swizzle(self.corrections[1], index), v128_and(codes, self.sign_mask));
        if ZERO_IS_NAN {
            let is_nan = i8x16_eq(codes, u8x16_splat(0x80));
            low = v128_xor(low, v128_and(is_nan, u8x16_splat(0xc0)));
            high = v128_xor(high, v128_and(is_nan, u8x16_splat(0x7f)));
        }
        let (magnitudes, corrections) = (zip8(magnitudes, zero), zip8(low, high));
        let first = v128_xor(i16x8_add(i16x8_mul(magnitudes[0], self.factor), self.rebase), corrections[0]);
        let second = v128_xor(i16x8_add(i16x8_mul(magnitudes[1], self.factor), self.rebase), corrections[1]);
        [zip16(zero, first), zip16(zero, second)]
    }
}

/// Sixteen 6-bit codes, one to a byte, with the sign moved to the top bit.
#[inline(always)]
fn unpack_sextets(bytes: [u8; 12]) -> v128 {
    let [a, b, c]: [u32; 3] = cast(bytes);
    let packed = u32x4(a, b, c, 0);
    let words = i8x16_shuffle::<0, 1, 2, 15, 3, 4, 5, 15, 6, 7, 8, 15, 9, 10, 11, 15>(packed, packed);
    let pairs = v128_bitselect(words, i32x4_shl(words, 4), u32x4_splat(0xffff));
    let codes = v128_bitselect(pairs, i16x8_shl(pairs, 2), u16x8_splat(0xff));
    v128_bitselect(i16x8_shl(codes, 2), codes, u8x16_splat(0x80))
}

pub fn by_bytes(dtype: DType, bytes: &[u8], out: &mut [f32]) -> usize {
    let Some(format) = dtype.minifloat() else { return 0 };
    let floats = ByteFloats::new(format);
    if dtype.bits() == 6 {
        map_chunks::<12, 16, _, _>(bytes, out, |x| floats.decode::<false>(unpack_sextets(x)))
    } else if format.specials == Specials::ZeroNan {
        map_chunks::<16, 16, _, _>(bytes, out, |x| floats.decode::<true>(cast(x)))
    } else {
        map_chunks::<16, 16, _, _>(bytes, out, |x| floats.decode::<false>(cast(x)))
    }
}
