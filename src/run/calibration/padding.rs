//! Leaves out the positions that only fill up a batch.

use crate::base::error::Result;
use crate::base::host::Host;
use crate::run::feeds::Feed;
use crate::run::measure::Numbers;
use crate::write::values::Floats;

/// For each row of `shape`, whether `mask` keeps it. None if the mask is for other rows.
fn kept_rows(host: &dyn Host, mask: &Numbers, shape: &[u64]) -> Result<Option<Vec<bool>>> {
    let &[batch, length] = &mask.shape[..] else { return Ok(None) };
    let count = batch * length;
    // A step along the first axis moves by `down` flags, and one along the second by `across`.
    let (width, down, across) = match *shape {
        [rows, _] if rows == count => (length, length, 1),
        [first, second, _] if (first, second) == (batch, length) => (length, length, 1),
        [first, second, _] if (first, second) == (length, batch) => (batch, 1, length),
        _ => return Ok(None),
    };
    let mut flags = vec![0.0; count as usize];
    Floats::new(mask.data.at(0), mask.dtype).read(host, 0, &mut flags)?;
    let flag_of = |row: u64| flags[(row / width * down + row % width * across) as usize];
    // Where 0 means "attend", as it does in an additive mask, it means no padding.
    let is_plain = flags.iter().all(|&flag| flag == 0.0 || flag == 1.0) && flags.contains(&1.0);
    Ok(is_plain.then(|| (0..count).map(|row| flag_of(row) != 0.0).collect()))
}

/// The rows of `values` that the attention mask among the `feeds` keeps.
pub fn unpadded(host: &dyn Host, values: Numbers, feeds: &[Feed]) -> Result<Numbers> {
    let is_mask = |feed: &&Feed| {
        let name = feed.name.to_ascii_lowercase();
        name.contains("attention_mask") || name == "input_mask"
    };
    for mask in feeds.iter().filter(is_mask).filter(|_| values.count() > 0) {
        let Some(is_kept) = kept_rows(host, &mask.value, &values.shape)? else { continue };
        let kept: Vec<u64> = (0..is_kept.len() as u64).filter(|&row| is_kept[row as usize]).collect();
        if kept.len() == is_kept.len() {
            break;
        }
        let length = values.shape[values.shape.len() - 1];
        let row_bytes = values.dtype.byte_length(length);
        let data = host.create(kept.len() as u64 * row_bytes)?;
        for (index, row) in (0..).zip(&kept) {
            host.copy(values.data.at(row * row_bytes), row_bytes, data.at(index * row_bytes))?;
        }
        return Ok(Numbers { shape: vec![kept.len() as u64, length], data, ..values });
    }
    Ok(values)
}
