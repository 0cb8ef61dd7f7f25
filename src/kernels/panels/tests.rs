use super::lanes::Scalar;
use super::*;
use bytemuck::cast_slice;
use fastrand::Rng;
use std::array::from_fn;
use wasm_bindgen_test::wasm_bindgen_test;

/// Below `limit`, and with a column of zeros.
fn rows<const COUNT: usize>(rng: &mut Rng, limit: f32) -> [Row; COUNT] {
    from_fn(|_| from_fn(|column| if column == 3 { 0.0 } else { (2.0 * rng.f32() - 1.0) * limit }))
}

fn bits(rows: &[Row]) -> &[u32] {
    cast_slice(rows)
}

#[wasm_bindgen_test]
fn multiplies_panels_of_every_length() {
    let mut rng = Rng::with_seed(1);
    for length in 0..40 {
        let (left, right, start) =
            (rows::<40>(&mut rng, 2.0), rows::<40>(&mut rng, 2.0), rows(&mut rng, 1.0));
        let plain: Tile = from_fn(|i| {
            from_fn(|j| start[i][j] + (0..length).fold(0.0, |sum, k| sum + left[k][i] * right[k][j]))
        });
        let (mut expected, mut found) = (start, start);
        add_products::<Scalar>(&left[..length], &right, &mut expected);
        add_products::<Chosen>(&left[..length], &right, &mut found);
        assert_eq!((bits(&found), bits(&expected)), (bits(&plain), bits(&plain)));
    }
}

#[wasm_bindgen_test]
fn solves_triangles() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..50 {
        let (mut upper, known, start): (Tile, _, _) =
            (rows(&mut rng, 1.0), rows(&mut rng, 1.0), rows(&mut rng, 1.0));
        (0..WIDTH).for_each(|i| upper[i][i] += 2.0);
        let (mut expected, mut found) = (start, start);
        solve::<Scalar>(&upper, &known, &mut expected);
        solve::<Chosen>(&upper, &known, &mut found);
        assert_eq!(bits(&found), bits(&expected));
    }
}

#[wasm_bindgen_test]
fn rounds_values_of_every_size() {
    let mut rng = Rng::with_seed(3);
    for exponent in -40..36 {
        for has_zero_points in [false, true] {
            let (block, importance) = (rows(&mut rng, 10f32.powi(exponent)), from_fn(|_| rng.f32()));
            let levels = search_levels::<Chosen>(&block, &importance, has_zero_points);
            assert_eq!(levels, search_levels::<Scalar>(&block, &importance, has_zero_points));

            let (feedback, start) = (rows(&mut rng, 0.3), [from_fn(|row| block[row]), Tile::default()]);
            let ([mut errors, mut codes], [mut expected_errors, mut expected_codes]) = (start, start);
            round_rows::<Chosen>(&mut errors, &mut codes, [&levels; WIDTH], &feedback);
            round_rows::<Scalar>(&mut expected_errors, &mut expected_codes, [&levels; WIDTH], &feedback);
            assert_eq!((bits(&errors), bits(&codes)), (bits(&expected_errors), bits(&expected_codes)));
        }
    }
}
