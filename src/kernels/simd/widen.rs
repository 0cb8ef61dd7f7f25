//! Types of whole bytes that SIMD128 converts directly.

use super::{map_chunks, zip8, zip16};
use crate::base::dtype::DType;
use bytemuck::cast;
use core::arch::wasm32::*;
use std::hint::black_box;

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

#[inline(always)]
fn four<V>([a, b, c, d]: [V; 4], convert: impl Fn(V) -> v128) -> [v128; 4] {
    [convert(a), convert(b), convert(c), convert(d)]
}

/// SIMD128 has no conversion from 64-bit integers. But one below 2^51, added to the bits of
/// 1.5 * 2^52, gives that float plus itself. Stops at the first group with a larger one.
fn from_int64(bytes: &[u8], out: &mut [f32], is_signed: bool) -> usize {
    let magic = black_box(f64x2_splat(6_755_399_441_055_744.0));
    let (offset, too_large) = if is_signed { (1 << 51, !0 << 52) } else { (0, !0 << 51) };
    let (offset, too_large) = (i64x2_splat(offset), i64x2_splat(too_large));
    let mut done = 0;
    for (&input, output) in bytes.as_chunks::<32>().0.iter().zip(out.as_chunks_mut::<4>().0) {
        let [low, high]: [v128; 2] = cast(input);
        if v128_any_true(v128_and(v128_or(i64x2_add(low, offset), i64x2_add(high, offset)), too_large)) {
            break;
        }
        *output = cast(from_float64([
            f64x2_sub(i64x2_add(low, magic), magic),
            f64x2_sub(i64x2_add(high, magic), magic),
        ]));
        done += 4;
    }
    done
}

pub fn whole_bytes(dtype: DType, bytes: &[u8], out: &mut [f32]) -> usize {
    let (zero, one) = (u8x16_splat(0), black_box(u8x16_splat(1)));
    let both = |x: [u8; 32], convert: fn(v128) -> [v128; 2]| {
        let [a, b] = cast(x);
        [convert(a), convert(b)]
    };
    match dtype {
        DType::Int8 => map_chunks::<16, 16, _, _>(bytes, out, |x| from_signed_8(cast(x))),
        DType::Uint8 => map_chunks::<16, 16, _, _>(bytes, out, |x| from_unsigned_8(cast(x))),
        DType::Bool => map_chunks::<16, 16, _, _>(bytes, out, |x| from_unsigned_8(u8x16_min(cast(x), one))),
        DType::Int16 => map_chunks::<32, 16, _, _>(bytes, out, |x| both(x, from_signed_16)),
        DType::Uint16 => map_chunks::<32, 16, _, _>(bytes, out, |x| both(x, from_unsigned_16)),
        DType::Bfloat16 => map_chunks::<32, 16, _, _>(bytes, out, |x| {
            let [a, b] = cast(x);
            [zip16(zero, a), zip16(zero, b)]
        }),
        DType::Int32 => {
            map_chunks::<64, 16, _, _>(bytes, out, |x| four(cast(x), |words| f32x4_convert_i32x4(words)))
        }
        DType::Uint32 => map_chunks::<16, 4, _, _>(bytes, out, |x| f32x4_convert_u32x4(cast(x))),
        DType::Float64 => map_chunks::<128, 16, _, _>(bytes, out, |x| four(cast(x), from_float64)),
        DType::Int64 | DType::Uint64 => from_int64(bytes, out, dtype == DType::Int64),
        _ => map_chunks::<16, 4, _, _>(bytes, out, |x| x),
    }
}
