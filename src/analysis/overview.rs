//! Reduces a matrix to a grid of cells, in which every value counts.

use super::sweep::Sink;
use crate::base::collect::CollectVec;
use crate::base::dims;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure};
use crate::base::host::{FileId, Host};
use crate::base::limits::MAX_OVERVIEW_CELLS;
use crate::decode::WINDOW;
use crate::decode::grid::pieces;
use crate::decode::samples::Samples;
use crate::kernels::lanes::ColumnSummary;
use crate::kernels::{self, lanes};

/// Shorter stretches are not worth a call to the kernel.
const SHORTEST_VECTORIZED: usize = 32;
/// Narrower cells are summed by column instead, if they have this many rows.
const FEWEST_SUMMED_ROWS: u64 = 4;

#[derive(Clone, Copy)]
struct Cell {
    min: f32,
    max: f32,
    sum: f64,
    finite: u64,
    non_finite: u64,
    nans: u64,
}

impl Cell {
    const EMPTY: Self =
        Self { min: f32::INFINITY, max: f32::NEG_INFINITY, sum: 0.0, finite: 0, non_finite: 0, nans: 0 };

    #[inline(always)]
    fn add(&mut self, value: f32, count: u64) {
        if value.is_finite() {
            (self.min, self.max) = (lanes::lesser(self.min, value), lanes::greater(self.max, value));
            self.sum += f64::from(value) * count as f64;
            self.finite += count;
        } else {
            self.non_finite += count;
            self.nans += count * u64::from(value.is_nan());
        }
    }

    /// Of `count` finite values.
    #[inline(always)]
    fn merge(&mut self, (min, max): (f32, f32), sum: f64, count: u64) {
        (self.min, self.max) = (lanes::lesser(self.min, min), lanes::greater(self.max, max));
        self.sum += sum;
        self.finite += count;
    }

    #[inline]
    fn add_all(&mut self, values: &[f32]) {
        if values.len() >= SHORTEST_VECTORIZED {
            let summary = kernels::summarize(values, 0.0);
            let sum = lanes::total(summary.sum);
            if sum.is_finite() {
                return self.merge(summary.extremes(), sum, values.len() as u64);
            }
        }
        let mut cell = *self;
        values.iter().for_each(|&value| cell.add(value, 1));
        *self = cell;
    }
}

/// One side of the matrix: `edges[cell]` is the first index that falls in a cell.
struct Side {
    edges: Vec<u64>,
}

impl Side {
    /// Index `i` falls in cell `floor(i * cells / length)`.
    fn new(length: u64, cells: u64) -> Self {
        let edge = |cell: u64| length / cells * cell + (length % cells * cell).div_ceil(cells);
        Self { edges: (0..=cells).map(|cell| if cell == 0 { 0 } else { edge(cell) }).collect() }
    }

    fn cells(&self) -> usize {
        self.edges.len() - 1
    }

    fn cell_of(&self, index: u64) -> usize {
        self.edges.partition_point(|&edge| edge <= index) - 1
    }

    fn width(&self, cell: usize) -> u64 {
        self.edges[cell + 1] - self.edges[cell]
    }
}

pub struct Overview {
    rows: Side,
    columns: Side,
    cells: Vec<Cell>,
    /// The columns of one row of cells, until they are merged into those. Empty where that would not pay.
    groups: Vec<ColumnSummary>,
    summed_row: Option<usize>,
}

/// The matrix that a shape makes: its last axis, under all the others.
fn matrix(shape: &[u64]) -> (u64, u64) {
    shape.split_last().map_or((1, 1), |(&columns, rest)| (dims::count(rest), columns))
}

/// A finite value stays finite, so that the overview agrees with the statistics.
#[inline(always)]
pub fn narrow(value: f64) -> f32 {
    if value.is_finite() {
        lanes::greater(f32::MIN, lanes::lesser(f32::MAX, value as f32))
    } else {
        value as f32
    }
}

impl Overview {
    /// The rows and columns of cells for a selection of this shape.
    pub fn size(shape: &[u64], most_rows: u64, most_columns: u64) -> Result<(u64, u64)> {
        let (rows, columns) = matrix(shape);
        let (rows, columns) = (rows.min(most_rows), columns.min(most_columns));
        ensure!(
            rows.max(1).saturating_mul(columns.max(1)) <= MAX_OVERVIEW_CELLS,
            TooLarge,
            "An overview of {rows} rows and {columns} columns exceeds the limit of {MAX_OVERVIEW_CELLS} cells."
        );
        Ok((rows, columns))
    }

    pub fn new(shape: &[u64], most_rows: u64, most_columns: u64) -> Result<Self> {
        let ((rows, columns), (height, width)) = (Self::size(shape, most_rows, most_columns)?, matrix(shape));
        let cells = vec![Cell::EMPTY; (rows * columns) as usize];
        let is_narrow = width <= WINDOW.min(columns * SHORTEST_VECTORIZED as u64);
        let pays = is_narrow && width >= SHORTEST_VECTORIZED as u64 && height / FEWEST_SUMMED_ROWS >= rows;
        let groups = vec![ColumnSummary::default(); if pays { width as usize / 4 } else { 0 }];
        Ok(Self {
            rows: Side::new(height, rows),
            columns: Side::new(width, columns),
            cells,
            groups,
            summed_row: None,
        })
    }

