//! Every kernel, one element at a time. These define the results.

use super::lanes::{ColumnErrors, ColumnSummary, Products, Summary, greater, lesser};
use super::{Affine, Format, Operation, Stretches, Unscaled};
use crate::base::dtype::DType;
use crate::base::field::{self, Fault};
use std::borrow::Cow;

const FP4_MAGNITUDES: [f32; 8] = [0.0, 1.0 / 192.0, 2.0 / 3.0, 1.0, 1.0 / 3.0, 0.5, 1.0 / 6.0, 0.25];
#[rustfmt::skip]
const NF4: [f32; 16] = [
    -1.0, -0.696_192_8, -0.525_073_05, -0.394_917_5, -0.284_441_38, -0.184_773_43, -0.091_050_036, 0.0,
    0.079_580_3, 0.160_930_2, 0.246_112_3, 0.337_915_24, 0.440_709_83, 0.562_617, 0.722_956_84, 1.0,
];

/// A stored number, exactly.
#[derive(Clone, Copy)]
pub enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    pub fn to_f64(self) -> f64 {
        match self {
            Number::Integer(value) => i64::try_from(value).map_or(value as u64 as f64, |value| value as f64),
            Number::Float(value) => value,
        }
    }

    /// `None` for a fraction, and for what no 64-bit type holds.
    pub fn to_integer(self) -> Option<i128> {
        match self {
            Number::Integer(value) => Some(value),
            Number::Float(value) if value.trunc() != value || value >= u64::MAX as f64 => None,
            Number::Float(value) if value >= 0.0 => Some((value as u64).into()),
            Number::Float(value) => (value >= i64::MIN as f64).then_some((value as i64).into()),
        }
    }
}

/// The bits of element `index`, in a stream that starts at the lowest bit of the first byte.
#[inline(always)]
pub fn code(bytes: &[u8], bits: u64, index: usize) -> u64 {
    match bits {
        8 => bytes[index].into(),
        16 => u16::from_le_bytes(bytes.as_chunks().0[index]).into(),
        32 => u32::from_le_bytes(bytes.as_chunks().0[index]).into(),
        64 => u64::from_le_bytes(bytes.as_chunks().0[index]),
        _ => {
            let bit = index * bits as usize;
            let pair = [bytes[bit / 8], bytes[(bit + bits as usize - 1) / 8]];
            u64::from(u16::from_le_bytes(pair) >> (bit % 8)) & ((1 << bits) - 1)
        }
    }
}

#[inline]
pub fn signed(code: u64, bits: u64) -> i64 {
    (code as i64) << (64 - bits) >> (64 - bits)
}

#[inline]
pub fn number(dtype: DType, bytes: &[u8], index: usize) -> Number {
    let code = code(bytes, dtype.bits(), index);
    match dtype {
        DType::Float64 => Number::Float(f64::from_bits(code)),
        _ if dtype.is_signed_integer() => Number::Integer(signed(code, dtype.bits()).into()),
        _ if dtype.is_integer() => Number::Integer(code.into()),
        _ => Number::Float(value(Format::Plain(dtype), code).into()),
    }
}

/// What a code stands for, rounded to float32.
pub fn value(format: Format, code: u64) -> f32 {
    match format {
        Format::Blocks(_) => unreachable!(),
        Format::Nf4 => NF4[code as usize % 16],
        Format::Fp4 => FP4_MAGNITUDES[code as usize % 8] * if code < 8 { 1.0 } else { -1.0 },
        Format::Plain(DType::Float32) => f32::from_bits(code as u32),
        Format::Plain(DType::Float64) => f64::from_bits(code) as f32,
        Format::Plain(DType::Bfloat16) => f32::from_bits((code as u32) << 16),
        Format::Plain(DType::Bool) => u8::from(code != 0).into(),
        Format::Plain(dtype) => match dtype.minifloat() {
            Some(minifloat) => minifloat.decode(code as u32),
            None if dtype.is_signed_integer() => signed(code, dtype.bits()) as f32,
            None => code as f32,
        },
    }
}

#[inline(always)]
fn fill<T>(out: &mut [T], first: usize, element: impl Fn(usize) -> T) {
    for (i, slot) in out.iter_mut().enumerate() {
        *slot = element(first + i);
    }
}

