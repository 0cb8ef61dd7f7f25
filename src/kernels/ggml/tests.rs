//! The twins against each other, and the shared pieces against their definitions. `tests/node/gguf.test.mjs`
//! compares the values with ggml's.

use super::{BlockType, decode, half, scalar};
#[cfg(target_arch = "wasm32")]
use wasm_bindgen_test::wasm_bindgen_test as test;

fn is_same(a: f32, b: f32) -> bool {
    a.to_bits() == b.to_bits() || a.is_nan() && b.is_nan()
}

#[test]
fn any_stretch_of_random_blocks_equals_the_formula() {
    let mut random = fastrand::Rng::with_seed(7);
    for &kind in BlockType::ALL {
        let layout = kind.layout();
        for _ in 0..200 {
            // One byte in front, so that the blocks are not aligned.
            let bytes: Vec<u8> = (0..=4 * layout.bytes).map(|_| random.u8(..)).collect();
            let mut expected = vec![0.0; 4 * layout.elements];
            scalar::decode_blocks(kind, &bytes[1..], &mut expected);
            let first = if random.bool() { 0 } else { random.usize(..layout.elements) };
            let mut found = vec![f32::MAX; random.usize(..=expected.len() - first)];
            decode(kind, &bytes[1..], first, &mut found);
            let wrong = found.iter().zip(&expected[first..]).position(|(&a, &b)| !is_same(a, b));
            assert_eq!(wrong, None, "{kind:?} from {first}");
        }
    }
}

#[test]
fn every_float16_scale_is_exact() {
    for bits in 0..=u16::MAX {
        assert!(is_same(half(bits), half::f16::from_bits(bits).to_f32()), "{bits:#x}");
    }
}
