//! Writes selected elements to the caller's array.

use super::reader::{Reader, Window};
use super::selection::Selection;
use super::tiles::{Tile, Tiles};
use super::weight::{Origin, Weight};
use super::writer::Writer;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{Address, FileId, Host};
use crate::base::job::{CHEAP_GAP_BYTES, Job, Needs, Progress, at_least};
use crate::base::task::Task;
use crate::kernels::{self, Format};
use std::ops::Range;

/// Tiles shorter than this are collected, and written to the output together.
const SHORT_TILE: usize = 1 << 10;

/// What a read writes.
#[derive(Clone, Copy, PartialEq, Eq, Encoded)]
pub enum Form {
    /// The real values.
    Float32,
    /// The stored bits, in the raw layout.
    Raw,
    /// The stored values, in the dtype's carrier.
    Carried,
}

struct Read {
    tiles: Tiles,
    range: Range<u64>,
    position: u64,
    tile_writer: TileWriter,
}

struct TileWriter {
    reader: Reader,
    form: Form,
    /// The bytes that are the result as they are.
    verbatim: Option<Address>,
    window: Window,
    widened: Vec<u8>,
    writer: Writer,
}

/// Whether the stored bytes are the result as they are.
pub fn is_verbatim(weight: &Weight, form: Form) -> bool {
    match form {
        Form::Float32 => weight.is_plain() && weight.codes.format == Format::Plain(DType::Float32),
        Form::Raw => weight.codes.format.storage().bits() >= 8,
        Form::Carried => false,
    }
}

/// Reads the part `range` of the selection into a new array, or into `out`, which is for float32 alone.
pub async fn read(
    task: Task<'_>,
    weight: &Weight,
    selection: &Selection,
    range: Range<u64>,
    form: Form,
    out: Option<FileId>,
) -> Result<FileId> {
    let dtype = weight.codes.format.storage();
    let (form, result) = match form {
        Form::Float32 => (dtype.require_real().map(|()| form)?, DType::Float32),
        Form::Carried if dtype.minifloat().is_some() => (Form::Float32, DType::Float32),
        Form::Carried if dtype.bits() < 8 || dtype == DType::Bool => (form, DType::Uint8),
        _ => (Form::Raw, dtype),
    };
    let range = range.start.min(selection.count())..range.end.min(selection.count());
    let length = result.byte_length(range.end - range.start);
    let out = out.map_or_else(|| task.host().create(length), Ok)?;
    let is_verbatim = is_verbatim(weight, form);
    let (verbatim, tiles) = match weight.codes.origin {
        Origin::Dense(address) if is_verbatim && selection.is_whole() => {
            let stored = address.plus(dtype.byte_length(range.start)).range(length);
            return task.copy(stored, out.at(0)).await.map(|()| out);
        }
        Origin::Dense(address) if is_verbatim => {
            let widest_stride = if dtype.bits() == 32 { CHEAP_GAP_BYTES / 4 } else { 1 };
            Tiles::for_copying(selection, widest_stride).map(|tiles| (address, tiles)).unzip()
        }
        _ => (None, None),
    };
    let (reader, writer, (window, widened)) =
        (Reader::new(weight), Writer::new(out.at(0)), Default::default());
    let tile_writer = TileWriter { reader, form, verbatim, window, widened, writer };
    let tiles = tiles.unwrap_or_else(|| Tiles::of(selection));
    let mut job = Read { tiles, position: range.start, range, tile_writer };
    task.run(&mut job).await?;
    job.tile_writer.writer.close(task.host()).map(|()| out)
}

impl TileWriter {
    fn write(&mut self, host: &dyn Host, tile: Tile) -> Result<()> {
        let dtype = self.reader.codes.dtype();
        let is_long = tile.count >= SHORT_TILE;
        if let Some(address) = self.verbatim {
            let (from, length) =
                (address.plus(dtype.byte_length(tile.start)), dtype.byte_length(tile.count as u64));
            let target = self.writer.reserve(host, length)?;
            return match tile.stride {
                1 => host.copy(from, length, target),
                stride => host.copy_words(from, 4 * stride, tile.count as u64, target),
            };
        }
        if self.form == Form::Float32 {
            let bytes = bytemuck::cast_slice(self.reader.floats(host, tile, &mut self.window)?);
            if is_long {
                return host.write(self.writer.reserve(host, bytes.len() as u64)?, bytes);
            }
            self.writer.push_bytes(bytes);
            return self.writer.flush_if_full(host);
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
            return host.write(self.writer.reserve(host, bytes.len() as u64)?, bytes);
        } else {
            self.writer.push_range(bits, bytes, first, tile.count);
        }
        self.writer.flush_if_full(host)
    }
}

impl Job for Read {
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
}
