use super::constant::broadcast_grid;
use crate::base::dtype::DType::{self, *};
use crate::formats::onnx::testing::{ModelBuilder, node};
use crate::{Code, Model, Role};
use fastrand::Rng;
use std::string::String;

/// What a caller learns about the first tensor of a model.
#[derive(Debug, PartialEq)]
enum Answer {
    Real(Vec<f32>),
    Marked,
    Refused(Code),
    /// The stored numbers, without a word.
    Bare,
}

fn answer(model: &ModelBuilder) -> Answer {
    let model = Model::open(model.finish()).unwrap();
    let info = &model.tensors()[0];
    match model.read_f32(0) {
        Err(error) if error.code == Code::Unsupported && info.unresolved.is_some() => Answer::Marked,
        Err(error) => Answer::Refused(error.0.code),
        Ok(values) if info.quantization.is_some() => Answer::Real(values),
        Ok(_) => Answer::Bare,
    }
}

/// A model that starts with the codes `[[1, 2], [3, 4]]`, their name, and that of the scale 0.5.
fn start() -> (ModelBuilder, String, String) {
    let mut model = ModelBuilder::default();
    let (codes, scale) =
        (model.tensor(Int8, &[2, 2], &[1i8, 2, 3, 4]), model.tensor(Float32, &[], &[0.5f32]));
    (model, codes, scale)
}

#[test]
fn a_constant_scale_gives_real_values_and_an_input_gives_a_mark() {
    let (mut model, codes, scale) = start();
    assert_eq!(answer(&model), Answer::Bare);
    model.node("DequantizeLinear", &[&codes, "input"], &[]);
    assert_eq!(answer(&model), Answer::Marked);
    model.node("DequantizeLinear", &[&codes, &scale], &[]);
    assert_eq!(answer(&model), Answer::Real(vec![0.5, 1.0, 1.5, 2.0]));
    let doubled = model.node("Add", &[&scale, &scale], &[]);
    model.node("DequantizeLinear", &[&codes, &doubled], &[]);
    assert_eq!(answer(&model), Answer::Refused(Code::InvalidQuantization));
}

#[test]
fn a_part_with_its_own_scale_is_not_given_that_of_another() {
    let (mut model, codes, scale) = start();
    let other = model.tensor(Float32, &[], &[3f32]);
    for (row, scale) in [(0, &scale), (1, &other)] {
        let (from, to) = (model.integers(&[row]), model.integers(&[row + 1]));
        let part = model.node("Slice", &[&codes, &from, &to], &[]);
        model.node("DequantizeLinear", &[&part, scale], &[]);
    }
    assert_eq!(answer(&model), Answer::Refused(Code::Unsupported));
}

#[test]
fn the_zero_point_of_a_weight_that_is_scaled_by_hand_is_not_taken_for_codes() {
    let (mut model, codes, scale) = start();
    let offsets = model.tensor(Int8, &[2], &[-1i8, -2]);
    let (codes, offsets) = (model.cast(&codes, Float32), model.cast(&offsets, Float32));
    let shifted = model.node("Add", &[&offsets, &codes], &[]);
    let scaled = model.node("Mul", &[&shifted, &scale], &[]);
    model.node("MatMul", &["x", &scaled], &[]);
    assert_eq!(answer(&model), Answer::Real(vec![0.0, 0.0, 1.0, 1.0]));
    let model = Model::open(model.finish()).unwrap();
    let listed: Vec<_> = model.tensors().iter().map(|info| (info.role, info.unresolved.is_some())).collect();
    assert_eq!(listed, [(Role::Weight, false), (Role::Scale, false), (Role::ZeroPoint, false)]);
}

