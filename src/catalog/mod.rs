//! What the reader of any format yields: a model's tensors, where they lie, and how they decode.
//!
//! The host keeps the catalog between calls, as one array of bytes: where each [`Entry`] ends, and then
//! the entries. A call decodes only those that it uses, so its cost does not grow with the model.

pub mod entry;
pub mod feeds;
pub mod header;
pub mod info;

use crate::base::encoding::{Encoded, encoded};
use crate::base::error::{Result, ensure};
use crate::base::host::{FileId, Host};
use crate::base::text::Interner;
use entry::Entry;
use header::Header;

/// How many tensors a loop over all of them takes between two pauses.
pub const TENSORS_PER_STEP: usize = 1 << 10;

#[derive(Clone, Copy)]
pub struct Catalog {
    pub array: FileId,
    pub count: usize,
}

encoded!(struct Catalog { array, count });

impl Catalog {
    pub fn entry(self, host: &dyn Host, id: usize) -> Result<Entry> {
        ensure!(id < self.count, NotFound, "The model has {} tensors, so none has the id {id}.", self.count);
        let mut bounds = [0u32; 2];
        host.read(self.array.at(4 * id as u64), bytemuck::cast_slice_mut(&mut bounds))?;
        let first = self.array.at(4 * (self.count as u64 + 1) + u64::from(bounds[0]));
        Ok(Entry::from_bytes(&host.bytes(first.range((bounds[1] - bounds[0]).into()))?))
    }
}

/// A model, once it is open.
pub struct Opened {
    pub header: Header,
    pub catalog: Catalog,
    /// The encoded [`info::TensorInfo`] of each tensor in turn, in pieces of [`TENSORS_PER_STEP`].
    pub infos: Vec<FileId>,
    /// The location of each side file.
    pub locations: Vec<String>,
}

encoded!(struct Opened { header, catalog, infos, locations });

/// Takes a format's tensors in file order.
#[derive(Default)]
pub struct CatalogWriter {
    ends: Vec<u32>,
    /// In pieces of [`TENSORS_PER_STEP`], since one buffer that doubles would take three times the memory.
    entries: Vec<Vec<u8>>,
    last_entries: Vec<u8>,
    full_bytes: usize,
    infos: Vec<FileId>,
    last_infos: Vec<u8>,
    known_locations: Interner,
    locations: Vec<String>,
}

impl CatalogWriter {
    /// Returns whether it is time for a pause.
    pub fn push(&mut self, host: &dyn Host, entry: &Entry) -> Result<bool> {
        entry.encode(&mut self.last_entries);
        entry.info.encode(&mut self.last_infos);
        self.ends.push((self.full_bytes + self.last_entries.len()) as u32);
        for location in entry.parts().filter_map(|part| part.location()) {
            if self.known_locations.insert(location.as_bytes()) {
                self.locations.push(location.into());
            }
        }
        let is_full = self.ends.len().is_multiple_of(TENSORS_PER_STEP);
        if is_full {
            self.end_piece(host)?;
        }
        Ok(is_full)
    }

    fn end_piece(&mut self, host: &dyn Host) -> Result<()> {
        self.infos.push(host.store(&self.last_infos)?);
        self.entries.push(self.last_entries.clone());
        self.full_bytes += self.last_entries.len();
        self.last_infos.clear();
        self.last_entries.clear();
        Ok(())
    }

    pub fn finish(mut self, host: &dyn Host, header: Header) -> Result<Opened> {
        self.end_piece(host)?;
        let (count, mut next) = (self.ends.len(), 4 * (self.ends.len() as u64 + 1));
        let array = host.create(next + self.full_bytes as u64)?;
        host.write(array.at(4), bytemuck::cast_slice(&self.ends))?;
        for piece in &self.entries {
            host.write(array.at(next), piece)?;
            next += piece.len() as u64;
        }
        Ok(Opened { header, catalog: Catalog { array, count }, infos: self.infos, locations: self.locations })
    }
}
