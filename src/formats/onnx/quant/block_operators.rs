//! The `com.microsoft` operators that store blocks of small codes as bytes.

use super::constant::{Constant, Evaluated};
use super::context::Context;
use super::failure::{invalid, require, unsupported};
use super::finding::Reading;
use super::linear::check_types;
use super::spread::{Fitted, Spread};
use super::subject::Subject;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::text::list;
use crate::decode::grid::Grid;
use crate::decode::weight::{Codes, Origin, Weight};
use crate::formats::onnx::graph::Node;
use crate::kernels::Format;

fn positive(node: &Node, name: &str, default: Option<i64>) -> Result<u64> {
    let value = node.integer(name).or(default).ok_or_else(|| invalid!("The attribute {name} is missing."))?;
    require!(value > 0, "The attribute {name} is {value}, but must be positive.");
    Ok(value as u64)
}

fn code_type(bits: Option<i64>) -> Result<DType> {
    match bits.unwrap_or(4) {
        2 => Ok(DType::Uint2),
        4 => Ok(DType::Uint4),
        8 => Ok(DType::Uint8),
        bits => Err(invalid!("The attribute bits is {bits}, but must be 2, 4 or 8.")),
    }
}

/// The bytes of a tensor that is stored as `dtype`, to be read as something else.
fn stored_bytes(weight: &Weight, dtype: DType) -> Result<Codes> {
    let codes = weight.codes;
    let is_stored = weight.is_plain() && !matches!(codes.origin, Origin::Constant(_)) && !codes.is_sparse();
    if is_stored && codes.format == Format::Plain(dtype) {
        return Ok(codes);
    }
    Err(unsupported("A sparse or computed tensor of packed codes"))
}

/// A weight's bytes, and the shape in which the operator sees them.
pub fn bytes_of(subject: &Subject) -> Result<(Codes, Vec<u64>)> {
    let shape = subject.ordered_shape()?;
    require!(subject.dtype == DType::Uint8, "The weight is {}, but must be uint8.", subject.dtype);
    Ok((stored_bytes(&subject.weight, DType::Uint8)?, shape))
}

/// Accepts `shape`, or the same number of elements in one axis.
fn require_shape_or_flat(parameter: &Constant, shape: &[u64]) -> Result<()> {
    if parameter.shape == [dims::count(shape)] { Ok(()) } else { parameter.require_shape(shape) }
}

/// The shape of zero points that are packed like the codes, with each row padded to a whole byte.
fn zeros_shape(scales: &[u64], dtype: DType) -> Vec<u64> {
    let mut shape = scales.to_vec();
    shape.last_mut().into_iter().for_each(|length| *length = dtype.byte_length(*length));
    shape
}

/// Reads such zero points as `dtype`, in rows of `length`.
fn unpack_zeros(zero: &mut Constant, dtype: DType, length: u64) -> Result<()> {
    zero.require_dtype(DType::Uint8)?;
    if dtype != DType::Uint8 {
        let stride = dtype.byte_length(length) * (8 / dtype.bits());
        zero.weight = Weight::of(stored_bytes(&zero.weight, DType::Uint8)?.read_as(dtype, length, stride));
    }
    Ok(())
}

/// Without zero points, the middle code is zero.
pub fn assemble(
    node: &Node,
    codes: Codes,
    shape: &[u64],
    spread: Spread,
    scale: Constant,
    zero: Option<Constant>,
) -> Box<Reading> {
    let dtype = codes.format.storage();
    let middle = f64::from(1u8 << (dtype.bits() - 1));
    let zero = match zero {
        Some(values) => Fitted { values, spread },
        None => Fitted { values: Evaluated::single(dtype, middle), spread: Spread::SINGLE },
    };
    let subject = Subject::new(dtype, shape, Weight::of(codes));
    let mut reading = Reading::linear(node.op_type, &subject, &Fitted { values: scale, spread }, Some(&zero));
    reading.description.default_zero_point = middle as f32;
    reading
}

/// Unpacking multiplies a size that was valid for bytes.
fn check_codes(shape: &[u64]) -> Result<()> {
    require!(dims::count(shape) < 1 << 53, "The weight unpacks to more than 2^53 codes.");
    Ok(())
}

