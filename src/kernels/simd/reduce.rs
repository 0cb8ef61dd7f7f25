//! Sums for statistics and comparisons. They run in float64, two lanes to a vector.

use crate::kernels::lanes::{ColumnErrors, ColumnSummary, Products, Summary};
use crate::kernels::scalar;
use bytemuck::{cast, cast_ref};
use core::arch::wasm32::*;
use std::hint::black_box;

/// Four lanes of float64.
type Wide = [v128; 2];

#[inline(always)]
fn add(a: Wide, b: Wide) -> Wide {
    [f64x2_add(a[0], b[0]), f64x2_add(a[1], b[1])]
}

/// Converts the first or the last two values straight from memory, which saves moving the last two down.
#[inline(always)]
fn load_half(values: &[f32; 4], half: usize) -> v128 {
    // SAFETY: the load is of two of the four values, and needs no alignment.
    unsafe { f64x2_promote_low_f32x4(v128_load64_zero(values.as_ptr().add(half % 2 * 2).cast())) }
}

#[inline(always)]
fn load_wide(values: &[f32; 4]) -> Wide {
    [load_half(values, 0), load_half(values, 1)]
}

#[inline(always)]
fn raised_to(kept: Wide, other: Wide) -> Wide {
    [f64x2_pmax(kept[0], f64x2_abs(other[0])), f64x2_pmax(kept[1], f64x2_abs(other[1]))]
}

#[inline(always)]
fn subtract(a: Wide, b: Wide) -> Wide {
    [f64x2_sub(a[0], b[0]), f64x2_sub(a[1], b[1])]
}

#[inline(always)]
fn add_product(sum: Wide, a: Wide, b: Wide) -> Wide {
    add(sum, [f64x2_mul(a[0], b[0]), f64x2_mul(a[1], b[1])])
}

pub fn summarize(values: &[f32], pivot: f32) -> Summary {
    let pivots = [f64x2_splat(pivot.into()); 2];
    // Additions are what the loop waits for, and a pivot of 0 spares a quarter of them.
    if pivot.to_bits() == 0 {
        summarize_with(values, pivot, |values| values)
    } else {
        summarize_with(values, pivot, |values| subtract(values, pivots))
    }
}

#[inline(always)]
fn summarize_with(values: &[f32], pivot: f32, distance: impl Fn(Wide) -> Wide) -> Summary {
    let ((chunks, rest), zero) = (values.as_chunks::<8>(), black_box(u8x16_splat(0)));
    let (mut min, mut max) = (f32x4_splat(f32::INFINITY), f32x4_splat(f32::NEG_INFINITY));
    let (mut zeros, mut sum, mut squares) = (zero, [zero; 2], [zero; 2]);
    for chunk in chunks {
        let ([a, b], [first, second]) = (cast(*chunk), cast_ref(chunk));
        (min, max) = (f32x4_pmin(f32x4_pmin(min, a), b), f32x4_pmax(f32x4_pmax(max, a), b));
        zeros = i32x4_sub(zeros, i32x4_add(f32x4_eq(a, zero), f32x4_eq(b, zero)));
        let (first, second) = (distance(load_wide(first)), distance(load_wide(second)));
        sum = add(add(sum, first), second);
        squares = add_product(add_product(squares, first, first), second, second);
    }
    Summary { min: cast(min), max: cast(max), zeros: cast(zeros), sum: cast(sum), squares: cast(squares) }
        .add(rest, pivot)
}

pub fn accumulate(reference: &[f32], candidate: &[f32]) -> Products {
    let ((references, reference_rest), (candidates, candidate_rest)) =
        (reference.as_chunks::<8>(), candidate.as_chunks::<8>());
    // Two lanes at a time, since the sums of all four do not fit the registers.
    let mut halves = [[u8x16_splat(0); 6]; 2];
    for (half, sums) in halves.iter_mut().enumerate() {
        let [mut reference, mut candidate, mut mixed, mut error, mut largest, mut peak] = *sums;
        for (r, c) in references.iter().zip(candidates) {
            let ([r0, r1], [c0, c1]) = (cast_ref(r), cast_ref(c));
            // Spelled out twice, since a build for size unrolls no loop.
            macro_rules! add {
                ($($r:ident $c:ident),*) => {$(
                    let (r, c) = (load_half($r, half), load_half($c, half));
                    let difference = f64x2_sub(r, c);
                    let (square, own) = (f64x2_mul(difference, difference), f64x2_mul(c, c));
                    reference = f64x2_add(reference, f64x2_mul(r, r));
                    (candidate, peak) = (f64x2_add(candidate, own), f64x2_pmax(peak, own));
                    mixed = f64x2_add(mixed, f64x2_mul(r, c));
                    (error, largest) = (f64x2_add(error, square), f64x2_pmax(largest, square));
                )*};
            }
            add!(r0 c0, r1 c1);
        }
        // The root of a rounded square is exactly the magnitude.
        *sums = [reference, candidate, mixed, error, f64x2_sqrt(largest), f64x2_sqrt(peak)];
    }
    let [reference, candidate, mixed, error, largest_error, candidate_peak] =
        std::array::from_fn(|i| cast([halves[0][i], halves[1][i]]));
    Products { reference, candidate, mixed, error, largest_error, candidate_peak }
        .add(reference_rest, candidate_rest)
}

pub fn largest_magnitude(values: &[f32]) -> f32 {
    let ((chunks, rest), mut largest) = (values.as_chunks::<16>(), u32x4_splat(0));
    for &chunk in chunks {
        let [a, b, c, d] = cast(chunk);
        let larger = |a, b| u32x4_max(f32x4_abs(a), f32x4_abs(b));
        largest = u32x4_max(largest, u32x4_max(larger(a, b), larger(c, d)));
    }
    let rest = scalar::largest_magnitude(rest).to_bits();
    f32::from_bits(cast::<_, [u32; 4]>(largest).into_iter().fold(rest, u32::max))
}

pub fn summarize_columns(row: &[[f32; 4]], groups: &mut [ColumnSummary]) {
    for (four, group) in row.iter().zip(groups) {
        let values = *four;
        group.begin_row(values);
        let distance = subtract(load_wide(four), load_wide(&group.pivot));
        group.min = cast(f32x4_pmin(cast(group.min), cast(values)));
        group.max = cast(f32x4_pmax(cast(group.max), cast(values)));
        group.sum = cast(add(cast(group.sum), distance));
        group.squares = cast(add_product(cast(group.squares), distance, distance));
    }
}

pub fn accumulate_columns(reference: &[[f32; 4]], candidate: &[[f32; 4]], groups: &mut [ColumnErrors]) {
    for ((reference, candidate), group) in reference.iter().zip(candidate).zip(groups) {
        let values = load_wide(reference);
        let error = subtract(values, load_wide(candidate));
        group.reference = cast(add_product(cast(group.reference), values, values));
        group.error = cast(add_product(cast(group.error), error, error));
        group.largest_error = cast(raised_to(cast(group.largest_error), error));
    }
}
