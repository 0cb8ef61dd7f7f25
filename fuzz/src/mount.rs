//! Turns a tensor's storage into a job's inputs, as `js/model/store.ts` does.

use crate::host::{Input, Inputs, only, run};
use onnx_tensors::array::indices::Linearize;
use onnx_tensors::base::dims;
use onnx_tensors::base::job::Slot;
use onnx_tensors::decode::weight::{Origin, Weight};
use onnx_tensors::formats::onnx::tensor::unpack::Unpack;
use onnx_tensors::model::catalog::{Catalog, Open, Recipe};
use onnx_tensors::model::storage::{Part, Storage, unseal};

pub fn sizes(shape: &[f64]) -> Vec<u64> {
    shape.iter().map(|&size| size as u64).collect()
}

pub fn open(file: &[u8]) -> Option<Catalog> {
    Some(run(Open::new(file.len() as u64), &only(file), &[]).ok()?.0)
}

/// A part's data in the raw layout. The file stands in for its own side files.
pub fn locate(file: &[u8], part: &Part) -> Option<Vec<u8>> {
    let (shape, offset, length) = (sizes(&part.shape), part.offset as usize, part.byte_length as usize);
    match (&part.tiny, &part.location, &part.packed) {
        (Some(tiny), ..) => {
            assert_eq!(tiny.len(), length);
            Some(tiny.to_vec())
        }
        (_, Some(_), _) => Some(file.get(offset..)?.get(..length)?.to_vec()),
        (.., Some(packed)) => {
            let length = part.dtype.byte_length(dims::count(&shape));
            let job = Unpack::new(part.dtype, shape, unseal(&packed.fields).unwrap()).ok()?;
            run(job, &only(file), &[length]).ok()?.1.pop()
        }
        _ => Some(file[offset..][..length].to_vec()),
    }
}

/// Makes the stored values readable in `slot`, and returns their weight.
pub fn stored(file: &[u8], storage: &Storage, slot: Slot, inputs: &mut Inputs) -> Option<Weight> {
    let values = &storage.values;
    inputs.insert(slot, Input { bytes: locate(file, values)?, is_resident: storage.sparse.is_some() });
    let Some(sparse) = &storage.sparse else {
        return Some(Weight::plain(values.dtype, Origin::Dense(slot)));
    };
    let (nnz, mut bytes) = (values.shape[0] as u64, Vec::new());
    if let Some(indices) = &sparse.indices {
        let job = Linearize::new(sizes(&sparse.shape), indices.dtype, &sizes(&indices.shape));
        bytes = run(job, &only(&locate(file, indices)?), &[8 * nnz]).ok()?.1.pop()?;
    }
    inputs.insert(slot + 1, Input { bytes, is_resident: true });
    Some(Weight::plain(values.dtype, Origin::Sparse { slot, nnz }))
}

/// Mounts all that a recipe reads, and returns its weight.
pub fn recipe(file: &[u8], catalog: &Catalog, recipe: &Recipe, inputs: &mut Inputs) -> Option<Weight> {
    for &slot in &recipe.slots {
        stored(file, catalog.tensors[slot as usize / 2].storage.as_ref()?, slot, inputs)?;
    }
    Some(unseal(&recipe.weight).unwrap())
}
