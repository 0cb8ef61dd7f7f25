//! Kernels that look for something: a misplaced index, a non-zero element, the end of a varint.

use crate::base::field::{Fault, MAX_VARINT_BYTES};
use crate::kernels::scalar;
use bytemuck::cast;
use core::arch::wasm32::*;

pub fn first_misplaced(positions: &[i64], previous: i64, limit: i64) -> Option<usize> {
    let (&first, &last) = positions.first().zip(positions.last())?;
    // If all of them ascend, only the two ends can be out of range.
    let mut ascends = u8x16_splat(0xff);
    for (&earlier, &later) in positions.as_chunks::<2>().0.iter().zip(positions[1..].as_chunks::<2>().0) {
        ascends = v128_and(ascends, i64x2_gt(cast(later), cast(earlier)));
    }
    let last_ascends = positions.len() < 2 || last > positions[positions.len() - 2];
    if i64x2_all_true(ascends) && last_ascends && first > previous && last < limit {
        return None;
    }
    scalar::first_misplaced(positions, previous, limit)
}

pub fn first_equal(values: &[f32], wanted: f32) -> usize {
    let (vectors, splat) = (values.as_chunks::<4>().0, f32x4_splat(wanted));
    let skipped = 4 * vectors.iter().take_while(|&&four| !v128_any_true(f32x4_eq(cast(four), splat))).count();
    skipped + scalar::first_equal(&values[skipped..], wanted)
}

/// One bit for each of 64 bytes: its top bit.
#[inline(always)]
fn top_bits([a, b, c, d]: [v128; 4]) -> u64 {
    let bits = |vector| u64::from(u8x16_bitmask(vector));
    bits(a) | bits(b) << 16 | bits(c) << 32 | bits(d) << 48
}

pub fn find_nonzero(bytes: &[u8], bits: u64, count: usize, found: &mut Vec<u32>) {
    if bits < 8 {
        return scalar::find_nonzero(bytes, bits, count, found);
    }
    let (width, zero) = (bits as usize / 8, u8x16_splat(0));
    let (shift, element_mask) = (width.ilog2(), (1u64 << width) - 1);
    let blocks = bytes[..count * width].as_chunks::<64>().0;
    for (block, &bytes) in blocks.iter().enumerate() {
        let [a, b, c, d]: [v128; 4] = cast(bytes);
        let mut nonzero =
            !top_bits([i8x16_eq(a, zero), i8x16_eq(b, zero), i8x16_eq(c, zero), i8x16_eq(d, zero)]);
        while nonzero != 0 {
            let element = nonzero.trailing_zeros() >> shift;
            found.push(((block as u32 * 64) >> shift) + element);
            nonzero &= !(element_mask << (element << shift));
        }
    }
    found.extend(
        (blocks.len() * 64 / width..count).filter(|&i| scalar::is_nonzero(bytes, bits, i)).map(|i| i as u32),
    );
}

/// Joins the low seven bits of each of eight bytes.
#[inline(always)]
fn join_septets(word: u64) -> u64 {
    let word = word & 0x007f_007f_007f_007f | (word & 0x7f00_7f00_7f00_7f00) >> 1;
    let word = word & 0x0000_3fff_0000_3fff | (word & 0x3fff_0000_3fff_0000) >> 2;
    word & 0x0fff_ffff | word >> 32 << 28
}

/// Finds the ends of all varints in 64 bytes at once, so that no branch depends on their lengths.
pub fn varints(run: &[u8], out: &mut [u64]) -> Result<(usize, usize), Fault> {
    let (mut used, mut count) = (0, 0);
    while let Some(block) = run[used..].first_chunk::<{ 64 + 16 }>() {
        let mut ends = !top_bits(bytemuck::pod_read_unaligned(&block[..64]));
        let (mut start, mut longest) = (0, 0);
        for value in &mut out[count..][..ends.count_ones() as usize] {
            let end = ends.trailing_zeros() as usize + 1;
            let length = end - start;
            let [low, high]: [u64; 2] = bytemuck::pod_read_unaligned(&block[start % 64..][..16]);
            let high = high & 0x7f | high >> 1 & 0x80;
            *value = (join_septets(low) | high << 56) & u64::MAX >> 64usize.saturating_sub(7 * length);
            (start, longest, count) = (end, longest.max(length), count + 1);
            ends &= ends - 1;
        }
        if start == 0 || longest > MAX_VARINT_BYTES {
            return Err(Fault::LongVarint);
        }
        used += start;
    }
    let (rest, more) = scalar::varints(&run[used..], &mut out[count..])?;
    Ok((used + rest, count + more))
}
