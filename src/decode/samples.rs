//! A window of real values, in the precision that its weight needs.

use bytemuck::cast_slice;

#[derive(Clone, Copy)]
pub enum Samples<'a> {
    Narrow(&'a [f32]),
    Wide(&'a [f64]),
    Signed(&'a [i64]),
    Unsigned(&'a [u64]),
}

/// A value as the nearest float64, and what that leaves out of a 64-bit integer. Such pairs are in the
/// order of their values.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub struct Exact {
    pub value: f64,
    pub rest: f64,
}

impl<'a> Samples<'a> {
    pub fn bytes(self) -> &'a [u8] {
        match self {
            Self::Narrow(values) => cast_slice(values),
            Self::Wide(values) => cast_slice(values),
            Self::Signed(values) => cast_slice(values),
            Self::Unsigned(values) => cast_slice(values),
        }
    }

    /// Other bytes, which must be aligned, as samples of the same type.
    pub fn like(self, bytes: &[u8]) -> Samples<'_> {
        match self {
            Self::Narrow(_) => Samples::Narrow(cast_slice(bytes)),
            Self::Wide(_) => Samples::Wide(cast_slice(bytes)),
            Self::Signed(_) => Samples::Signed(cast_slice(bytes)),
            Self::Unsigned(_) => Samples::Unsigned(cast_slice(bytes)),
        }
    }

    /// The bytes of one value.
    pub fn width(self) -> usize {
        if let Self::Narrow(_) = self { 4 } else { 8 }
    }

    pub fn count(self) -> usize {
        self.bytes().len() / self.width()
    }

    pub fn part(self, start: usize, count: usize) -> Self {
        self.like(&self.bytes()[start * self.width()..][..count * self.width()])
    }

    #[inline(always)]
    pub fn get(self, index: usize) -> f64 {
        match self {
            Self::Narrow(values) => values[index].into(),
            Self::Wide(values) => values[index],
            Self::Signed(values) => values[index] as f64,
            Self::Unsigned(values) => values[index] as f64,
        }
    }

    #[inline(always)]
    pub fn exact(self, index: usize) -> Exact {
        // Each half of an integer is exact as a float64, and so is what rounding their sum drops.
        let (high, low) = match self {
            Self::Signed(values) => ((values[index] & !0xffff_ffff) as f64, values[index] as u32),
            Self::Unsigned(values) => ((values[index] & !0xffff_ffff) as f64, values[index] as u32),
            _ => return Exact { value: self.get(index), rest: 0.0 },
        };
        let value = high + f64::from(low);
        Exact { value, rest: f64::from(low) - (value - high) }
    }

    pub fn iter(self) -> impl Iterator<Item = f64> {
        (0..self.count()).map(
            #[inline(always)]
            move |index| self.get(index),
        )
    }
}
