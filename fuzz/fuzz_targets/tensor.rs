//! Parses any bytes as a dense and as a sparse tensor, and decodes what is accepted.
#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use onnx_tensors::internals::decode::weight::{Entries, Origin, Weight};
use onnx_tensors::internals::load::stored::{StoredTensor, parse};
use onnx_tensors_fuzz::{choices, decode::exercise, host::StrictHost, mutate::mutate};

fuzz_target!(|bytes: &[u8]| {
    for is_sparse in [false, true] {
        StrictHost::run(bytes, async |task, file| {
            let Ok((_, StoredTensor { values, sparse })) = parse(task, file, is_sparse).await else { return };
            let (shape, origin) = match sparse {
                Some(sparse) => {
                    let entries = Entries {
                        values: values.data.address(),
                        positions: sparse.positions.at(0),
                        nnz: values.shape[0],
                    };
                    (sparse.shape, Origin::Sparse(entries))
                }
                None => (values.shape, Origin::Dense(values.data.address())),
            };
            exercise(task, &Weight::plain(values.dtype, origin), &shape, &mut choices(bytes)).await;
        });
    }
});

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate(data, size, max_size, seed)
});
