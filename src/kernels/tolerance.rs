//! Holds finite values against their rounded copies.

#[cfg(not(target_feature = "simd128"))]
pub use scalar as is_within;
#[cfg(target_feature = "simd128")]
pub use simd as is_within;

/// Whether each difference is at most `relative` of the larger of the two magnitudes, plus `absolute`.
pub fn scalar(reference: &[f32], candidate: &[f32], relative: f32, absolute: f32) -> bool {
    reference.iter().zip(candidate).all(|(r, c)| (r - c).abs() <= relative * r.abs().max(c.abs()) + absolute)
}

#[cfg(target_feature = "simd128")]
pub fn simd(reference: &[f32], candidate: &[f32], relative: f32, absolute: f32) -> bool {
    use core::arch::wasm32::*;

    let ((references, reference_rest), (candidates, candidate_rest)) =
        (reference.as_chunks::<4>(), candidate.as_chunks::<4>());
    let (share, floor, mut beyond) = (f32x4_splat(relative), f32x4_splat(absolute), u32x4_splat(0));
    for (&r, &c) in references.iter().zip(candidates) {
        let (r, c) = (bytemuck::cast(r), bytemuck::cast(c));
        let limit = f32x4_add(f32x4_mul(share, f32x4_pmax(f32x4_abs(r), f32x4_abs(c))), floor);
        beyond = v128_or(beyond, f32x4_gt(f32x4_abs(f32x4_sub(r, c)), limit));
    }
    !v128_any_true(beyond) && scalar(reference_rest, candidate_rest, relative, absolute)
}

#[cfg(all(test, target_arch = "wasm32"))]
#[wasm_bindgen_test::wasm_bindgen_test]
fn finds_one_value_beyond_the_tolerance_anywhere() {
    for count in 1..20 {
        for (at, (value, expected)) in
            (0..count).zip([(-4.5, true), (-5.0, false), (-3.25, true)].into_iter().cycle())
        {
            let (reference, mut candidate) = (vec![-4.0; count], vec![-4.0; count]);
            candidate[at] = value;
            assert_eq!(
                [simd, scalar].map(|kernel| kernel(&reference, &candidate, 0.125, 0.25)),
                [expected; 2]
            );
        }
    }
}
