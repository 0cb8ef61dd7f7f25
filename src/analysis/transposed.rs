//! Feeds a pair to a sink where the rows of one side are the columns of the other.
//!
//! A column has a few bytes in each row, so one side is held in memory as it is stored, and the other is
//! streamed past it in strips of whole rows. A side that is too large is held one band of rows at a time.
//! Of each strip, the candidate is decoded in blocks, and transposed a few of the reference's rows at a time.

use super::alignment::Alignment;
use super::held::Held;
use super::pair::PairSink;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::{Needs, at_least};
use crate::base::task::Task;
use crate::decode::WINDOW;
use crate::decode::grid::pieces;
use crate::decode::reader::{Reader, Window};
use crate::decode::samples::Samples;
use crate::decode::selection::{Stride, offset_of};
use crate::decode::tiles::{GAP_COST, STEP_ELEMENTS, Tiles};
use crate::decode::weight::Weight;
use crate::kernels::{self, SLACK};
use bytemuck::{cast_slice, cast_slice_mut};
use std::cell::Cell;

/// The most bytes of codes in a band, and again of their parameters.
const HELD_BYTES: u64 = 64 << 20;
/// A strip's rows are the length of each read from the held side, which must be worth its cost.
const FEWEST_ROWS: u64 = 128;
/// The most elements in a row of a strip.
const WIDEST_STRIP: u64 = 64 << 10;
/// Rows are fetched whole if one in this many of their elements is wanted.
const SPARSEST: u64 = 8;
const MOST_MATRICES_PER_STEP: u64 = 1024;
const BLOCK_ELEMENTS: u64 = 1 << 20;
const WIDEST_BLOCK: u64 = 2 << 10;
/// So many are transposed together, so that little of each line of the cache is read twice.
const ROWS_TURNED: u64 = 32;

thread_local! {
    /// The last block's buffer. Zeroing a new one for each pair would add a twentieth to a comparison.
    static SPARE: Cell<Vec<f32>> = const { Cell::new(Vec::new()) };
}

/// A rectangle of one matrix. Index 0 of its arrays is the reference's rows, and 1 the candidate's.
#[derive(Clone, Copy)]
struct Region {
    matrix: u64,
    first: [u64; 2],
    size: [u64; 2],
}

struct Side {
    /// 0 for the reference, and 1 for the candidate.
    index: usize,
    start: u64,
    /// Its own rows and columns.
    rows: Stride,
    columns: Stride,
    leading: Vec<Stride>,
    /// Of its codes.
    row_bytes: u64,
    reader: Reader,
    window: Window,
}

struct Sweep<'a> {
    sides: [Side; 2],
    /// A block of the candidate's values.
    block: Vec<f32>,
    /// A part of that, transposed.
    turned: Vec<u64>,
    sink: &'a mut dyn PairSink,
}

/// The axes of the alignment have more than one element each.
pub async fn sweep(
    task: Task<'_>,
    weights: [&Weight; 2],
    alignment: &Alignment,
    sink: &mut dyn PairSink,
) -> Result<()> {
    let sides = [Side::new(0, weights[0], alignment), Side::new(1, weights[1], alignment)];
    let held = usize::from(sides[1].cost_of_holding() <= sides[0].cost_of_holding());
    let (streamed, counts) = (1 - held, [sides[0].rows.count, sides[1].rows.count]);
    let size = sides[held].strip_size(&sides[streamed]);
    let (strips, bands) = (counts[streamed].div_ceil(size[streamed]), counts[held].div_ceil(size[held]));
    let total = sides[0].leading.iter().fold(strips * bands, |total, axis| total * axis.count);
    let strip = |index: u64| {
        let mut first = [index % strips * size[streamed]; 2];
        first[held] = index / strips % bands * size[held];
        let size = [0, 1].map(|axis| size[axis].min(counts[axis] - first[axis]));
        Region { matrix: index / strips / bands, first, size }
    };
    let is_held = strips > 1 && sides[held].is_worth_holding();
    let cost = (size[0] * sides[0].row_cost(size[1])).max(size[1] * sides[1].row_cost(size[0]));
    let per_step = if strips > 1 { 1 } else { (STEP_ELEMENTS / cost).clamp(1, MOST_MATRICES_PER_STEP) };
    let (mut sweep, mut host, mut done) =
        (Sweep { sides, block: SPARE.take(), turned: Vec::new(), sink }, Held::new(task), 0);
    while done < total {
        let step = done..total.min(done + per_step);
        let task = task.next_part(&mut done, step.end - step.start, total);
        if is_held && step.start % strips == 0 {
            host.replace(task, sweep.sides[held].band_needs(strip(step.start))).await?;
        }
        let mut needs = Needs::default();
        for side in sweep
            .sides
            .iter()
            .filter(|side| !(is_held && side.index == held || task.host().is_all_resident()))
        {
            step.clone().for_each(|index| side.needs(strip(index), &mut needs));
        }
        task.fetch(needs).await?;
        step.map(strip).try_for_each(|region| sweep.feed(&host, region))?;
    }
    SPARE.set(sweep.block);
    Ok(())
}

impl Side {
    fn new(index: usize, weight: &Weight, alignment: &Alignment) -> Self {
        let strides = &alignment.strides[index];
        Self {
            index,
            start: alignment.starts[index],
            rows: strides[1 - index],
            columns: strides[index],
            leading: strides[2..].to_vec(),
            row_bytes: weight.codes.format.storage().byte_length(strides[1 - index].stride),
            reader: Reader::new(weight),
            window: Window::default(),
        }
    }

    /// The smaller side is held, if it fits. Otherwise shorter rows make bands that are wider for the other.
    fn cost_of_holding(&self) -> u64 {
        let bytes = self.row_bytes.saturating_mul(self.rows.count);
        if bytes <= HELD_BYTES { bytes } else { HELD_BYTES.saturating_add(self.row_bytes) }
    }

