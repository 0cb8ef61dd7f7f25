//! Fetches and decodes a stretch of stored elements, before any scale or zero point.

use super::WINDOW;
use super::grid::pieces;
use super::weight::{Codes, Entries, Origin, Padding};
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::{Needs, at_least};
use crate::kernels::ggml::{self, Layout};
use crate::kernels::{self, Format, SLACK, scalar};

pub struct CodeReader {
    pub codes: Codes,
    bytes: Vec<u8>,
    positions: Vec<u64>,
    entries: Vec<u8>,
}

impl Entries {
    /// The first of the entries `low..high` whose position is at least `position`.
    fn first_from(self, host: &dyn Host, (mut low, mut high): (u64, u64), position: u64) -> Result<u64> {
        while low < high {
            let middle = low + (high - low) / 2;
            (low, high) =
                if self.position(host, middle)? < position { (middle + 1, high) } else { (low, middle) };
        }
        Ok(low)
    }

    fn position(self, host: &dyn Host, entry: u64) -> Result<u64> {
        let mut bytes = [0; 8];
        host.read(self.positions.plus(entry * 8), &mut bytes)?;
        Ok(u64::from_le_bytes(bytes))
    }
}

/// The bytes that hold some elements.
struct ByteRange {
    offset: u64,
    length: usize,
    /// The index among them of the first of those elements.
    first: usize,
}

fn byte_range(format: Format, start: u64, count: usize) -> ByteRange {
    if let Format::Blocks(kind) = format {
        let &Layout { elements, bytes, .. } = kind.layout();
        let (block, first) = (start / elements as u64, (start % elements as u64) as usize);
        return ByteRange {
            offset: block * bytes as u64,
            length: (first + count).div_ceil(elements) * bytes,
            first,
        };
    }
    // Below 8 bits, every fourth element starts a byte.
    let dtype = format.storage();
    let first = if dtype.bits() < 8 { start % 4 } else { 0 };
    let length = dtype.byte_length(first + count as u64) as usize;
    ByteRange { offset: dtype.byte_length(start - first), length, first: first as usize }
}

/// Some rows of a padded tensor.
struct PaddedPiece {
    start: u64,
    count: usize,
    /// The stretch that holds them, with its padding.
    stored_start: u64,
    stored_count: usize,
}

impl Padding {
    fn stored(self, element: u64) -> u64 {
        element / self.length * self.stride + element % self.length
    }

    /// Pieces of as many rows as fit a few windows.
    fn pieces(self, start: u64, count: usize) -> impl Iterator<Item = PaddedPiece> {
        pieces(start, count, (4 * WINDOW / self.stride).max(1) * self.length).map(move |(start, count)| {
            let stored_start = self.stored(start);
            let stored_count = (self.stored(start + count as u64 - 1) + 1 - stored_start) as usize;
            PaddedPiece { start, count, stored_start, stored_count }
        })
    }
}

impl CodeReader {
    pub fn new(codes: Codes) -> Self {
        Self { codes, bytes: Vec::new(), positions: Vec::new(), entries: Vec::new() }
    }

    pub fn dtype(&self) -> DType {
        self.codes.format.storage()
    }

    /// A sparse tensor needs nothing fetched: the host holds both of its parts whole.
    pub fn needs(&self, start: u64, count: usize, needs: &mut Needs) {
        let Origin::Dense(address) = self.codes.origin else { return };
        let mut add = |start, count| {
            let ByteRange { offset, length, .. } = byte_range(self.codes.format, start, count);
            needs.add(address.plus(offset), length as u64);
        };
        match self.codes.padding {
            Some(padding) => {
                padding.pieces(start, count).for_each(|piece| add(piece.stored_start, piece.stored_count))
            }
            None => add(start, count),
        }
    }

    /// The raw bytes of `count` stored elements, and the index of element `start` in them.
    pub fn fetch(&mut self, host: &dyn Host, start: u64, count: usize) -> Result<(&[u8], usize)> {
        let ByteRange { offset, length, first } = byte_range(self.codes.format, start, count);
        let bytes = &mut at_least(&mut self.bytes, length + SLACK)[..length];
        match self.codes.origin {
            Origin::Constant(value) => bytes.as_chunks_mut().0.fill(value.to_le_bytes()),
            Origin::Tensor { .. } => unreachable!(),
            Origin::Dense(address) => host.read(address.plus(offset), bytes)?,
            Origin::Sparse(sparse) => self.scatter(host, sparse, start - first as u64, first + count)?,
        }
        Ok((&self.bytes[..length], first))
    }

