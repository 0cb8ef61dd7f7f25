//! Each SIMD128 kernel against its scalar twin, bit for bit, over many lengths and start offsets.
//! It does not compile as wasm without SIMD, so it cannot pass by comparing the scalar one with itself.

use crate::base::dtype::DType;
use crate::kernels::{Affine, Format, Operation, SLACK, Stretches, Unscaled, scalar, simd};
use fastrand::Rng;
use wasm_bindgen_test::wasm_bindgen_test;

fn bytes(rng: &mut Rng, length: usize) -> Vec<u8> {
    (0..length).map(|_| rng.u8(..)).collect()
}

/// Of every size and sign, with zeros among them.
fn floats(rng: &mut Rng, length: usize) -> Vec<f32> {
    let float = |rng: &mut Rng| (rng.f32() - 0.5) * 2f32.powi(rng.i32(-40..40));
    (0..length).map(|_| if rng.u8(..8) == 0 { 0.0 } else { float(rng) }).collect()
}

fn bits(values: &[f32]) -> Vec<u32> {
    values.iter().map(|value| value.to_bits()).collect()
}

fn formats() -> impl Iterator<Item = Format> {
    let real = DType::ALL.into_iter().filter(|dtype| dtype.require_real().is_ok());
    real.map(Format::Plain).chain([Format::Fp4, Format::Nf4])
}

fn assert_decodes_alike(format: Format, data: &[u8], first: usize, count: usize) {
    let (mut expected, mut found) = (vec![1.0; count], vec![2.0; count]);
    scalar::decode(format, data, first, &mut expected);
    simd::decode(format, data, first, &mut found);
    assert_eq!(bits(&found), bits(&expected), "{format:?}, {count} from {first}");
}

#[wasm_bindgen_test]
fn decodes_every_length_from_every_offset() {
    let mut rng = Rng::with_seed(1);
    for format in formats() {
        for (count, first) in (0..140).flat_map(|count| (0..5).map(move |first| (count, first))) {
            let shift = rng.usize(..16);
            let data = bytes(&mut rng, shift + format.storage().byte_length((first + count) as u64) as usize);
            assert_decodes_alike(format, &data[shift..], first, count);
        }
    }
}

#[wasm_bindgen_test]
fn decodes_every_code_of_16_bits_or_fewer() {
    let data: Vec<u8> = (0..=u16::MAX).flat_map(u16::to_le_bytes).collect();
    for format in formats().filter(|format| format.storage().bits() <= 16) {
        assert_decodes_alike(format, &data, 0, data.len() * 8 / format.storage().bits() as usize);
    }
}

#[wasm_bindgen_test]
fn decodes_64_bit_integers_at_the_ties_of_float32() {
    let ties = (25..64)
        .flat_map(|top| [-1, 0, 1].map(|nudge| (1u64 << top | 1 << (top - 24)).wrapping_add_signed(nudge)));
    for tie in ties.flat_map(|tie| [tie, tie.wrapping_neg()]) {
        for dtype in [DType::Int64, DType::Uint64] {
            assert_decodes_alike(Format::Plain(dtype), &tie.to_le_bytes().repeat(40), 0, 40);
        }
    }
}

#[wasm_bindgen_test]
fn widens_small_integers_to_bytes() {
    let mut rng = Rng::with_seed(2);
    for dtype in [DType::Bool, DType::Int2, DType::Uint2, DType::Int4, DType::Uint4] {
        for (count, first) in (0..140).flat_map(|count| (0..4).map(move |first| (count, first))) {
            let data = bytes(&mut rng, dtype.byte_length((first + count) as u64) as usize);
            let (mut expected, mut found) = (vec![1; count], vec![2; count]);
            scalar::widen_to_bytes(dtype, &data, first, &mut expected);
            simd::widen_to_bytes(dtype, &data, first, &mut found);
            assert_eq!(found, expected, "{dtype}, {count} from {first}");
        }
    }
}