/// Fills `out` with the elements of `bytes` from `first` on.
pub fn decode(format: Format, bytes: &[u8], first: usize, out: &mut [f32]) {
    match format {
        // Spelled out, so that the loops of common types do not ask for the type at every element.
        Format::Plain(DType::Int8) => fill(out, first, |i| (bytes[i] as i8).into()),
        Format::Plain(DType::Uint8) => fill(out, first, |i| bytes[i].into()),
        Format::Plain(DType::Uint4) => fill(out, first, |i| code(bytes, 4, i) as u8 as f32),
        Format::Plain(DType::Int64) => fill(out, first, |i| code(bytes, 64, i) as i64 as f32),
        Format::Plain(DType::Uint64) => fill(out, first, |i| code(bytes, 64, i) as f32),
        Format::Plain(dtype) => fill(out, first, |i| value(format, code(bytes, dtype.bits(), i))),
        _ => fill(out, first, |i| value(format, code(bytes, 4, i ^ 1))),
    }
}

/// Gives each bool, or each integer of 4 or 2 bits, a byte of its own.
pub fn widen_to_bytes(dtype: DType, bytes: &[u8], first: usize, out: &mut [u8]) {
    fill(out, first, |i| value(Format::Plain(dtype), code(bytes, dtype.bits(), i)) as i8 as u8);
}

/// Whether scaling a format as it is decoded beats doing one after the other.
pub fn fuses(_: Format) -> bool {
    false
}

