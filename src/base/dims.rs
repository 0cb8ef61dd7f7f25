//! Fully known shapes.

use crate::base::dtype::DType;
use crate::base::error::{Result, ensure, error};
use crate::base::limits::MAX_RANK;
use crate::base::text::list;

pub fn check_rank(rank: usize) -> Result<()> {
    ensure!(rank <= MAX_RANK, TooLarge, "The shape has {rank} axes, and the limit on rank is {MAX_RANK}.");
    Ok(())
}

/// The number of elements, if it is at most 2^63 - 1.
pub fn checked_count(shape: &[u64]) -> Result<u64> {
    check_rank(shape.len())?;
    let count = count(shape);
    ensure!(
        count <= i64::MAX as u64,
        InvalidShape,
        "The shape {} has more than 2^63 - 1 elements.",
        list(shape)
    );
    Ok(count)
}

/// The number of elements, or `u64::MAX` if that overflows.
pub fn count(shape: &[u64]) -> u64 {
    shape.iter().fold(1, |count, &size| count.saturating_mul(size))
}

/// Validates the `dims` of a message.
pub fn from_stored(dims: &[i64]) -> Result<Vec<u64>> {
    check_rank(dims.len())?;
    ensure!(
        dims.iter().all(|&size| size >= 0),
        InvalidShape,
        "The shape {} has a negative size. A stored tensor needs every size known: export it again.",
        list(dims)
    );
    let shape: Vec<u64> = dims.iter().map(|&size| size as u64).collect();
    checked_count(&shape)?;
    Ok(shape)
}

/// A shape as a message or a listing has it.
pub fn to_stored(shape: &[u64]) -> Vec<i64> {
    shape.iter().map(|&size| size as i64).collect()
}

/// Sizes reach callers as JavaScript numbers, and must arrive unchanged.
pub fn check_exact(size: u64) -> Result<()> {
    ensure!(
        size as f64 as u64 == size,
        TooLarge,
        "The size {size} is past the limit of exact numbers, 2^53."
    );
    Ok(())
}

/// An axis that may be counted from the end.
pub fn resolve_axis(axis: i64, rank: usize) -> Option<usize> {
    usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank)
}

/// The same for a caller's.
pub fn check_axis(axis: i64, rank: usize) -> Result<usize> {
    resolve_axis(axis, rank)
        .ok_or_else(|| error!(InvalidArgument, "axis is {axis}, but the tensor has {rank} axes."))
}

/// Fails unless a caller's data has as many bytes, or else array entries, as its shape needs.
pub fn check_length(dtype: DType, shape: &[u64], found: u64, in_bytes: bool) -> Result<()> {
    let count = checked_count(shape)?;
    let (argument, unit, expected) = match dtype.complex_part() {
        _ if in_bytes => ("bytes", "bytes", dtype.byte_length(count)),
        Some(_) => ("data", "real and imaginary parts", 2 * count),
        None => ("data", "elements", count),
    };
    if expected == found {
        return Ok(());
    }
    Err(error!(SizeMismatch, "{argument} has {found} {unit}, but {dtype} {} needs {expected}.", list(shape))
        .counts(expected, found))
}
