//! Dequantization over many windows, against the formula applied one element at a time.

use super::reads::{Target, read};
use crate::base::dtype::DType;
use crate::base::host::Host;
use crate::base::task::block_on;
use crate::decode::given::{Given, Numbers};
use crate::decode::read::Form;
use crate::decode::selection::SlicePart;
use crate::native::NativeHost;
use fastrand::Rng;

/// Which parameter the element at `index` takes, from the definition of DequantizeLinear.
fn parameter(shape: [u64; 3], axis: usize, block_size: u64, mut index: [u64; 3]) -> usize {
    if block_size == 0 {
        return index[axis] as usize;
    }
    let mut sizes = shape;
    (sizes[axis], index[axis]) = (shape[axis].div_ceil(block_size), index[axis] / block_size);
    ((index[0] * sizes[1] + index[1]) * sizes[2] + index[2]) as usize
}

#[test]
fn any_slice_of_any_layout_equals_the_formula() {
    let mut rng = Rng::with_seed(8);
    for _ in 0..200 {
        let long = [30, 700, 20_000, 70_000][rng.usize(..4)];
        let mut shape = [rng.u64(1..4), rng.u64(1..=(100_000 / long).min(40)), long + rng.u64(..9)];
        rng.shuffle(&mut shape);
        let (axis, block_size) = (rng.usize(..3), [0, 0, 1, 2, 7, 32, 20_001][rng.usize(..7)]);
        let count = parameter(shape, axis, block_size, shape.map(|size| size - 1)) + 1;
        let codes: Vec<u8> = (0..shape.iter().product()).map(|_| rng.u8(..)).collect();
        let [scales, zeros] = [(); 2].map(|()| (0..count).map(|_| rng.f32() * 9.0).collect::<Vec<_>>());
        let ranges = shape.map(|size| match rng.u8(..3) {
            0 => (rng.u64(..size), [1, 2, 5, 300][rng.usize(..4)]),
            _ => (0, 1),
        });

        let host = NativeHost::default();
        let store = |bytes| (&host as &dyn Host).store(bytes).unwrap();
        let [scale_array, zero_array] = [&scales, &zeros].map(|numbers| Numbers {
            array: store(bytemuck::cast_slice(numbers)),
            dtype: DType::Float32,
            count: count as u64,
        });
        let quantization =
            Some(Given { scales: scale_array, zeros: Some(zero_array), axis: Some(axis as i64), block_size });
        let target = Target::Array {
            dtype: DType::Uint8,
            shape: shape.into(),
            data: store(&codes),
            sparse: None,
            quantization,
        };
        let slice =
            ranges.map(|(start, step)| SlicePart::Range { start: start as i64, stop: i64::MAX, step });
        let result =
            block_on(&host, async |task| read(task, target, &slice, 0..u64::MAX, Form::Float32, None).await);

        let along = |axis: usize| (ranges[axis].0..shape[axis]).step_by(ranges[axis].1 as usize);
        let indices = along(0).flat_map(|i| along(1).flat_map(move |j| along(2).map(move |k| [i, j, k])));
        let expected = indices.flat_map(|index @ [i, j, k]| {
            let (code, at) = (
                codes[((i * shape[1] + j) * shape[2] + k) as usize],
                parameter(shape, axis, block_size, index),
            );
            ((f32::from(code) - zeros[at]) * scales[at]).to_le_bytes()
        });
        assert!(
            expected.eq(host.take(result.unwrap())),
            "{shape:?}, axis {axis}, blocks of {block_size}, {ranges:?}"
        );
    }
}
