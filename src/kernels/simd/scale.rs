//! Dequantization. Every stretch is rounded up to whole vectors, and the next one overwrites what
//! spilled, so a row of three costs one vector and no scalar tail.
//!
//! These use raw pointers because a bounds check for each stretch costs as much as a short one.

use crate::kernels::{Affine, SLACK, Stretches};
use core::arch::wasm32::*;

/// From this length on, stretches are done four vectors at a time.
const LONG: usize = 16;

/// # Safety
/// `at` must be valid for four elements.
#[inline(always)]
unsafe fn load(at: *const f32) -> v128 {
    // SAFETY: the caller's promise; wasm loads need no alignment.
    unsafe { v128_load(at.cast()) }
}

/// Scales `start..end`, rounded up to `VECTORS` vectors, with the parameters that `affine` gives
/// for each distance from `start`.
///
/// # Safety
/// Both pointers must be valid up to `end + SLACK`.
#[inline(always)]
unsafe fn stretch<const VECTORS: usize>(
    (codes, out): (*const f32, *mut f32),
    (start, end): (usize, usize),
    affine: impl Fn(usize) -> (v128, v128),
) {
    let vector = |at: usize| {
        let (zero, scale) = affine(at - start);
        // SAFETY: `at + 4` is less than `SLACK` past `end`.
        unsafe { v128_store(out.add(at).cast(), f32x4_mul(f32x4_sub(load(codes.add(at)), zero), scale)) }
    };
    let mut at = start;
    loop {
        vector(at);
        if VECTORS == 4 {
            vector(at + 4);
            vector(at + 8);
            vector(at + 12);
        }
        at += 4 * VECTORS;
        if at >= end {
            break;
        }
    }
}

fn pointers(codes: &[f32], out: &mut [f32], stretches: Stretches) -> (*const f32, *mut f32) {
    assert!(stretches.phase < stretches.length && codes.len().min(out.len()) >= stretches.count + SLACK);
    (codes.as_ptr(), out.as_mut_ptr())
}

#[inline(always)]
fn runs_by<const VECTORS: usize>(codes: &[f32], out: &mut [f32], runs: Stretches, affine: Affine) {
    let pointers = pointers(codes, out, runs);
    let (mut start, mut end) = (0, runs.length - runs.phase);
    for (zero, scale) in affine.zeros.iter().zip(affine.scales) {
        let (zero, scale) = (f32x4_splat(*zero), f32x4_splat(*scale));
        // SAFETY: the stretch ends by `count`, and `pointers` checked the slack behind that.
        unsafe { stretch::<VECTORS>(pointers, (start, end.min(runs.count)), |_| (zero, scale)) };
        if end >= runs.count {
            break;
        }
        (start, end) = (end, end + runs.length);
    }
}

#[inline(always)]
fn rows_by<const VECTORS: usize>(codes: &[f32], out: &mut [f32], rows: Stretches, affine: Affine) {
    let pointers = pointers(codes, out, rows);
    assert!(affine.zeros.len().min(affine.scales.len()) >= rows.length.min(rows.phase + rows.count) + SLACK);
    let (zeros, scales) = (affine.zeros.as_ptr(), affine.scales.as_ptr());
    let (mut start, mut phase) = (0, rows.phase);
    while start < rows.count {
        let end = (start + rows.length - phase).min(rows.count);
        // SAFETY: as for runs; and a place stays within `SLACK` of the last that was checked above.
        unsafe {
            stretch::<VECTORS>(pointers, (start, end), |i| {
                (load(zeros.add(phase + i)), load(scales.add(phase + i)))
            });
        }
        (start, phase) = (end, 0);
    }
}

pub fn scale_runs(codes: &[f32], out: &mut [f32], runs: Stretches, affine: Affine) {
    if runs.length >= LONG {
        runs_by::<4>(codes, out, runs, affine)
    } else {
        runs_by::<1>(codes, out, runs, affine)
    }
}

pub fn scale_rows(codes: &[f32], out: &mut [f32], rows: Stretches, affine: Affine) {
    if rows.length >= LONG {
        rows_by::<4>(codes, out, rows, affine)
    } else {
        rows_by::<1>(codes, out, rows, affine)
    }
}
