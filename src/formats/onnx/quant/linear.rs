//! Fits a scale and a zero point to a weight, for every operator whose codes are its stored elements.

use super::context::{Context, Miss, Operand, Outcome, Subject, require};
use super::{Description, Found, Granularity, Layout};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::decode::grid::Grid;
use crate::decode::weight::{Parameter, Weight};
use crate::formats::onnx::graph::Annotation;
use crate::kernels::Format;

/// How a parameter's values are spread over a weight's axes.
#[derive(Clone, Copy, PartialEq)]
pub enum Spread {
    Single,
    Axis(usize),
    Blocks { axis: usize, size: u64 },
}

/// What an operator lets a parameter of more than one value run along.
#[derive(Clone, Copy, PartialEq)]
pub enum Along {
    Nothing,
    Axis(i64),
    /// A matrix's columns or rows: a vector, or the weight's shape with the other axis 1.
    Columns,
    Rows,
    /// `[directions]` or `[directions, columns]`.
    Directions,
}

impl Spread {
    pub fn grid(self, shape: &[u64]) -> Grid {
        match self {
            Spread::Single => Grid::WHOLE,
            Spread::Axis(axis) => Grid::per_axis(shape, axis),
            Spread::Blocks { axis, size } => Grid::blocked(shape, axis, size),
        }
    }

    /// A parameter with one value for each index of the consumer's `axis`.
    pub fn per_axis(subject: &Subject, operand: &Operand, axis: i64) -> Outcome<Self> {
        let axis = subject.view.stored_axis(axis)?;
        let length = subject.shape[axis];
        if operand.count() != length {
            return Err(operand.wrong_shape(&format!("1 value, or {length} for axis {axis} of the weight")));
        }
        Ok(Spread::Axis(axis))
    }

    /// A parameter of the weight's shape, but with one value for each `size` indices of `axis`.
    pub fn blocks(
        subject: &Subject,
        shape: &[u64],
        operand: &Operand,
        axis: i64,
        size: u64,
    ) -> Outcome<Self> {
        if !subject.view.is_identity {
            return Err(Miss::Plain);
        }
        let (axis, mut expected) = (subject.view.stored_axis(axis)?, shape.to_vec());
        expected[axis] = expected[axis].div_ceil(size);
        operand.require_shape(&expected)?;
        Ok(Spread::Blocks { axis, size })
    }

    pub fn along(subject: &Subject, operand: &Operand, along: Along) -> Outcome<Self> {
        let spans = |axis: i64| subject.view.stored_axis(axis).map(|axis| subject.shape[axis].max(1));
        match (along, operand.shape) {
            _ if operand.count() == 1 => Ok(Spread::Single),
            (Along::Axis(axis), [_]) => Self::per_axis(subject, operand, axis),
            (Along::Directions, [_]) => Self::per_axis(subject, operand, 0),
            (Along::Directions, &[directions, columns]) => {
                let operand =
                    Operand { shape: &[directions, 1, columns], weight: operand.weight.clone(), ..*operand };
                Self::blocks(subject, subject.shape, &operand, 1, spans(1)?)
            }
            (Along::Columns, &[.., columns]) if columns == operand.count() => {
                Self::per_axis(subject, operand, -1)
            }
            (Along::Rows, &[rows] | &[.., rows, 1]) if rows == operand.count() => {
                Self::per_axis(subject, operand, -2)
            }
            (Along::Columns, _) => Self::blocks(subject, subject.shape, operand, -2, spans(-2)?),
            (Along::Rows, _) => Self::blocks(subject, subject.shape, operand, -1, spans(-1)?),
            (Along::Nothing, _) => Err(operand.wrong_shape("a single value")),
            _ => Err(operand.wrong_shape("a single value or a vector")),
        }
    }
}

impl Found {
    /// `weight` is described by the scale's spread, unless only the zero point has one.
    pub fn new(
        source: &[u8],
        weight: Weight,
        shape: &[u64],
        spread: Spread,
        scale: &Operand,
        zero: Option<&Operand>,
    ) -> Self {
        let (granularity, axis, block_size) = match spread {
            Spread::Single => (Granularity::Tensor, None, None),
            Spread::Axis(axis) => (Granularity::Axis, Some(axis), None),
            Spread::Blocks { axis, size } => (Granularity::Block, Some(axis), Some(size as f64)),
        };
        let description = Description {
            source: crate::base::text::lossy(source),
            scheme: match weight.codes.format {
                Format::Plain(_) => "linear",
                Format::Fp4 => "fp4",
                Format::Nf4 => "nf4",
            },
            bits: weight.codes.format.storage().bits() as u32,
            granularity,
            axis,
            block_size,
            scale_ids: vec![scale.id],
            scale_factor: 1.0,
            zero_point_id: zero.map(|zero| zero.id),
            default_zero_point: 0.0,
        };
        Self { weight, shape: shape.to_vec(), description, layout: Layout::Original }
    }
}

/// The weight's stored elements under a scale and a zero point, each with its spread.
pub fn assemble(
    source: &[u8],
    subject: &Subject,
    scale: (&Operand, Spread),
    zero: Option<(&Operand, Spread)>,
) -> Outcome<Found> {
    let dtype = subject.dtype;
    let is_code = dtype == DType::Int32
        || dtype.is_integer() && dtype.bits() <= 16
        || dtype.is_float() && dtype.bits() <= 8;
    require!(is_code, "The weight is {dtype}, which is no quantized type.");
    if let Some((zero, _)) = zero {
        zero.require_dtype(dtype)?;
    }
    let parameter = |(operand, spread): (&Operand, Spread)| Parameter {
        values: operand.weight.clone(),
        grid: spread.grid(subject.shape),
    };
    let weight = Weight::linear(subject.codes, zero.map(parameter), parameter(scale));
    let spread = zero.map(|zero| zero.1).filter(|_| scale.1 == Spread::Single).unwrap_or(scale.1);
    Ok(Found::new(source, weight, subject.shape, spread, scale.0, zero.map(|zero| zero.0)))
}

/// For operators that judge the scale and the zero point separately.
pub fn fit(
    source: &[u8],
    subject: &Subject,
    scale: (&Operand, Spread),
    zero: Option<&Operand>,
    along: Along,
) -> Outcome<Found> {
    let zero =
        zero.map(|zero| Spread::along(subject, zero, along).map(|spread| (zero, spread))).transpose()?;
    assemble(source, subject, scale, zero)
}

/// An annotation names no axis, so it serves only with single values.
pub fn annotated(context: &Context, subject: &Subject, annotation: &Annotation) -> Outcome<Found> {
    if !subject.dtype.is_integer() {
        return Err(Miss::Plain);
    }
    let (scale, zero) = context.scale_and_zero((Some(annotation.scale), annotation.zero), 0)?;
    if dims::count(scale.shape) != 1 {
        return Err(Miss::Plain);
    }
    fit(b"annotation", subject, (&scale, Spread::Single), zero.as_ref(), Along::Nothing)
}
