//! A new file is a list of pieces, each of a known length. They are made chunk by chunk, as the file is read.

use super::blocks::{self, Matrix};
use super::values::{Channels, Floats, split};
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{Address, File, FileId, FileRange};
use crate::base::task::Task;
use crate::catalog::entry::{Part, Place};
use crate::load::files::Files;

/// Protobuf's limit.
pub const MAX_MESSAGE_BYTES: u64 = i32::MAX as u64;

const CHUNK_BYTES: u64 = 4 << 20;
/// A matrix that is split is rounded twice, for its codes and for its scales. If it is transposed, each
/// chunk also takes a part of every stored row.
const MATRIX_CHUNK_BYTES: u64 = 24 << 20;
/// A longer copy goes straight to its chunk, and gains nothing from being read ahead.
const SHORT_COPY_BYTES: u64 = 1 << 20;
/// How far a matrix's scales follow its codes: behind some framing, or padding.
const MAX_PIECES_TO_SCALES: usize = 3;

/// A tensor's data.
#[derive(Clone, PartialEq, Encoded)]
pub enum Data {
    /// In the raw layout.
    Range(FileRange),
    /// An encoded [`Part`] that is tiny, or spread over typed fields. It is unpacked whole, each time it is needed.
    Fields(Vec<u8>),
}

/// What is made of some data.
#[derive(Clone, Copy, PartialEq, Encoded)]
pub enum Recipe {
    Copy,
    Float16 { from: DType },
    Int8 { from: DType, channels: Channels, scales: FileId },
    Int4Codes { from: DType, matrix: Matrix },
    Int4Scales { from: DType, matrix: Matrix },
}

#[derive(Clone, PartialEq, Encoded)]
pub enum Piece {
    Bytes(Vec<u8>),
    Zeros(u64),
    /// `count` of the recipe's units, which are bytes, elements or the lines of a matrix.
    Made {
        data: Data,
        recipe: Recipe,
        first: u64,
        count: u64,
    },
}

impl Data {
    /// Fails if a side file is missing or too short. Reads no values.
    pub async fn of(task: Task<'_>, files: &mut Files, part: &Part) -> Result<Self> {
        Ok(match part.place {
            Place::Encoded { .. } | Place::Catalog(_) => Self::Fields(part.to_bytes()),
            _ => Self::Range(files.range(task.part(0.0, 0.0), part).await?),
        })
    }

    pub async fn locate(&self, task: Task<'_>, model: File) -> Result<FileRange> {
        Ok(match self {
            Self::Range(range) => *range,
            Self::Fields(part) => {
                Files::new(model).locate(task.part(0.0, 0.0), &Part::from_bytes(part)).await?.data
            }
        })
    }
}

impl Recipe {
    fn unit_bytes(self) -> u64 {
        match self {
            Self::Copy | Self::Int8 { .. } => 1,
            Self::Float16 { .. } => 2,
            Self::Int4Codes { matrix, .. } => matrix.code_bytes_per_line(),
            Self::Int4Scales { matrix, .. } => matrix.scale_bytes_per_line(),
        }
    }

    fn units_per_chunk(self) -> u64 {
        let is_matrix = matches!(self, Self::Int4Codes { .. } | Self::Int4Scales { .. });
        (if is_matrix { MATRIX_CHUNK_BYTES } else { CHUNK_BYTES } / self.unit_bytes()).max(1)
    }
}

impl Piece {
    pub fn whole(data: &Data, recipe: Recipe, count: u64) -> Self {
        Self::Made { data: data.clone(), recipe, first: 0, count }
    }

    pub fn copy(range: FileRange) -> Self {
        Self::whole(&Data::Range(range), Recipe::Copy, range.length())
    }

    pub fn length(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::Zeros(length) => *length,
            Self::Made { recipe, count, .. } => recipe.unit_bytes() * count,
        }
    }

    /// Whether one rounding can give both.
    fn is_scales_of(&self, codes: &Self) -> bool {
        let &Self::Made { ref data, recipe: Recipe::Int4Codes { from, matrix }, first, count } = codes else {
            return false;
        };
        *self == Self::Made { data: data.clone(), recipe: Recipe::Int4Scales { from, matrix }, first, count }
    }

    /// The stored bytes that it reads from start to end, if they are worth fetching ahead.
    fn forecast(&self) -> Option<FileRange> {
        let &Self::Made { data: Data::Range(range), recipe, first, count } = self else { return None };
        let unit = match recipe {
            Recipe::Copy if count <= SHORT_COPY_BYTES => 1,
            Recipe::Float16 { from } | Recipe::Int8 { from, .. } => from.byte_length(1),
            Recipe::Int4Codes { from, matrix } if !matrix.is_transposed || count == matrix.lines => {
                from.byte_length(matrix.length)
            }
            _ => return None,
        };
        Some(range.address().plus(first * unit).range(count * unit))
    }
}

