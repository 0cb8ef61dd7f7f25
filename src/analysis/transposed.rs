//! Feeds a pair to a sink where the rows of one side are the columns of the other.
//!
//! A column has a few bytes in each row, so one side is held in memory as it is stored, and the other is
//! streamed past it in strips of whole rows. A side that is too large is held one band of rows at a time.
//! Each strip is then transposed in blocks that fit the processor's cache.

use super::alignment::Alignment;
use super::pair::PairSink;
use crate::base::error::Result;
use crate::base::host::{FileId, Host};
use crate::base::job::{Needs, at_least};
use crate::base::task::Task;
use crate::decode::grid::pieces;
use crate::decode::reader::{Reader, Window};
use crate::decode::samples::Samples;
use crate::decode::selection::{Stride, offset_of};
use crate::decode::tiles::{STEP_ELEMENTS, Tiles};
use crate::decode::weight::{Origin, Weight};
use crate::kernels;

pub const HELD_BYTES: u64 = 64 << 20;
const BLOCK_SIDE: u64 = 512;
/// A strip's rows are the length of each read from the held side, which must be worth its cost.
const FEWEST_ROWS: u64 = 128;
/// The most elements in a row of a strip.
const WIDEST_STRIP: u64 = 64 << 10;
/// Rows are fetched whole if one in this many of their elements is wanted.
const SPARSEST: u64 = 8;
const MOST_MATRICES_PER_STEP: u64 = 1024;

/// A rectangle of one matrix. Index 0 of its arrays is the reference's rows, and 1 the candidate's.
#[derive(Clone, Copy)]
struct Region {
    matrix: u64,
    first: [u64; 2],
    size: [u64; 2],
}

struct Side {
    start: u64,
    /// Its own rows and columns.
    rows: Stride,
    columns: Stride,
    leading: Vec<Stride>,
    reader: Reader,
    window: Window,
}

struct Sweep<'a> {
    sides: [Side; 2],
    /// A block of the candidate, as it is stored and transposed.
    blocks: [Vec<u64>; 2],
    sink: &'a mut dyn PairSink,
}

/// The axes of the alignment have more than one element each.
pub async fn sweep(
    task: Task<'_>,
    weights: [&Weight; 2],
    alignment: &Alignment,
    sink: &mut dyn PairSink,
) -> Result<()> {
    let sides = [0, 1].map(|side| {
        let strides = &alignment.strides[side];
        Side {
            start: alignment.starts[side],
            rows: strides[1 - side],
            columns: strides[side],
            leading: strides[2..].to_vec(),
            reader: Reader::new(weights[side]),
            window: Window::default(),
        }
    });
    let (host, mut sweep) = (task.host(), Sweep { sides, blocks: Default::default(), sink });
    let (held, size) = sweep.strip_size(weights);
    let (streamed, counts) = (1 - held, [0, 1].map(|side| sweep.sides[side].rows.count));
    let (strips, bands) = (counts[streamed].div_ceil(size[streamed]), counts[held].div_ceil(size[held]));
    let total = sweep.sides[0].leading.iter().fold(strips * bands, |total, axis| total * axis.count);
    let strip = |index: u64| {
        let mut first = [index % strips * size[streamed]; 2];
        first[held] = index / strips % bands * size[held];
        let size = [0, 1].map(|axis| size[axis].min(counts[axis] - first[axis]));
        Region { matrix: index / strips / bands, first, size }
    };
    let is_held = strips > 1 && sweep.sides[held].is_worth_holding(weights[held]);
    let per_step = (STEP_ELEMENTS / (size[0] * size[1])).clamp(1, MOST_MATRICES_PER_STEP);
    let (per_step, mut done, mut array) = (if strips > 1 { 1 } else { per_step }, 0, None);
    while done < total {
        let step = done..total.min(done + per_step);
        let task = task.next_part(&mut done, step.end - step.start, total);
        if is_held && step.start % strips == 0 {
            let mut band = strip(step.start);
            band.size[streamed] = counts[streamed];
            sweep.sides[held]
                .hold(task.part(0.0, 0.0), weights[held], band.span(&sweep, held), &mut array)
                .await?;
        }
        let mut needs = Needs::default();
        for region in step.clone().map(strip).filter(|_| !host.is_all_resident()) {
            (0..2).for_each(|side| region.needs(&sweep, side, is_held && side == held, &mut needs));
        }
        task.fetch(needs).await?;
        step.map(strip).try_for_each(|region| sweep.feed(host, region))?;
    }
    Ok(())
}

impl Region {
    /// The position of its first element in one side's tensor, and how many there are up to its last.
    fn span(self, sweep: &Sweep, side: usize) -> (u64, u64) {
        let Side { start, rows, columns, leading, .. } = &sweep.sides[side];
        let distance = |place: [u64; 2]| place[side] * rows.stride + place[1 - side] * columns.stride;
        (
            start + offset_of(leading, self.matrix) + distance(self.first),
            distance([self.size[0] - 1, self.size[1] - 1]) + 1,
        )
    }

    fn tiles(self, sweep: &Sweep, side: usize) -> Tiles {
        let Side { rows, columns, .. } = sweep.sides[side];
        let strides =
            [Stride { count: self.size[1 - side], ..columns }, Stride { count: self.size[side], ..rows }];
        Tiles::new(self.span(sweep, side).0, &strides)
    }

