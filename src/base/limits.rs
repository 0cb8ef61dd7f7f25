//! Bounds on what a file or a caller may ask for. `docs/errors.md` gives each beside real figures.

use crate::base::error::{Result, ensure};

/// Axes in a shape. TensorFlow stops here too.
pub const MAX_RANK: usize = 254;
/// Messages inside one another, as in protobuf's C++ parser. A subgraph takes three.
pub const MAX_NESTING: usize = 100;
pub const MAX_TENSORS: usize = 1_000_000;
pub const MAX_NAME_BYTES: u64 = 1 << 20;
/// Everything in a model but its weights, with [`RECORD_BYTES`] added for each name and other record.
pub const MAX_METADATA_BYTES: u64 = 512 << 20;
/// About what a decoded record costs beyond its bytes in the file.
pub const RECORD_BYTES: u64 = 64;
/// A decoded message has room for all of its fields, however few the file gives.
pub const RECORDS_PER_MESSAGE: u64 = 4;
/// The header of a safetensors file, as in its reference reader, or an index of shards.
pub const MAX_JSON_BYTES: u64 = 100_000_000;
/// A matrix takes eight.
pub const MAX_JSON_VALUES: u32 = 1 << 22;
/// Real models have a few dozen.
pub const MAX_GGUF_PROPERTIES: u64 = 1 << 16;
/// One property or tensor of a GGUF header, apart from what is stepped over.
pub const MAX_GGUF_RECORD_BYTES: u64 = 4 << 20;
/// As in NumPy's own reader.
pub const MAX_NPY_HEADER_BYTES: u64 = 10_000;
/// A NumPy array that has to be inflated or rearranged in memory before any of it is read. This is Chrome's
/// largest buffer.
pub const MAX_UNPACKED_BYTES: u64 = 2_145_386_496;
/// Scales that are themselves quantized. NVFP4 has one such level.
pub const MAX_SCALE_DEPTH: usize = 4;
pub const MAX_BINS: u64 = 1 << 20;
pub const MAX_OVERVIEW_CELLS: u64 = 1 << 24;
/// Indices of an axis that each get figures of their own.
pub const MAX_AXIS_LENGTH: u64 = 1 << 20;
pub const MAX_GATHERED_INDICES: u64 = 1 << 22;
/// Elements of a sparse tensor that an analysis may visit one by one, where it cannot skip the zeros.
pub const MAX_SPARSE_WALK: u64 = 1 << 26;

/// The same in a call on a whole model. Scales with nnz, so that many huge, nearly empty tensors
/// cannot take minutes.
pub fn max_sparse_walk_per_tensor(nnz: u64) -> u64 {
    nnz.saturating_mul(4096).saturating_add(1 << 17)
}

pub fn check_tensor_count(count: usize) -> Result<()> {
    ensure!(count <= MAX_TENSORS, TooLarge, "The model exceeds the limit of {MAX_TENSORS} tensors.");
    Ok(())
}
