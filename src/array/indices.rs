//! Converts between the two forms of sparse indices, checking them on the way.

use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Result, ensure, error};
use crate::base::host::{Address, FileId, Host};
use crate::base::job::at_least;
use crate::base::task::Task;
use crate::base::text::list;
use crate::kernels::{self, scalar};

const WINDOW_NUMBERS: u64 = 8 << 10;
const WINDOWS_PER_STEP: u64 = 128;

/// Checks that the shapes of `values` and `indices`, and the type of `indices`, fit together.
pub fn check_parts(shape: &[u64], values: &[u64], indices: Option<(DType, &[u64])>) -> Result<()> {
    dims::checked_count(shape)?;
    let &[nnz] = values else {
        return Err(error!(InvalidSparse, "values has the shape {}, but must have one axis.", list(values)));
    };
    let Some((dtype, indices)) = indices else {
        ensure!(nnz == 0, InvalidSparse, "There are {nnz} values, but no indices.");
        return Ok(());
    };
    ensure!(
        dtype.is_signed_integer() && dtype.bits() >= 8,
        InvalidSparse,
        "indices is {dtype}, but must be int64."
    );
    let rank = shape.len() as u64;
    ensure!(
        indices == [nnz] || indices == [nnz, rank],
        InvalidSparse,
        "indices has the shape {}, but {nnz} values need [{nnz}] or [{nnz}, {rank}].",
        list(indices)
    );
    Ok(())
}

/// The row-major position of an index whose numbers must stay below `bounds`, or else -1.
fn position_of(index: &[i64], bounds: &[u64]) -> i64 {
    let position = index.iter().zip(bounds).try_fold(0u64, |position, (&coordinate, &size)| {
        ((coordinate as u64) < size).then(|| position.wrapping_mul(size).wrapping_add(coordinate as u64))
    });
    position.map_or(-1, |position| position as i64)
}

/// Checks stored indices that are in memory, and gives their row-major positions as `u64`.
pub async fn linearize(
    task: Task<'_>,
    shape: &[u64],
    indices: Address,
    dtype: DType,
    indices_shape: &[u64],
) -> Result<FileId> {
    let (host, size, nnz) = (task.host(), dims::count(shape), indices_shape.first().copied().unwrap_or(0));
    let bounds = if indices_shape.len() == 2 { shape } else { &[size] };
    let (out, width) = (host.create(DType::Uint64.byte_length(nnz))?, bounds.len());
    let per_window = WINDOW_NUMBERS / width.max(1) as u64;
    let (mut bytes, mut numbers, mut linear) = (Vec::new(), Vec::<i64>::new(), Vec::new());
    let (mut done, mut previous) = (0, -1);
    while done < nnz {
        if done.is_multiple_of(per_window * WINDOWS_PER_STEP) {
            task.part(done as f32 / nnz as f32, 1.0).pause().await?;
        }
        let count = per_window.min(nnz - done) as usize;
        let numbers = at_least(&mut numbers, count * width);
        let from = indices.plus(dtype.byte_length(done * width as u64));
        if dtype == DType::Int64 {
            host.read(from, bytemuck::cast_slice_mut(numbers))?;
        } else {
            let bytes = at_least(&mut bytes, dtype.byte_length(numbers.len() as u64) as usize);
            host.read(from, bytes)?;
            for (i, number) in numbers.iter_mut().enumerate() {
                *number = scalar::signed(scalar::code(bytes, dtype.bits(), i), dtype.bits());
            }
        }
        let index = |i: usize| &numbers[i * width..][..width];
        if width != 1 {
            linear.clear();
            linear.extend((0..count).map(|i| position_of(index(i), bounds)));
        }
        let positions = if width == 1 { &*numbers } else { &linear[..] };
        if let Some(i) = kernels::first_misplaced(positions, previous, size as i64) {
            let fault = match position_of(index(i), bounds) {
                -1 => format!("which lies outside the shape {}", list(shape)),
                _ => "not past the one before. Sort them, without repeats".into(),
            };
            return Err(error!(
                InvalidSparse,
                "indices[{}] is {}, {fault}.",
                done + i as u64,
                list(index(i))
            ));
        }
        host.write(out.at(done * 8), bytemuck::cast_slice(positions))?;
        previous = positions[count - 1];
        done += count as u64;
    }
    Ok(out)
}

/// The `[nnz, rank]` coordinates of checked positions.
pub fn coordinates(host: &dyn Host, checked: FileId, nnz: u64, shape: &[u64]) -> Result<FileId> {
    let out = host.create(8 * nnz * shape.len() as u64)?;
    let rank = shape.len().max(1);
    let per_window = WINDOW_NUMBERS / rank as u64;
    let (mut positions, mut coordinates) = (Vec::<u64>::new(), Vec::<u64>::new());
    let mut done = 0;
    while done < nnz && !shape.is_empty() {
        let positions = at_least(&mut positions, per_window.min(nnz - done) as usize);
        host.read(checked.at(done * 8), bytemuck::cast_slice_mut(positions))?;
        let coordinates = at_least(&mut coordinates, positions.len() * rank);
        for (index, mut rest) in coordinates.chunks_exact_mut(rank).zip(positions.iter().copied()) {
            for (coordinate, size) in index.iter_mut().zip(shape).rev() {
                (rest, *coordinate) = (rest / size, rest % size);
            }
        }
        host.write(out.at(done * 8 * rank as u64), bytemuck::cast_slice(coordinates))?;
        done += positions.len() as u64;
    }
    Ok(out)
}