#[wasm_bindgen_test]
fn scales_runs_and_rows_of_every_length() {
    type Kernel = fn(Unscaled, &mut [f32], Stretches, Affine);
    let twins: [(Kernel, Kernel); 2] =
        [(scalar::scale_runs, simd::scale_runs), (scalar::scale_rows, simd::scale_rows)];
    let mut rng = Rng::with_seed(3);
    let sources = formats().filter(|&format| simd::fuses(format)).map(Some).chain([None]);
    for (format, length) in sources.flat_map(|format| (1..70).map(move |length| (format, length))) {
        // A stretch of 4-bit codes starts at a whole byte.
        let unit = format.map_or(1, |format| 8 / format.storage().bits() as usize);
        for (plain, fast) in twins.repeat(8) {
            let room = 500 + SLACK;
            let stretches = Stretches {
                count: rng.usize(1..=500),
                length: length * unit,
                phase: rng.usize(..length) * unit,
            };
            let ([values, zeros, scales], stored) =
                ([(); 3].map(|()| floats(&mut rng, room)), bytes(&mut rng, room));
            let zeros: Vec<f32> =
                if format.is_some() { zeros.iter().map(|_| rng.i16(..).into()).collect() } else { zeros };
            let codes = format.map_or(Unscaled::Decoded(&values), |format| Unscaled::Stored(format, &stored));
            let (mut expected, mut found) = (values.clone(), values.clone());
            plain(codes, &mut expected, stretches, Affine { zeros: &zeros, scales: &scales });
            fast(codes, &mut found, stretches, Affine { zeros: &zeros, scales: &scales });
            assert_eq!(
                bits(&found[..stretches.count]),
                bits(&expected[..stretches.count]),
                "{format:?} {stretches:?}"
            );
        }
    }
}

#[wasm_bindgen_test]
fn finds_a_misplaced_index_wherever_it_is() {
    for count in 1..20 {
        let sound: Vec<i64> = (0..count).map(|i| (i + 1) << 33).collect();
        assert_eq!(simd::first_misplaced(&sound, -1, i64::MAX), None);
        for (at, wrong) in
            (0..count).flat_map(|at| [-1, at << 33, 1 << 50, i64::MIN].map(|wrong| (at, wrong)))
        {
            let mut positions = sound.clone();
            positions[at as usize] = wrong;
            let expected = scalar::first_misplaced(&positions, 0, 1 << 50);
            assert_eq!(
                (simd::first_misplaced(&positions, 0, 1 << 50), expected),
                (expected, Some(at as usize))
            );
        }
    }
}

#[wasm_bindgen_test]
fn finds_the_elements_that_are_not_zero() {
    let mut rng = Rng::with_seed(4);
    for (bits, count) in
        [2usize, 4, 6, 8, 16, 32, 64, 128].into_iter().flat_map(|bits| (0..150usize).map(move |n| (bits, n)))
    {
        let data: Vec<u8> =
            (0..(count * bits).div_ceil(8)).map(|_| u8::from(rng.u8(..9) == 0) << rng.u8(..8)).collect();
        let (mut expected, mut found) = (Vec::new(), Vec::new());
        scalar::find_nonzero(&data, bits as u64, count, &mut expected);
        simd::find_nonzero(&data, bits as u64, count, &mut found);
        assert_eq!(found, expected, "{count} of {bits} bits");
    }
}

#[wasm_bindgen_test]
fn transposes_every_small_matrix() {
    let mut rng = Rng::with_seed(5);
    for (width, short, long) in
        [1, 2, 4].into_iter().flat_map(|w| (1..7).flat_map(move |a| (1..70).map(move |b| (w, a, b))))
    {
        for (rows, columns, gap) in [(short, long, 0), (long, short, 0), (short, long, 3), (long, short, 1)] {
            let source = bytes(&mut rng, width * (rows * (columns + gap) - gap));
            let [mut expected, mut found] = [1, 2].map(|byte| vec![byte; width * rows * columns]);
            scalar::transpose_columns(&source, columns + gap, (rows, columns), &mut expected);
            simd::transpose_columns(&source, columns + gap, (rows, columns), &mut found);
            assert_eq!(found, expected, "{rows} by {columns} of {width} bytes");
        }
    }
}

#[wasm_bindgen_test]
fn picks_every_nth_up_to_the_last_value() {
    let mut rng = Rng::with_seed(11);
    for (stride, count) in (1..9).flat_map(|stride| (1..30).map(move |count| (stride, count))) {
        let values = floats(&mut rng, (count - 1) * stride + 1);
        let [mut expected, mut found] = [1.0, 2.0].map(|value| vec![value; count]);
        scalar::every_nth(&values, stride, &mut expected);
        simd::every_nth(&values, stride, &mut found);
        assert_eq!(bits(&found), bits(&expected), "{count} at a stride of {stride}");
    }
}

