//! The `com.microsoft` operators that pack blocks of small codes into bytes.

use super::context::{Context, Miss, Operand, Outcome, Subject, misfit, require};
use super::linear::{Spread, assemble};
use super::{Found, Layout};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::error;
use crate::base::text::list;
use crate::decode::grid::Grid;
use crate::decode::weight::{Codes, Parameter, Weight};
use crate::formats::onnx::graph::Node;
use crate::kernels::Format;

fn unsupported(what: &str) -> Miss {
    Miss::Refused(error!(Unsupported, "{what} is not supported, so the real values are unknown."))
}

fn positive(node: &Node, name: &str, default: Option<i64>) -> Outcome<u64> {
    let value = node.integer(name).or(default).ok_or_else(|| misfit!("The attribute {name} is missing."))?;
    require!(value > 0, "The attribute {name} is {value}, but must be positive.");
    Ok(value as u64)
}

/// The type of the codes that the `bits` attribute packs into bytes.
fn code_type(node: &Node) -> Outcome<DType> {
    match node.integer("bits").unwrap_or(4) {
        2 => Ok(DType::Uint2),
        4 => Ok(DType::Uint4),
        8 => Ok(DType::Uint8),
        bits => Err(misfit!("The attribute bits is {bits}, but must be 2, 4 or 8.")),
    }
}

/// The bytes of a weight, to be read as codes.
fn bytes_of(subject: &Subject) -> Outcome<Codes> {
    if !subject.view.is_identity {
        return Err(Miss::Plain);
    }
    require!(subject.dtype == DType::Uint8, "The weight is {}, but must be uint8.", subject.dtype);
    dense(subject.codes)
}

fn dense(codes: Codes) -> Outcome<Codes> {
    if codes.is_sparse() { Err(unsupported("A sparse tensor of packed codes")) } else { Ok(codes) }
}

/// Accepts `shape`, or the same number of elements in one axis.
fn require_shape_or_flat(operand: &Operand, shape: &[u64]) -> Outcome<()> {
    if operand.shape == [dims::count(shape)] { Ok(()) } else { operand.require_shape(shape) }
}

/// Zero points that are packed like the codes, in rows of `length` padded to a whole byte.
fn packed_zeros(zero: &Operand, dtype: DType, length: u64) -> Outcome<Weight> {
    Ok(Weight::of(dense(zero.weight.codes)?.packed(
        dtype,
        length,
        dtype.byte_length(length) * (8 / dtype.bits()),
    )))
}

/// Without zero points, the middle code is zero.
fn assemble_packed(
    node: &Node,
    codes: Codes,
    shape: &[u64],
    (spread, grid): (Spread, Grid),
    scale: &Operand,
    zero: Option<&Operand>,
) -> Found {
    let middle = f32::from(1u8 << (codes.format.storage().bits() - 1));
    let zeros = zero.map_or(Parameter::single(Weight::constant(middle)), |zero| Parameter {
        values: zero.weight.clone(),
        grid,
    });
    let weight = Weight::linear(codes, Some(zeros), Parameter { values: scale.weight.clone(), grid });
    let mut found = Found::new(node.operator().1, weight, shape, spread, scale, zero);
    found.description.default_zero_point = middle;
    found
}

pub fn n_bits(context: &Context, subject: &Subject, node: &Node) -> Outcome<Found> {
    let groups = context.optional(node.input(4), "g_idx")?;
    let (scale, mut zero) = context.scale_and_zero((node.input(2), node.input(3)), 0)?;
    let bytes = bytes_of(subject)?;
    if node.integer("weight_prepacked").unwrap_or(0) != 0 || dims::count(subject.shape) == 0 {
        return Err(unsupported("A weight that is prepacked for a GPU, or left out,"));
    }
    let (rows, columns, dtype) = (positive(node, "N", None)?, positive(node, "K", None)?, code_type(node)?);
    let size = positive(node, "block_size", None)?;
    require!(
        size.is_multiple_of(8 / dtype.bits()),
        "Blocks of {size} {dtype} codes do not fill whole bytes."
    );
    let blocks = columns.div_ceil(size);
    let stored = [rows, blocks, dtype.byte_length(size)];
    let fits = dims::count(&stored) == dims::count(subject.shape)
        && (subject.shape.len() < 3 || subject.shape == stored);
    require!(
        fits,
        "The weight has the shape {}, but N, K, bits and block_size need {}.",
        list(subject.shape),
        list(&stored)
    );
    let shape = [rows, columns];
    let stride = check_codes(&[rows, blocks, size]).map(|()| blocks * size)?;

    require_shape_or_flat(&scale, &[rows, blocks])?;
    if let Some(zero) = &mut zero {
        if zero.dtype == DType::Uint8 {
            require_shape_or_flat(zero, &[rows, dtype.byte_length(blocks)])?;
            zero.weight = packed_zeros(zero, dtype, blocks)?;
        } else {
            zero.require_float()?;
            require_shape_or_flat(zero, &[rows, blocks])?;
        }
    }
    let spread = Spread::Blocks { axis: 1, size };
    let mut grid = spread.grid(&shape);
    if let Some(groups) = &groups {
        groups.require_dtype(DType::Int32)?;
        groups.require_shape(&[stride]).or_else(|_| groups.require_shape(&[columns]))?;
        grid = Grid { line: columns, group: size, row: 1, stride: blocks };
    }
    let mut found = assemble_packed(
        node,
        bytes.packed(dtype, columns, stride),
        &shape,
        (spread, grid),
        &scale,
        zero.as_ref(),
    );
    found.weight.groups = groups.map(|groups| groups.weight.codes);
    Ok(Found { layout: Layout::OutputsFirst, ..found })
}