/// The shape of the codes in bytes of this shape, which are packed along the last axis.
fn unpacked_shape(mut shape: Vec<u64>, dtype: DType) -> Result<Vec<u64>> {
    shape.last_mut().into_iter().for_each(|length| *length = length.saturating_mul(8 / dtype.bits()));
    check_codes(&shape).map(|()| shape)
}

pub fn n_bits(context: &Context, subject: &Subject, node: &Node) -> Result<Box<Reading>> {
    let groups = context.optional(node.input(4), "g_idx")?;
    let (scale, mut zero) = context.scale_and_zero(node.input(2), node.input(3))?;
    let (bytes, found_shape) = bytes_of(subject)?;
    if node.flag("weight_prepacked") || subject.count() == 0 {
        return Err(unsupported("A weight that is prepacked for a GPU, or left out,"));
    }
    let (rows, columns) = (positive(node, "N", None)?, positive(node, "K", None)?);
    let (dtype, size) = (code_type(node.integer("bits"))?, positive(node, "block_size", None)?);
    require!(
        size.is_multiple_of(8 / dtype.bits()),
        "Blocks of {size} {dtype} codes do not fill whole bytes."
    );
    let blocks = columns.div_ceil(size);
    let stored = [rows, blocks, dtype.byte_length(size)];
    let fits = dims::count(&stored) == subject.count() && (found_shape.len() < 3 || found_shape == stored);
    require!(
        fits,
        "The weight has the shape {}, but N, K, bits and block_size need {}.",
        list(&found_shape),
        list(&stored)
    );
    let shape = [rows, columns];
    let stride = check_codes(&[rows, blocks, size]).map(|()| blocks * size)?;

    require_shape_or_flat(&scale, &[rows, blocks])?;
    if let Some(zero) = &mut zero {
        if zero.dtype == DType::Uint8 {
            require_shape_or_flat(zero, &zeros_shape(&[rows, blocks], dtype))?;
            unpack_zeros(zero, dtype, blocks)?;
        } else {
            zero.require_float()?;
            require_shape_or_flat(zero, &[rows, blocks])?;
        }
    }
    let mut spread = Spread::of_blocks(&shape, 1, size);
    if let Some(groups) = &groups {
        groups.require_dtype(DType::Int32)?;
        groups.require_shape(&[stride]).or_else(|_| groups.require_shape(&[columns]))?;
        spread.grid = Grid { line: columns, group: size, row: 1, stride: blocks };
    }
    let mut reading = assemble(node, bytes.read_as(dtype, columns, stride), &shape, spread, scale, zero);
    reading.weight.groups = groups.map(|groups| stored_bytes(&groups.weight, DType::Int32)).transpose()?;
    Ok(reading)
}

pub fn gathered_blocks(context: &Context, subject: &Subject, node: &Node) -> Result<Box<Reading>> {
    let (scale, mut zero) = context.scale_and_zero(node.input(2), node.input(3))?;
    let axis = node.integer("quantize_axis").unwrap_or(1);
    let spans_axis = node.integer("block_size") == Some(0);
    let size = (!spans_axis).then(|| positive(node, "block_size", Some(128))).transpose()?;
    if subject.dtype != DType::Uint8 {
        let spread = match Spread::blocks(subject, &scale, axis, size) {
            Err(_) if subject.dtype.is_float() && scale.count() == 1 => Spread::SINGLE,
            Err(_) if subject.dtype.is_float() && scale.shape.contains(&1) => {
                return Err(unsupported("A scale that is broadcast"));
            }
            other => other?,
        };
        zero.iter().try_for_each(|zero| zero.require_shape(&scale.shape))?;
        let zero = zero.map(|values| Fitted { values, spread });
        check_types(subject, zero.as_ref())?;
        return Ok(Reading::linear(node.op_type, subject, &Fitted { values: scale, spread }, zero.as_ref()));
    }

    let ((bytes, shape), dtype) = (bytes_of(subject)?, code_type(node.integer("bits"))?);
    let (shape, rank) = (unpacked_shape(shape, dtype)?, scale.shape.len());
    let spread = Spread::blocks_of(&shape, &scale, axis, size)?;
    require!(
        dtype == DType::Uint8 || spread.axis == Some(rank - 1),
        "quantize_axis is {axis}, but packed codes need the last axis."
    );
    if let Some(zero) = &mut zero {
        zero.require_shape(&zeros_shape(&scale.shape, dtype))?;
        unpack_zeros(zero, dtype, scale.shape[rank - 1])?;
    }
    Ok(assemble(node, bytes.read_as(dtype, 0, 0), &shape, spread, scale, zero))
}