/// Pieces in a row.
#[derive(Default)]
pub struct Pieces {
    list: Vec<Piece>,
    pub length: u64,
}

impl From<Piece> for Pieces {
    fn from(piece: Piece) -> Self {
        Self { length: piece.length(), list: vec![piece] }
    }
}

impl FromIterator<Self> for Pieces {
    fn from_iter<Parts: IntoIterator<Item = Self>>(parts: Parts) -> Self {
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        parts.for_each(|part| whole.append(part));
        whole
    }
}

impl Pieces {
    pub fn push(&mut self, piece: Piece) {
        self.length += piece.length();
        match (self.list.last_mut(), piece) {
            (_, piece) if piece.length() == 0 => {}
            (Some(Piece::Bytes(last)), Piece::Bytes(bytes)) => last.extend(bytes),
            (_, piece) => self.list.push(piece),
        }
    }

    pub fn append(&mut self, other: Self) {
        other.list.into_iter().for_each(|piece| self.push(piece));
    }

    /// For pieces that take nothing from a file. `push` has joined those into one.
    #[cfg(feature = "run")]
    pub fn into_bytes(self) -> Vec<u8> {
        let Ok([Piece::Bytes(bytes)]) = <[Piece; 1]>::try_from(self.list) else { unreachable!() };
        bytes
    }

    /// Groups short pieces and splits long ones.
    pub fn into_chunks(self) -> Vec<Chunk> {
        let mut chunks = vec![Chunk::default()];
        let mut add = |piece: Piece| {
            let last = &chunks[chunks.len() - 1];
            let has_codes =
                || last.pieces.iter().rev().take(MAX_PIECES_TO_SCALES).any(|codes| piece.is_scales_of(codes));
            if last.byte_length >= CHUNK_BYTES && matches!(piece, Piece::Made { .. }) && !has_codes() {
                chunks.push(Chunk::default());
            }
            let last = chunks.len() - 1;
            chunks[last].byte_length += piece.length();
            chunks[last].pieces.push(piece);
        };
        for piece in self.list {
            let Piece::Made { data: data @ Data::Range(_), recipe, count, .. } = &piece else {
                add(piece);
                continue;
            };
            for units in split(0..*count, recipe.units_per_chunk()) {
                let (first, count) = (units.start, units.end - units.start);
                add(Piece::Made { data: data.clone(), recipe: *recipe, first, count });
            }
        }
        chunks
    }
}

/// What one job makes.
#[derive(Default, Encoded)]
pub struct Chunk {
    pub byte_length: u64,
    pieces: Vec<Piece>,
}

impl Chunk {
    /// `model` is the original's own file.
    pub async fn produce(&self, task: Task<'_>, model: File, out: Address) -> Result<()> {
        let (host, mut done, mut written_early) = (task.host(), 0, None);
        self.pieces.iter().filter_map(Piece::forecast).for_each(|range| task.expect(range));
        for (index, piece) in self.pieces.iter().enumerate() {
            let (to, task) = (out.plus(done), task.next_part(&mut done, piece.length(), self.byte_length));
            let (data, recipe, units) = match *piece {
                _ if written_early == Some(to) => continue,
                Piece::Bytes(ref bytes) => {
                    host.write(to, bytes)?;
                    continue;
                }
                Piece::Zeros(length) => {
                    host.write(to, &vec![0; length as usize])?;
                    continue;
                }
                Piece::Made { ref data, recipe, first, count } => (data, recipe, first..first + count),
            };
            let address = data.locate(task, model).await?.address();
            match recipe {
                Recipe::Copy => task.copy(address.plus(units.start).range(piece.length()), to).await?,
                Recipe::Float16 { from } => Floats::new(address, from).write_float16(task, units, to).await?,
                Recipe::Int8 { from, channels, scales } => {
                    Floats::new(address, from).write_int8(task, units, channels, scales, to).await?;
                }
                Recipe::Int4Codes { from, matrix } => {
                    written_early = self.distance_to_scales(index).map(|distance| to.plus(distance));
                    blocks::round(task, Floats::new(address, from), matrix, units, Some(to), written_early)
                        .await?;
                }
                Recipe::Int4Scales { from, matrix } => {
                    blocks::round(task, Floats::new(address, from), matrix, units, None, Some(to)).await?;
                }
            }
        }
        Ok(())
    }

    /// The bytes from the start of some codes to that of their scales, if those are in this chunk.
    fn distance_to_scales(&self, codes: usize) -> Option<u64> {
        let following = &self.pieces[codes..];
        let mut near = following.iter().take(MAX_PIECES_TO_SCALES + 1);
        let place = near.position(|piece| piece.is_scales_of(&following[0]))?;
        Some(following[..place].iter().map(Piece::length).sum())
    }
}
