//! Sums for statistics and comparisons. They run in float64, two lanes to a vector.

use crate::kernels::lanes::{ColumnErrors, ColumnSummary, Products, Summary};
use crate::kernels::scalar;
use bytemuck::cast;
use core::arch::wasm32::*;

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
fn largest_magnitude(kept: Wide, other: Wide) -> Wide {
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
    let (vectors, rest) = values.as_chunks::<4>();
    let (zero, pivots) = (u8x16_splat(0), [f64x2_splat(pivot.into()); 2]);
    let (mut min, mut max) = (f32x4_splat(f32::INFINITY), f32x4_splat(f32::NEG_INFINITY));
    let (mut zeros, mut sum, mut squares) = (zero, [zero; 2], [zero; 2]);
    for four in vectors {
        let vector: v128 = cast(*four);
        (min, max) = (f32x4_pmin(min, vector), f32x4_pmax(max, vector));
        zeros = i32x4_sub(zeros, f32x4_eq(vector, zero));
        let distance = subtract(load_wide(four), pivots);
        sum = add(sum, distance);
        squares = add_product(squares, distance, distance);
    }
    Summary { min: cast(min), max: cast(max), zeros: cast(zeros), sum: cast(sum), squares: cast(squares) }
        .add(rest, pivot)
}

pub fn accumulate(reference: &[f32], candidate: &[f32]) -> Products {
    let ((references, reference_rest), (candidates, candidate_rest)) =
        (reference.as_chunks(), candidate.as_chunks());
    // Two lanes at a time, since the sums of all four do not fit the registers.
    let mut halves = [[u8x16_splat(0); 5]; 2];
    for (half, sums) in halves.iter_mut().enumerate() {
        let [mut reference, mut candidate, mut mixed, mut error, mut largest] = *sums;
        for (r, c) in references.iter().zip(candidates) {
            let (r, c) = (load_half(r, half), load_half(c, half));
            let difference = f64x2_sub(r, c);
            let square = f64x2_mul(difference, difference);
            reference = f64x2_add(reference, f64x2_mul(r, r));
            candidate = f64x2_add(candidate, f64x2_mul(c, c));
            mixed = f64x2_add(mixed, f64x2_mul(r, c));
            (error, largest) = (f64x2_add(error, square), f64x2_pmax(largest, square));
        }
        // The root of a rounded square is exactly the magnitude.
        *sums = [reference, candidate, mixed, error, f64x2_sqrt(largest)];
    }
    let [reference, candidate, mixed, error, largest_error] =
        std::array::from_fn(|i| cast([halves[0][i], halves[1][i]]));
    Products { reference, candidate, mixed, error, largest_error }.add(reference_rest, candidate_rest)
}

pub fn are_finite(values: &[f32]) -> bool {
    let (vectors, rest) = values.as_chunks::<4>();
    // A finite number minus itself has no bit set.
    let or = |bits, &four| v128_or(bits, f32x4_sub(cast(four), cast(four)));
    !v128_any_true(vectors.iter().fold(u8x16_splat(0), or)) && scalar::are_finite(rest)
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
        group.largest_error = cast(largest_magnitude(cast(group.largest_error), error));
    }
}
