//! Rewrites any bytes that open as a model. The result must open too, with no broken tensor that is new.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::internals::base::error::Result;
use onnx_tensors::internals::base::host::File;
use onnx_tensors::internals::base::task::Task;
use onnx_tensors::internals::formats::open;
use onnx_tensors::internals::load::OpenModel;
use onnx_tensors::internals::write::{
    Chunk, ExternalData, Goal, Options, Wanted, WeightFormat, index, rewrite,
};
use onnx_tensors_fuzz::{choices, host::StrictHost, mutate::mutate};

async fn bytes_of(task: Task<'_>, model: File, chunks: &[Chunk]) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    for chunk in chunks {
        let out = task.host().create(chunk.byte_length)?;
        chunk.produce(task, model, out.at(0)).await?;
        bytes.extend(task.host().bytes(out.at(0).range(chunk.byte_length))?);
    }
    Ok(bytes)
}

fn broken_tensors(bytes: &[u8]) -> usize {
    StrictHost::run(bytes, async |task, file| {
        let catalog = open(task, file, "").await.expect("what was written opens").catalog;
        (0..catalog.count).filter(|&id| catalog.entry(task.host(), id).unwrap().storage.is_none()).count()
    })
}

fuzz_target!(|bytes: &[u8]| {
    let _: Result<()> = StrictHost::run(bytes, async |task, file| {
        let (model, mut random) =
            (OpenModel { file, catalog: open(task, file, "").await?.catalog }, choices(bytes));
        let max_bytes = (random.u8(..4) == 0).then(|| random.u64(..=file.size));
        let formats = [WeightFormat::Float16, WeightFormat::Int8, WeightFormat::Int4];
        let weights = (0..model.catalog.count).map(|id| {
            let format = formats[random.usize(..formats.len())];
            let goals = [Goal::Exactly(format), max_bytes.map_or(Goal::Preferably(format), |_| Goal::Budget)];
            Wanted { id, goal: goals[random.usize(..goals.len())] }
        });
        let options = Options {
            weights: weights.collect(),
            max_bytes,
            calibration: None,
            replacements: Vec::new(),
            external_data: if random.bool() { ExternalData::Never } else { ExternalData::At("data".into()) },
            name: "model.onnx".into(),
        };
        let mut files = Vec::new();
        for written in rewrite(task, model, &options).await?.files {
            files.push(bytes_of(task, file, &written.chunks).await?);
        }
        assert!(files.iter().map(|file| file.len() as u64).sum::<u64>() <= max_bytes.unwrap_or(u64::MAX));
        assert!(broken_tensors(&files[0]) <= broken_tensors(bytes));
        let index = bytes_of(task, file, &index(task, model, "model.onnx").await?).await?;
        assert!(broken_tensors(&index) <= broken_tensors(bytes));
        Ok(())
    });
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
