use super::{BLOCK, scalar, simd};
use bytemuck::cast_slice;
use fastrand::Rng;
use wasm_bindgen_test::wasm_bindgen_test;

/// Below `limit`, with zeros among them, and with sixteenths of it, which make ties.
fn floats(rng: &mut Rng, length: usize, limit: f32) -> Vec<f32> {
    let mut float = || match rng.u8(..8) {
        0 => 0.0,
        1 => f32::from(rng.i8(-16..16)) / 16.0,
        _ => 2.0 * rng.f32() - 1.0,
    };
    (0..length).map(|_| float() * limit).collect()
}

#[wasm_bindgen_test]
fn finds_magnitudes_and_any_nan() {
    let mut rng = Rng::with_seed(1);
    for length in 0..70 {
        for odd in [1.0, -f32::NAN, f32::NEG_INFINITY] {
            let mut values = floats(&mut rng, length + 1, 3.0);
            values[rng.usize(..=length)] = odd;
            let values = &values[1..];
            let (mut expected, mut found) = (vec![2f32.to_bits(); length], vec![2f32.to_bits(); length]);
            scalar::raise_magnitudes(values, &mut expected);
            simd::raise_magnitudes(values, &mut found);
            assert_eq!(found, expected);
        }
    }
}

#[wasm_bindgen_test]
fn rounds_to_float16_at_and_around_every_tie() {
    let ties =
        (0..1u32 << 20).flat_map(|high| [-1, 0, 1].map(|nudge| (high << 12).wrapping_add_signed(nudge)));
    let values: Vec<f32> = ties.map(f32::from_bits).filter(|value| value.abs() <= 65504.0).collect();
    for values in values.chunks(1003) {
        let (mut expected, mut found) = (vec![1; values.len()], vec![2; values.len()]);
        scalar::to_float16(values, &mut expected);
        simd::to_float16(values, &mut found);
        assert_eq!(found, expected);
    }
}

#[wasm_bindgen_test]
fn rounds_to_int8_at_every_length() {
    let mut rng = Rng::with_seed(2);
    for length in 0..140 {
        let values = floats(&mut rng, length, 1.0);
        let scales: Vec<f32> = (0..length).map(|_| 1.0 / f32::from(rng.u8(1..128))).collect();
        let (mut expected, mut found) = (vec![1; length], vec![2; length]);
        scalar::to_int8(&values, &scales, &mut expected);
        simd::to_int8(&values, &scales, &mut found);
        assert_eq!(found, expected);
    }
}

#[wasm_bindgen_test]
fn rounds_blocks_of_every_size_of_value() {
    let mut rng = Rng::with_seed(3);
    for (width, exponent) in [4, 8, 44].into_iter().flat_map(|width| (-150..120).map(move |e| (width, e))) {
        let tile = floats(&mut rng, BLOCK * width, 2f64.powi(exponent) as f32);
        let [mut scales, mut errors, mut found_scales, mut found_errors] =
            [1.0, 2.0, 3.0, 4.0].map(|x| vec![x; width]);
        scalar::search_scales(&tile, &mut scales, &mut errors);
        simd::search_scales(&tile, &mut found_scales, &mut found_errors);
        assert_eq!(cast_slice::<_, u32>(&found_scales), cast_slice::<_, u32>(&scales));
        assert_eq!(cast_slice::<_, u32>(&found_errors), cast_slice::<_, u32>(&errors));
        let (mut expected, mut found) = (vec![[1; 16]; width], vec![[2; 16]; width]);
        scalar::to_int4(&tile, &scales, &mut expected);
        simd::to_int4(&tile, &scales, &mut found);
        assert_eq!(found, expected);
    }
}
