//! What every other folder is written in: errors, dtypes, shapes, limits and jobs.

pub mod dims;
pub mod dtype;
pub mod error;
pub mod field;
pub mod job;
pub mod limits;
pub mod minifloat;
pub mod text;
