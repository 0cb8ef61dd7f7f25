//! Floats of 16 bits or fewer, one value at a time, in both directions.

/// Which codes of a format are not finite numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Specials {
    /// The top exponent holds infinity and NaN.
    Ieee,
    /// The all-ones magnitude is NaN.
    TopNan,
    /// The code of -0 is NaN.
    ZeroNan,
    None,
}

#[derive(Clone, Copy)]
pub struct Minifloat {
    pub exponent_bits: u32,
    pub mantissa_bits: u32,
    pub bias: i32,
    pub specials: Specials,
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Minifloat {
    /// float8e8m0 is a bare exponent: it has no sign and no zero.
    pub fn is_signed(self) -> bool {
        self.mantissa_bits > 0
    }

    pub fn magnitude_mask(self) -> u32 {
        (1 << (self.exponent_bits + self.mantissa_bits)) - 1
    }

    fn largest_code(self) -> u32 {
        match self.specials {
            Specials::Ieee => self.magnitude_mask() - (1 << self.mantissa_bits),
            Specials::TopNan => self.magnitude_mask() - 1,
            Specials::ZeroNan | Specials::None => self.magnitude_mask(),
        }
    }

    /// The exact value of a code. Any NaN becomes the quiet NaN of its sign.
    pub fn decode(self, code: u32) -> f32 {
        let magnitude = code & self.magnitude_mask();
        let negative = code > magnitude;
        if self.specials == Specials::ZeroNan && negative && magnitude == 0 {
            return -f32::NAN;
        }
        let exponent = (magnitude >> self.mantissa_bits) as i32;
        let mantissa = magnitude & ((1 << self.mantissa_bits) - 1);
        let step = |exponent: i32| power_of_two(exponent - self.bias - self.mantissa_bits as i32);
        let value = if magnitude > self.largest_code() {
            if self.specials == Specials::Ieee && mantissa == 0 { f32::INFINITY } else { f32::NAN }
        } else if exponent == 0 && self.is_signed() {
            (f64::from(mantissa) * step(1)) as f32
        } else {
            (f64::from(mantissa | 1 << self.mantissa_bits) * step(exponent)) as f32
        };
        if negative { -value } else { value }
    }

    /// The code that ONNX Cast gives with its defaults, or `None` where it defines none.
    pub fn encode(self, value: f64) -> Option<u32> {
        if !self.is_signed() {
            return self.encode_exponent(value);
        }
        let sign_bit = self.magnitude_mask() + 1;
        let sign = if value.is_sign_negative() { sign_bit } else { 0 };
        let overflow = self.largest_code() + 1;
        if value.is_nan() {
            return match self.specials {
                Specials::Ieee => Some(overflow | 1 << (self.mantissa_bits - 1)),
                Specials::TopNan => Some(overflow),
                Specials::ZeroNan => Some(sign_bit),
                Specials::None => None,
            };
        }
        let reaches_infinity = self.specials == Specials::Ieee && (sign_bit > 0x80 || value.is_infinite());
        let ceiling = if reaches_infinity { overflow } else { self.largest_code() };
        // Counted in steps of its own binade, a magnitude rounds up into the next binade by itself.
        let binade = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - self.bias, 256);
        let steps = (value.abs() * power_of_two(self.mantissa_bits as i32 - binade)).round_ties_even();
        let base = ((binade + self.bias - 1) as u32) << self.mantissa_bits;
        let magnitude = base.saturating_add(steps as u32).min(ceiling);
        Some(if magnitude == 0 && self.specials == Specials::ZeroNan { 0 } else { sign | magnitude })
    }

    fn encode_exponent(self, value: f64) -> Option<u32> {
        if value.is_nan() {
            return Some(self.magnitude_mask());
        }
        let rounded_up = value.abs().to_bits().div_ceil(1 << 52) as i32 - 1023 + self.bias;
        (value >= 0.0).then_some(rounded_up.clamp(0, self.largest_code() as i32) as u32)
    }
}

#[cfg(test)]
mod tests {
    //! The scalar float conversions, which define what every kernel must give, against the `half` crate.

    use crate::base::dtype::DType;
    use half::{bf16, f16};

    fn assert_same(found: f32, expected: f32, code: u16) {
        assert!(
            found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(),
            "code {code:#x}"
        );
    }

    #[test]
    fn decodes_every_16_bit_code() {
        let [float16, bfloat16] = [DType::Float16, DType::Bfloat16].map(|dtype| dtype.minifloat().unwrap());
        for code in 0..=u16::MAX {
            assert_same(float16.decode(code.into()), f16::from_bits(code).to_f32(), code);
            assert_same(bfloat16.decode(code.into()), bf16::from_bits(code).to_f32(), code);
        }
    }

    #[test]
    fn rounds_to_16_bits_at_and_around_every_tie() {
        let [float16, bfloat16] = [DType::Float16, DType::Bfloat16].map(|dtype| dtype.minifloat().unwrap());
        let ties =
            (0..1u32 << 20).flat_map(|high| [-1, 0, 1].map(|nudge| (high << 12).wrapping_add_signed(nudge)));
        for value in ties.map(f32::from_bits).filter(|value| !value.is_nan()) {
            assert_eq!(
                float16.encode(value.into()),
                Some(f16::from_f32(value).to_bits().into()),
                "{value:e}"
            );
            assert_eq!(
                bfloat16.encode(value.into()),
                Some(bf16::from_f32(value).to_bits().into()),
                "{value:e}"
            );
        }
    }

    #[test]
    fn every_value_of_every_format_encodes_to_its_own_code() {
        for (dtype, format) in DType::ALL.into_iter().filter_map(|dtype| Some((dtype, dtype.minifloat()?))) {
            for code in (0..1 << dtype.bits()).filter(|&code| !format.decode(code).is_nan()) {
                assert_eq!(format.encode(format.decode(code).into()), Some(code), "{dtype}");
            }
        }
    }
}