    pub fn add(&mut self, position: u64, values: &[f32]) {
        if self.groups.is_empty()
            || values.len() < SHORTEST_VECTORIZED
            || !kernels::largest_magnitude(values).is_finite()
        {
            return self.add_to_cells(position, values);
        }
        let width = self.columns.edges[self.columns.cells()];
        for (start, count) in pieces(position, values.len(), width) {
            let (row, column) = (self.rows.cell_of(start / width), (start % width) as usize);
            if self.summed_row != Some(row) {
                self.merge_columns();
                self.summed_row = Some(row);
            }
            let values = &values[(start - position) as usize..][..count];
            let (before, rest) = values.split_at(count.min(column.wrapping_neg() % 4));
            let (fours, after) = rest.as_chunks();
            kernels::summarize_columns(fours, self.groups.get_mut(column.div_ceil(4)..).unwrap_or_default());
            for (start, edge) in [(start, before), (start + (count - after.len()) as u64, after)] {
                if !edge.is_empty() {
                    self.add_to_cells(start, edge);
                }
            }
        }
    }

    fn merge_columns(&mut self) {
        let Some(row) = self.summed_row.take() else { return };
        let mut cell = 0;
        for column in 0..4 * self.groups.len() {
            cell += usize::from(column as u64 == self.columns.edges[cell + 1]);
            let (group, lane) = (&self.groups[column / 4], column % 4);
            if group.rows > 0 {
                let sum = f64::from(group.pivot[lane]) * group.rows as f64 + group.sum[lane];
                self.cells[row * self.columns.cells() + cell].merge(
                    (group.min[lane], group.max[lane]),
                    sum,
                    group.rows,
                );
            }
        }
        self.groups.fill(ColumnSummary::default());
    }

    fn add_to_cells(&mut self, position: u64, mut values: &[f32]) {
        let (columns, width) = (self.columns.cells(), self.columns.edges[self.columns.cells()]);
        let (mut row, mut column) = (position / width, position % width);
        let (mut cell_row, mut cell_column) = (self.rows.cell_of(row), self.columns.cell_of(column));
        // With a cell for each column, a stretch is the rest of a row instead of one value.
        let is_unreduced = columns as u64 == width;
        while !values.is_empty() {
            let end = if is_unreduced { width } else { self.columns.edges[cell_column + 1] };
            let length = (end - column).min(values.len() as u64);
            let stretch;
            (stretch, values) = values.split_at(length as usize);
            let cells = &mut self.cells[cell_row * columns + cell_column..];
            if is_unreduced {
                cells.iter_mut().zip(stretch).for_each(|(cell, &value)| cell.add(value, 1));
            } else {
                cells[0].add_all(stretch);
            }
            (column, cell_column) = (column + length, cell_column + 1);
            if column == width {
                (row, column, cell_column) = (row + 1, 0, 0);
                cell_row += usize::from(row == self.rows.edges[cell_row + 1]);
            }
        }
    }
}

impl Sink for Overview {
    fn take(&mut self, position: u64, values: Samples) {
        match values {
            Samples::Narrow(values) => self.add(position, values),
            _ => self.add(position, &values.iter().map(narrow).collect::<Vec<_>>()),
        }
    }

    fn fill(&mut self, _: u64, value: f64, _: u64) {
        self.merge_columns();
        let columns = self.columns.cells();
        for (i, cell) in self.cells.iter_mut().enumerate() {
            let unseen = self.rows.width(i / columns) * self.columns.width(i % columns)
                - cell.finite
                - cell.non_finite;
            if unseen > 0 {
                cell.add(value as f32, unseen);
            }
        }
    }
}

/// An overview's results: figures as float32, and counts as uint32.
#[derive(Encoded)]
pub struct Cells {
    rows: usize,
    columns: usize,
    min: FileId,
    max: FileId,
    mean: FileId,
    non_finite: FileId,
    nans: FileId,
}

impl Overview {
    pub fn finish(mut self, host: &dyn Host) -> Result<Cells> {
        self.merge_columns();
        let store = |word: &dyn Fn(&Cell) -> u32| {
            let array = host.create(4 * self.cells.len() as u64)?;
            for (offset, cells) in (0..).step_by(4 * WINDOW as usize).zip(self.cells.chunks(WINDOW as usize))
            {
                host.write(array.at(offset), bytemuck::cast_slice(&cells.iter().map(word).collect_vec()))?;
            }
            Result::Ok(array)
        };
        let figure =
            |of: fn(&Cell) -> f32| store(&|cell| if cell.finite > 0 { of(cell) } else { f32::NAN }.to_bits());
        let count = |of: fn(&Cell) -> u64| store(&|cell| of(cell).min(u32::MAX.into()) as u32);
        Ok(Cells {
            rows: self.rows.cells(),
            columns: self.columns.cells(),
            min: figure(|cell| cell.min)?,
            max: figure(|cell| cell.max)?,
            mean: figure(|cell| (cell.sum / cell.finite as f64) as f32)?,
            non_finite: count(|cell| cell.non_finite)?,
            nans: count(|cell| cell.nans)?,
        })
    }
}
