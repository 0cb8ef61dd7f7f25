//! Brings an array that is compressed, big-endian, in Fortran order or of strings into the raw layout.

use super::header::Element;
use crate::array::transpose::Transposition;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::host::{FileRange, Wait};
use crate::base::task::Task;
use crate::catalog::entry::{Located, Part};
use crate::decode::writer::Writer;

/// What is converted between two pauses.
const STEP_BYTES: u64 = 1 << 20;
const GZIP_HEADER: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff];

/// How a `.npy` file differs from the raw layout.
#[derive(Encoded)]
pub struct Packing {
    pub deflated: Option<Deflated>,
    /// Of the data, in the inflated file.
    pub offset: u64,
    pub element: Element,
    pub is_column_major: bool,
}

/// The size and the checksum of what was compressed.
#[derive(Clone, Copy, Encoded)]
pub struct Deflated {
    pub size: u64,
    pub crc: u32,
}

impl Packing {
    pub fn is_raw(&self) -> bool {
        let Element { dtype, is_big_endian, .. } = self.element;
        self.deflated.is_none() && !self.is_column_major && !is_big_endian && dtype != DType::String
    }
}

impl Deflated {
    /// Its first `length` bytes, in a new array. The data is framed as gzip, so that the host checks the checksum.
    pub async fn inflate(self, task: Task<'_>, compressed: FileRange, length: u64) -> Result<FileRange> {
        let (host, is_whole) = (task.host(), length == self.size);
        let trailer = [self.crc.to_le_bytes(), (self.size as u32).to_le_bytes()];
        let trailer = if is_whole { trailer.as_flattened() } else { &[] };
        let gzip = host.create((GZIP_HEADER.len() + trailer.len()) as u64 + compressed.length())?;
        let body = gzip.at(GZIP_HEADER.len() as u64);
        host.write(gzip.at(0), &GZIP_HEADER)?;
        host.write(body.plus(compressed.length()), trailer)?;
        task.copy(compressed, body).await?;
        let to = host.create(length)?;
        task.wait(Wait::Inflate { gzip, to, is_whole }).await.map(|_| to.at(0).range(length))
    }
}

/// `file` holds the `.npy` file, and `notes` its [`Packing`].
pub async fn unpack(task: Task<'_>, part: &Part, notes: &[u8], file: FileRange) -> Result<Located> {
    let Packing { deflated, offset, element, is_column_major } = Packing::from_bytes(notes);
    let (reading, task) = (task.part(0.0, 0.9), task.part(0.9, 0.9));
    let length = dims::count(&part.shape) * element.bytes;
    // From here on the data is in an array of our own, and is changed in place.
    let mut data = match deflated {
        Some(deflated) => deflated.inflate(reading, file, deflated.size).await?.address().plus(offset),
        None => {
            let copy = task.host().create(length)?.at(0);
            reading.copy(file.address().plus(offset).range(length), copy).await.map(|()| copy)?
        }
    }
    .range(length);
    if element.is_big_endian {
        for piece in pieces(data, STEP_BYTES) {
            let mut bytes = task.read(piece).await?;
            bytes.chunks_exact_mut(element.unit as usize).for_each(<[u8]>::reverse);
            task.host().write(piece.address(), &bytes)?;
        }
    }
    let mut text = None;
    if part.dtype == DType::String {
        Located { data, text } = strings(task, data, element).await?;
    }
    if is_column_major {
        data = to_row_major(task, data, &part.shape).await?;
    }
    Ok(Located { data, text })
}

fn pieces(range: FileRange, length: u64) -> impl Iterator<Item = FileRange> {
    let starts = (range.start..range.end).step_by(length as usize);
    starts.map(move |start| FileRange { start, end: range.end.min(start + length), ..range })
}

/// Each string is padded with zeros to one length. Its UTF-8 is no longer than that, and takes its place.
async fn strings(task: Task<'_>, data: FileRange, element: Element) -> Result<Located> {
    let length = data.length() / element.bytes * 8;
    let (host, handles) = (task.host(), task.host().create(length)?.at(0));
    let (mut writer, mut written) = (Writer::new(handles), 0);
    for piece in pieces(data, STEP_BYTES.next_multiple_of(element.bytes)) {
        let mut text = Vec::new();
        for padded in task.read(piece).await?.chunks_exact(element.bytes as usize) {
            let start = text.len();
            let used = padded.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            if element.unit == 1 {
                text.extend_from_slice(&padded[..used]);
            } else {
                for &unit in &padded.as_chunks().0[..used.div_ceil(4)] {
                    let character = char::from_u32(u32::from_le_bytes(unit));
                    let character =
                        character.ok_or_else(|| error!(InvalidData, "A string is not valid Unicode."))?;
                    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
            // An empty string is the handle 0, which is how a sparse tensor knows to omit it.
            let offset = if used > 0 { written + start as u64 } else { 0 };
            writer.push_codes(32, &[offset, (text.len() - start) as u64]);
        }
        host.write(data.address().plus(written), &text)?;
        writer.flush(host)?;
        written += text.len() as u64;
    }
    Ok(Located { data: handles.range(length), text: Some(data.address().range(written)) })
}

/// Fortran order is the row-major order of the reversed shape. Each pass moves one more axis to its place.
async fn to_row_major(task: Task<'_>, data: FileRange, shape: &[u64]) -> Result<FileRange> {
    let (width, mut from) = (data.length() / dims::count(shape), data.address());
    let mut to = task.host().create(data.length())?.at(0);
    for (axis, &columns) in shape.iter().enumerate() {
        let (batch, rows) = (dims::count(&shape[..axis]), dims::count(&shape[axis + 1..]));
        if rows > 1 && columns > 1 {
            task.pause().await?;
            Transposition { batch, rows, columns }.run_into(task.host(), from, to, width)?;
            (from, to) = (to, from);
        }
    }
    Ok(from.range(data.length()))
}
