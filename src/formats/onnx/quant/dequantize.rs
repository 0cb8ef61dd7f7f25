//! QuantizeLinear and DequantizeLinear, and their like in onnxruntime's, TensorRT's and Quark's domains.

use super::constant::Constant;
use super::context::Context;
use super::failure::{require, unresolved, unsupported};
use super::finding::Reading;
use super::linear::check_types;
use super::spread::{Fitted, Spread};
use super::subject::{Subject, is_full_float, is_narrow};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::decode::weight::{Parameter, Step, Weight};
use crate::formats::onnx::graph::{Domain, Node};
use crate::kernels::{Format, Operation};

fn parameters(context: &Context, subject: &Subject, node: &Node) -> Result<(Fitted, Option<Fitted>)> {
    let (mut scale, zero) =
        (context.constant(node.input(1), "scale")?, context.optional(node.input(2), "zero point")?);
    let is_mx = node.op_type.starts_with(b"TRT_MXFP8");
    // TensorRT stores the exponents of MXFP8 as uint8.
    if is_mx && scale.weight.is_plain() && scale.weight.codes.format == Format::Plain(DType::Uint8) {
        (scale.dtype, scale.weight.codes.format) = (DType::Float8E8M0, Format::Plain(DType::Float8E8M0));
    }
    scale.require_float()?;
    let (default_axis, default_block) = match node.domain {
        _ if is_mx => (-1, 32),
        Domain::Quark => (0, 0),
        _ => (1, 0),
    };
    let axis = node.integer("axis").unwrap_or(default_axis);
    let has_blocks = !matches!(node.domain, Domain::Microsoft | Domain::Quark);
    let block = node.integer("block_size").filter(|_| has_blocks).unwrap_or(default_block);
    require!(block >= 0, "block_size is {block}, but cannot be negative.");
    let is_single = |parameter: &Constant| matches!(parameter.shape[..], [] | [1]);
    let spread = match scale.shape[..] {
        _ if is_single(&scale) => Spread::SINGLE,
        _ if block > 0 => Spread::blocks(subject, &scale, axis, Some(block as u64))?,
        [_] => Spread::per_axis(subject, &scale, axis)?,
        _ => return Err(scale.wrong_shape("a single value, a vector or a block_size")),
    };
    if let Some(zero) = zero.as_ref().filter(|zero| !(is_single(zero) && is_single(&scale))) {
        zero.require_shape(&scale.shape)?;
    }
    Ok((Fitted { values: scale, spread }, zero.map(|values| Fitted { values, spread })))
}

/// The type of codes that one of TensorRT's operators has in its name.
fn named_dtype(node: &Node) -> Option<DType> {
    let name = node.op_type.strip_prefix(b"TRT_")?;
    Some(if name.starts_with(b"INT4") { DType::Int4 } else { DType::Float8E4M3Fn })
}

pub fn read(context: &Context, subject: &Subject, node: &Node) -> Result<Box<Reading>> {
    let named = named_dtype(node);
    // ModelOpt first writes these nodes on float weights, and quantizes those in a later pass.
    if (named.is_some() || node.domain == Domain::TensorRt) && is_full_float(subject.dtype) {
        return Err(unresolved("The weight has yet to be quantized"));
    }
    if named.is_some_and(|named| {
        (named.bits(), named.is_float()) != (subject.dtype.bits(), subject.dtype.is_float())
    }) {
        return Err(unsupported("This type of codes for the operator"));
    }
    let (scale, zero) = parameters(context, subject, node)?;
    // Quark also takes uint32, float16 and bfloat16 as codes.
    if node.domain != Domain::Quark
        || !matches!(subject.dtype, DType::Uint32 | DType::Float16 | DType::Bfloat16)
    {
        check_types(subject, zero.as_ref())?;
    }
    Ok(Reading::linear(node.op_type, subject, &scale, zero.as_ref()))
}

/// The codes that QuantizeLinear makes of a float weight. Like onnxruntime, it divides in float32.
pub fn quantized<'a>(context: &Context, subject: &Subject<'a>, node: &Node) -> Result<Subject<'a>> {
    let (scale, zero) = parameters(context, subject, node)?;
    let requested = node.integer("output_dtype").and_then(|id| DType::from_id(id.try_into().ok()?).ok());
    let dtype = zero
        .as_ref()
        .map(|zero| zero.values.dtype)
        .or(requested)
        .or(named_dtype(node))
        .unwrap_or(DType::Uint8);
    let is_float8 = dtype.is_float() && is_narrow(dtype);
    if is_float8 && node.integer("saturate") == Some(0) || node.integer("precision").is_some_and(|id| id > 1)
    {
        return Err(unsupported("Rounding without saturation, or in another precision than float32,"));
    }
    require!(
        dtype.bits() <= 32 && dtype != DType::Bool,
        "The zero point is {dtype}, which is no quantized type."
    );
    let single = |value: f32| Parameter::single(Weight::constant(value));
    let mut weight = subject.weight.clone().then(Operation::Divide, scale.parameter());
    let (low, high) = match dtype.minifloat() {
        Some(format) => {
            weight = zero.iter().fold(weight, |weight, zero| weight.then(Operation::Add, zero.parameter()));
            let largest = format.encode(f64::MAX).map_or(f32::MAX, |code| format.decode(code));
            (-largest, largest)
        }
        None => {
            weight =
                weight.then(Operation::RoundAndAdd, zero.as_ref().map_or(single(0.0), Fitted::parameter));
            let low = if dtype.is_signed_integer() { -1i64 << (dtype.bits() - 1) } else { 0 };
            (low as f32, (low + (1 << dtype.bits()) - 1) as f32)
        }
    };
    weight = weight.then(Operation::AtLeast, single(low)).then(Operation::AtMost, single(high));
    if dtype.is_float() {
        weight.steps.push(Step::Cast(dtype));
    }
    Ok(Subject { dtype, weight, ..subject.clone() })
}