/// QMoE's integer weights are `[experts, N, K]`, with a scale for each row or for each block of a row.
pub fn experts(
    context: &Context,
    subject: &Subject,
    node: &Node,
    codes: usize,
    scale: usize,
    zero: usize,
) -> Result<Box<Reading>> {
    let own_bits = ["fc1_expert_weight_bits", "fc2_expert_weight_bits", "fc3_expert_weight_bits"][codes / 3];
    let bits = node.integer(own_bits).or(node.integer("expert_weight_bits"));
    let is_integer = node
        .attribute("quant_type")
        .is_none_or(|kind| context.graph.text(kind).is_some_and(|kind| kind == b"int"));
    if !is_integer || bits == Some(3) || node.input(scale).is_none() {
        return Err(unsupported("Anything but scaled integers of 2, 4 or 8 bits"));
    }
    let (mut scale, mut zero) = context.scale_and_zero(node.input(scale), node.input(zero))?;
    // By default the layout is that of the device the model was made for. Only float32 rules out CUDA's.
    let prepacked = node.integer("weights_prepacked").unwrap_or(-1);
    if !(prepacked == 0 || prepacked == -1 && scale.dtype == DType::Float32) {
        return Err(unsupported("A weight that may be prepacked for a GPU"));
    }
    let ((bytes, shape), dtype) = (bytes_of(subject)?, code_type(bits)?);
    require!(shape.len() == 3, "The weight has the shape {}, but needs 3 axes.", list(&shape));
    let shape = unpacked_shape(shape, dtype)?;
    let (scales_shape, mut size) = (scale.shape.clone(), node.integer("block_size").filter(|&size| size > 0));
    if scales_shape.len() == 2 {
        scale.shape.push(1);
        size = None;
    }
    // Early exports give the shape as [experts, K, N], which says nothing sure about the bytes.
    let spread = Spread::blocks_of(&shape, &scale, 2, size.map(|size| size as u64))
        .map_err(|_| unsupported("A layout other than [experts, N, K]"))?;
    if let Some(zero) = &mut zero {
        zero.require_shape(&zeros_shape(&scales_shape, dtype))?;
        unpack_zeros(zero, dtype, scales_shape[scales_shape.len() - 1])?;
    }
    Ok(assemble(node, bytes.read_as(dtype, 0, 0), &shape, spread, scale, zero))
}

pub fn bnb4(context: &Context, subject: &Subject, node: &Node) -> Result<Box<Reading>> {
    let (scale, _) = context.scale_and_zero(node.input(2), None)?;
    let (bytes, _) = bytes_of(subject)?;
    let (shape, size) =
        ([positive(node, "N", None)?, positive(node, "K", None)?], positive(node, "block_size", None)?);
    let format = match node.integer("quant_type") {
        Some(0) => Format::Fp4,
        Some(1) => Format::Nf4,
        _ => return Err(invalid!("The attribute quant_type must be 0 (FP4) or 1 (NF4).")),
    };
    check_codes(&shape)?;
    let (count, stored) = (dims::count(&shape), subject.count());
    require!(
        stored == count.div_ceil(2),
        "The weight has {stored} bytes, but N and K need {}.",
        count.div_ceil(2)
    );
    if scale.count() != count.div_ceil(size) {
        return Err(scale.wrong_shape(&list(&[count.div_ceil(size)])));
    }
    // The blocks run on from one row into the next, so they belong to no axis.
    let spread = Spread { axis: None, ..Spread::of_blocks(&[count], 0, size) };
    let subject = Subject::new(format.storage(), &shape, Weight::of(Codes { format, ..bytes }));
    Ok(Reading::linear(node.op_type, &subject, &Fitted { values: scale, spread }, None))
}
