//! The same in SIMD128.

use super::{BLOCK, PEAK_CODES, Packed, SMALLEST, scalar};
use bytemuck::cast;
use core::arch::wasm32::*;
use std::hint::black_box;

pub fn raise_magnitudes(values: &[f32], largest: &mut [u32]) {
    let ((chunks, rest), (out, out_rest)) = (values.as_chunks::<4>(), largest.as_chunks_mut::<4>());
    for (largest, &chunk) in out.iter_mut().zip(chunks) {
        *largest = cast(u32x4_max(cast(*largest), f32x4_abs(cast(chunk))));
    }
    scalar::raise_magnitudes(rest, out_rest);
}

/// Adding 0.5 leaves the last bit of a float32 at 2^-24, which rounds a subnormal. A normal number is rounded
/// as an integer.
pub fn to_float16(values: &[f32], out: &mut [u16]) {
    let [half, smallest_normal, rebase_and_round, one] =
        black_box([126 << 23, 113 << 23, 0xfffu32.wrapping_sub(112 << 23), 1].map(|lane| u32x4_splat(lane)));
    let four = |values| {
        let magnitude = f32x4_abs(values);
        let subnormal = i32x4_sub(f32x4_add(magnitude, half), half);
        let odd = v128_and(u32x4_shr(magnitude, 13), one);
        let normal = u32x4_shr(i32x4_add(i32x4_add(magnitude, rebase_and_round), odd), 13);
        let code = v128_bitselect(subnormal, normal, i32x4_lt(magnitude, smallest_normal));
        v128_or(code, u32x4_shr(v128_xor(values, magnitude), 16))
    };
    let ((chunks, rest), (out, out_rest)) = (values.as_chunks::<8>(), out.as_chunks_mut::<8>());
    for (codes, &chunk) in out.iter_mut().zip(chunks) {
        let [a, b] = cast(chunk);
        *codes = cast(u16x8_narrow_i32x4(four(a), four(b)));
    }
    scalar::to_float16(rest, out_rest);
}

/// Adding this rounds a small number to an integer, which then stands in the low bits.
const ROUNDER: f32 = (3 << 22) as f32;

pub fn to_int8(values: &[f32], scales: &[f32], out: &mut [u8]) {
    let rounder = black_box(f32x4_splat(ROUNDER));
    let ((chunks, rest), (scales, scales_rest)) = (values.as_chunks::<16>(), scales.as_chunks::<16>());
    let (out, out_rest) = out.as_chunks_mut::<16>();
    for ((codes, &chunk), &scales) in out.iter_mut().zip(chunks).zip(scales) {
        let (values, scales): ([v128; 4], [v128; 4]) = (cast(chunk), cast(scales));
        let four = |i: usize| i32x4_sub(f32x4_add(f32x4_div(values[i], scales[i]), rounder), rounder);
        *codes = cast(i8x16_narrow_i16x8(
            i16x8_narrow_i32x4(four(0), four(1)),
            i16x8_narrow_i32x4(four(2), four(3)),
        ));
    }
    scalar::to_int8(rest, scales_rest, out_rest);
}

#[inline(always)]
fn reciprocal(values: v128) -> v128 {
    v128_and(f32x4_div(f32x4_splat(1.0), values), f32x4_gt(f32x4_abs(values), f32x4_splat(SMALLEST)))
}

pub fn search_scales(tile: &[f32], scales: &mut [f32], errors: &mut [f32]) {
    let (tile, width) = (tile.as_chunks::<4>().0, tile.len() / BLOCK / 4);
    let [zero, lowest, highest] = black_box([0.0, -8.0, 7.0].map(|lane| f32x4_splat(lane)));
    let mut values = [zero; BLOCK];
    for column in 0..width {
        let (mut low, mut high, mut energy) = (zero, zero, zero);
        for (row, value) in values.iter_mut().enumerate() {
            *value = cast(tile[row * width + column]);
            (low, high) = (f32x4_pmin(low, *value), f32x4_pmax(high, *value));
        }
        let peak = v128_bitselect(low, high, f32x4_gt(f32x4_neg(low), high));
        let factor = reciprocal(peak);
        for value in &mut values {
            *value = f32x4_mul(*value, factor);
            energy = f32x4_add(energy, f32x4_mul(*value, *value));
        }
        let (mut explained, mut scale) = (zero, zero);
        // Two candidates at a time, so that one's sums need not wait for their own last addition.
        for &[first, second] in PEAK_CODES.as_chunks::<2>().0 {
            let add = |[products, squares]: [v128; 2], value, peak_code| {
                let code =
                    f32x4_pmin(f32x4_pmax(f32x4_nearest(f32x4_mul(value, peak_code)), lowest), highest);
                [f32x4_add(products, f32x4_mul(value, code)), f32x4_add(squares, f32x4_mul(code, code))]
            };
            let (first, second, mut sums) = (f32x4_splat(first), f32x4_splat(second), [[zero; 2]; 2]);
            for &value in &values {
                sums = [add(sums[0], value, first), add(sums[1], value, second)];
            }
            for [products, squares] in sums {
                let fitted = f32x4_div(products, squares);
                let is_better = f32x4_gt(f32x4_mul(fitted, products), explained);
                explained = v128_bitselect(f32x4_mul(fitted, products), explained, is_better);
                scale = v128_bitselect(fitted, scale, is_better);
            }
        }
        scales.as_chunks_mut::<4>().0[column] = cast(f32x4_mul(scale, peak));
        errors.as_chunks_mut::<4>().0[column] =
            cast(f32x4_mul(f32x4_mul(f32x4_sub(energy, explained), peak), peak));
    }
}

pub fn to_int4(tile: &[f32], scales: &[f32], out: &mut [Packed]) {
    let (tile, width) = (tile.as_chunks::<4>().0, tile.len() / BLOCK / 4);
    let [lowest, highest, rounder] = black_box([-8.0, 7.0, ROUNDER + 8.0].map(|lane| f32x4_splat(lane)));
    for column in 0..width {
        let factor = reciprocal(cast(scales.as_chunks::<4>().0[column]));
        // Each code enters at the top of its block's lane, and has reached its place after eight.
        let mut words = [u32x4_splat(0); 4];
        for (i, word) in words.iter_mut().enumerate() {
            for row in 8 * i..8 * i + 8 {
                let steps = f32x4_mul(cast(tile[row * width + column]), factor);
                let code = f32x4_add(f32x4_pmin(f32x4_pmax(steps, lowest), highest), rounder);
                *word = v128_or(u32x4_shr(*word, 4), i32x4_shl(code, 28));
            }
        }
        let [a, b, c, d]: [[u32; 4]; 4] = cast(words);
        for lane in 0..4 {
            out[4 * column + lane] = cast([a[lane], b[lane], c[lane], d[lane]]);
        }
    }
}
