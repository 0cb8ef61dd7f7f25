//! Sinks that consume each window of values while it is in the cache, and the jobs that feed them.

pub mod alignment;
pub mod by_axis;
pub mod distance;
mod held;
pub mod histogram;
pub mod mask;
pub mod non_finite;
pub mod overview;
pub mod pair;
pub mod product_sum;
pub mod stats;
pub mod sweep;
#[cfg(test)]
mod tests;
mod transposed;