    fn is_worth_holding(&self) -> bool {
        self.rows.stride / SPARSEST <= self.columns.count && self.row_bytes <= HELD_BYTES
    }

    fn fetches_whole_rows(&self, columns: u64) -> bool {
        self.rows.stride <= WIDEST_STRIP.min(SPARSEST * columns)
    }

    /// The elements that are fetched for this many of a row. Short gaps are fetched too.
    fn row_cost(&self, columns: u64) -> u64 {
        let wanted = columns.saturating_mul(self.columns.stride.min(GAP_COST));
        if self.fetches_whole_rows(columns) {
            self.rows.stride
        } else {
            self.rows.stride.min(wanted.saturating_add(GAP_COST))
        }
    }

    /// The size of a strip of the streamed side, within one band of this one.
    fn strip_size(&self, streamed: &Side) -> [u64; 2] {
        let mut band = self.rows.count.min(WIDEST_STRIP * FEWEST_ROWS / streamed.rows.count.min(FEWEST_ROWS));
        if self.is_worth_holding() {
            band = band.min(HELD_BYTES / self.row_bytes);
            let ranges = self.band_needs(Region { matrix: 0, first: [0; 2], size: [band; 2] }).ranges();
            band = band
                .div_ceil(ranges.iter().fold(1, |sum, range| sum + range.length()).div_ceil(2 * HELD_BYTES));
        } else {
            band = band.min((4 * STEP_ELEMENTS).div_ceil(self.row_cost(FEWEST_ROWS.min(self.columns.count))));
        }
        let band = self.rows.count.div_ceil(self.rows.count.div_ceil(band));
        let mut size =
            [(STEP_ELEMENTS / streamed.row_cost(band)).max(FEWEST_ROWS).min(streamed.rows.count); 2];
        size[self.index] = band;
        size
    }

    fn distance(&self, place: [u64; 2]) -> u64 {
        place[self.index] * self.rows.stride + place[1 - self.index] * self.columns.stride
    }

    fn start_of(&self, region: Region) -> u64 {
        self.start + offset_of(&self.leading, region.matrix) + self.distance(region.first)
    }

    fn tiles(&self, region: Region) -> Tiles {
        let (rows, columns) = (region.size[self.index], region.size[1 - self.index]);
        Tiles::new(
            self.start_of(region),
            &[Stride { count: columns, ..self.columns }, Stride { count: rows, ..self.rows }],
        )
    }

    /// Of everything from a region's first element to its last.
    fn span_needs(&self, region: Region, needs: &mut Needs) {
        let span = self.distance([region.size[0] - 1, region.size[1] - 1]) + 1;
        self.reader.needs(self.start_of(region), span as usize, needs);
    }

    /// Of all of the rows that a band's first strip has a part of.
    fn band_needs(&self, mut strip: Region) -> Needs {
        let mut needs = Needs::default();
        strip.size[1 - self.index] = self.columns.count;
        self.span_needs(strip, &mut needs);
        needs
    }

    fn needs(&self, region: Region, needs: &mut Needs) {
        if self.fetches_whole_rows(region.size[1 - self.index]) {
            return self.span_needs(region, needs);
        }
        self.tiles(region).all().for_each(|tile| self.reader.needs(tile.start, tile.span, needs));
    }
}

impl Sweep<'_> {
    fn feed(&mut self, host: &dyn Host, Region { matrix, first, size }: Region) -> Result<()> {
        let widest = size[1].min(WIDEST_BLOCK.max(WINDOW / size[0]));
        for (row, height) in pieces(0, size[0] as usize, BLOCK_ELEMENTS / widest) {
            for (column, width) in pieces(0, size[1] as usize, widest) {
                let (first, size) = ([first[0] + row, first[1] + column], [height as u64, width as u64]);
                self.feed_block(host, Region { matrix, first, size })?;
            }
        }
        Ok(())
    }

    fn feed_block(&mut self, host: &dyn Host, region: Region) -> Result<()> {
        let Self { sides: [reference, candidate], block, turned, sink } = self;
        let ([height, width], mut kind) = (region.size, Samples::Narrow(&[]));
        let words = candidate.reader.sample_words();
        let block = at_least(block, words * (height * width) as usize + SLACK);
        for tile in candidate.tiles(region).all() {
            let out = &mut block[words * tile.position as usize..];
            kind = candidate.reader.copy_samples(host, tile, &mut candidate.window, out)?;
        }
        let (columns, tiles) = (reference.columns.count, reference.tiles(region));
        let corner = (region.matrix * reference.rows.count + region.first[0]) * columns + region.first[1];
        for (row, rows) in pieces(0, height as usize, (WINDOW / width).max(1).next_multiple_of(ROWS_TURNED)) {
            let (first, count, size) = (row * width, rows * width as usize, kind.width());
            let turned = &mut cast_slice_mut(at_least(turned, (count * size).div_ceil(8)))[..count * size];
            kernels::transpose_columns(
                cast_slice(&block[row as usize * words..]),
                height as usize,
                (width as usize, rows),
                turned,
            );
            for tile in tiles.between(first, first + count as u64) {
                let values = reference.reader.samples(host, tile, &mut reference.window)?;
                // Unless the block spans whole rows, each of its rows lands somewhere else.
                for (start, count) in
                    pieces(tile.position, tile.count, if width == columns { u64::MAX } else { width })
                {
                    sink.take(
                        corner + start / width * columns + start % width,
                        values.part((start - tile.position) as usize, count),
                        kind.like(turned).part((start - first) as usize, count),
                    );
                }
            }
        }
        Ok(())
    }
}