    fn needs(self, sweep: &Sweep, side: usize, is_held: bool, needs: &mut Needs) {
        let (reader, (start, span)) = (&sweep.sides[side].reader, self.span(sweep, side));
        if is_held || sweep.sides[side].fetches_whole_rows(self.size[1 - side]) {
            return reader.needs(start, span as usize, needs);
        }
        self.tiles(sweep, side).all().for_each(|tile| reader.needs(tile.start, tile.span, needs));
    }
}

impl Side {
    fn fetches_whole_rows(&self, columns: u64) -> bool {
        self.rows.stride <= WIDEST_STRIP.min(SPARSEST * columns)
    }

    fn row_bytes(&self, weight: &Weight) -> u64 {
        weight.codes.format.storage().byte_length(self.rows.stride)
    }

    fn is_worth_holding(&self, weight: &Weight) -> bool {
        matches!(weight.codes.origin, Origin::Dense(_))
            && self.rows.stride / SPARSEST <= self.columns.count
            && self.row_bytes(weight) <= HELD_BYTES
    }

    /// Copies the codes of a span of elements to `array`, which it makes if need be, and reads them from there.
    async fn hold(
        &mut self,
        task: Task<'_>,
        weight: &Weight,
        (start, span): (u64, u64),
        array: &mut Option<FileId>,
    ) -> Result<()> {
        let (Origin::Dense(address), mut weight) = (weight.codes.origin, weight.clone()) else {
            return Ok(());
        };
        if task.host().is_resident(address.file) {
            return Ok(());
        }
        let (offset, length) = weight.codes.byte_range(start, span);
        // No band is longer than the first, but one may start later in a byte, or cross one more padding.
        let room = length + 4 + weight.codes.padding.map_or(0, |padding| padding.stride);
        let to = array.map_or_else(|| task.host().create(room), Ok)?;
        *array = Some(to);
        weight.codes.origin = Origin::Dense(to.at(offset.wrapping_neg()));
        self.reader = Reader::new(&weight);
        task.copy(address.plus(offset).range(length), to.at(0)).await
    }
}

impl Sweep<'_> {
    /// Which side to hold, and the size of a strip of one band.
    fn strip_size(&self, weights: [&Weight; 2]) -> (usize, [u64; 2]) {
        // The smaller one, if it fits. Otherwise shorter rows make a band that is wider for the other side.
        let rank = |side: usize| {
            let row_bytes = self.sides[side].row_bytes(weights[side]);
            let bytes = row_bytes.saturating_mul(self.sides[side].rows.count);
            if bytes <= HELD_BYTES { bytes } else { HELD_BYTES.saturating_add(row_bytes) }
        };
        let held = usize::from(rank(1) <= rank(0));
        let (side, streamed) = (&self.sides[held], &self.sides[1 - held]);
        let mut widest = WIDEST_STRIP * FEWEST_ROWS / streamed.rows.count.min(FEWEST_ROWS);
        if side.is_worth_holding(weights[held]) {
            widest = widest.min(HELD_BYTES / side.row_bytes(weights[held]));
        }
        let band = side.rows.count.div_ceil(side.rows.count.div_ceil(widest));
        let fetched = if streamed.fetches_whole_rows(band) { streamed.rows.stride } else { band };
        let mut size = [(STEP_ELEMENTS / fetched).max(FEWEST_ROWS).min(streamed.rows.count); 2];
        size[held] = band;
        (held, size)
    }

    fn feed(&mut self, host: &dyn Host, Region { matrix, first, size }: Region) -> Result<()> {
        let area = BLOCK_SIDE * BLOCK_SIDE;
        let width = size[1].min(BLOCK_SIDE.max(area / size[0]));
        for (row, height) in pieces(0, size[0] as usize, area / width) {
            for (column, width) in pieces(0, size[1] as usize, width) {
                let (first, size) = ([first[0] + row, first[1] + column], [height as u64, width as u64]);
                self.feed_block(host, Region { matrix, first, size })?;
            }
        }
        Ok(())
    }

    fn feed_block(&mut self, host: &dyn Host, block: Region) -> Result<()> {
        let tiles = [block.tiles(self, 0), block.tiles(self, 1)];
        let Self { sides: [reference, candidate], blocks: [stored, turned], sink } = self;
        let [height, width] = block.size.map(|size| size as usize);
        let (stored, turned): (&mut [u8], &mut [u8]) = (
            bytemuck::cast_slice_mut(at_least(stored, height * width)),
            bytemuck::cast_slice_mut(at_least(turned, height * width)),
        );
        let mut kind = Samples::Narrow(&[]);
        for tile in tiles[1].all() {
            let values = candidate.reader.samples(host, tile, &mut candidate.window)?;
            stored[tile.position as usize * values.width()..][..values.bytes().len()]
                .copy_from_slice(values.bytes());
            kind = values.like(bytemuck::cast_slice::<u64, u8>(&[]));
        }
        let length = height * width * kind.width();
        kernels::transpose(&stored[..length], width, height, &mut turned[..length]);
        let (columns, width) = (reference.columns.count, width as u64);
        let position = (block.matrix * reference.rows.count + block.first[0]) * columns + block.first[1];
        for tile in tiles[0].all() {
            let values = reference.reader.samples(host, tile, &mut reference.window)?;
            // Unless the block spans whole rows, each of its rows lands somewhere else.
            for (start, count) in
                pieces(tile.position, tile.count, if width == columns { u64::MAX } else { width })
            {
                let values = values.part((start - tile.position) as usize, count);
                let landing = position + start / width * columns + start % width;
                sink.take(landing, values, kind.like(turned).part(start as usize, count));
            }
        }
        Ok(())
    }
}
