//! What every other folder is written in: errors, dtypes, shapes, limits, hosts and jobs.

pub mod collect;
pub mod dims;
pub mod dtype;
pub mod encoding;
pub mod error;
pub mod field;
pub mod host;
pub mod job;
pub mod limits;
pub mod minifloat;
pub mod shape;
pub mod sort;
pub mod task;
pub mod text;
#[cfg(test)]
#[cfg_attr(target_arch = "wasm32", allow(dead_code, reason = "only a native test can write the file"))]
pub mod typescript;
