//! The block types in SIMD128. Each unpacks 16 codes at a time into signed bytes, which share a scale.
//! The offsets are those of the formulas in `scalar.rs`.

use super::BlockType::{self, *};
use super::codebooks::{self, Codebooks};
use super::{FP4_DOUBLED, NON_LINEAR, half_at, mxfp4_scale, nvfp4_scale, u16_at, u32_at};
use bytemuck::{cast, cast_slice_mut, pod_read_unaligned};
use core::arch::wasm32::*;
use std::hint::black_box;

/// 16 values.
type Group = [f32; 16];

#[inline(always)]
fn load(block: &[u8], offset: usize) -> v128 {
    pod_read_unaligned(&block[offset..offset + 16])
}

#[inline(always)]
fn load_twice(block: &[u8], offset: usize) -> v128 {
    u64x2_splat(pod_read_unaligned(&block[offset..offset + 8]))
}

/// The same byte in every lane, in a register. V8 would build a constant anew at each use.
#[inline(always)]
fn bytes_of(byte: u8) -> v128 {
    black_box(u8x16_splat(byte))
}

/// The bits of each byte from `shift` on that `mask` keeps.
#[inline(always)]
fn bits(bytes: v128, shift: usize, mask: v128) -> v128 {
    v128_and(u16x8_shr(bytes, shift as u32), mask)
}

/// All ones in lane `i` if bit `i` of `flags` is set.
#[inline(always)]
fn lanes_of(flags: u16) -> v128 {
    let places = u64x2_splat(0x8040_2010_0804_0201);
    let bytes = i8x16_swizzle(u16x8_splat(flags), u64x2(0, 0x0101_0101_0101_0101));
    i8x16_eq(v128_and(bytes, places), places)
}

#[inline(always)]
fn scaled(codes: v128, scale: f32) -> Group {
    let (low, high) = (i16x8_extend_low_i8x16(codes), i16x8_extend_high_i8x16(codes));
    let scale = f32x4_splat(scale);
    cast([
        f32x4_mul(f32x4_convert_i32x4(i32x4_extend_low_i16x8(low)), scale),
        f32x4_mul(f32x4_convert_i32x4(i32x4_extend_high_i16x8(low)), scale),
        f32x4_mul(f32x4_convert_i32x4(i32x4_extend_low_i16x8(high)), scale),
        f32x4_mul(f32x4_convert_i32x4(i32x4_extend_high_i16x8(high)), scale),
    ])
}

#[inline(always)]
fn shifted(codes: v128, scale: f32, shift: f32) -> Group {
    let ([a, b, c, d], shift): ([v128; 4], _) = (cast(scaled(codes, scale)), f32x4_splat(shift));
    cast([f32x4_add(a, shift), f32x4_add(b, shift), f32x4_add(c, shift), f32x4_add(d, shift)])
}

/// The 8 scales of Q4_K and Q5_K, and what is added after each.
#[inline(always)]
fn scales_and_shifts(block: &[u8]) -> [Group; 2] {
    let (first, second, third) = (u32_at(block, 4), u32_at(block, 8), u32_at(block, 12));
    let unpack =
        |own: u32, shared: u32| u32x4(own & 0x3f3f_3f3f, shared & 0x0f0f_0f0f | own >> 2 & 0x3030_3030, 0, 0);
    [scaled(unpack(first, third), half_at(block, 0)), scaled(unpack(second, third >> 4), -half_at(block, 2))]
}

/// The digit of base 3 in front of each byte's fraction, less 1.
#[inline(always)]
fn ternary(fractions: v128) -> v128 {
    i8x16_sub(u8x16_lt(fractions, u8x16_splat(86)), u8x16_gt(fractions, u8x16_splat(170)))
}

#[inline(always)]
fn tripled(bytes: v128) -> v128 {
    i8x16_add(i8x16_add(bytes, bytes), bytes)
}

/// Runs `decode` on each block, of `BYTES` bytes and `GROUPS` times 16 elements. Each type gets a function of its
/// own, which the engine optimizes only if a file has that type.
#[inline(never)]
fn each<const BYTES: usize, const GROUPS: usize>(
    bytes: &[u8],
    out: &mut [Group],
    decode: impl Fn(&[u8; BYTES], &mut [Group; GROUPS]),
) {
    let (blocks, out) = (bytes.as_chunks().0, out.as_chunks_mut().0);
    for i in 0..blocks.len().min(out.len()) {
        decode(&blocks[i], &mut out[i]);
    }
}