/// Unpacking multiplies a size that was valid for bytes.
fn check_codes(shape: &[u64]) -> Outcome<()> {
    require!(dims::count(shape) < 1 << 53, "The weight unpacks to more than 2^53 codes.");
    Ok(())
}

pub fn gathered_blocks(context: &Context, subject: &Subject, node: &Node) -> Outcome<Found> {
    let (scale, mut zero) = context.scale_and_zero((node.input(2), node.input(3)), 0)?;
    let axis = node.integer("quantize_axis").unwrap_or(1);
    let spans_axis = node.integer("block_size") == Some(0);
    let size = |shape: &[u64]| match spans_axis {
        true => subject.view.stored_axis(axis).map(|axis| shape[axis].max(1)),
        false => positive(node, "block_size", Some(128)),
    };
    if subject.dtype != DType::Uint8 {
        let spread = match Spread::blocks(subject, subject.shape, &scale, axis, size(subject.shape)?) {
            Err(_) if subject.dtype.is_float() && scale.count() == 1 => Spread::Single,
            Err(_) if subject.dtype.is_float() && scale.shape.contains(&1) => {
                return Err(unsupported("A scale that is broadcast"));
            }
            other => other?,
        };
        zero.iter().try_for_each(|zero| zero.require_shape(scale.shape))?;
        return assemble(
            node.operator().1,
            subject,
            (&scale, spread),
            zero.as_ref().map(|zero| (zero, spread)),
        );
    }

    let (bytes, dtype, mut shape) = (bytes_of(subject)?, code_type(node)?, subject.shape.to_vec());
    let quantized_axis = subject.view.stored_axis(axis)?;
    let last = shape.len() - 1;
    require!(
        dtype == DType::Uint8 || quantized_axis == last,
        "quantize_axis is {axis}, but packed codes need the last axis."
    );
    shape[last] = shape[last].saturating_mul(8 / dtype.bits());
    check_codes(&shape)?;
    let spread = Spread::blocks(subject, &shape, &scale, axis, size(&shape)?)?;
    if let Some(zero) = &mut zero {
        zero.require_dtype(DType::Uint8)?;
        zero.require_shape(&[&scale.shape[..last], &[dtype.byte_length(scale.shape[last])]].concat())?;
        zero.weight = packed_zeros(zero, dtype, scale.shape[last])?;
    }
    Ok(assemble_packed(
        node,
        bytes.packed(dtype, 0, 0),
        &shape,
        (spread, spread.grid(&shape)),
        &scale,
        zero.as_ref(),
    ))
}

pub fn bnb4(context: &Context, subject: &Subject, node: &Node) -> Outcome<Found> {
    let (scale, _) = context.scale_and_zero((node.input(2), None), 0)?;
    let bytes = bytes_of(subject)?;
    let (shape, size) =
        ([positive(node, "N", None)?, positive(node, "K", None)?], positive(node, "block_size", None)?);
    let format = match node.integer("quant_type") {
        Some(0) => Format::Fp4,
        Some(1) => Format::Nf4,
        _ => return Err(misfit!("The attribute quant_type must be 0 (FP4) or 1 (NF4).")),
    };
    check_codes(&shape)?;
    let (count, stored) = (dims::count(&shape), dims::count(subject.shape));
    require!(
        stored == count.div_ceil(2),
        "The weight has {stored} bytes, but N and K need {}.",
        count.div_ceil(2)
    );
    if scale.count() != count.div_ceil(size) {
        return Err(scale.wrong_shape(&list(&[count.div_ceil(size)])));
    }
    // The blocks run on from one row into the next, so they belong to no axis.
    let scales = Parameter { values: scale.weight.clone(), grid: Grid::blocked(&[count], 0, size) };
    let weight = Weight::linear(Codes { format, ..bytes }, None, scales);
    let mut found =
        Found::new(node.operator().1, weight, &shape, Spread::Blocks { axis: 0, size }, &scale, None);
    found.description.axis = None;
    Ok(Found { layout: Layout::OutputsFirst, ..found })
}