#[wasm_bindgen_test]
fn decodes_varints_of_every_length_and_refuses_longer_ones() {
    let mut rng = Rng::with_seed(6);
    for round in 0..3000 {
        let (longest, mut run) = ([1, 2, 3, 10, 11, 90][round % 6], Vec::new());
        for _ in 0..rng.usize(..120) {
            run.extend((1..rng.usize(1..=longest)).map(|_| rng.u8(128..)).collect::<Vec<_>>());
            run.push(rng.u8(..128));
        }
        run.truncate(run.len() - rng.usize(..3).min(run.len()));
        let (mut expected, mut found) = (vec![0; run.len()], vec![0; run.len()]);
        let outcome = scalar::varints(&run, &mut expected).ok();
        assert_eq!(simd::varints(&run, &mut found).ok(), outcome, "{run:?}");
        let count = outcome.map_or(0, |(_, count)| count);
        assert_eq!(found[..count], expected[..count], "{run:?}");
    }
}

#[wasm_bindgen_test]
fn sums_in_the_same_order() {
    let mut rng = Rng::with_seed(7);
    for count in 0..300 {
        let (mut first, second) = (floats(&mut rng, count), floats(&mut rng, count));
        if count % 7 == 1 {
            first[count / 2] = [f32::NAN, f32::INFINITY][count % 2];
        }
        // Debug text tells every two floats apart, and no two NaNs.
        for pivot in [0.0, 0.3] {
            assert_eq!(
                format!("{:?}", simd::summarize(&first, pivot)),
                format!("{:?}", scalar::summarize(&first, pivot))
            );
        }
        assert_eq!(
            format!("{:?}", simd::accumulate(&first, &second)),
            format!("{:?}", scalar::accumulate(&first, &second))
        );
    }
}

#[wasm_bindgen_test]
fn sums_columns_alike() {
    let mut rng = Rng::with_seed(10);
    for count in 0..20 {
        let mut summaries = [(); 2].map(|()| vec![Default::default(); count]);
        let mut errors = [(); 2].map(|()| vec![Default::default(); count]);
        for _ in 0..5 {
            let rows = [(); 2].map(|()| floats(&mut rng, 4 * count));
            let [first, second] = [0, 1].map(|side| rows[side].as_chunks().0);
            simd::summarize_columns(first, &mut summaries[0]);
            scalar::summarize_columns(first, &mut summaries[1]);
            simd::accumulate_columns(first, second, &mut errors[0]);
            scalar::accumulate_columns(first, second, &mut errors[1]);
        }
        assert_eq!(
            format!("{:?}", (&summaries[0], &errors[0])),
            format!("{:?}", (&summaries[1], &errors[1]))
        );
    }
}

#[wasm_bindgen_test]
fn finds_the_largest_magnitude_anywhere() {
    for count in 0..40 {
        for (at, odd) in (0..count).zip([f32::NAN, f32::INFINITY, f32::MIN, -2.0].into_iter().cycle()) {
            let mut values = vec![-1.0; count];
            values[at] = odd;
            let found = [simd::largest_magnitude(&values), scalar::largest_magnitude(&values)];
            assert_eq!(found.map(f32::to_bits), [odd.abs().to_bits(); 2]);
        }
    }
}

#[wasm_bindgen_test]
fn combines_every_length() {
    use Operation::*;
    let mut rng = Rng::with_seed(9);
    for operation in [Add, Subtract, Multiply, Divide, AtLeast, AtMost, RoundAndAdd] {
        for count in 0..40 {
            let values = [&[2.5, -0.5, f32::NAN, -0.0], &floats(&mut rng, count)[..]].concat();
            let operands = floats(&mut rng, values.len());
            let (mut expected, mut found) = (values.clone(), values);
            scalar::combine(operation, &mut expected, &operands);
            simd::combine(operation, &mut found, &operands);
            // WebAssembly leaves the sign of a computed NaN open.
            let same = |(a, b): (&f32, &f32)| a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan();
            assert!(found.iter().zip(&expected).all(same), "{operation:?}, {count}");
        }
    }
}