/// `out` has room for a whole number of blocks.
#[allow(clippy::needless_range_loop, reason = "the group's number also gives its offsets, as in ggml")]
pub fn decode_blocks(kind: BlockType, bytes: &[u8], out: &mut [f32]) {
    let out: &mut [Group] = cast_slice_mut(out);
    let [one, three, four, fifteen, sixteen, thirty_two] = [1, 3, 4, 15, 16, 32].map(bytes_of);
    let table: v128 = cast(match kind {
        Q4_0 => [-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7],
        IQ4_NL | IQ4_XS => NON_LINEAR,
        _ => FP4_DOUBLED,
    });
    match kind {
        Q4_0 | IQ4_NL => each::<18, 2>(bytes, out, move |block, out| {
            look_up(table, load(block, 2), fifteen, half_at(block, 0), out);
        }),
        Mxfp4 => each::<17, 2>(bytes, out, move |block, out| {
            look_up(table, load(block, 1), fifteen, mxfp4_scale(block[0]), out);
        }),
        IQ4_XS => each::<136, 16>(bytes, out, move |block, out| {
            let (factor, high, low) = (half_at(block, 0), u32::from(u16_at(block, 2)), u32_at(block, 4));
            for j in 0..8 {
                let scale = (low >> (4 * j) & 15 | (high >> (2 * j) & 3) << 4) as i32 - 32;
                let out = &mut out.as_chunks_mut().0[j];
                look_up(table, load(block, 8 + 16 * j), fifteen, factor * scale as f32, out);
            }
        }),
        Nvfp4 => each::<36, 4>(bytes, out, move |block, out| {
            for g in 0..4 {
                let packed = load_twice(block, 4 + 8 * g);
                let codes = v128_and(i64x2_shuffle::<0, 2>(packed, u16x8_shr(packed, 4)), fifteen);
                out[g] = scaled(i8x16_swizzle(table, codes), nvfp4_scale(block[g]));
            }
        }),
        Q4_1 => each::<20, 2>(bytes, out, move |block, out| {
            let (scale, shift, packed) = (half_at(block, 0), half_at(block, 2), load(block, 4));
            out[0] = shifted(bits(packed, 0, fifteen), scale, shift);
            out[1] = shifted(bits(packed, 4, fifteen), scale, shift);
        }),
        Q5_0 => each::<22, 2>(bytes, out, move |block, out| {
            let scale = half_at(block, 0);
            for g in 0..2 {
                let lacking = v128_andnot(sixteen, lanes_of(u16_at(block, 2 + 2 * g)));
                out[g] = scaled(i8x16_sub(bits(load(block, 6), 4 * g, fifteen), lacking), scale);
            }
        }),
        Q5_1 => each::<24, 2>(bytes, out, move |block, out| {
            let (scale, shift) = (half_at(block, 0), half_at(block, 2));
            for g in 0..2 {
                let high = v128_and(sixteen, lanes_of(u16_at(block, 4 + 2 * g)));
                out[g] = shifted(v128_or(bits(load(block, 8), 4 * g, fifteen), high), scale, shift);
            }
        }),
        Q8_0 => each::<34, 2>(bytes, out, |block, out| {
            let scale = half_at(block, 0);
            out[0] = scaled(load(block, 2), scale);
            out[1] = scaled(load(block, 18), scale);
        }),
        Q2_K => each::<84, 16>(bytes, out, move |block, out| {
            let scales = scaled(bits(load(block, 0), 0, fifteen), half_at(block, 80));
            let shifts = scaled(bits(load(block, 0), 4, fifteen), -half_at(block, 82));
            for g in 0..16 {
                out[g] = shifted(two_bits(block, 16, g, three), scales[g], shifts[g]);
            }
        }),
        Q3_K => each::<110, 16>(bytes, out, move |block, out| {
            let (low, high) = (load_twice(block, 96), u32_at(block, 104));
            let low = v128_and(i64x2_shuffle::<0, 2>(low, u16x8_shr(low, 4)), fifteen);
            let high = v128_and(u32x4(high, high >> 2, high >> 4, high >> 6), three);
            let scales = scaled(i8x16_sub(v128_or(low, u16x8_shl(high, 4)), thirty_two), half_at(block, 108));
            for g in 0..16 {
                let high = u16x8_shl(bits(load(block, g % 2 * 16), g / 2, one), 2);
                out[g] = scaled(i8x16_sub(v128_or(two_bits(block, 32, g, three), high), four), scales[g]);
            }
        }),
        Q4_K => each::<144, 16>(bytes, out, move |block, out| {
            let [scales, shifts] = scales_and_shifts(block);
            for n in 0..8 {
                let (packed, j, g) = (load(block, 16 + 16 * n), n & !1, 2 * n - n % 2);
                out[g] = shifted(bits(packed, 0, fifteen), scales[j], shifts[j]);
                out[g + 2] = shifted(bits(packed, 4, fifteen), scales[j + 1], shifts[j + 1]);
            }
        }),
        Q5_K => each::<176, 16>(bytes, out, move |block, out| {
            let [scales, shifts] = scales_and_shifts(block);
            for n in 0..8 {
                let (packed, j, g) = (load(block, 48 + 16 * n), n & !1, 2 * n - n % 2);
                let high = u16x8_shr(load(block, 16 + n % 2 * 16), j as u32);
                let first = v128_or(bits(packed, 0, fifteen), v128_and(u16x8_shl(high, 4), sixteen));
                let second = v128_or(bits(packed, 4, fifteen), v128_and(u16x8_shl(high, 3), sixteen));
                out[g] = shifted(first, scales[j], shifts[j]);
                out[g + 2] = shifted(second, scales[j + 1], shifts[j + 1]);
            }
        }),
        Q6_K => each::<210, 16>(bytes, out, move |block, out| {
            let scales = scaled(load(block, 192), half_at(block, 208));
            let top = v128_or(sixteen, thirty_two);
            for n in 0..8 {
                let (packed, g) = (load(block, 16 * n), n + (n & 4));
                let high = u16x8_shr(load(block, 128 + (n & 4) * 8 + n % 2 * 16), n as u32 & 2);
                let first = v128_or(bits(packed, 0, fifteen), v128_and(u16x8_shl(high, 4), top));
                let second = v128_or(bits(packed, 4, fifteen), v128_and(high, top));
                out[g] = scaled(i8x16_sub(first, thirty_two), scales[g]);
                out[g + 4] = scaled(i8x16_sub(second, thirty_two), scales[g + 4]);
            }
        }),
        TQ1_0 => each::<54, 16>(bytes, out, |block, out| {
            let (scale, mut fractions) =
                (half_at(block, 52), [load(block, 0), load(block, 16), load(block, 32)]);
            for g in 0..15 {
                let fractions = &mut fractions[if g < 10 { g % 2 } else { 2 }];
                out[g] = scaled(ternary(*fractions), scale);
                *fractions = tripled(*fractions);
            }
            let mut last = u32x4_splat(u32_at(block, 48));
            for _ in 0..3 {
                last = i32x4_shuffle::<0, 4, 5, 6>(last, tripled(last));
            }
            out[15] = scaled(ternary(last), scale);
        }),
        TQ2_0 => each::<66, 16>(bytes, out, move |block, out| {
            let scale = half_at(block, 64);
            for g in 0..16 {
                out[g] = scaled(i8x16_sub(two_bits(block, 0, g, three), one), scale);
            }
        }),
        Q1_0 => each::<18, 8>(bytes, out, move |block, out| {
            let scale = half_at(block, 0);
            for g in 0..8 {
                out[g] = scaled(v128_or(lanes_of(!u16_at(block, 2 + 2 * g)), one), scale);
            }
        }),
        Q2_0 => each::<18, 4>(bytes, out, move |block, out| {
            let (scale, by_byte) =
                (half_at(block, 0), u8x16(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15));
            for g in 0..4 {
                let packed = u32_at(block, 2 + 4 * g);
                let codes = v128_and(u32x4(packed, packed >> 2, packed >> 4, packed >> 6), three);
                out[g] = scaled(i8x16_sub(i8x16_swizzle(codes, by_byte), one), scale);
            }
        }),
        IQ1_S | IQ1_M | IQ2_XXS | IQ2_XS | IQ2_S | IQ3_XXS | IQ3_S => by_codebook(kind, bytes, out),
    }
}

