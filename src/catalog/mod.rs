//! What the reader of any format yields: a model's tensors, where they lie, and how they decode.
//!
//! The host keeps the catalog between calls, as the encoded [`Entry`] of each tensor and a table of where they
//! lie. A call decodes only those that it uses, so its cost does not grow with the model.

pub mod clues;
pub mod entry;
pub mod feeds;
pub mod header;
pub mod info;
pub mod location;

use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure};
use crate::base::host::{FileId, Host};
use crate::base::text::ByName;
use entry::Entry;
use header::Header;

/// How many tensors a loop over all of them takes between two pauses.
pub const TENSORS_PER_STEP: usize = 1 << 10;

#[derive(Clone, Copy, Encoded)]
pub struct Catalog {
    /// Each starts with its [`info::TensorInfo`], which the host may decode too.
    pub entries: FileId,
    /// As `u32`, where each entry starts, and where the last one ends.
    pub starts: FileId,
    pub count: usize,
}

impl Catalog {
    pub fn entry(self, host: &dyn Host, id: usize) -> Result<Entry> {
        ensure!(id < self.count, NotFound, "The model has {} tensors, so none has the id {id}.", self.count);
        let mut bounds = [0u32; 2];
        host.read(self.starts.at(4 * id as u64), bytemuck::cast_slice_mut(&mut bounds))?;
        let range = self.entries.at(bounds[0].into()).range((bounds[1] - bounds[0]).into());
        Ok(Entry::from_bytes(&host.bytes(range)?))
    }
}

/// A model, once it is open.
#[derive(Encoded)]
pub struct Opened {
    pub header: Header,
    pub catalog: Catalog,
    /// The location of each side file.
    pub locations: Vec<String>,
}

/// Takes a format's tensors in file order.
#[derive(Default)]
pub struct CatalogWriter {
    starts: Vec<u32>,
    length: usize,
    /// Of [`TENSORS_PER_STEP`] entries each, since one buffer that doubles would take three times the memory.
    pieces: Vec<Vec<u8>>,
    last_piece: Vec<u8>,
    locations: ByName<String>,
}

impl CatalogWriter {
    /// Returns whether it is time for a pause.
    pub fn push(&mut self, entry: &Entry) -> bool {
        self.starts.push((self.length + self.last_piece.len()) as u32);
        entry.encode(&mut self.last_piece);
        for location in entry.parts().filter_map(|part| part.location()) {
            self.locations.get_or_insert(location.as_bytes(), || location.into());
        }
        let is_full = self.starts.len().is_multiple_of(TENSORS_PER_STEP);
        if is_full {
            self.end_piece();
        }
        is_full
    }

    fn end_piece(&mut self) {
        self.pieces.push(self.last_piece.clone());
        self.length += self.last_piece.len();
        self.last_piece.clear();
    }

    pub fn finish(mut self, host: &dyn Host, header: Header) -> Result<Opened> {
        self.end_piece();
        let (count, entries, mut written) = (self.starts.len(), host.create(self.length as u64)?, 0);
        for piece in &self.pieces {
            host.write(entries.at(written), piece)?;
            written += piece.len() as u64;
        }
        self.starts.push(self.length as u32);
        let catalog = Catalog { entries, starts: host.store(bytemuck::cast_slice(&self.starts))?, count };
        Ok(Opened { header, catalog, locations: self.locations.values })
    }
}
