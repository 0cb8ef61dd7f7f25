//! Evaluates the constant expressions that give scales, zero points and shapes.
//!
//! The result is a [`Weight`], so a large tensor behind a Cast, a Reshape or a Mul is not read here. Only
//! tensors that the scanner kept whole also have their numbers, and can be cut, joined or used as shapes.

use super::context::{Context, Subject};
use super::failure::{invalid, require, unresolved, unsupported};
use super::spread::broadcast_grid;
use super::view::{RESHAPING, new_shape};
use super::{dequantize, operators};
use crate::base::dims::{self, resolve_axis};
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_RANK, MAX_SCALE_DEPTH};
use crate::base::text::{list, shortened};
use crate::decode::weight::{Parameter, Step, Weight};
use crate::formats::onnx::graph::{Node, Source, TensorId, ValueId, position_in};
use crate::formats::onnx::tensor::header::Dense;
use crate::kernels::{Operation, scalar};

/// Bounds the recursion, the time and the size of the result. Identities do not count.
pub const MAX_EVALUATED_NODES: usize = 32;
const MAX_NUMBERS: u64 = 1024;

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

/// The operation of an Add, Sub, Mul or Div.
pub fn operation_of(node: &Node) -> Option<Operation> {
    let index = position_in("Add Sub Mul Div", node.op_type).filter(|_| node.is("Add Sub Mul Div"))?;
    Some([Operation::Add, Operation::Subtract, Operation::Multiply, Operation::Divide][index])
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

fn is_number(dtype: DType) -> bool {
    dtype.is_float() || dtype.is_integer()
}

fn numbers_of(dense: &Dense) -> Option<Vec<f64>> {
    let bytes = dense.tiny.as_ref().filter(|_| is_number(dense.dtype))?;
    Some((0..dense.count() as usize).map(|i| scalar::number(dense.dtype, bytes, i).to_f64()).collect())
}

impl Evaluated {
    pub fn single(dtype: DType, value: f64) -> Constant {
        Self::of_numbers(dtype, Vec::new(), vec![value], Vec::new())
    }

    fn of_numbers(dtype: DType, shape: Vec<u64>, numbers: Vec<f64>, ids: Vec<TensorId>) -> Constant {
        let first = numbers.first().copied().unwrap_or(0.0);
        let mut weight = Weight::constant(first as f32);
        if numbers.iter().any(|number| number.to_bits() != first.to_bits()) {
            weight.steps.push(Step::Replace(numbers.iter().map(|&number| number as f32).collect()));
        }
        Box::new(Self { role: "constant", ids, dtype, shape, weight, numbers: Some(numbers) })
    }

    fn of_dense(dense: &Dense) -> Option<Constant> {
        Some(Self::of_numbers(dense.dtype, dense.shape.clone(), numbers_of(dense)?, Vec::new()))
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
        let is_float =
            matches!(self.dtype, DType::Float32 | DType::Float16 | DType::Bfloat16 | DType::Float8E8M0);
        require!(
            is_float,
            "The {} is {}, but must be float32, float16, bfloat16 or float8e8m0.",
            self.role,
            self.dtype
        );
        Ok(())
    }

    fn cast(mut self: Constant, dtype: DType) -> Constant {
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
    fn expand(mut self: Constant, other: &[u64]) -> Option<Constant> {
        let rank = self.shape.len().max(other.len());
        let padded = |shape: &[u64]| [&vec![1; rank - shape.len()], shape].concat();
        let shape: Vec<u64> = padded(&self.shape)
            .iter()
            .zip(padded(other))
            .map(|(&own, other)| if own == 1 { other } else { own })
            .collect();
        let count = dims::checked_count(&shape).ok()?;
        if count != self.count() {
            let grid = broadcast_grid(&shape, &self.shape)?;
            let numbers = self.numbers.take().filter(|_| count <= MAX_NUMBERS);
            self.numbers =
                numbers.map(|numbers| (0..count).map(|i| numbers[grid.index(i) as usize]).collect());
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

impl Context<'_> {
    /// The value of a parameter that a node requires.
    pub fn constant(&self, value: Option<ValueId>, role: &'static str) -> Result<Constant> {
        require!(value.is_some(), "The {role} is missing.");
        let outer = self.nodes_left.get();
        self.nodes_left.set(outer.or(Some(MAX_EVALUATED_NODES)));
        let evaluated = self.evaluate(value, role);
        if outer.is_none() {
            self.nodes_left.set(None);
        }
        match evaluated {
            Ok(mut constant) => {
                constant.role = role;
                Ok(constant)
            }
            Err(Some(failure)) => Err(failure),
            Err(None) if self.graph.is_constant(value) => {
                Err(unsupported(&format!("The way that its {role} is computed")))
            }
            Err(None) => Err(unresolved(&format!("Its {role} is known only at run time"))),
        }
    }

    pub fn optional(&self, value: Option<ValueId>, role: &'static str) -> Result<Option<Constant>> {
        value.map(|_| self.constant(value, role)).transpose()
    }

    /// The values of a small integer constant, such as a shape.
    pub fn integers(&self, value: Option<ValueId>) -> Option<Vec<i64>> {
        let constant = self.graph.is_constant(value).then(|| self.constant(value, "shape").ok())??;
        let numbers = constant.numbers.filter(|_| constant.dtype.is_integer())?;
        Some(numbers.iter().map(|&number| number as i64).collect())
    }

    /// The type that a Cast or CastLike gives, if it is known and a number.
    pub fn cast_target(&self, node: &Node) -> Option<DType> {
        let dtype = match node.input(1) {
            None => DType::from_id(node.integer("to")?.try_into().ok()?).ok(),
            Some(like) => {
                self.graph.values[like].dtype.or_else(|| Some(self.constant(Some(like), "type").ok()?.dtype))
            }
        };
        // Without saturation, what overflows a float8 follows other rules than ours.
        dtype.filter(|&dtype| {
            is_number(dtype) && (node.integer("saturate") != Some(0) || !dtype.is_float() || dtype.bits() > 8)
        })
    }

    /// Fails with `None` for what it cannot evaluate.
    fn evaluate(
        &self,
        value: Option<ValueId>,
        role: &'static str,
    ) -> std::result::Result<Constant, Option<Error>> {
        let left = self.nodes_left.get().and_then(|left| left.checked_sub(1)).ok_or(None)?;
        self.nodes_left.set(Some(left));
        if let Source::Tensor(id) = self.source(value) {
            let declared = &self.graph.tensors[id].declared;
            let (Some(Subject { dtype, shape, weight, .. }), Ok(body)) = (self.subject(id), &declared.body)
            else {
                return Err(Some(invalid!(
                    "The {role} \"{}\" is broken.",
                    shortened(declared.name.as_bytes())
                )));
            };
            let numbers = numbers_of(body.values()).filter(|_| !weight.codes.is_sparse());
            return Ok(Box::new(Evaluated {
                role,
                ids: vec![id],
                dtype,
                shape: shape.to_vec(),
                weight,
                numbers,
            }));
        }
        let node = self.producer(value).filter(|node| !node.has_open_attribute).ok_or(None)?;
        if node.is("Constant") {
            return self.attribute_value(node).ok_or(None);
        }
        let first = self.evaluate(node.input(0), role)?;
        if operators::is_dequantizer(node) {
            return self.dequantized(node, first).map_err(Some);
        }
        (is_number(first.dtype) || node.is("Shape")).then(|| self.apply(node, first)).flatten().ok_or(None)
    }

    /// The tensor that a Constant or ConstantOfShape holds, if it is small.
    fn attribute_value(&self, node: &Node) -> Option<Constant> {
        let &(name, attribute) = node.attributes.first()?;
        let dense = match &attribute.t {
            Some(tensor) => Dense::from_proto(tensor, self.graph.fragments),
            None => Dense::from_literal(name, attribute, self.graph.fragments)?,
        };
        Evaluated::of_dense(&dense.ok()?)
    }

    /// A scale that is itself quantized.
    fn dequantized(&self, node: &Node, mut codes: Constant) -> Result<Constant> {
        let depth = self.scale_depth.get();
        require!(
            depth < MAX_SCALE_DEPTH,
            "Its scales are quantized in a cycle, or more than {MAX_SCALE_DEPTH} levels deep."
        );
        self.scale_depth.set(depth + 1);
        let reading =
            dequantize::read(self, &Subject::new(codes.dtype, &codes.shape, codes.weight.clone()), node);
        self.scale_depth.set(depth);
        (codes.dtype, codes.weight, codes.numbers) = (DType::Float32, reading?.weight, None);
        Ok(codes)
    }

    /// The output of a standard operator whose first input is `first`.
    fn apply(&self, node: &Node, first: Constant) -> Option<Constant> {
        let input =
            |index| self.constant(node.input(index), first.role).ok().filter(|input| is_number(input.dtype));
        let sizes = |index| dims::from_stored(&self.integers(node.input(index))?).ok();
        let dtype = first.dtype;
        // Narrow floats are combined in float32, and the graph then rounds the result.
        let rounded = |mut result: Constant| {
            if dtype.is_float() {
                result.dtype = DType::Float32;
            }
            result.cast(dtype)
        };
        if let Some(operation) = operation_of(node) {
            let second = input(1)?;
            return first.combine(operation, second).map(rounded);
        }
        match node.op_type {
            _ if node.is(RESHAPING) => new_shape(self, node, &first.shape).map(|shape| first.reshaped(shape)),
            _ if node.is("Gather Slice Concat") => self.rearranged(node, first),
            _ if !node.is("Cast CastLike Reciprocal Neg Expand ConstantOfShape Shape Transpose") => None,
            b"Cast" | b"CastLike" => Some(first.cast(self.cast_target(node)?)),
            b"Reciprocal" => Evaluated::single(dtype, 1.0).combine(Operation::Divide, first).map(rounded),
            b"Neg" => first.combine(Operation::Multiply, Evaluated::single(dtype, -1.0)),
            b"Expand" => first.expand(&sizes(1)?),
            b"ConstantOfShape" => {
                let fill = if node.attributes.is_empty() {
                    Evaluated::single(DType::Float32, 0.0)
                } else {
                    self.attribute_value(node)?
                };
                Evaluated::single(fill.dtype, fill.number()?).expand(&sizes(0)?)
            }
            b"Shape" if node.attributes.iter().all(|(name, bound)| *name == b"start" && bound.i() == 0) => {
                let sizes = first.shape.iter().map(|&size| size as f64).collect();
                Some(Evaluated::of_numbers(DType::Int64, vec![first.shape.len() as u64], sizes, Vec::new()))
            }
            // With a single long axis, no element moves.
            b"Transpose" if first.shape.contains(&first.count()) => {
                let rank = first.shape.len();
                let order = node
                    .attribute("perm")
                    .map_or(Some((0..rank as i64).rev().collect()), |perm| self.graph.integers(perm))?;
                let shape: Option<Vec<u64>> =
                    order.iter().map(|&axis| Some(first.shape[resolve_axis(axis, rank)?])).collect();
                let shape =
                    shape.filter(|shape| shape.len() == rank && dims::count(shape) == first.count())?;
                Some(first.reshaped(shape))
            }
            _ => None,
        }
    }

    /// Gather, Slice and Concat of short vectors.
    fn rearranged(&self, node: &Node, first: Constant) -> Option<Constant> {
        let (mut numbers, mut ids) = (first.numbers.filter(|_| first.shape.len() == 1)?, first.ids);
        let length = numbers.len();
        let mut shape = None;
        match node.op_type {
            b"Gather" => {
                let picked = self
                    .integers(node.input(1))?
                    .into_iter()
                    .map(|index| Some(numbers[resolve_axis(index, length)?]));
                numbers = picked.collect::<Option<_>>()?;
                shape = Some(self.constant(node.input(1), "index").ok()?.shape)
                    .filter(|shape| shape.len() <= MAX_RANK);
            }
            b"Slice" => {
                let bound = |input| {
                    let &[bound] = &self.integers(node.input(input))?[..] else { return None };
                    Some(if bound < 0 { bound + length as i64 } else { bound }.clamp(0, length as i64)
                        as usize)
                };
                node.input(4)
                    .is_none_or(|steps| self.integers(Some(steps)).is_some_and(|steps| steps == [1]))
                    .then_some(())?;
                numbers = numbers.get(bound(1)?..bound(2)?)?.to_vec();
            }
            _ => {
                for &input in &node.inputs[1..] {
                    let part = self.constant(input, "part").ok()?;
                    numbers.extend(part.numbers.filter(|_| numbers.len() as u64 <= MAX_NUMBERS)?);
                    ids.extend(part.ids);
                }
            }
        }
        Some(Evaluated::of_numbers(first.dtype, shape.unwrap_or(vec![numbers.len() as u64]), numbers, ids))
    }
}
