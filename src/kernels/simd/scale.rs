//! Dequantization. Every stretch is rounded up to whole steps, and the next one overwrites what
//! spilled, so a row of three costs one vector and no scalar tail.
//!
//! These use raw pointers because a bounds check for each stretch costs as much as a short one.

use super::packed::{look_up, planes, sixteen_nibbles};
use super::widen::{from_signed_8, from_unsigned_8};
use crate::dtype::DType::{Int4, Int8, Uint4, Uint8};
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
/// each distance from `start`.
///
/// # Safety
/// `out` must be valid up to `end + SLACK`.
#[inline(always)]
unsafe fn stretch<const VECTORS: usize>(
    codes: &impl Fn(usize) -> [v128; VECTORS],
    out: *mut f32,
    (start, end): (usize, usize),
    affine: impl Fn(usize) -> (v128, v128),
) {
    let mut at = start;
    loop {
        let codes = codes(at);
        // Spelled out, since a build for size unrolls no loop.
        macro_rules! vectors {
            ($($i:literal)*) => {$(
                if let Some(&code) = codes.get($i) {
                    let (zero, scale) = affine(at + 4 * $i - start);
                    // SAFETY: a step is no longer than `SLACK`.
                    unsafe { v128_store(out.add(at + 4 * $i).cast(), f32x4_mul(f32x4_sub(code, zero), scale)) }
                }
            )*};
        }
        vectors!(0 1 2 3);
        at += 4 * VECTORS;
        if at >= end {
            break;
        }
    }
}

/// `codes` is asked only for steps that start below `stretches.count`.
#[inline(always)]
fn walk<const BY_ROW: bool, const VECTORS: usize>(
    out: &mut [f32],
    Stretches { count, length, mut phase }: Stretches,
    affine: Affine,
    codes: impl Fn(usize) -> [v128; VECTORS],
) {
    let parameters = affine.zeros.len().min(affine.scales.len());
    assert!(count > 0 && phase < length && out.len() >= count + SLACK);
    assert!(!BY_ROW || parameters >= length.min(phase + count) + SLACK);
    let (out, zeros, scales) = (out.as_mut_ptr(), affine.zeros.as_ptr(), affine.scales.as_ptr());
    let (mut start, mut run) = (0, 0);
    while start < count && run < parameters {
        let span = (start, count.min(start + length - phase));
        // SAFETY: the asserts cover `out` and a row's parameters, and the loop's test a run's.
        unsafe {
            if BY_ROW {
                stretch(&codes, out, span, |i| (load(zeros.add(phase + i)), load(scales.add(phase + i))));
            } else {
                let affine =
                    (v128_load32_splat(zeros.add(run).cast()), v128_load32_splat(scales.add(run).cast()));
                stretch(&codes, out, span, |_| affine);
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
            return if stretches.length < SLACK {
                walk::<BY_ROW, 1>(out, stretches, affine, |at| [vector(at)])
            } else {
                walk::<BY_ROW, 4>(out, stretches, affine, |at| {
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
    let mask = black_box(u8x16_splat(0x0f));
    match format {
        Format::Plain(Int8) => {
            walk::<BY_ROW, 4>(out, stretches, affine, |at| cast(from_signed_8(sixteen(at))))
        }
        Format::Plain(Uint8) => {
            walk::<BY_ROW, 4>(out, stretches, affine, |at| cast(from_unsigned_8(sixteen(at))))
        }
        Format::Plain(dtype) => {
            let sign = u8x16_splat(if dtype == Int4 { 8 } else { 0 });
            walk::<BY_ROW, 4>(out, stretches, affine, |at| {
                let codes = sixteen_nibbles::<false>(sixteen(at / 2), mask);
                cast(from_signed_8(i8x16_sub(v128_xor(codes, sign), sign)))
            });
        }
        Format::Fp4 | Format::Nf4 => {
            let planes = planes(format);
            walk::<BY_ROW, 4>(out, stretches, affine, |at| {
                cast(look_up(planes, sixteen_nibbles::<true>(sixteen(at / 2), mask)))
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
