//! Sums for statistics and comparisons. They run in float64, two lanes to a vector.

use crate::kernels::lanes::{ColumnErrors, ColumnSummary, Products, Summary};
use crate::kernels::scalar;
use bytemuck::cast;
use core::arch::wasm32::*;

/// Four lanes of float64.
type Wide = [v128; 2];

#[inline(always)]
fn promote(values: v128) -> Wide {
    [f64x2_promote_low_f32x4(values), f64x2_promote_low_f32x4(i64x2_shuffle::<1, 1>(values, values))]
}

#[inline(always)]
fn add(a: Wide, b: Wide) -> Wide {
    [f64x2_add(a[0], b[0]), f64x2_add(a[1], b[1])]
}

#[inline(always)]
fn largest_magnitude(kept: Wide, other: Wide) -> Wide {
    [f64x2_pmax(kept[0], f64x2_abs(other[0])), f64x2_pmax(kept[1], f64x2_abs(other[1]))]
}

#[inline(always)]
fn subtract(a: Wide, b: Wide) -> Wide {
    [f64x2_sub(a[0], b[0]), f64x2_sub(a[1], b[1])]
}

#[inline(always)]
fn add_product(sum: Wide, a: Wide, b: Wide) -> Wide {
    [f64x2_add(sum[0], f64x2_mul(a[0], b[0])), f64x2_add(sum[1], f64x2_mul(a[1], b[1]))]
}

pub fn summarize(values: &[f32], pivot: f32) -> Summary {
    let (vectors, rest) = values.as_chunks::<4>();
    let (zero, pivots) = (u8x16_splat(0), [f64x2_splat(pivot.into()); 2]);
    let (mut min, mut max) = (f32x4_splat(f32::INFINITY), f32x4_splat(f32::NEG_INFINITY));
    let (mut zeros, mut sum, mut squares) = (zero, [zero; 2], [zero; 2]);
    for &vector in vectors {
        let vector: v128 = cast(vector);
        (min, max) = (f32x4_pmin(min, vector), f32x4_pmax(max, vector));
        zeros = i32x4_sub(zeros, f32x4_eq(vector, zero));
        let distance = subtract(promote(vector), pivots);
        sum = add(sum, distance);
        squares = add_product(squares, distance, distance);
    }
    Summary { min: cast(min), max: cast(max), zeros: cast(zeros), sum: cast(sum), squares: cast(squares) }
        .add(rest, pivot)
}

pub fn accumulate(reference: &[f32], candidate: &[f32]) -> Products {
    let ((references, reference_rest), (candidates, candidate_rest)) =
        (reference.as_chunks(), candidate.as_chunks());
    let [mut reference, mut candidate, mut mixed, mut error, mut largest] = [[u8x16_splat(0); 2]; 5];
    for (&r, &c) in references.iter().zip(candidates) {
        let (r, c) = (promote(cast::<[f32; 4], _>(r)), promote(cast::<[f32; 4], _>(c)));
        let difference = subtract(r, c);
        reference = add_product(reference, r, r);
        candidate = add_product(candidate, c, c);
        mixed = add_product(mixed, r, c);
        error = add_product(error, difference, difference);
        largest = largest_magnitude(largest, difference);
    }
    let [reference, candidate, mixed, error, largest_error] =
        cast([reference, candidate, mixed, error, largest]);
    Products { reference, candidate, mixed, error, largest_error }.add(reference_rest, candidate_rest)
}

pub fn are_finite(values: &[f32]) -> bool {
    let (vectors, rest) = values.as_chunks::<4>();
    // A finite number minus itself has no bit set.
    let or = |bits, &four| v128_or(bits, f32x4_sub(cast(four), cast(four)));
    !v128_any_true(vectors.iter().fold(u8x16_splat(0), or)) && scalar::are_finite(rest)
}

pub fn summarize_columns(row: &[[f32; 4]], groups: &mut [ColumnSummary]) {
    for (&values, group) in row.iter().zip(groups) {
        group.begin_row(values);
        let distance = subtract(promote(cast(values)), promote(cast(group.pivot)));
        group.min = cast(f32x4_pmin(cast(group.min), cast(values)));
        group.max = cast(f32x4_pmax(cast(group.max), cast(values)));
        group.sum = cast(add(cast(group.sum), distance));
        group.squares = cast(add_product(cast(group.squares), distance, distance));
    }
}

pub fn accumulate_columns(reference: &[[f32; 4]], candidate: &[[f32; 4]], groups: &mut [ColumnErrors]) {
    for ((&reference, &candidate), group) in reference.iter().zip(candidate).zip(groups) {
        let values = promote(cast(reference));
        let error = subtract(values, promote(cast(candidate)));
        group.reference = cast(add_product(cast(group.reference), values, values));
        group.error = cast(add_product(cast(group.error), error, error));
        group.largest_error = cast(largest_magnitude(cast(group.largest_error), error));
    }
}