    /// What was last fetched, with at least [`SLACK`] bytes behind it.
    pub fn fetched_with_slack(&self) -> &[u8] {
        &self.bytes
    }

    /// Makes a stretch of a sparse tensor dense.
    fn scatter(&mut self, host: &dyn Host, sparse: Entries, start: u64, count: usize) -> Result<()> {
        let dtype = self.dtype();
        let bytes = &mut self.bytes[..dtype.byte_length(count as u64) as usize];
        bytes.fill(0);
        let low = sparse.first_from(host, (0, sparse.nnz), start)?;
        let high =
            sparse.first_from(host, (low, sparse.nnz.min(low + count as u64)), start + count as u64)?;
        if low == high {
            return Ok(());
        }
        let positions = at_least(&mut self.positions, (high - low) as usize);
        host.read(sparse.positions.plus(low * 8), bytemuck::cast_slice_mut(positions))?;
        let ByteRange { offset, length, first } = byte_range(self.codes.format, low, positions.len());
        let entries = at_least(&mut self.entries, length);
        host.read(sparse.values.plus(offset), entries)?;

        let bits = dtype.bits() as usize;
        for (entry, position) in positions.iter().enumerate() {
            let bit = (position - start) as usize * bits;
            if bits >= 8 {
                bytes[bit / 8..][..bits / 8].copy_from_slice(&entries[entry * bits / 8..][..bits / 8]);
            } else {
                let code = scalar::code(entries, bits as u64, first + entry) << (bit % 8);
                bytes[bit / 8] |= code as u8;
                bytes[(bit + bits - 1) / 8] |= (code >> 8) as u8;
            }
        }
        Ok(())
    }

    /// The first position from `start` on that a sparse tensor stores.
    pub fn next_stored(&self, host: &dyn Host, start: u64) -> Result<u64> {
        let Origin::Sparse(sparse) = self.codes.origin else { return Ok(start) };
        let entry = sparse.first_from(host, (0, sparse.nnz), start)?;
        if entry < sparse.nnz { sparse.position(host, entry) } else { Ok(u64::MAX) }
    }

    pub fn decode(&mut self, host: &dyn Host, start: u64, out: &mut [f32]) -> Result<()> {
        let Codes { format, origin, padding } = self.codes;
        match (format, origin, padding) {
            (Format::Plain(DType::Float32), Origin::Dense(address), None) => {
                host.read(address.plus(start * 4), bytemuck::cast_slice_mut(out))?;
            }
            // The condition keeps these kernels out of the module for tensors alone.
            (Format::Blocks(kind), ..) if cfg!(feature = "models") => {
                let (bytes, first) = self.fetch(host, start, out.len())?;
                ggml::decode(kind, bytes, first, out);
            }
            (_, _, None) => {
                let (bytes, first) = self.fetch(host, start, out.len())?;
                kernels::decode(format, bytes, first, out);
            }
            (_, _, Some(padding)) => {
                for piece in padding.pieces(start, out.len()) {
                    let (bytes, mut first) = self.fetch(host, piece.stored_start, piece.stored_count)?;
                    for (row, length) in pieces(piece.start, piece.count, padding.length) {
                        kernels::decode(format, bytes, first, &mut out[(row - start) as usize..][..length]);
                        first = first.wrapping_add(length + (padding.stride - padding.length) as usize);
                    }
                }
            }
        }
        Ok(())
    }

    /// For a wide type, which is never padded. One of 64 bits stays as it is, and others become float64.
    pub fn decode_wide(&mut self, host: &dyn Host, start: u64, out: &mut [u64]) -> Result<()> {
        let dtype = self.dtype();
        if let (64, Origin::Dense(address)) = (dtype.bits(), self.codes.origin) {
            return host.read(address.plus(start * 8), bytemuck::cast_slice_mut(out));
        }
        let (bytes, _) = self.fetch(host, start, out.len())?;
        if dtype.bits() == 64 {
            bytemuck::cast_slice_mut(out).copy_from_slice(bytes);
            return Ok(());
        }
        let bias = if dtype.is_signed_integer() { 0 } else { i32::MIN };
        for (value, &word) in out.iter_mut().zip(bytes.as_chunks().0) {
            *value = (f64::from(i32::from_le_bytes(word) ^ bias) - f64::from(bias)).to_bits();
        }
        Ok(())
    }
}
