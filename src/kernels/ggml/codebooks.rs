//! The IQ1, IQ2 and IQ3 types. A block has 32 octets: runs of 8 codes, which it gives as indices into a codebook.

use super::BlockType::{self, *};
use super::{entries, half, half_at, u16_at, u32_at};
use std::sync::LazyLock;

/// An entry has a signed byte for each of its codes.
pub struct Codebooks {
    /// IQ1's codes are -1, 0 or 1, plus an eighth or less an eighth. These two have them in eighths.
    iq1: [Vec<u64>; 2],
    iq2_xxs: Vec<u64>,
    iq2_xs: Vec<u64>,
    iq2_s: Vec<u64>,
    /// Of 4 codes each, so an octet takes two.
    iq3_xxs: Vec<u64>,
    iq3_s: Vec<u64>,
}

pub struct Octet {
    pub codes: u64,
    /// Bit `i` negates code `i`.
    pub signs: u8,
}

/// The entries of `length` codes that a set in [`entries`] has.
fn expand(set: &[u64], alphabet: &[i8], length: u32) -> Vec<u64> {
    let base = alphabet.len();
    let code =
        |number: usize, place| u64::from(alphabet[number / base.pow(place) % base] as u8) << (8 * place);
    let numbers = (0..64 * set.len()).filter(|number| set[number / 64] >> (number % 64) & 1 == 1);
    numbers.map(|number| (0..length).map(|place| code(number, place)).sum()).collect()
}

/// Seven signs are stored. The eighth makes the number of negative codes even.
#[inline(always)]
fn with_parity(signs: u32) -> u8 {
    (signs & 127 | (signs & 127).count_ones() << 7) as u8
}

impl Codebooks {
    pub fn get() -> &'static Self {
        static BOOKS: LazyLock<Codebooks> = LazyLock::new(|| Codebooks {
            iq1: [expand(entries::IQ1, &[-7, 1, 9], 8), expand(entries::IQ1, &[-9, -1, 7], 8)],
            iq2_xxs: expand(entries::IQ2_XXS, &[8, 25, 43], 8),
            iq2_xs: expand(entries::IQ2_XS, &[8, 25, 43], 8),
            iq2_s: expand(entries::IQ2_S, &[8, 25, 43], 8),
            iq3_xxs: expand(entries::IQ3_XXS, &[4, 12, 20, 28, 36, 44, 52, 62], 4),
            iq3_s: expand(entries::IQ3_S, &[1, 3, 5, 7, 9, 11, 13, 15], 4),
        });
        &BOOKS
    }

    /// Octet `k` of a block.
    #[inline(always)]
    pub fn octet(&self, kind: BlockType, block: &[u8], k: usize) -> Octet {
        let byte = |offset: usize| usize::from(block[offset]);
        let (codes, signs) = match kind {
            IQ1_S => {
                let high = usize::from(u16_at(block, 34 + k / 4 * 2));
                (self.iq1[high >> 15][byte(2 + k) | (high >> (k % 4 * 3) & 7) << 8], 0)
            }
            IQ1_M => {
                let high = byte(32 + k / 2) >> (k % 2 * 4);
                (self.iq1[high >> 3 & 1][byte(k) | (high & 7) << 8], 0)
            }
            IQ2_XXS => {
                let signs = with_parity(u32_at(block, 6 + k / 4 * 8) >> (k % 4 * 7));
                (self.iq2_xxs[byte(2 + k / 4 * 8 + k % 4)], signs)
            }
            IQ2_XS => {
                let packed = u32::from(u16_at(block, 2 + 2 * k));
                (self.iq2_xs[packed as usize & 511], with_parity(packed >> 9))
            }
            IQ2_S => (self.iq2_s[byte(2 + k) | (byte(66 + k / 4) >> (k % 4 * 2) & 3) << 8], block[34 + k]),
            IQ3_XXS => {
                let signs = with_parity(u32_at(block, 66 + k / 4 * 4) >> (k % 4 * 7));
                (self.iq3_xxs[byte(2 + 2 * k)] | self.iq3_xxs[byte(3 + 2 * k)] << 32, signs)
            }
            IQ3_S => {
                let high = byte(66 + k / 4) >> (k % 4 * 2);
                let (first, second) = (byte(2 + 2 * k) | (high & 1) << 8, byte(3 + 2 * k) | (high & 2) << 7);
                (self.iq3_s[first] | self.iq3_s[second] << 32, block[74 + k])
            }
            _ => unreachable!(),
        };
        Octet { codes, signs }
    }
}

/// The scale of group `g` of a block's 16 groups: a float16, times an odd number, times a constant.
#[inline(always)]
pub fn scale(kind: BlockType, block: &[u8], g: usize) -> f32 {
    #[inline(always)]
    fn nibble(bytes: &[u8], index: usize) -> u8 {
        bytes[index / 2] >> (index % 2 * 4) & 15
    }
    let (step, constant) = match kind {
        IQ1_S => (block[35 + (g & !1)] >> 4 & 7, 0.125),
        IQ1_M => ((u16_at(block, 48 + g / 4 * 2) >> (g % 4 * 3)) as u8 & 7, 0.125),
        IQ2_XXS => (block[9 + g / 2 * 8] >> 4, 0.125),
        IQ2_XS => (nibble(&block[66..], g), 0.125),
        IQ2_S => (nibble(&block[74..], g), 0.125),
        IQ3_XXS => (block[69 + g / 2 * 4] >> 4, 0.25),
        IQ3_S => (nibble(&block[106..], g / 2), 1.0),
        _ => unreachable!(),
    };
    let factor = if kind == IQ1_M {
        // Its float16 is spread over the top four bits of four words.
        let part = |word: usize| u16::from(block[49 + 2 * word] >> 4) << (4 * word);
        half(part(0) | part(1) | part(2) | part(3))
    } else {
        half_at(block, 0)
    };
    factor * f32::from(2 * step + 1) * constant
}
