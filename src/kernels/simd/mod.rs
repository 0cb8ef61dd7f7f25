//! The kernels of [`super::scalar`] in standard SIMD128. Relaxed SIMD is out: Safari lacks it.
//!
//! Constants that a loop needs go through `black_box`. V8 builds a vector constant anew at each use,
//! but keeps an unknown value in a register.

mod combine;
mod floats;
mod packed;
mod reduce;
mod scale;
mod search;
mod shuffle;
mod widen;

pub use combine::combine;
pub use packed::widen_to_bytes;
pub use reduce::{accumulate, accumulate_columns, largest_magnitude, summarize, summarize_columns};
pub use scale::{fuses, scale_rows, scale_runs};
pub use search::{find_nonzero, first_equal, first_misplaced, varints};
pub use shuffle::{every_nth, transpose_columns};

use super::{Format, scalar};
use crate::base::dtype::DType::*;
use bytemuck::{Pod, cast};
use core::arch::wasm32::*;

/// Below this, setting a kernel up costs more than it saves.
const FEWEST_ELEMENTS: usize = 32;

pub fn decode(format: Format, bytes: &[u8], first: usize, out: &mut [f32]) {
    with_scalar_edges(
        (format.storage().bits(), bytes, first, out),
        |bytes, first, out| scalar::decode(format, bytes, first, out),
        |bytes, out| match format {
            Format::Plain(Float16) => floats::float16(bytes, out),
            Format::Plain(dtype) if dtype.bits() == 6 || dtype.bits() == 8 && dtype.is_float() => {
                floats::by_bytes(dtype, bytes, out)
            }
            Format::Plain(dtype) if dtype.bits() >= 8 => widen::whole_bytes(dtype, bytes, out),
            _ => packed::by_table(format, bytes, out),
        },
    );
}

/// Gives `body` the elements from the first whole byte on. It returns how many it took, and
/// `edge` does those before and after.
#[inline(always)]
fn with_scalar_edges<T>(
    (bits, bytes, first, out): (u64, &[u8], usize, &mut [T]),
    edge: impl Fn(&[u8], usize, &mut [T]),
    body: impl FnOnce(&[u8], &mut [T]) -> usize,
) {
    let mut done = 0;
    if out.len() >= FEWEST_ELEMENTS {
        done = if bits < 8 { first.wrapping_neg() % 4 } else { 0 };
        if done > 0 {
            edge(bytes, first, &mut out[..done]);
        }
        done += body(&bytes[(first + done) * bits as usize / 8..], &mut out[done..]);
    }
    if done < out.len() {
        edge(bytes, first + done, &mut out[done..]);
    }
}

/// Turns each `IN` bytes into `OUT` elements, as long as both last. Returns how many elements.
#[inline(always)]
fn map_chunks<const IN: usize, const OUT: usize, T, V: Pod>(
    bytes: &[u8],
    out: &mut [T],
    convert: impl Fn([u8; IN]) -> V,
) -> usize
where
    [T; OUT]: Pod,
{
    let (inputs, outputs) = (bytes.as_chunks::<IN>().0, out.as_chunks_mut::<OUT>().0);
    let count = inputs.len().min(outputs.len());
    for i in 0..count {
        outputs[i] = cast(convert(inputs[i]));
    }
    count * OUT
}

#[inline(always)]
fn zip8(a: v128, b: v128) -> [v128; 2] {
    [
        i8x16_shuffle::<0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23>(a, b),
        i8x16_shuffle::<8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31>(a, b),
    ]
}

#[inline(always)]
fn zip16(a: v128, b: v128) -> [v128; 2] {
    [i16x8_shuffle::<0, 8, 1, 9, 2, 10, 3, 11>(a, b), i16x8_shuffle::<4, 12, 5, 13, 6, 14, 7, 15>(a, b)]
}

/// Joins byte `i` of each of four vectors into the 32-bit word `i`.
#[inline(always)]
fn zip_planes([a, b, c, d]: [v128; 4]) -> [[v128; 2]; 2] {
    let (low, high) = (zip8(a, b), zip8(c, d));
    [zip16(low[0], high[0]), zip16(low[1], high[1])]
}
