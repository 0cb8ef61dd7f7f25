//! Sinks that consume each window of values while it is in the cache, and the jobs that feed them.

mod blocks;
pub mod distance;
pub mod histogram;
pub mod non_finite;
pub mod overview;
pub mod pair;
pub mod stats;
pub mod sweep;
