//! Dequantization. Every stretch is rounded up to whole steps, and the next one overwrites what
//! spilled, so a row of three costs one vector and no scalar tail.
//!
//! These use raw pointers because a bounds check for each stretch costs as much as a short one.

use super::packed::{halves, look_up_high_first, planes};
use super::{zip8, zip16};
use crate::base::dtype::DType::{Int4, Int8, Uint4, Uint8};
use crate::kernels::{Affine, Format, SLACK, Stretches, Unscaled};
use bytemuck::cast;
use core::arch::wasm32::*;
use std::hint::black_box;

/// The common quantized formats are scaled straight from their bytes, which saves storing and
/// loading every code as a float.
pub fn fuses(format: Format) -> bool {
    matches!(format, Format::Plain(Int8 | Uint8 | Int4 | Uint4) | Format::Fp4 | Format::Nf4)
}

/// # Safety
/// `at` must be valid for 16 bytes.
#[inline(always)]
unsafe fn load<T>(at: *const T) -> v128 {
    // SAFETY: the caller's promise; wasm loads need no alignment.
    unsafe { v128_load(at.cast()) }
}

/// Scales `start..end`, in steps of `VECTORS` vectors, with the parameters that `affine` gives for
/// a step's distance from `start` and a distance within the step. Kept apart, the second becomes
/// the constant offset of a load.
///
/// # Safety
/// `out` must be valid up to `end + SLACK`.
#[inline(always)]
unsafe fn stretch<const VECTORS: usize>(
    codes: &impl Fn(usize) -> [v128; VECTORS],
    out: *mut f32,
    (start, end): (usize, usize),
    affine: impl Fn(usize, usize) -> (v128, v128),
) {
    let mut at = start;
    loop {
        let codes = codes(at);
        // Spelled out, since a build for size unrolls no loop.
        macro_rules! vectors {
            ($($i:literal)*) => {$(
                if let Some(&code) = codes.get($i) {
                    let (zero, scale) = affine(at - start, 4 * $i);
                    // SAFETY: a step is no longer than `SLACK`.
                    unsafe { v128_store(out.add(at).add(4 * $i).cast(), f32x4_mul(f32x4_sub(code, zero), scale)) }
                }
            )*};
        }
        vectors!(0 1 2 3 4 5 6 7);
        at += 4 * VECTORS;
        if at >= end {
            break;
        }
    }
}

/// `codes` is asked only for steps that start below `stretches.count`. It gives each code plus
/// `offset`, which is added to the zero point to make up for that.
#[inline(always)]
fn walk<const BY_ROW: bool, const VECTORS: usize>(
    out: &mut [f32],
    Stretches { count, length, mut phase }: Stretches,
    (affine, offset): (Affine, Option<f32>),
    codes: impl Fn(usize) -> [v128; VECTORS],
) {
    let parameters = affine.zeros.len().min(affine.scales.len());
    assert!(count > 0 && phase < length && out.len() >= count + SLACK);
    assert!(!BY_ROW || parameters >= length.min(phase + count) + SLACK);
    let (out, zeros, scales) = (out.as_mut_ptr(), affine.zeros.as_ptr(), affine.scales.as_ptr());
    let offset = offset.map(|offset| black_box(f32x4_splat(offset)));
    let shifted = |zero| if let Some(offset) = offset { f32x4_add(zero, offset) } else { zero };
    let (mut start, mut run) = (0, 0);
    while start < count && run < parameters {
        let span = (start, count.min(start + length - phase));
        // SAFETY: the asserts cover `out` and a row's parameters, and the loop's test a run's.
        unsafe {
            if BY_ROW {
                let row = |values: *const f32, step: usize, i| load(values.add(phase + step).add(i));
                stretch(&codes, out, span, |step, i| (shifted(row(zeros, step, i)), row(scales, step, i)));
            } else {
                let affine = (
                    shifted(v128_load32_splat(zeros.add(run).cast())),
                    v128_load32_splat(scales.add(run).cast()),
                );
                stretch(&codes, out, span, |_, _| affine);
                run += 1;
            }
        }
        (start, phase) = (span.1, 0);
    }
}

#[inline(always)]
fn scale<const BY_ROW: bool>(codes: Unscaled, out: &mut [f32], stretches: Stretches, affine: Affine) {
    let (format, bytes) = match codes {
        Unscaled::Stored(format, bytes) => (format, bytes),
        Unscaled::Decoded(values) => {
            assert!(values.len() >= stretches.count + SLACK);
            // SAFETY: a step starts below the count, and is no longer than `SLACK`.
            let vector = |at: usize| unsafe { load(values.as_ptr().add(at)) };
            return if stretches.length < 16 {
                walk::<BY_ROW, 1>(out, stretches, (affine, None), |at| [vector(at)])
            } else {
                walk::<BY_ROW, 4>(out, stretches, (affine, None), |at| {
                    [vector(at), vector(at + 4), vector(at + 8), vector(at + 12)]
                })
            };
        }
    };
    assert!(
        fuses(format) && bytes.len() >= format.storage().byte_length(stretches.count as u64) as usize + SLACK
    );
    // SAFETY: a step starts within the count's bytes, and loads no more than `SLACK` from there.
    let sixteen = |at: usize| unsafe { load(bytes.as_ptr().add(at)) };
    let (zero, mask, dtype) = (u8x16_splat(0), black_box(u8x16_splat(0x0f)), format.storage());
    // Integers are not converted. Flipping the sign bit makes them unsigned, and they are then
    // set into the mantissa of a float whose last place there is worth 1.
    let sign: u8 = if dtype.is_signed_integer() { 1 << (dtype.bits() - 1) } else { 0 };
    match format {
        Format::Plain(Int8 | Uint8) => {
            let [flip, exponent] = black_box([u8x16_splat(sign), u16x8_splat(0x4b00)]);
            let floats = |codes| {
                let [first, second] = zip8(v128_xor(codes, flip), zero);
                [zip16(first, exponent), zip16(second, exponent)]
            };
            let affine = (affine, Some(8_388_608.0 + f32::from(sign)));
            walk::<BY_ROW, 8>(out, stretches, affine, |at| {
                cast([floats(sixteen(at)), floats(sixteen(at + 16))])
            });
        }
        Format::Plain(_) => {
            let [flip, exponent] = black_box([u8x16_splat(sign * 0x11), u8x16_splat(0x43)]);
            let floats = |codes| {
                let [first, second] = zip8(codes, exponent);
                [zip16(zero, first), zip16(zero, second)]
            };
            walk::<BY_ROW, 8>(out, stretches, (affine, Some(128.0 + f32::from(sign))), |at| {
                let (low, high) = halves(v128_xor(sixteen(at / 2), flip), mask);
                let [first, second] = zip8(low, high);
                cast([floats(first), floats(second)])
            });
        }
        _ => {
            let planes = planes(format);
            walk::<BY_ROW, 8>(out, stretches, (affine, None), |at| {
                cast(look_up_high_first(planes, sixteen(at / 2), mask))
            });
        }
    }
}

pub fn scale_runs(codes: Unscaled, out: &mut [f32], runs: Stretches, affine: Affine) {
    scale::<false>(codes, out, runs, affine);
}

pub fn scale_rows(codes: Unscaled, out: &mut [f32], rows: Stretches, affine: Affine) {
    scale::<true>(codes, out, rows, affine);
}
