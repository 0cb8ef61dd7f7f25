//! Evaluates the constant expressions that give scales, zero points and shapes.
//!
//! The result is a `Weight`, so a large tensor behind a Cast, a Reshape or a Mul is not read here. Only
//! tensors that the scanner kept whole also have their numbers, and can be cut, joined or used as shapes.

use super::constant::{Constant, Evaluated, MAX_NUMBERS, is_number, numbers_of};
use super::context::{Context, MAX_EVALUATED_NODES};
use super::failure::{invalid, require, unresolved, unsupported};
use super::reshape::{RESHAPING, new_shape};
use crate::base::collect::CollectVec;
use crate::base::dims::{self, resolve_axis};
use crate::base::dtype::DType;
use crate::base::error::{Error, Result};
use crate::base::limits::{MAX_RANK, MAX_SCALE_DEPTH};
use crate::base::text::shortened;
use crate::formats::onnx::graph::{Domain, Node, ValueId, ValueSource};
use crate::formats::onnx::tensor::header::Dense;
use crate::kernels::Operation;

/// The operation of an Add, Sub, Mul or Div.
pub fn operation_of(node: &Node) -> Option<Operation> {
    use Operation::{Add, Divide, Multiply, Subtract};
    let operations = [("Add", Add), ("Sub", Subtract), ("Mul", Multiply), ("Div", Divide)];
    operations.iter().find_map(|&(operator, operation)| node.is(operator).then_some(operation))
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
        Some(numbers.iter().map(|&number| number as i64).collect_vec())
    }

    /// A scale and its optional zero point.
    pub fn scale_and_zero(
        &self,
        scale: Option<ValueId>,
        zero: Option<ValueId>,
    ) -> Result<(Constant, Option<Constant>)> {
        let (scale, zero) = (self.constant(scale, "scale")?, self.optional(zero, "zero point")?);
        scale.require_float()?;
        Ok((scale, zero))
    }

    /// Older opsets have an attribute where newer ones have an input.
    pub fn listed(&self, node: &Node, attribute: &str, input: usize) -> Option<Vec<i64>> {
        match node.attribute(attribute) {
            Some(attribute) => self.graph.integers(attribute),
            None => self.integers(node.input(input)),
        }
    }

    pub fn new_shape(&self, node: &Node, old: &[u64]) -> Option<Vec<u64>> {
        new_shape(node, old, self.listed(node, if node.is("Reshape") { "shape" } else { "axes" }, 1))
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
        if let ValueSource::Tensor(id) = self.source(value) {
            let declared = &self.graph.tensors[id].declared;
            let Ok(body) = &declared.body else {
                let name = shortened(declared.name.as_bytes());
                return Err(Some(invalid!("The {role} \"{name}\" is broken.")));
            };
            let (dtype, shape, weight) = (body.values().dtype, body.shape().to_vec(), body.weight(id));
            let numbers = numbers_of(body.values()).filter(|_| !weight.codes.is_sparse());
            return Ok(Box::new(Evaluated { role, ids: vec![id], dtype, shape, weight, numbers }));
        }
        let node = self.producer(value).filter(|node| !node.has_open_attribute).ok_or(None)?;
        if node.is("Constant") {
            return self.attribute_value(node).ok_or(None);
        }
        let first = self.evaluate(node.input(0), role)?;
        if (self.is_dequantizer)(node) {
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
        let dense = dense.ok()?;
        Some(Evaluated::of_numbers(dense.dtype, dense.shape.clone(), numbers_of(&dense)?, Vec::new()))
    }

    /// A scale that is itself quantized.
    fn dequantized(&self, node: &Node, mut codes: Constant) -> Result<Constant> {
        let depth = self.scale_depth.get();
        require!(
            depth < MAX_SCALE_DEPTH,
            "Its scales are quantized in a cycle, or more than {MAX_SCALE_DEPTH} levels deep."
        );
        self.scale_depth.set(depth + 1);
        let weight = (self.dequantize)(self, node, &codes);
        self.scale_depth.set(depth);
        (codes.dtype, codes.weight, codes.numbers) = (DType::Float32, weight?, None);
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
            _ if node.is_any(RESHAPING) => {
                self.new_shape(node, &first.shape).map(|shape| first.reshaped(shape))
            }
            _ if node.is_any(&["Gather", "Slice", "Concat"]) => self.rearranged(node, first),
            _ if node.domain != Domain::Standard => None,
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
                let sizes = first.shape.iter().map(|&size| size as f64).collect_vec();
                Some(Evaluated::of_numbers(DType::Int64, vec![first.shape.len() as u64], sizes, Vec::new()))
            }
            // With a single long axis, no element moves.
            b"Transpose" if first.shape.contains(&first.count()) => {
                let rank = first.shape.len();
                let order = node
                    .attribute("perm")
                    .map_or(Some((0..rank as i64).rev().collect_vec()), |perm| self.graph.integers(perm))?;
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
                let picked = |&index: &i64| Some(numbers[resolve_axis(index, length)?]);
                numbers = self.integers(node.input(1))?.iter().map(picked).collect::<Option<_>>()?;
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
