//! Types of whole bytes that SIMD128 converts directly.

use super::{map_chunks, zip8, zip16};
use crate::dtype::DType;
use bytemuck::cast;
use core::arch::wasm32::*;

#[inline(always)]
fn from_signed_16(words: v128) -> [v128; 2] {
    [f32x4_convert_i32x4(i32x4_extend_low_i16x8(words)), f32x4_convert_i32x4(i32x4_extend_high_i16x8(words))]
}

#[inline(always)]
fn from_unsigned_16(words: v128) -> [v128; 2] {
    let [low, high] = zip16(words, u8x16_splat(0));
    [f32x4_convert_i32x4(low), f32x4_convert_i32x4(high)]
}

#[inline(always)]
fn from_signed_8(bytes: v128) -> [[v128; 2]; 2] {
    [from_signed_16(i16x8_extend_low_i8x16(bytes)), from_signed_16(i16x8_extend_high_i8x16(bytes))]
}

#[inline(always)]
fn from_unsigned_8(bytes: v128) -> [[v128; 2]; 2] {
    let [low, high] = zip8(bytes, u8x16_splat(0));
    [from_unsigned_16(low), from_unsigned_16(high)]
}

#[inline(always)]
fn from_float64([low, high]: [v128; 2]) -> v128 {
    i64x2_shuffle::<0, 2>(f32x4_demote_f64x2_zero(low), f32x4_demote_f64x2_zero(high))
}

pub fn whole_bytes(dtype: DType, bytes: &[u8], out: &mut [f32]) -> usize {
    match dtype {
        DType::Int8 => map_chunks::<16, 16, _, _>(bytes, out, |x| from_signed_8(cast(x))),
        DType::Uint8 => map_chunks::<16, 16, _, _>(bytes, out, |x| from_unsigned_8(cast(x))),
        DType::Bool => {
            map_chunks::<16, 16, _, _>(bytes, out, |x| from_unsigned_8(u8x16_min(cast(x), u8x16_splat(1))))
        }
        DType::Int16 => map_chunks::<16, 8, _, _>(bytes, out, |x| from_signed_16(cast(x))),
        DType::Uint16 => map_chunks::<16, 8, _, _>(bytes, out, |x| from_unsigned_16(cast(x))),
        DType::Bfloat16 => map_chunks::<16, 8, _, _>(bytes, out, |x| zip16(u8x16_splat(0), cast(x))),
        DType::Int32 => map_chunks::<16, 4, _, _>(bytes, out, |x| f32x4_convert_i32x4(cast(x))),
        DType::Uint32 => map_chunks::<16, 4, _, _>(bytes, out, |x| f32x4_convert_u32x4(cast(x))),
        DType::Float32 => map_chunks::<16, 4, _, _>(bytes, out, |x| x),
        DType::Float64 => map_chunks::<32, 4, _, _>(bytes, out, |x| from_float64(cast(x))),
        // SIMD128 has no conversion from 64-bit integers.
        _ => 0,
    }
}
