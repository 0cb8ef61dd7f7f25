//! Transposition, for the shapes that matter: 8-bit pixels of three or four channels, and
//! matrices of 32-bit elements.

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
    bytes[at..at + 16].copy_from_slice(&cast::<_, [u8; 16]>(vector));
}

/// Splits 16 pixels at a time: each four are sorted by channel, then the words are transposed.
fn split_channels(source: &[u8], pixels: usize, channels: usize, target: &mut [u8]) {
    let order: v128 = cast::<[u8; 16], _>(std::array::from_fn(|i| (i % 4 * channels + i / 4) as u8));
    let mut pixel = 0;
    while (pixel + 12) * channels + 16 <= source.len() {
        let sorted = |first: usize| i8x16_swizzle(load(source, (pixel + first) * channels), order);
        let planes = transpose_words([sorted(0), sorted(4), sorted(8), sorted(12)]);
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
        let plane = |channel: usize| load(source, channel * pixels + pixel);
        zip_planes([cast(first), plane(1), plane(2), plane(3)])
    });
    for (i, byte) in target.iter_mut().enumerate().skip(done) {
        *byte = source[i % 4 * pixels + i / 4];
    }
}

/// In blocks of 4 by 4. The last block of a row or column overlaps the one before it.
fn words(source: &[u8], rows: usize, columns: usize, target: &mut [u8]) {
    for row in (0..rows.div_ceil(4)).map(|block| (4 * block).min(rows - 4)) {
        for column in (0..columns.div_ceil(4)).map(|block| (4 * block).min(columns - 4)) {
            let line = |i: usize| load(source, ((row + i) * columns + column) * 4);
            for (i, line) in transpose_words([line(0), line(1), line(2), line(3)]).into_iter().enumerate() {
                store(target, ((column + i) * rows + row) * 4, line);
            }
        }
    }
}

pub fn transpose(source: &[u8], rows: usize, columns: usize, target: &mut [u8]) {
    match (source.len() / (rows * columns), rows, columns) {
        (1, _, 2..=4) => split_channels(source, rows, columns, target),
        (1, 4, _) => join_four_channels(source, columns, target),
        (4, 4.., 4..) => words(source, rows, columns, target),
        _ => scalar::transpose(source, rows, columns, target),
    }
}