fn decoded(codes: Unscaled<'_>, count: usize) -> Cow<'_, [f32]> {
    match codes {
        Unscaled::Decoded(values) => values.into(),
        Unscaled::Stored(format, bytes) => {
            let mut values = vec![0.0; count];
            decode(format, bytes, 0, &mut values);
            values.into()
        }
    }
}

/// Dequantizes with one zero point and scale for each stretch.
pub fn scale_runs(codes: Unscaled, out: &mut [f32], runs: Stretches, affine: Affine) {
    let codes = decoded(codes, runs.count);
    let (mut start, mut end) = (0, runs.length - runs.phase);
    for (zero, scale) in affine.zeros.iter().zip(affine.scales) {
        let run = start..end.min(runs.count);
        for (out, code) in out[run.clone()].iter_mut().zip(&codes[run]) {
            *out = (code - zero) * scale;
        }
        if end >= runs.count {
            break;
        }
        (start, end) = (end, end + runs.length);
    }
}

/// Dequantizes with one zero point and scale for each place in a stretch.
pub fn scale_rows(codes: Unscaled, out: &mut [f32], rows: Stretches, affine: Affine) {
    let mut place = rows.phase;
    for (out, code) in out[..rows.count].iter_mut().zip(decoded(codes, rows.count).iter()) {
        *out = (code - affine.zeros[place]) * affine.scales[place];
        place = if place + 1 == rows.length { 0 } else { place + 1 };
    }
}

/// Replaces each value with the result of `operation` on it and its operand.
pub fn combine(operation: Operation, values: &mut [f32], operands: &[f32]) {
    for (value, &operand) in values.iter_mut().zip(operands) {
        *value = match operation {
            Operation::Add => *value + operand,
            Operation::Subtract => *value - operand,
            Operation::Multiply => *value * operand,
            Operation::Divide => *value / operand,
            Operation::AtLeast if *value < operand => operand,
            Operation::AtMost if *value > operand => operand,
            Operation::AtLeast | Operation::AtMost => *value,
            Operation::RoundAndAdd => value.round_ties_even() + operand,
        };
    }
}

/// What ONNX's Cast to `dtype` gives, or NaN where that is undefined or depends on bits that float32 lacks.
pub fn cast(value: f64, dtype: DType) -> f64 {
    match dtype.minifloat() {
        Some(format) => format.encode(value).map_or(f32::NAN, |code| format.decode(code)).into(),
        None if dtype == DType::Float32 => (value as f32).into(),
        None if dtype == DType::Float64 => value,
        None if dtype.is_wide() => value.trunc(),
        None if value.abs() <= f64::from(1 << 24) => {
            let low_bits = value as i64 as u64 & ((1 << dtype.bits()) - 1);
            self::value(Format::Plain(dtype), low_bits).into()
        }
        None => f64::NAN,
    }
}

/// The first position that is not above the one before it, or not below `limit`.
pub fn first_misplaced(positions: &[i64], mut previous: i64, limit: i64) -> Option<usize> {
    positions
        .iter()
        .position(|&position| position <= std::mem::replace(&mut previous, position) || position >= limit)
}

/// Appends the indices of the elements whose bits are not all zero.
pub fn find_nonzero(bytes: &[u8], bits: u64, count: usize, found: &mut Vec<u32>) {
    found.extend((0..count).filter(|&i| is_nonzero(bytes, bits, i)).map(|i| i as u32));
}

#[inline]
pub fn is_nonzero(bytes: &[u8], bits: u64, index: usize) -> bool {
    match bits {
        128 => code(bytes, 64, 2 * index) | code(bytes, 64, 2 * index + 1) != 0,
        _ => code(bytes, bits, index) != 0,
    }
}

/// Transposes the first columns of a matrix whose rows lie `stride` elements apart. They fill `target`.
pub fn transpose_columns(source: &[u8], stride: usize, (rows, columns): (usize, usize), target: &mut [u8]) {
    fn of_width<const WIDTH: usize>(source: &[u8], stride: usize, rows: usize, target: &mut [u8]) {
        let (source, target) = (source.as_chunks::<WIDTH>().0, target.as_chunks_mut::<WIDTH>().0);
        let columns = target.len() / rows;
        // The longer side makes the inner loop.
        if rows >= columns {
            for (column, line) in target.chunks_exact_mut(rows).enumerate() {
                fill(line, 0, |row| source[row * stride + column]);
            }
        } else {
            for row in 0..rows {
                let line = &source[row * stride..][..columns];
                line.iter().enumerate().for_each(|(column, element)| target[column * rows + row] = *element);
            }
        }
    }
    let by_width = [of_width::<1>, of_width::<2>, of_width::<4>, of_width::<8>, of_width::<16>];
    by_width[(target.len() / (rows * columns)).ilog2() as usize](source, stride, rows, target);
}

/// Fills `out` with the first of `values` and each `stride`th after it.
pub fn every_nth(values: &[f32], stride: usize, out: &mut [f32]) {
    fill(out, 0, |i| values[i * stride]);
}

/// Decodes the varints that end within `run`. Returns how many bytes and how many values they were.
pub fn varints(run: &[u8], out: &mut [u64]) -> Result<(usize, usize), Fault> {
    let (mut used, mut count) = (0, 0);
    loop {
        match field::varint(&run[used..]) {
            Ok((value, length)) => (out[count], used, count) = (value, used + length, count + 1),
            Err(Fault::Short) => return Ok((used, count)),
            Err(fault) => return Err(fault),
        }
    }
}

pub fn summarize(values: &[f32], pivot: f32) -> Summary {
    Summary::EMPTY.add(values, pivot)
}

pub fn accumulate(reference: &[f32], candidate: &[f32]) -> Products {
    Products::default().add(reference, candidate)
}

/// The bits of a magnitude. They sort as the magnitudes do, with NaN above infinity.
pub fn magnitude(value: f32) -> u32 {
    value.abs().to_bits()
}

/// NaN if any value is.
pub fn largest_magnitude(values: &[f32]) -> f32 {
    f32::from_bits(values.iter().fold(0, |largest, &value| largest.max(magnitude(value))))
}

/// Adds one row of finite values.
pub fn summarize_columns(row: &[[f32; 4]], groups: &mut [ColumnSummary]) {
    for (&values, group) in row.iter().zip(groups) {
        group.begin_row(values);
        for (lane, value) in values.into_iter().enumerate() {
            let distance = f64::from(value) - f64::from(group.pivot[lane]);
            group.min[lane] = lesser(group.min[lane], value);
            group.max[lane] = greater(group.max[lane], value);
            group.sum[lane] += distance;
            group.squares[lane] += distance * distance;
        }
    }
}

/// Adds one row of finite values of each side.
pub fn accumulate_columns(reference: &[[f32; 4]], candidate: &[[f32; 4]], groups: &mut [ColumnErrors]) {
    for ((reference, candidate), group) in reference.iter().zip(candidate).zip(groups) {
        for lane in 0..4 {
            let value = f64::from(reference[lane]);
            let error = value - f64::from(candidate[lane]);
            group.reference[lane] += value * value;
            group.error[lane] += error * error;
            group.largest_error[lane] = greater(group.largest_error[lane], error.abs());
        }
    }
}

/// The index of the first of `values` that equals `wanted`, or their number if none does.
pub fn first_equal(values: &[f32], wanted: f32) -> usize {
    values.iter().position(|&value| value == wanted).unwrap_or(values.len())
}
