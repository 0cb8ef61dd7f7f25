//! Opens any bytes as a model, decodes each tensor, validates the model and compares it with itself.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::internals::base::error::Result;
use onnx_tensors::internals::compare::{Options, compare};
use onnx_tensors::internals::formats::open;
use onnx_tensors::internals::load::OpenModel;
use onnx_tensors::internals::load::values::{Access, Loader};
use onnx_tensors::internals::validate::validate;
use onnx_tensors_fuzz::{choices, decode::exercise, host::StrictHost, mutate::mutate};

fuzz_target!(|bytes: &[u8]| {
    let _: Result<()> = StrictHost::run(bytes, async |task, file| {
        let model = OpenModel { file, catalog: open(task, file, "a-00001-of-00002.gguf").await?.catalog };
        let (mut loader, mut random) = (Loader::new(model), choices(bytes));
        for id in 0..model.catalog.count {
            let (entry, access) =
                (model.catalog.entry(task.host(), id)?, [Access::Slice, Access::Whole][random.usize(..2)]);
            if let Ok(values) = loader.values(task, id, &entry, random.u8(..4) == 0, access).await {
                exercise(task, &values.weight, &values.shape, &mut random).await;
            }
        }
        validate(task, model, random.bool()).await.expect("a tensor's fault is a finding");
        compare(task, [model; 2], Options::default()).await.expect("a pair's fault is a finding");
        Ok(())
    });
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
