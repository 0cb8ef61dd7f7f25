//! The scalar float conversions, which define what every kernel must give, against the `half` crate.

use half::{bf16, f16};
use onnx_tensors::base::dtype::DType;

fn assert_same(found: f32, expected: f32, code: u16) {
    assert!(found.to_bits() == expected.to_bits() || found.is_nan() && expected.is_nan(), "code {code:#x}");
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
        assert_eq!(float16.encode(value.into()), Some(f16::from_f32(value).to_bits().into()), "{value:e}");
        assert_eq!(bfloat16.encode(value.into()), Some(bf16::from_f32(value).to_bits().into()), "{value:e}");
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
