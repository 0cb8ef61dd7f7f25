//! Transposition, for the shapes that matter: 8-bit pixels of three or four channels, and
//! matrices of 32-bit elements. And picking from a strided slice.

use super::{map_chunks, zip_planes};
use crate::kernels::scalar;
use bytemuck::{cast, pod_read_unaligned};
use core::arch::wasm32::*;

#[inline(always)]
fn transpose_words([a, b, c, d]: [v128; 4]) -> [v128; 4] {
    let (ab_low, ab_high) = (i32x4_shuffle::<0, 4, 1, 5>(a, b), i32x4_shuffle::<2, 6, 3, 7>(a, b));
    let (cd_low, cd_high) = (i32x4_shuffle::<0, 4, 1, 5>(c, d), i32x4_shuffle::<2, 6, 3, 7>(c, d));
    [
        i64x2_shuffle::<0, 2>(ab_low, cd_low),
        i64x2_shuffle::<1, 3>(ab_low, cd_low),
        i64x2_shuffle::<0, 2>(ab_high, cd_high),
        i64x2_shuffle::<1, 3>(ab_high, cd_high),
    ]
}

#[inline(always)]
fn load(bytes: &[u8], at: usize) -> v128 {
    pod_read_unaligned(&bytes[at..at + 16])
}

#[inline(always)]
fn store(bytes: &mut [u8], at: usize, vector: v128) {
    bytes[at..at + 16].as_chunks_mut::<16>().0[0] = cast(vector);
}

/// Splits 16 pixels at a time: each four are sorted by channel, then the words are transposed.
fn split_channels(source: &[u8], pixels: usize, channels: usize, target: &mut [u8]) {
    let order: v128 = cast::<[u8; 16], _>(std::array::from_fn(|i| (i % 4 * channels + i / 4) as u8));
    let mut pixel = 0;
    while (pixel + 12) * channels + 16 <= source.len() {
        // A macro, since a build for size would call a closure.
        macro_rules! sorted {
            ($($first:literal)*) => { [$(i8x16_swizzle(load(source, (pixel + $first) * channels), order)),*] };
        }
        let planes = transpose_words(sorted!(0 4 8 12));
        for (channel, &plane) in planes.iter().enumerate().take(channels) {
            store(target, channel * pixels + pixel, plane);
        }
        pixel += 16;
    }
    for i in pixel * channels..source.len() {
        target[i % channels * pixels + i / channels] = source[i];
    }
}

fn join_four_channels(source: &[u8], pixels: usize, target: &mut [u8]) {
    let at = std::cell::Cell::new(0);
    let done = map_chunks::<16, 64, _, _>(&source[..pixels], target, |first| {
        let pixel = at.replace(at.get() + 16);
        let [second, third, fourth] = [pixel + pixels, pixel + 2 * pixels, pixel + 3 * pixels];
        zip_planes([cast(first), load(source, second), load(source, third), load(source, fourth)])
    });
    for (i, byte) in target.iter_mut().enumerate().skip(done) {
        *byte = source[i % 4 * pixels + i / 4];
    }
}

/// In blocks of 4 by 4, four of which complete a line of the cache in each row that they write. The last block
/// of a row or column overlaps the one before it. Bounds checks would take longer than the work.
fn words(source: &[u8], stride: usize, (rows, columns): (usize, usize), target: &mut [u8]) {
    let fits = |length: usize, words: u64| length as u64 / 4 >= words;
    assert!(rows >= 4 && columns >= 4 && fits(target.len(), rows as u64 * columns as u64));
    assert!(fits(source.len(), (rows as u64 - 1) * stride as u64 + columns as u64));
    let (source, target) = (source.as_ptr().cast::<u32>(), target.as_mut_ptr().cast::<u32>());
    for first_row in (0..rows.div_ceil(16)).map(|group| 16 * group) {
        for column in (0..columns.div_ceil(4)).map(|block| (4 * block).min(columns - 4)) {
            let mut next = first_row;
            while next < rows.min(first_row + 16) {
                let row = next.min(rows - 4);
                // SAFETY: the block lies within the matrix, which the asserts cover. wasm needs no alignment.
                unsafe {
                    let (from, to) = (source.add(row * stride + column), target.add(column * rows + row));
                    let line = |i: usize| v128_load(from.add(i * stride).cast());
                    let [a, b, c, d] = transpose_words([line(0), line(1), line(2), line(3)]);
                    v128_store(to.cast(), a);
                    v128_store(to.add(rows).cast(), b);
                    v128_store(to.add(2 * rows).cast(), c);
                    v128_store(to.add(3 * rows).cast(), d);
                }
                next += 4;
            }
        }
    }
}

pub fn transpose_columns(source: &[u8], stride: usize, (rows, columns): (usize, usize), target: &mut [u8]) {
    match (target.len() / (rows * columns), rows, columns) {
        (1, _, 2..=4) if stride == columns => split_channels(&source[..target.len()], rows, columns, target),
        (1, 4, _) if stride == columns => join_four_channels(&source[..target.len()], columns, target),
        (4, 4.., 4..) => words(source, stride, (rows, columns), target),
        _ => scalar::transpose_columns(source, stride, (rows, columns), target),
    }
}

pub fn every_nth(values: &[f32], stride: usize, out: &mut [f32]) {
    let mut done = 0;
    if stride == 2 {
        let even = |a, b| i32x4_shuffle::<0, 2, 4, 6>(a, b);
        done = map_chunks::<64, 8, _, _>(bytemuck::cast_slice(values), out, |bytes| {
            let [a, b, c, d] = cast(bytes);
            [even(a, b), even(c, d)]
        });
    }
    let mut rest = &values[done * stride..];
    for vector in out[done..].as_chunks_mut::<4>().0 {
        let Some((group, later)) = rest.split_at_checked(stride.saturating_mul(4)).filter(|_| stride > 0)
        else {
            break;
        };
        let at = |i: usize| group.as_ptr().wrapping_add(i * stride).cast::<u32>();
        // SAFETY: the group has four times `stride` elements.
        *vector = cast(unsafe {
            v128_load32_lane::<3>(
                v128_load32_lane::<2>(v128_load32_lane::<1>(v128_load32_zero(at(0)), at(1)), at(2)),
                at(3),
            )
        });
        (rest, done) = (later, done + 4);
    }
    scalar::every_nth(rest, stride, &mut out[done..]);
}