#[test]
fn expressions_paths_and_calls_that_double_at_each_level_end_quickly() {
    let (mut model, codes, scale) = start();
    let scale = (0..100).fold(scale, |scale, _| model.node("Mul", &[&scale, &scale], &[]));
    model.node("DequantizeLinear", &[&codes, &scale], &[]);
    assert_eq!(answer(&model), Answer::Marked);

    let (mut model, codes, scale) = start();
    let codes = (0..100).fold(codes, |codes, _| model.node("Concat", &[&codes, &codes], &[]));
    model.node("DequantizeLinear", &[&codes, &scale], &[]);
    assert_eq!(answer(&model), Answer::Marked);

    let (mut model, codes, _) = start();
    model.call(
        "Twice",
        &[node("local:Twice", &["in"], "half", &[]), node("local:Twice", &["half"], "out", &[])],
        &codes,
    );
    assert_eq!(answer(&model), Answer::Marked);
}

#[test]
fn a_broadcast_grid_picks_the_parameter_that_numpy_would() {
    let shape = [2, 3, 1, 4, 5];
    let mut expressible = 0;
    for kept in 0..32 {
        let parameter: Vec<u64> =
            (0..5).map(|axis| if kept >> axis & 1 == 1 { shape[axis] } else { 1 }).collect();
        let Some(grid) = broadcast_grid(&shape, &parameter) else { continue };
        expressible += 1;
        for element in 0..120 {
            let (mut rest, mut stride, mut expected) = (element, 1, 0);
            for (length, own) in shape.iter().zip(&parameter).rev() {
                expected += rest % length % own * stride;
                (rest, stride) = (rest / length, stride * own);
            }
            assert_eq!(grid.index(element), expected, "{parameter:?}");
        }
    }
    // All but the two patterns of the four long axes that alternate, with either length at the short one.
    assert_eq!(expressible, 28);
}

/// A value in a graph.
#[derive(Clone)]
struct Edge {
    name: String,
    dtype: DType,
    shape: Vec<i64>,
}

/// Builds quantized graphs, with random nodes that change no value on their edges.
struct Wrapper {
    model: ModelBuilder,
    rng: Rng,
    /// The kinds of wrapper to choose from.
    kinds: usize,
}

/// Wrappers below this are followed, so they must give the real values. The others may give a mark.
const FOLLOWED_KINDS: usize = 6;
const ALL_KINDS: usize = 14;

impl Wrapper {
    fn stored<T: bytemuck::Pod>(&mut self, dtype: DType, shape: &[i64], values: &[T]) -> String {
        let name = self.model.tensor(dtype, shape, values);
        self.wrapped(name, dtype, shape)
    }

    fn wrapped(&mut self, name: String, dtype: DType, shape: &[i64]) -> String {
        let mut edge = Edge { name, dtype, shape: shape.to_vec() };
        for _ in 0..self.rng.usize(..3) {
            edge.name = self.wrap(&edge);
        }
        edge.name
    }

    fn wrap(&mut self, Edge { name, dtype, shape }: &Edge) -> String {
        let (model, copy) = (&mut self.model, |input| [node("Identity", &[input], "out", &[])]);
        match self.rng.usize(..self.kinds) {
            0 => model.node("Identity", &[name], &[]),
            1 => model.cast(name, *dtype),
            2 => {
                let wide = model.cast(name, if dtype.is_float() { Float64 } else { Int32 });
                model.cast(&wide, *dtype)
            }
            3 => {
                let (flat, back) = (model.integers(&[-1]), model.integers(shape));
                let flat = model.node("Reshape", &[name, &flat], &[]);
                model.node("Reshape", &[&flat, &back], &[])
            }
            4 => {
                let axes = model.integers(&[0]);
                let longer = model.node("Unsqueeze", &[name, &axes], &[]);
                model.node("Squeeze", &[&longer, &axes], &[])
            }
            5 => model.call("Copy", &copy("in"), name),
            6 => {
                let turned = model.node("Transpose", &[name], &[]);
                model.node("Transpose", &[&turned], &[])
            }
            7 => model.branch(&copy(name)),
            8 => model.node("Concat", &[name], &[("axis", 0)]),
            9 => model.node("Max", &[name, name], &[]),
            10 => model.node("Where", &["condition", name, name], &[]),
            11 => {
                let shape = model.node("Shape", &[name], &[]);
                model.node("Expand", &[name, &shape], &[])
            }
            12 => {
                let zero = model.tensor(*dtype, &[], &vec![0u8; dtype.byte_length(1) as usize]);
                model.node("Add", &[name, &zero], &[])
            }
            _ => {
                let sequence = model.node("SequenceConstruct", &[name], &[]);
                let first = model.tensor(Int64, &[], &[0i64]);
                model.node("SequenceAt", &[&sequence, &first], &[])
            }
        }
    }

