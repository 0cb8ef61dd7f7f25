//! Finds the quantized weights of any model, decodes each, and pairs the model with itself.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::model::catalog::{Catalog, Quantized};
use onnx_tensors::model::pairing::{Roster, pair};
use onnx_tensors::model::storage::unseal;
use onnx_tensors_fuzz::decode::{exercise, measure};
use onnx_tensors_fuzz::{choices, host::Inputs, mount, mutate::mutate};

fn decode(file: &[u8], catalog: &Catalog, quantized: &Quantized) -> Option<()> {
    let mut inputs = Inputs::new();
    for doubt in &quantized.doubts {
        let [first, second] =
            doubt.sides.each_ref().map(|side| mount::recipe(file, catalog, side, &mut inputs));
        measure([&first?, &second?], &inputs, &[doubt.count as u64], false);
    }
    let weight = mount::recipe(file, catalog, &quantized.recipe, &mut inputs)?;
    exercise(&weight, &inputs, &mount::sizes(&quantized.shape), &[], &mut choices(file));
    Some(())
}

fuzz_target!(|file: &[u8]| {
    let Some(catalog) = mount::open(file) else { return };
    for quantized in catalog.tensors.iter().filter_map(|entry| entry.quantized.as_deref()) {
        decode(file, &catalog, quantized);
    }
    let roster: Roster = unseal(&catalog.roster).unwrap();
    let count = catalog.tensors.len();
    assert!(pair(&roster, &roster).pairs.iter().all(|&(first, second, _)| first < count && second < count));
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
