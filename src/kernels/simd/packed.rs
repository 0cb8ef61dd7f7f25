//! Codes of 4 and 2 bits. With at most 16 values, any such type is one table lookup.

use super::{map_chunks, with_scalar_edges, zip_planes, zip8, zip16};
use crate::base::dtype::DType;
use crate::kernels::{Format, scalar};
use bytemuck::cast;
use core::arch::wasm32::*;

/// The low and the high half of each byte. `mask` is 0x0f in every byte.
#[inline(always)]
pub fn halves(bytes: v128, mask: v128) -> (v128, v128) {
    (v128_and(bytes, mask), v128_and(u16x8_shr(bytes, 4), mask))
}

#[inline(always)]
fn nibbles(bytes: [u8; 16]) -> [v128; 2] {
    let (low, high) = halves(cast(bytes), u8x16_splat(0x0f));
    zip8(low, high)
}

#[inline(always)]
fn crumbs(bytes: [u8; 8]) -> [v128; 2] {
    let nibbles = nibbles(cast([bytes, [0; 8]]))[0];
    zip8(v128_and(nibbles, u8x16_splat(3)), v128_and(u16x8_shr(nibbles, 2), u8x16_splat(3)))
}

/// Plane `k` holds byte `k` of each code's float32.
pub fn planes(format: Format) -> [v128; 4] {
    let mut planes = [[0u8; 16]; 4];
    for code in 0..1 << format.storage().bits() {
        for (plane, byte) in planes.iter_mut().zip(scalar::value(format, code as u64).to_le_bytes()) {
            plane[code] = byte;
        }
    }
    cast(planes)
}

#[inline(always)]
fn look_up([a, b, c, d]: [v128; 4], codes: v128) -> [[v128; 2]; 2] {
    zip_planes([
        i8x16_swizzle(a, codes),
        i8x16_swizzle(b, codes),
        i8x16_swizzle(c, codes),
        i8x16_swizzle(d, codes),
    ])
}

/// The 32 codes of 16 bytes, each byte's high half first.
#[inline(always)]
pub fn look_up_high_first(planes: [v128; 4], bytes: v128, mask: v128) -> [[[v128; 2]; 2]; 2] {
    let (low, high) = halves(bytes, mask);
    let [first, second] = zip8(high, low);
    [look_up(planes, first), look_up(planes, second)]
}

/// For small integers and float4e2m1, whose low two planes are zero.
#[inline(always)]
fn look_up_high([_, _, c, d]: [v128; 4], codes: v128) -> [[v128; 2]; 2] {
    let [first, second] = zip8(i8x16_swizzle(c, codes), i8x16_swizzle(d, codes));
    [zip16(u8x16_splat(0), first), zip16(u8x16_splat(0), second)]
}

pub fn by_table(format: Format, bytes: &[u8], out: &mut [f32]) -> usize {
    let planes = planes(format);
    match format {
        Format::Fp4 | Format::Nf4 => {
            map_chunks::<16, 32, _, _>(bytes, out, |x| look_up_high_first(planes, cast(x), u8x16_splat(0x0f)))
        }
        Format::Plain(dtype) if dtype.bits() == 4 => map_chunks::<16, 32, _, _>(bytes, out, |x| {
            let [first, second] = nibbles(x);
            [look_up_high(planes, first), look_up_high(planes, second)]
        }),
        _ => map_chunks::<8, 32, _, _>(bytes, out, |x| {
            let [first, second] = crumbs(x);
            [look_up_high(planes, first), look_up_high(planes, second)]
        }),
    }
}

pub fn widen_to_bytes(dtype: DType, bytes: &[u8], first: usize, out: &mut [u8]) {
    let sign = u8x16_splat(if dtype.is_signed_integer() { 1 << (dtype.bits() - 1) } else { 0 });
    let extend = |[a, b]: [v128; 2]| [i8x16_sub(v128_xor(a, sign), sign), i8x16_sub(v128_xor(b, sign), sign)];
    with_scalar_edges(
        (dtype.bits(), bytes, first, out),
        |bytes, first, out| scalar::widen_to_bytes(dtype, bytes, first, out),
        |bytes, out| match dtype.bits() {
            2 => map_chunks::<8, 32, _, _>(bytes, out, |x| extend(crumbs(x))),
            4 => map_chunks::<16, 32, _, _>(bytes, out, |x| extend(nibbles(x))),
            _ => map_chunks::<16, 16, _, _>(bytes, out, |x| u8x16_min(cast(x), u8x16_splat(1))),
        },
    );
}
