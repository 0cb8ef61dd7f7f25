//! Reads the elements at some indices of one axis, in the order of the file, and puts each where it was asked for.

use super::WINDOW;
use super::reader::Reader;
use super::tiles::{GAP_COST, MAX_GAP, STEP_ELEMENTS, TILE_COST};
use super::weight::Weight;
use crate::base::dims;
use crate::base::error::{Result, ensure};
use crate::base::host::{FileId, Host};
use crate::base::job::{Job, Needs, Progress};
use crate::base::limits::MAX_GATHERED_INDICES;
use crate::base::sort::sorted;
use crate::base::task::Task;
use std::ops::Range;

/// A step is one round trip. This many elements are a thousand scattered rows, with the gaps around them.
const STEP_COST: u64 = 4 * STEP_ELEMENTS;
/// Shorter rows are collected into a line of the result, if that has at most [`STEP_ELEMENTS`].
const LONG_ROW: u64 = 256;
/// Bounds the work on an index that repeats very often.
const MOST_ROWS_PER_STRETCH: usize = 256;

/// The tensor is `[lines, length, row]`, and the result is `[lines, indices, row]`.
struct Rows {
    lines: u64,
    length: u64,
    row: u64,
    /// In ascending order.
    indices: Vec<Wanted>,
}

#[derive(Clone, Copy)]
struct Wanted {
    index: u64,
    /// In the caller's list.
    place: u64,
}

/// Consecutive elements that are decoded together: some near rows, or a part of a long one.
#[derive(Clone, Default)]
struct Stretch {
    line: u64,
    indices: Range<usize>,
    /// The part of each row.
    columns: Range<u64>,
    elements: Range<u64>,
}

struct Gather {
    rows: Rows,
    last: Stretch,
    reader: Reader,
    values: Vec<f32>,
    line: Vec<f32>,
    out: FileId,
}

/// The shape of the result, and the axis counted from the start.
pub fn result_shape(shape: &[u64], axis: i64, count: u64) -> Result<(Vec<u64>, usize)> {
    let (axis, mut result) = (dims::check_axis(axis, shape.len())?, shape.to_vec());
    ensure!(
        count <= MAX_GATHERED_INDICES,
        TooLarge,
        "{count} indices exceed the limit of {MAX_GATHERED_INDICES}."
    );
    result[axis] = count;
    Ok((result, axis))
}

/// Fills a new array of float32, or `out`. Negative indices count from the end.
pub async fn gather(
    task: Task<'_>,
    weight: &Weight,
    shape: &[u64],
    (axis, given): (i64, &[i64]),
    out: Option<FileId>,
) -> Result<FileId> {
    let (result, axis) = result_shape(shape, axis, given.len() as u64)?;
    let (length, size, mut indices) = (shape[axis], dims::count(&result), Vec::with_capacity(given.len()));
    for (place, &index) in (0..).zip(given) {
        let from_start = if index < 0 { length.wrapping_add_signed(index) } else { index as u64 };
        ensure!(
            from_start < length,
            InvalidArgument,
            "indices[{place}] is {index}, outside axis {axis}, whose size is {length}."
        );
        indices.push(Wanted { index: from_start, place });
    }
    indices = sorted(&indices, |wanted| (wanted.index, 0));
    let out = out.map_or_else(|| task.host().create(size.saturating_mul(4)), Ok)?;
    if size == 0 {
        return Ok(out);
    }
    let rows =
        Rows { lines: dims::count(&shape[..axis]), length, row: dims::count(&shape[axis + 1..]), indices };
    let line = Some(size / rows.lines).filter(|&line| rows.row < LONG_ROW && line <= STEP_ELEMENTS);
    let (line, last, reader) =
        (vec![0.0; line.unwrap_or(0) as usize], Stretch::default(), Reader::new(weight));
    task.run(&mut Gather { rows, last, reader, values: Vec::new(), line, out }).await.map(|()| out)
}

impl Rows {
    fn after(&self, last: &Stretch) -> Option<Stretch> {
        let (line, first, column) = match last.indices.end {
            _ if last.columns.end < self.row => (last.line, last.indices.start, last.columns.end),
            end if end < self.indices.len() => (last.line, end, 0),
            _ => (last.line + 1, 0, 0),
        };
        let columns = column..self.row.min(column + WINDOW);
        let start_of = |index: u64| (line * self.length + index) * self.row;
        let start = (line < self.lines).then(|| start_of(self.indices[first].index) + column)?;
        let (mut end, mut indices) = (start, first..first);
        for &Wanted { index, .. } in self.indices[first..].iter().take(MOST_ROWS_PER_STRETCH) {
            let row = start_of(index);
            if row + column > end + MAX_GAP || row + columns.end > start + WINDOW {
                break;
            }
            (end, indices.end) = (row + columns.end, indices.end + 1);
        }
        Some(Stretch { line, indices, columns, elements: start..end })
    }

    /// Visits the stretches of the step that follows `last`, and moves that on. Returns whether more follow.
    fn step(&self, last: &mut Stretch, visit: &mut dyn FnMut(&Stretch) -> Result<()>) -> Result<bool> {
        let mut cost = 0;
        while let Some(next) = self.after(last) {
            if cost >= STEP_COST {
                return Ok(true);
            }
            let gap = next.elements.start.saturating_sub(last.elements.end).min(GAP_COST);
            let written = next.indices.len() as u64 * (next.columns.end - next.columns.start);
            cost += gap + written.max(next.elements.end - next.elements.start).max(4 * TILE_COST);
            visit(&next)?;
            *last = next;
        }
        Ok(false)
    }
}

impl Job for Gather {
    fn plan(&self, needs: &mut Needs) {
        let _ = self.rows.step(&mut self.last.clone(), &mut |Stretch { elements, .. }| {
            self.reader.needs(elements.start, (elements.end - elements.start) as usize, needs);
            Ok(())
        });
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let Self { rows, last, reader, values, line, out } = self;
        let count = rows.indices.len() as u64;
        let continues = rows.step(last, &mut |stretch| {
            let Stretch { columns, elements, .. } = stretch;
            reader.read(host, elements.start, (elements.end - elements.start) as usize, values)?;
            let (indices, to) =
                (&rows.indices[stretch.indices.clone()], out.at(4 * stretch.line * count * rows.row));
            for &Wanted { index, place } in indices {
                let row = &values[((index - indices[0].index) * rows.row) as usize..]
                    [..(columns.end - columns.start) as usize];
                let landing = place * rows.row + columns.start;
                if line.is_empty() {
                    host.write(to.plus(4 * landing), bytemuck::cast_slice(row))?;
                } else {
                    line[landing as usize..][..row.len()].copy_from_slice(row);
                }
            }
            let is_line_full = !line.is_empty() && stretch.indices.end == rows.indices.len();
            if is_line_full { host.write(to, bytemuck::cast_slice(line)) } else { Ok(()) }
        })?;
        let total = rows.lines * count;
        Ok(Progress {
            done: if continues { last.line * count + last.indices.start as u64 } else { total },
            total,
        })
    }
}
