//! Writes selected elements to the caller's array.

use super::reader::{Reader, Window};
use super::selection::Selection;
use super::tiles::{Tile, Tiles};
use super::weight::{Origin, Weight};
use super::writer::Writer;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::job::{Host, Job, MERGE_GAP_BYTES, Needs, Progress, Slot, at_least};
use crate::kernels::{self, Format};
use std::ops::Range;

/// Tiles shorter than this are collected, and written to the output together.
const SHORT_TILE: usize = 1 << 10;

/// What a read writes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// The real values.
    Float32,
    /// The stored bits, in the raw layout. The output must be zero to begin with.
    Raw,
    /// The stored values, in the dtype's carrier. The output must be zero to begin with.
    Carried,
}

pub struct Read {
    tiles: Tiles,
    range: Range<u64>,
    position: u64,
    tile_writer: TileWriter,
}

struct TileWriter {
    reader: Reader,
    form: Form,
    /// The slot whose bytes are the result as they are.
    verbatim: Option<Slot>,
    window: Window<f32>,
    widened: Vec<u8>,
    writer: Writer,
}

impl Read {
    /// Reads the part `range` of the selection, to the start of output 0.
    pub fn new(weight: &Weight, selection: &Selection, range: Range<u64>, form: Form) -> Result<Self> {
        let dtype = weight.codes.format.storage();
        let form = match form {
            Form::Carried if dtype.minifloat().is_some() => Form::Float32,
            Form::Carried if dtype.bits() >= 8 && dtype != DType::Bool => Form::Raw,
            Form::Float32 => dtype.require_real().map(|()| form)?,
            _ => form,
        };
        let is_verbatim = match form {
            Form::Float32 => weight.is_plain() && weight.codes.format == Format::Plain(DType::Float32),
            Form::Raw => dtype.bits() >= 8,
            Form::Carried => false,
        };
        let widest_stride = if dtype.bits() == 32 { MERGE_GAP_BYTES / 4 } else { 1 };
        let (verbatim, tiles) =
            match (weight.codes.origin, is_verbatim.then(|| Tiles::for_copying(selection, widest_stride))) {
                (Origin::Dense(slot), Some(Some(tiles))) => (Some(slot), tiles),
                _ => (None, Tiles::of(selection)),
            };
        let range = range.start.min(tiles.total)..range.end.min(tiles.total);
        let (window, widened, writer) = Default::default();
        let tile_writer = TileWriter { reader: Reader::new(weight), form, verbatim, window, widened, writer };
        Ok(Self { tiles, position: range.start, range, tile_writer })
    }
}

impl TileWriter {
    fn write(&mut self, host: &dyn Host, tile: Tile) -> Result<()> {
        let dtype = self.reader.codes.dtype();
        let is_long = tile.count >= SHORT_TILE;
        if let Some(slot) = self.verbatim {
            let (offset, length) = (dtype.byte_length(tile.start), dtype.byte_length(tile.count as u64));
            let target = self.writer.reserve(host, length)?;
            return match tile.stride {
                1 => host.copy(slot, offset, length, target),
                stride => host.copy_words(slot, offset, 4 * stride, tile.count as u64, target),
            };
        }
        if self.form == Form::Float32 {
            let bytes = bytemuck::cast_slice(self.window.read(&mut self.reader, host, tile)?);
            if is_long {
                return host.write(0, self.writer.reserve(host, bytes.len() as u64)?, bytes);
            }
            self.writer.push_bytes(bytes);
            return self.writer.flush_if_full(host, 0);
        }
        // The empty parts of a sparse tensor are left alone, so their pages are never touched.
        if is_long
            && dtype.bits() >= 8
            && self.reader.next_stored(host, tile.start)? >= tile.start + tile.span as u64
        {
            return self.writer.reserve(host, dtype.byte_length(tile.count as u64)).map(drop);
        }
        let (mut bytes, mut first) = self.reader.codes.fetch(host, tile.start, tile.span)?;
        let mut bits = dtype.bits();
        if self.form == Form::Carried {
            let widened = at_least(&mut self.widened, tile.span);
            kernels::widen_to_bytes(dtype, bytes, first, widened);
            (bytes, first, bits) = (widened, 0, 8);
        }
        if !tile.picks.is_empty() {
            self.writer.push_picked(bits, bytes, first, tile.picks);
        } else if is_long && bits >= 8 {
            return host.write(0, self.writer.reserve(host, bytes.len() as u64)?, bytes);
        } else {
            self.writer.push_range(bits, bytes, first, tile.count);
        }
        self.writer.flush_if_full(host, 0)
    }
}

impl Job for Read {
    type Output = ();

    fn plan(&self, needs: &mut Needs) {
        for tile in self.tiles.step(self.position, self.range.end) {
            self.tile_writer.reader.needs(tile.start, tile.span, needs);
        }
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        for tile in self.tiles.step(self.position, self.range.end) {
            self.tile_writer.write(host, tile)?;
            self.position += tile.count as u64;
        }
        Ok(Progress { done: self.position - self.range.start, total: self.range.end - self.range.start })
    }

    fn finish(self, host: &dyn Host) -> Result<()> {
        self.tile_writer.writer.close(host, 0)
    }
}
