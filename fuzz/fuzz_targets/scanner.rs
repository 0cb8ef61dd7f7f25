//! Scans any bytes as a model, whole and in the smallest windows, which must agree.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::internals::base::error::Result;
use onnx_tensors::internals::formats::onnx::wire::scanner::{Scanner, Skeleton};
use onnx_tensors::internals::formats::onnx::wire::schema::Message;
use onnx_tensors_fuzz::{choices, mutate::mutate};

/// Small inputs fit one real window, so this cuts them into the least that the scanner accepts.
fn scan_in_pieces(file: &[u8], spare: u64) -> Result<Skeleton> {
    let mut scanner = Scanner::new(Message::Model, file.len() as u64);
    loop {
        let start = scanner.position;
        let end = (start + scanner.wanted + spare).min(file.len() as u64);
        if scanner.feed(start, &file[start as usize..end as usize])? {
            return Ok(scanner.into_skeleton());
        }
    }
}

fuzz_target!(|file: &[u8]| {
    let [whole, pieces] =
        [Scanner::scan_all(Message::Model, file), scan_in_pieces(file, choices(file).u64(..40))]
            .map(|outcome| outcome.map(|skeleton| skeleton.bytes).map_err(|error| error.message.clone()));
    assert_eq!(whole, pieces);
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
