//! Finds the elements of a dense tensor whose bits are not all zero.

use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{FileId, Host};
use crate::base::job::at_least;
use crate::decode::writer::Writer;
use crate::kernels;

const WINDOW_BYTES: u64 = 32 << 10;

/// The elements and their positions, each in pieces, since their number is not known beforehand.
#[derive(Default, Encoded)]
pub struct NonZeros {
    values: Vec<FileId>,
    positions: Vec<FileId>,
    nnz: u64,
}

pub fn sparsify(host: &dyn Host, dense: FileId, dtype: DType, count: u64) -> Result<NonZeros> {
    let bits = dtype.bits();
    let per_window = WINDOW_BYTES / bits * 8;
    let (mut window, mut found, mut wide) = (Vec::new(), Vec::new(), Vec::new());
    let (mut values, mut positions) = (Writer::default(), Writer::default());
    let (mut start, mut result) = (0, NonZeros::default());
    while start < count {
        let length = per_window.min(count - start);
        let bytes = at_least(&mut window, dtype.byte_length(length) as usize);
        host.read(dense.at(dtype.byte_length(start)), bytes)?;
        found.clear();
        kernels::find_nonzero(bytes, bits, length as usize, &mut found);
        values.push_picked(bits, bytes, found.first().map_or(0, |&first| first as usize), &found);
        wide.clear();
        wide.extend(found.iter().map(|&index| start + u64::from(index)));
        positions.push_codes(64, &wide);
        result.nnz += found.len() as u64;
        start += length;
        if start == count {
            values.pad();
        }
        if start == count || positions.is_full() {
            result.values.push(host.store(&values.take())?);
            result.positions.push(host.store(&positions.take())?);
        }
    }
    Ok(result)
}
