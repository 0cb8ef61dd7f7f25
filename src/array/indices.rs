//! Converts between the two forms of sparse indices, checking them on the way.

use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Error, Result, ensure, error};
use crate::base::host::{Address, FileId, Host};
use crate::base::job::{Job, Needs, Progress, at_least};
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

/// Checks stored indices, and gives their row-major positions as `u64`.
pub async fn linearize(
    task: Task<'_>,
    shape: &[u64],
    indices: Address,
    dtype: DType,
    indices_shape: &[u64],
) -> Result<FileId> {
    let bounds = if indices_shape.len() == 2 { shape.to_vec() } else { vec![dims::count(shape)] };
    let nnz = indices_shape.first().copied().unwrap_or(0);
    let positions = task.host().create(DType::Uint64.byte_length(nnz))?;
    let mut job = Linearize { indices, positions, dtype, bounds, shape, nnz, done: 0, previous: -1 };
    task.run(&mut job).await.map(|()| positions)
}

struct Linearize<'a> {
    indices: Address,
    positions: FileId,
    dtype: DType,
    /// The sizes that an index's numbers must stay below: the shape, or just its element count.
    bounds: Vec<u64>,
    shape: &'a [u64],
    nnz: u64,
    done: u64,
    previous: i64,
}

impl Linearize<'_> {
    fn index_bytes(&self) -> u64 {
        self.dtype.byte_length(self.bounds.len() as u64)
    }

    fn per_window(&self) -> u64 {
        WINDOW_NUMBERS / self.bounds.len().max(1) as u64
    }

    fn step_end(&self) -> u64 {
        (self.done + self.per_window() * WINDOWS_PER_STEP).min(self.nnz)
    }

    /// -1, which fails the check that follows, stands for a coordinate outside its axis.
    fn position(&self, index: &[i64]) -> i64 {
        let position = index.iter().zip(&self.bounds).try_fold(0u64, |position, (&coordinate, &size)| {
            ((coordinate as u64) < size).then(|| position.wrapping_mul(size).wrapping_add(coordinate as u64))
        });
        position.map_or(-1, |position| position as i64)
    }

    fn describe(&self, entry: u64, index: &[i64]) -> Error {
        let (text, shape) = (list(index), list(self.shape));
        if self.position(index) < 0 {
            error!(InvalidSparse, "indices[{entry}] is {text}, which lies outside the shape {shape}.")
        } else {
            error!(
                InvalidSparse,
                "indices[{entry}] is {text}, not past the one before. Sort them, without repeats."
            )
        }
    }
}

impl Job for Linearize<'_> {
    fn plan(&self, needs: &mut Needs) {
        needs.add(
            self.indices.plus(self.done * self.index_bytes()),
            (self.step_end() - self.done) * self.index_bytes(),
        );
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let (width, end) = (self.bounds.len(), self.step_end());
        let (mut bytes, mut numbers, mut linear) = (Vec::new(), Vec::<i64>::new(), Vec::new());
        while self.done < end {
            let count = self.per_window().min(end - self.done) as usize;
            let numbers = at_least(&mut numbers, count * width);
            let from = self.indices.plus(self.done * self.index_bytes());
            if self.dtype == DType::Int64 {
                host.read(from, bytemuck::cast_slice_mut(numbers))?;
            } else {
                let bytes = at_least(&mut bytes, count * self.index_bytes() as usize);
                host.read(from, bytes)?;
                for (i, number) in numbers.iter_mut().enumerate() {
                    *number = scalar::signed(scalar::code(bytes, self.dtype.bits(), i), self.dtype.bits());
                }
            }
            let index = |i: usize| &numbers[i * width..][..width];
            if width != 1 {
                linear.clear();
                linear.extend((0..count).map(|i| self.position(index(i))));
            }
            let positions = if width == 1 { &*numbers } else { &linear[..] };
            if let Some(i) =
                kernels::first_misplaced(positions, self.previous, dims::count(self.shape) as i64)
            {
                return Err(self.describe(self.done + i as u64, index(i)));
            }
            host.write(self.positions.at(self.done * 8), bytemuck::cast_slice(positions))?;
            self.previous = positions[count - 1];
            self.done += count as u64;
        }
        Ok(Progress { done: self.done, total: self.nnz })
    }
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
