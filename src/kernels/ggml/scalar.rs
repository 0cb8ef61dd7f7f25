//! Each block type as a formula for its element `i`. These define the results.

use super::BlockType::{self, *};
use super::codebooks::{self, Codebooks};
use super::{FP4_DOUBLED, NON_LINEAR, half_at, mxfp4_scale, nvfp4_scale};

/// Field `index` of those of `bits` bits that start at `offset`. A run of `run` bytes gives the lowest field of
/// each byte, then the next field of each, and so on; then the next run follows. With 4 bits and a run of 16,
/// fields 0 to 15 are the low halves of bytes 0 to 15, and fields 16 to 31 their high halves.
fn field(block: &[u8], offset: usize, bits: usize, run: usize, index: usize) -> u8 {
    let per_byte = 8 / bits;
    let byte = block[offset + run * (index / (run * per_byte)) + index % run];
    byte >> (bits * (index / run % per_byte)) & ((1 << bits) - 1)
}

/// `scale * code - minimum` for Q4_K and Q5_K, which pack 6 bits of each for 8 groups into bytes 4 to 15.
fn with_minimum(block: &[u8], group: usize, code: f32) -> f32 {
    let packed = &block[4..];
    let (scale, minimum) = match group {
        ..4 => (packed[group] & 63, packed[group + 4] & 63),
        _ => (
            packed[group + 4] & 15 | packed[group - 4] >> 6 << 4,
            packed[group + 4] >> 4 | packed[group] >> 6 << 4,
        ),
    };
    half_at(block, 0) * f32::from(scale) * code - half_at(block, 2) * f32::from(minimum)
}

/// TQ1_0 keeps up to five digits of base 3 in a byte, as a fraction of 256.
fn ternary_digit(block: &[u8], i: usize) -> f32 {
    let (byte, place) = match i {
        ..160 => (i % 32, i / 32),
        160..240 => (32 + i % 16, (i - 160) / 16),
        _ => (48 + i % 4, (i - 240) / 4),
    };
    ((u16::from(block[byte].wrapping_mul(3u8.pow(place as u32))) * 3) >> 8).into()
}

fn value(kind: BlockType, block: &[u8], i: usize) -> f32 {
    let half = |offset| half_at(block, offset);
    let field_of = |offset, bits, run, index| f32::from(field(block, offset, bits, run, index));
    let code = |offset, bits, run| field_of(offset, bits, run, i);
    let look_up =
        |table: [i8; 16], offset, run| f32::from(table[usize::from(field(block, offset, 4, run, i))]);
    let signed = |offset: usize| f32::from(block[offset] as i8);
    match kind {
        Q4_0 => half(0) * (code(2, 4, 16) - 8.0),
        Q4_1 => half(0) * code(4, 4, 16) + half(2),
        Q5_0 => half(0) * (code(6, 4, 16) + 16.0 * code(2, 1, 1) - 16.0),
        Q5_1 => half(0) * (code(8, 4, 16) + 16.0 * code(4, 1, 1)) + half(2),
        Q8_0 => half(0) * signed(2 + i),
        Q2_K => {
            let (scale, minimum) = (block[i / 16] & 15, block[i / 16] >> 4);
            half(80) * f32::from(scale) * code(16, 2, 32) - half(82) * f32::from(minimum)
        }
        Q3_K => {
            let scale = field_of(96, 4, 8, i / 16) + 16.0 * field_of(104, 2, 4, i / 16) - 32.0;
            half(108) * scale * (code(32, 2, 32) + 4.0 * code(0, 1, 32) - 4.0)
        }
        Q4_K => with_minimum(block, i / 32, code(16, 4, 32)),
        Q5_K => with_minimum(block, i / 32, code(48, 4, 32) + 16.0 * code(16, 1, 32)),
        Q6_K => half(208) * signed(192 + i / 16) * (code(0, 4, 64) + 16.0 * code(128, 2, 32) - 32.0),
        IQ4_NL => half(0) * look_up(NON_LINEAR, 2, 16),
        IQ4_XS => {
            let scale = field_of(4, 4, 1, i / 32) + 16.0 * field_of(2, 2, 1, i / 32) - 32.0;
            half(0) * scale * look_up(NON_LINEAR, 8, 16)
        }
        Mxfp4 => mxfp4_scale(block[0]) * look_up(FP4_DOUBLED, 1, 16),
        Nvfp4 => nvfp4_scale(block[i / 16]) * look_up(FP4_DOUBLED, 4, 8),
        TQ1_0 => half(52) * (ternary_digit(block, i) - 1.0),
        TQ2_0 => half(64) * (code(0, 2, 32) - 1.0),
        Q1_0 => half(0) * (2.0 * code(2, 1, 1) - 1.0),
        Q2_0 => half(0) * (code(2, 2, 1) - 1.0),
        IQ1_S | IQ1_M | IQ2_XXS | IQ2_XS | IQ2_S | IQ3_XXS | IQ3_S => {
            let octet = Codebooks::get().octet(kind, block, i / 8);
            let code = f32::from(octet.codes.to_le_bytes()[i % 8] as i8);
            codebooks::scale(kind, block, i / 16) * if octet.signs >> (i % 8) & 1 == 1 { -code } else { code }
        }
    }
}

/// `out` has room for a whole number of blocks.
pub fn decode_blocks(kind: BlockType, bytes: &[u8], out: &mut [f32]) {
    let layout = kind.layout();
    for (block, out) in bytes.chunks_exact(layout.bytes).zip(out.chunks_exact_mut(layout.elements)) {
        out.iter_mut().enumerate().for_each(|(i, slot)| *slot = value(kind, block, i));
    }
}
