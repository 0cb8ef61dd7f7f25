//! Applies a scale and a zero point to a weight, for every operator whose codes are its stored elements.

use super::constant::Constant;
use super::context::Context;
use super::failure::{require, unresolved};
use super::finding::Reading;
use super::spread::{Along, Fitted, Spread};
use super::subject::{Subject, is_narrow};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::text::lossy;
use crate::catalog::info::QuantizationInfo;
use crate::formats::onnx::graph::Annotation;
use crate::kernels::{Format, Operation};

impl Reading {
    /// The weight `(subject - zero) * scale`.
    pub fn linear(source: &[u8], subject: &Subject, scale: &Fitted, zero: Option<&Fitted>) -> Box<Self> {
        let mut reading = Self::described(source, subject, scale, zero);
        if let Some(zero) = zero {
            reading.weight = reading.weight.then(Operation::Subtract, zero.parameter());
        }
        reading.weight = reading.weight.then(Operation::Multiply, scale.parameter());
        reading
    }

    /// The subject as it is. It is described by the scale's spread, unless only the zero point has one.
    pub fn described(source: &[u8], subject: &Subject, scale: &Fitted, zero: Option<&Fitted>) -> Box<Self> {
        let spread = zero.filter(|_| scale.spread == Spread::SINGLE).unwrap_or(scale).spread;
        let literal =
            |fitted: &Fitted| fitted.values.weight.as_constant().filter(|_| fitted.values.ids.is_empty());
        let zero_ids = zero.map_or(Vec::new(), |zero| zero.values.ids.clone());
        let description = QuantizationInfo {
            source: lossy(source),
            scheme: String::from(match subject.weight.codes.format {
                Format::Fp4 => "fp4",
                Format::Nf4 => "nf4",
                _ => "linear",
            }),
            bits: subject.dtype.bits().min(subject.stored_dtype.bits()) as u32,
            granularity: spread.granularity,
            axis: spread.axis,
            block_size: spread.block_size,
            scale_ids: scale.values.ids.clone(),
            scale_factor: literal(scale).unwrap_or(1.0),
            zero_point_id: zero_ids.first().copied(),
            default_zero_point: zero.and_then(literal).unwrap_or(0.0),
        };
        let (weight, shape) = (subject.weight.clone(), subject.shape.to_vec());
        Box::new(Self { weight, shape, description, zero_ids, checks: Vec::new() })
    }
}

/// Checks that the weight has a quantized type, and the zero point the same.
pub fn check_types(subject: &Subject, zero: Option<&Fitted>) -> Result<()> {
    let dtype = subject.dtype;
    let is_code = is_narrow(dtype) || matches!(dtype, DType::Int16 | DType::Uint16 | DType::Int32);
    require!(is_code, "The weight is {dtype}, which is no quantized type.");
    zero.map_or(Ok(()), |zero| zero.values.require_dtype(dtype))
}

pub fn fit(subject: &Subject, values: Constant, along: Along) -> Result<Fitted> {
    Ok(Fitted { spread: Spread::along(subject, &values, along)?, values })
}

/// For operators that judge the scale and the zero point separately.
pub fn read(
    source: &[u8],
    subject: &Subject,
    scale: &Fitted,
    zero: Option<Constant>,
    along: Along,
) -> Result<Box<Reading>> {
    let zero = zero.map(|zero| fit(subject, zero, along)).transpose()?;
    check_types(subject, zero.as_ref())?;
    Ok(Reading::linear(source, subject, scale, zero.as_ref()))
}

/// An annotation names no axis, so it serves only with single values.
pub fn annotated(context: &Context, subject: &Subject, annotation: &Annotation) -> Result<Box<Reading>> {
    let (scale, zero) = context.scale_and_zero(Some(annotation.scale), annotation.zero)?;
    if scale.count() != 1 {
        return Err(unresolved("Nothing says which axis its scales run along"));
    }
    read(b"annotation", subject, &fit(subject, scale, Along::Nothing)?, zero, Along::Nothing)
}
