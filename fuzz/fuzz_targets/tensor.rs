//! Parses any bytes as a dense and as a sparse tensor, and decodes what is accepted.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::decode::read::Form;
use onnx_tensors::formats::onnx::tensor::standalone::Declared;
use onnx_tensors::formats::onnx::wire::{open::Scan, schema::Message};
use onnx_tensors::model::storage::Storage;
use onnx_tensors_fuzz::host::{Inputs, only, run};
use onnx_tensors_fuzz::{choices, decode::exercise, mount, mutate::mutate};

fn decode(file: &[u8], kind: Message) -> Option<()> {
    let (scanned, _) = run(Scan::new(kind, file.len() as u64), &only(file), &[]).ok()?;
    let body = Declared::lone(scanned).ok()?.body.ok()?;
    let (shape, mut inputs) = (body.shape().to_vec(), Inputs::new());
    let weight = mount::stored(file, &Storage::from(body), 0, &mut inputs)?;
    exercise(&weight, &inputs, &shape, &[Form::Raw, Form::Carried], &mut choices(file));
    Some(())
}

fuzz_target!(|file: &[u8]| {
    decode(file, Message::Tensor);
    decode(file, Message::Sparse);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