    /// One of the ways to give a `[4, columns]` weight a scale and a zero point. Returns its real values.
    fn quantized(&mut self) -> Vec<f32> {
        // The parameters of the wider weight are too large to be kept when the model is opened.
        let (columns, is_per_column) = (if self.rng.bool() { 3 } else { 300 }, self.rng.bool());
        let (count, parameters) = if is_per_column { (columns, vec![columns as i64]) } else { (1, vec![]) };
        let codes: Vec<i8> = (0..4 * columns).map(|_| self.rng.i8(..)).collect();
        let scales: Vec<f32> = (0..count).map(|_| self.rng.f32() + 0.01).collect();
        let zeros: Vec<i8> = (0..count).map(|_| self.rng.i8(..)).collect();
        let shape = [4, columns as i64];
        let w = self.stored(Int8, &shape, &codes);
        let (scale, zero) =
            (self.stored(Float32, &parameters, &scales), self.stored(Int8, &parameters, &zeros));
        match self.rng.u8(..5) {
            0 => self.model.node("DequantizeLinear", &[&w, &scale, &zero], &[]),
            1 => self.model.node("QLinearMatMul", &["x", "xs", "xz", &w, &scale, &zero, "ys", "yz"], &[]),
            2 => self.model.node("com.microsoft:DynamicQuantizeMatMul", &["x", &w, &scale, &zero], &[]),
            3 => {
                let fixed = self.model.tensor(Float32, &[], &[0.125f32]);
                let x = self.model.node("QuantizeLinear", &["x", &fixed], &[]);
                let sum = self.model.node("MatMulInteger", &[&x, &w, "", &zero], &[]);
                let (sum, fixed) = (self.model.cast(&sum, Float32), self.wrapped(fixed, Float32, &[]));
                let both = self.model.node("Mul", &[&fixed, &scale], &[]);
                let both = self.wrapped(both, Float32, &parameters);
                self.model.node("Mul", &[&sum, &both], &[])
            }
            _ => {
                let (w, zero) = (self.model.cast(&w, Float32), self.model.cast(&zero, Float32));
                let shifted = self.model.node("Sub", &[&w, &zero], &[]);
                let shifted = self.wrapped(shifted, Float32, &shape);
                let real = self.model.node("Mul", &[&shifted, &scale], &[]);
                let real = self.wrapped(real, Float32, &shape);
                self.model.node("MatMul", &["x", &real], &[])
            }
        };
        let real = |(i, &code)| (f32::from(code) - f32::from(zeros[i % count])) * scales[i % count];
        codes.iter().enumerate().map(real).collect()
    }
}

fn wrapped_case(seed: u64, kinds: usize) -> (Answer, Answer) {
    let mut wrapper = Wrapper { model: ModelBuilder::default(), rng: Rng::with_seed(seed), kinds };
    let expected = Answer::Real(wrapper.quantized());
    (answer(&wrapper.model), expected)
}

#[test]
fn common_wrappers_keep_the_real_values() {
    for seed in 0..1000 {
        let (found, expected) = wrapped_case(seed, FOLLOWED_KINDS);
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn any_wrapper_gives_the_real_values_or_a_mark_and_never_bare_codes() {
    let mut real = 0;
    for seed in 0..5000 {
        let (found, expected) = wrapped_case(seed, ALL_KINDS);
        if !matches!(found, Answer::Marked) {
            assert_eq!(found, expected, "seed {seed}");
            real += 1;
        }
    }
    assert!(real > 1000, "only {real} cases had real values");
}
