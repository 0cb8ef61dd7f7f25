//! The value of a constant expression, and arithmetic on it.

use super::failure::{invalid, require};
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::base::text::list;
use crate::decode::grid::Grid;
use crate::decode::weight::{Parameter, Step, Weight};
use crate::formats::onnx::graph::TensorId;
use crate::formats::onnx::tensor::header::Dense;
use crate::kernels::{Operation, scalar};

pub const MAX_NUMBERS: u64 = 1024;

/// A scale, a zero point, a shape or the like, whose values are fixed in the file.
/// Boxed, because moving it around by value takes much code.
pub type Constant = Box<Evaluated>;

#[derive(Clone)]
pub struct Evaluated {
    /// What to call it in a message.
    pub role: &'static str,
    /// The tensors that its values come from.
    pub ids: Vec<TensorId>,
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub weight: Weight,
    pub numbers: Option<Vec<f64>>,
}

/// Whether a Cast keeps every value, as far as float32 can tell.
pub fn is_lossless(from: DType, to: DType) -> bool {
    match to {
        _ if from == to => true,
        DType::Float32 | DType::Float64 => true,
        DType::Float16 | DType::Bfloat16 => {
            from.bits() <= 8 && (to == DType::Bfloat16 || from != DType::Float8E8M0)
        }
        _ => {
            let keeps_sign = to.is_signed_integer() || !from.is_signed_integer();
            to.is_integer() && from.is_integer() && to.bits() > from.bits() && keeps_sign
        }
    }
}

pub fn is_number(dtype: DType) -> bool {
    dtype.is_float() || dtype.is_integer()
}

pub fn numbers_of(dense: &Dense) -> Option<Vec<f64>> {
    let bytes = dense.tiny.as_ref().filter(|_| is_number(dense.dtype))?;
    Some((0..dense.count() as usize).map(|i| scalar::number(dense.dtype, bytes, i).to_f64()).collect_vec())
}

impl Evaluated {
    pub fn single(dtype: DType, value: f64) -> Constant {
        Self::of_numbers(dtype, Vec::new(), vec![value], Vec::new())
    }

    pub fn of_numbers(dtype: DType, shape: Vec<u64>, numbers: Vec<f64>, ids: Vec<TensorId>) -> Constant {
        let first = numbers.first().copied().unwrap_or(0.0);
        let mut weight = Weight::constant(first as f32);
        if numbers.iter().any(|number| number.to_bits() != first.to_bits()) {
            weight.steps.push(Step::Replace(numbers.iter().map(|&number| number as f32).collect_vec()));
        }
        Box::new(Self { role: "constant", ids, dtype, shape, weight, numbers: Some(numbers) })
    }

    pub fn count(&self) -> u64 {
        dims::count(&self.shape)
    }

    /// Its one value, if that is known without a read.
    pub fn number(&self) -> Option<f64> {
        if let &[number] = self.numbers.as_deref()? { Some(number) } else { None }
    }

    /// Refuses it for not having the shape that `needed` describes.
    pub fn wrong_shape(&self, needed: &str) -> Error {
        invalid!("The {} has the shape {}, but needs {needed}.", self.role, list(&self.shape))
    }

    pub fn require_shape(&self, shape: &[u64]) -> Result<()> {
        if self.shape == shape { Ok(()) } else { Err(self.wrong_shape(&list(shape))) }
    }

    pub fn require_dtype(&self, dtype: DType) -> Result<()> {
        require!(self.dtype == dtype, "The {} is {}, but must be {dtype}.", self.role, self.dtype);
        Ok(())
    }

    pub fn require_float(&self) -> Result<()> {
        let Self { role, dtype, .. } = self;
        let is_float = matches!(dtype, DType::Float32 | DType::Float16 | DType::Bfloat16 | DType::Float8E8M0);
        require!(is_float, "The {role} is {dtype}, but must be float32, float16, bfloat16 or float8e8m0.");
        Ok(())
    }

    pub fn cast(mut self: Constant, dtype: DType) -> Constant {
        if !is_lossless(self.dtype, dtype) {
            self.weight.steps.push(Step::Cast(dtype));
        }
        self.numbers.iter_mut().flatten().for_each(|number| *number = scalar::cast(*number, dtype));
        self.dtype = dtype;
        self
    }

    pub fn reshaped(mut self: Constant, shape: Vec<u64>) -> Constant {
        self.shape = shape;
        self
    }

    /// Broadcasts it against the shape `other`.
    pub fn expand(mut self: Constant, other: &[u64]) -> Option<Constant> {
        let rank = self.shape.len().max(other.len());
        let padded = |shape: &[u64]| [&vec![1; rank - shape.len()], shape].concat();
        let stretched = |(own, other)| if own == 1 { other } else { own };
        let shape = padded(&self.shape).into_iter().zip(padded(other)).map(stretched).collect_vec();
        let count = dims::checked_count(&shape).ok()?;
        if count != self.count() {
            let grid = broadcast_grid(&shape, &self.shape)?;
            let numbers = self.numbers.take().filter(|_| count <= MAX_NUMBERS);
            self.numbers =
                numbers.map(|numbers| (0..count).map(|i| numbers[grid.index(i) as usize]).collect_vec());
            self.weight = Parameter { values: self.weight, grid }.per_element();
        }
        Some(self.reshaped(shape))
    }

    /// The result of Add, Sub, Mul or Div, in float32 unless both are integers.
    pub fn combine(self: Constant, operation: Operation, other: Constant) -> Option<Constant> {
        let mut left = self.expand(&other.shape)?;
        let grid = broadcast_grid(&left.shape, &other.shape)?;
        left.ids.extend(other.ids);
        let numbers = left.numbers.take().zip(other.numbers).map(|(mut numbers, others)| {
            for (i, a) in (0..).zip(&mut numbers) {
                let b = others[grid.index(i) as usize];
                let exact = match operation {
                    Operation::Add => *a + b,
                    Operation::Subtract => *a - b,
                    Operation::Multiply => *a * b,
                    _ => *a / b,
                };
                *a = scalar::cast(exact, if left.dtype.is_integer() { left.dtype } else { DType::Float32 });
            }
            numbers
        });
        if left.dtype.is_integer() {
            return Some(Self::of_numbers(left.dtype, left.shape, numbers?, left.ids));
        }
        (left.weight, left.numbers) =
            (left.weight.then(operation, Parameter { values: other.weight, grid }), numbers);
        Some(left)
    }
}

/// The grid of a parameter that broadcasts to `shape`, if a grid can express it.
pub fn broadcast_grid(shape: &[u64], parameter: &[u64]) -> Option<Grid> {
    let missing = shape.len().checked_sub(parameter.len())?;
    // Neighbouring axes merge if the parameter runs along both or along neither.
    let (mut merged, mut runs_along) = (Vec::<u64>::new(), Vec::new());
    for (axis, &length) in shape.iter().enumerate() {
        let own = axis.checked_sub(missing).map_or(1, |axis| parameter[axis]);
        match merged.last_mut() {
            _ if own != 1 && own != length || length == 0 => return None,
            _ if length == 1 => {}
            Some(last) if runs_along.last() == Some(&(own > 1)) => *last *= length,
            _ => {
                merged.push(length);
                runs_along.push(own > 1);
            }
        }
    }
    match runs_along[..] {
        [] | [false] => Some(Grid::WHOLE),
        [true] | [true, false] => Some(Grid::per_axis(&merged, 0)),
        [false, true] | [false, true, false] => Some(Grid::per_axis(&merged, 1)),
        [true, false, true] => Some(Grid::blocked(&merged, 1, merged[1])),
        _ => None,
    }
}
