//! Finds the elements of a dense tensor whose bits are not all zero.

use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::job::{Host, at_least};
use crate::decode::writer::Writer;
use crate::kernels;

const WINDOW_BYTES: u64 = 32 << 10;

/// Reads slot 0. Writes the elements to output 0 and their positions to output 1, and counts them.
pub fn sparsify(dtype: DType, count: u64, host: &dyn Host) -> Result<u64> {
    let bits = dtype.bits();
    let per_window = WINDOW_BYTES / bits * 8;
    let (mut window, mut found, mut wide) = (Vec::new(), Vec::new(), Vec::new());
    let (mut values, mut positions) = (Writer::default(), Writer::default());
    let (mut start, mut nnz) = (0, 0);
    while start < count {
        let length = per_window.min(count - start);
        let bytes = at_least(&mut window, dtype.byte_length(length) as usize);
        host.read(0, dtype.byte_length(start), bytes)?;
        found.clear();
        kernels::find_nonzero(bytes, bits, length as usize, &mut found);
        values.push_picked(bits, bytes, found.first().map_or(0, |&first| first as usize), &found);
        wide.clear();
        wide.extend(found.iter().map(|&index| start + u64::from(index)));
        positions.push_codes(64, &wide);
        values.flush_if_full(host, 0)?;
        positions.flush_if_full(host, 1)?;
        nnz += found.len() as u64;
        start += length;
    }
    values.close(host, 0)?;
    positions.close(host, 1)?;
    Ok(nnz)
}
