//! Opens any bytes as a model, and unpacks each tensor's fields.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::base::error::Result;
use onnx_tensors::formats::onnx::wire::scanner::{Scanner, Skeleton};
use onnx_tensors::formats::onnx::wire::schema::Message;
use onnx_tensors_fuzz::{choices, mount, mutate::mutate};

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
            .map(|outcome| outcome.map(|skeleton| skeleton.bytes).map_err(|error| error.0.message));
    assert_eq!(whole, pieces);

    let Some(catalog) = mount::open(file) else { return };
    for storage in catalog.tensors.iter().filter_map(|entry| entry.storage.as_ref()) {
        let indices = storage.sparse.as_ref().and_then(|sparse| sparse.indices.as_ref());
        for part in [&storage.values].into_iter().chain(indices) {
            mount::locate(file, part);
            assert!(part.kept.is_sorted() && part.kept.iter().all(|&bound| bound <= file.len() as f64));
        }
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
