//! What each kernel must give.

use super::{BLOCK, PEAK_CODES, Packed, SMALLEST};
use crate::base::dtype::DType;
use crate::kernels::lanes::{greater, lesser};
use crate::kernels::scalar::magnitude;

/// Raises each of `largest` to the magnitude of its value, as bits.
pub fn raise_magnitudes(values: &[f32], largest: &mut [u32]) {
    largest.iter_mut().zip(values).for_each(|(largest, &value)| *largest = magnitude(value).max(*largest));
}

/// Rounds to the nearest, and a tie to even. The values must fit.
pub fn to_float16(values: &[f32], out: &mut [u16]) {
    let format = DType::Float16.minifloat();
    for (code, &value) in out.iter_mut().zip(values) {
        *code = format.and_then(|format| format.encode(value.into())).unwrap_or(0) as u16;
    }
}

/// Each value has a scale of its own here.
pub fn to_int8(values: &[f32], scales: &[f32], out: &mut [u8]) {
    for ((code, value), scale) in out.iter_mut().zip(values).zip(scales) {
        *code = (value / scale).round_ties_even() as i8 as u8;
    }
}

fn reciprocal(value: f32) -> f32 {
    if value.abs() > SMALLEST { 1.0 / value } else { 0.0 }
}

fn nearest_code(steps: f32) -> f32 {
    lesser(greater(steps.round_ties_even(), -8.0), 7.0)
}

fn block(tile: &[f32], column: usize) -> [f32; BLOCK] {
    std::array::from_fn(|row| tile[row * (tile.len() / BLOCK) + column])
}

/// Rounds each block in several ways, fits a scale to each by least squares, and gives the best scale and
/// its sum of squared errors.
pub fn search_scales(tile: &[f32], scales: &mut [f32], errors: &mut [f32]) {
    for column in 0..tile.len() / BLOCK {
        let values = block(tile, column);
        let (low, high) = (values.into_iter().fold(0.0, lesser), values.into_iter().fold(0.0, greater));
        let peak = if -low > high { low } else { high };
        // Within ±1, so that no square overflows or vanishes.
        let values = values.map(|value| value * reciprocal(peak));
        let (mut explained, mut scale) = (0.0, 0.0);
        for peak_code in PEAK_CODES {
            let (mut products, mut squares) = (0.0, 0.0);
            for value in values {
                let code = nearest_code(value * peak_code);
                (products, squares) = (products + value * code, squares + code * code);
            }
            let fitted = products / squares;
            if fitted * products > explained {
                (explained, scale) = (fitted * products, fitted);
            }
        }
        let energy = values.into_iter().fold(0.0, |sum, value| sum + value * value);
        (scales[column], errors[column]) = (scale * peak, (energy - explained) * peak * peak);
    }
}

pub fn to_int4(tile: &[f32], scales: &[f32], out: &mut [Packed]) {
    for column in 0..tile.len() / BLOCK {
        let factor = reciprocal(scales[column]);
        let codes = block(tile, column).map(|value| (nearest_code(value * factor) + 8.0) as u8);
        out[column] = std::array::from_fn(|i| codes[2 * i] | codes[2 * i + 1] << 4);
    }
}