/// The low halves of 16 bytes and then their high halves, as indices of a table.
#[inline(always)]
fn look_up(table: v128, packed: v128, fifteen: v128, scale: f32, out: &mut [Group; 2]) {
    out[0] = scaled(i8x16_swizzle(table, bits(packed, 0, fifteen)), scale);
    out[1] = scaled(i8x16_swizzle(table, bits(packed, 4, fifteen)), scale);
}

/// Group `g` of the 2-bit fields at `offset`, which lie in runs of 32 bytes.
#[inline(always)]
fn two_bits(block: &[u8], offset: usize, g: usize, three: v128) -> v128 {
    bits(load(block, offset + g / 8 * 32 + g % 2 * 16), g & 6, three)
}

fn by_codebook(kind: BlockType, bytes: &[u8], out: &mut [Group]) {
    let books = Codebooks::get();
    for (block, out) in bytes.chunks_exact(kind.layout().bytes).zip(out.as_chunks_mut::<16>().0) {
        for (g, out) in out.iter_mut().enumerate() {
            let (first, second) = (books.octet(kind, block, 2 * g), books.octet(kind, block, 2 * g + 1));
            let negated = lanes_of(u16::from_le_bytes([first.signs, second.signs]));
            let codes = i8x16_sub(v128_xor(u64x2(first.codes, second.codes), negated), negated);
            *out = scaled(codes, codebooks::scale(kind, block, g));
        }
    }
}
