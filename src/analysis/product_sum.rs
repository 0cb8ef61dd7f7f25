//! Sums of products of float64 values, which neither overflow nor vanish.

use crate::base::encoding::Encoded;

/// 2^600 and its inverse.
const UNIT: f64 = f64::from_bits((1023 + 600) << 52);
const INVERSE: f64 = f64::from_bits((1023 - 600) << 52);
/// The product of two magnitudes between these is safe as it is.
const TINY: f64 = 1e-120;
const HUGE: f64 = 1e120;

/// `value` times 2^600 to the power of `units`.
#[derive(Clone, Copy, Debug, Default, Encoded)]
pub struct ProductSum {
    value: f64,
    units: i64,
}

impl ProductSum {
    /// A sum that float64 holds with room to spare, such as one of products of float32 values.
    pub fn moderate(value: f64) -> Self {
        Self { value, units: 0 }
    }

    /// A finite number, as a factor for [`Self::add_product`].
    #[inline]
    pub fn factor(value: f64) -> Self {
        match value.abs() {
            ..TINY => Self { value: value * UNIT, units: -1 },
            HUGE.. => Self { value: value * INVERSE, units: 1 },
            _ => Self::moderate(value),
        }
    }

    /// The same for `a - b`, where that overflows.
    pub fn huge_difference(a: f64, b: f64) -> Self {
        Self { value: a * INVERSE - b * INVERSE, units: 1 }
    }

    #[inline]
    pub fn add_product(&mut self, a: Self, b: Self) {
        self.add(Self { value: a.value * b.value, units: a.units + b.units });
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        if self.units == other.units {
            self.value += other.value;
        } else if other.value != 0.0 {
            let units = if self.value == 0.0 { other.units } else { self.units.max(other.units) };
            *self = Self { value: self.in_units(units) + other.in_units(units), units };
        }
    }

    fn in_units(self, units: i64) -> f64 {
        let factor = if units > self.units { INVERSE } else { UNIT };
        (0..units.abs_diff(self.units)).fold(self.value, |value, _| value * factor)
    }

    pub fn is_zero(self) -> bool {
        self.value == 0.0
    }

    /// `10 log10(self / noise)`, and infinite without any noise.
    pub fn decibels_over(self, noise: Self) -> f64 {
        if noise.is_zero() {
            return f64::INFINITY;
        }
        let bels_per_unit = 600.0 * std::f64::consts::LOG10_2;
        10.0 * (self.value.log10() - noise.value.log10() + (self.units - noise.units) as f64 * bels_per_unit)
    }

    /// The root of the mean of `count` squares.
    pub fn root_mean(self, count: u64) -> f64 {
        Self { value: (self.value / count as f64).sqrt(), units: self.units / 2 }.in_units(0)
    }

    /// This divided by the roots of two sums of squares.
    pub fn over_roots(self, a: Self, b: Self) -> f64 {
        self.in_units((a.units + b.units) / 2) / (a.value.sqrt() * b.value.sqrt())
    }
}
