//! Moves the channel axis of a batch of images between second place and last.

use crate::base::dims;
use crate::base::error::{Result, ensure};
use crate::base::host::{Address, FileId, Host};
use crate::base::job::at_least;
use crate::base::text::list;
use crate::kernels;

const BLOCK_BYTES: u64 = 64 << 10;

/// A batch of matrices, each to be transposed.
pub struct Transposition {
    pub batch: u64,
    pub rows: u64,
    pub columns: u64,
}

impl Transposition {
    /// Between the channels-last layout of `shape`, which must have `rank` axes, and row-major.
    pub fn of_channels(shape: &[u64], rank: usize, to_channels_last: bool) -> Result<Self> {
        ensure!(
            shape.len() == rank && rank > 2,
            InvalidArgument,
            "This memoryFormat needs a shape of {rank} axes (N, C, then the spatial ones), not {}.",
            list(shape)
        );
        let (channels, pixels) = (shape[1], dims::count(&shape[2..]));
        let (rows, columns) = if to_channels_last { (channels, pixels) } else { (pixels, channels) };
        Ok(Self { batch: if dims::count(shape) == 0 { 0 } else { shape[0] }, rows, columns })
    }

    /// Moves elements of `width` bytes into a new array.
    pub fn run(&self, host: &dyn Host, from: FileId, width: u64) -> Result<FileId> {
        let Self { batch, rows, columns } = *self;
        let to = host.create(if batch == 0 { 0 } else { batch * rows * columns * width })?;
        self.run_into(host, from.at(0), to.at(0), width).map(|()| to)
    }

    pub fn run_into(&self, host: &dyn Host, from: Address, to: Address, width: u64) -> Result<()> {
        let Self { batch, rows, columns } = *self;
        // Blocks are square, unless one side is so short that the other can take the rest.
        let elements = BLOCK_BYTES / width;
        let side = elements.isqrt();
        let block_columns = columns.min(side.max(elements / rows.max(1)));
        let block_rows = rows.min(elements / block_columns.max(1));
        let (mut source, mut target) = (Vec::new(), Vec::new());
        for base in (0..batch).map(|matrix| matrix * rows * columns) {
            for row in (0..rows).step_by(block_rows as usize) {
                for column in (0..columns).step_by(block_columns as usize) {
                    let (height, length) = (block_rows.min(rows - row), block_columns.min(columns - column));
                    let source = at_least(&mut source, (height * length * width) as usize);
                    let target = at_least(&mut target, source.len());
                    let piece = if length == columns { source.len() } else { (length * width) as usize };
                    for (i, piece) in (0..).zip(source.chunks_mut(piece)) {
                        host.read(from.plus((base + (row + i) * columns + column) * width), piece)?;
                    }
                    kernels::transpose(source, height as usize, length as usize, target);
                    let piece = if height == rows { target.len() } else { (height * width) as usize };
                    for (i, piece) in (0..).zip(target.chunks(piece)) {
                        host.write(to.plus((base + (column + i) * rows + row) * width), piece)?;
                    }
                }
            }
        }
        Ok(())
    }
}
