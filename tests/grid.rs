//! Dequantization over many windows, against the formula applied one element at a time.

use fastrand::Rng;
use onnx_tensors::base::dtype::DType;
use onnx_tensors::base::job::{Job, MemoryHost};
use onnx_tensors::decode::read::{Form, Read};
use onnx_tensors::decode::selection::{Part, Selection};
use onnx_tensors::formats::onnx::quant::given::Given;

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

        let zero_points = Some((DType::Float32, count as u64));
        let given = Given { scales: count as u64, zeros: zero_points, axis: Some(axis as i64), block_size };
        let slice = ranges.map(|(start, step)| Part::Range { start: start as i64, stop: i64::MAX, step });
        let inputs = [&codes[..], &[], bytemuck::cast_slice(&scales), &[], bytemuck::cast_slice(&zeros)];
        let (host, weight) = (MemoryHost::new(&inputs), given.weight(DType::Uint8, &shape).unwrap());
        let read = Read::new(&weight, &Selection::new(&shape, &slice).unwrap(), 0..u64::MAX, Form::Float32);
        read.unwrap().run(&host).unwrap();

        let along = |axis: usize| (ranges[axis].0..shape[axis]).step_by(ranges[axis].1 as usize);
        let indices = along(0).flat_map(|i| along(1).flat_map(move |j| along(2).map(move |k| [i, j, k])));
        let expected = indices.flat_map(|index @ [i, j, k]| {
            let (code, at) = (
                codes[((i * shape[1] + j) * shape[2] + k) as usize],
                parameter(shape, axis, block_size, index),
            );
            ((f32::from(code) - zeros[at]) * scales[at]).to_le_bytes()
        });
        assert!(expected.eq(host.take(0)), "{shape:?}, axis {axis}, blocks of {block_size}, {ranges:?}");
    }
}
