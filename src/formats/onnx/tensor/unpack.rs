//! Brings data that is spread over typed fields into the raw layout, which everything else reads.

use super::header::size_mismatch;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, ensure};
use crate::base::field::{self, Fault, MAX_HEADER_BYTES, Value};
use crate::base::host::{Address, FileRange};
use crate::base::job::{Needs, at_least};
use crate::base::task::Task;
use crate::catalog::entry::{Located, Part};
use crate::decode::writer::Writer;
use crate::formats::onnx::wire::fragment::Span;
use crate::formats::onnx::wire::schema::Encoding;
use crate::kernels;

const STEP_BYTES: u64 = 4 << 20;
const WINDOW_BYTES: u64 = 16 << 10;

/// Where a tensor's entries are: in `field` of the messages at `spans`.
#[derive(Clone, Encoded)]
pub struct TypedField {
    pub field: u32,
    pub encoding: Encoding,
    pub spans: Vec<Span>,
}

impl TypedField {
    /// From the start of the first message to the end of the last. String handles count from here.
    pub fn extent(&self) -> Span {
        (self.spans.first().map_or(0, |span| span.0), self.spans.last().map_or(0, |span| span.1))
    }
}

/// The raw bits that one entry fills: half a complex number, or a byte of packed elements.
fn entry_bits(dtype: DType) -> u64 {
    match dtype.complex_part().unwrap_or(dtype).bits() {
        2 | 4 => 8,
        bits => bits,
    }
}

pub fn entries_for(dtype: DType, count: u64) -> u64 {
    match dtype.bits() {
        _ if dtype.complex_part().is_some() => count.saturating_mul(2),
        2 | 4 => dtype.byte_length(count),
        _ => count,
    }
}

/// Appends entries, each cut to its low bits. A bool is true if its int32 is not zero.
fn push_entries(dtype: DType, entries: &mut [u64], writer: &mut Writer) {
    if dtype == DType::Bool {
        entries.iter_mut().for_each(|entry| *entry = u64::from(*entry as u32 != 0));
    }
    writer.push_codes(entry_bits(dtype), entries);
}

/// The values of a packed run that the scanner has checked.
pub fn checked_varints(mut run: &[u8]) -> Vec<u64> {
    let mut entries = Vec::new();
    while let Ok((value, length)) = field::varint(run) {
        entries.push(value);
        run = &run[length..];
    }
    entries
}

pub fn tiny_varints(dtype: DType, run: &[u8]) -> Vec<u8> {
    let mut writer = Writer::default();
    push_entries(dtype, &mut checked_varints(run), &mut writer);
    writer.into_bytes()
}

/// Walks a tensor's messages a second time, and gives its entries as a new array. `messages` are the
/// bytes of the extent of the [`TypedField`] in `notes`.
pub async fn unpack(
    mut task: Task<'_>,
    part: &Part,
    notes: &[u8],
    mut messages: FileRange,
) -> Result<Located> {
    let mut text = None;
    if part.dtype == DType::String {
        messages = task.part(0.0, 0.5).hold(messages).await?;
        ensure!(
            messages.length() <= u32::MAX.into(),
            TooLarge,
            "The strings exceed the limit of 4 GiB for one tensor."
        );
        (text, task) = (Some(messages), task.part(0.5, 1.0));
    }
    let (host, dtype, typed) = (task.host(), part.dtype, TypedField::from_bytes(notes));
    let (out, expected) =
        (host.create(part.byte_length())?.at(0), entries_for(dtype, dims::count(&part.shape)));
    let (start, end) = typed.extent();
    let address = |position: u64| messages.address().plus(position - start);
    let mut walk = Walk {
        out,
        dtype,
        typed: &typed,
        position: start,
        run_end: 0,
        open_groups: 0,
        entries: 0,
        writer: Writer::new(out),
        values: Vec::new(),
    };
    let (mut window, mut fetched_end) = (Vec::new(), start);
    for &(span_start, span_end) in &typed.spans {
        walk.position = walk.position.max(span_start);
        while walk.position < span_end {
            let (position, window_end) = (walk.position, (walk.position + WINDOW_BYTES).min(span_end));
            if window_end > fetched_end {
                fetched_end = (position + STEP_BYTES).min(end);
                let task = task.part((position - start) as f32 / (end - start) as f32, 1.0);
                task.fetch(Needs::of(address(position).range(fetched_end - position))).await?;
            }
            let bytes = at_least(&mut window, (window_end - position) as usize);
            host.read(address(position), bytes)?;
            walk.take_window(bytes, window_end == span_end)
                .map_err(|fault| Error::from(fault).at(walk.position))?;
            // Entries past the expected number are counted for the error, but not written.
            if walk.entries > expected {
                walk.writer = Writer::default();
            }
            walk.writer.flush(host)?;
        }
    }
    // A Constant's `value_string` may be left out, and is then empty.
    if walk.entries != expected && typed.encoding != Encoding::Raw {
        return Err(size_mismatch(dtype, &part.shape, "entries", expected, walk.entries).at(start));
    }
    walk.writer.close(host).map(|()| Located { data: out.range(part.byte_length()), text })
}

struct Walk<'a> {
    out: Address,
    dtype: DType,
    typed: &'a TypedField,
    /// In the model's file.
    position: u64,
    /// The end of the packed run that the position is in, or no more than the position.
    run_end: u64,
    open_groups: u32,
    entries: u64,
    writer: Writer,
    values: Vec<u64>,
}

impl Walk<'_> {
    /// Takes what is whole in `window`, which starts at the position.
    fn take_window(&mut self, window: &[u8], is_last: bool) -> std::result::Result<(), Fault> {
        let start = self.position;
        while let Some(bytes) = window.get((self.position - start).min(WINDOW_BYTES + 1) as usize..) {
            if bytes.is_empty() || bytes.len() < MAX_HEADER_BYTES && !is_last {
                break;
            }
            if self.position < self.run_end {
                let length = (self.run_end - self.position).min(bytes.len() as u64);
                self.take_run(&bytes[..length as usize])?;
            } else {
                self.take_field(bytes)?;
            }
        }
        Ok(())
    }

    fn take_run(&mut self, run: &[u8]) -> std::result::Result<(), Fault> {
        let (length, count) = if let Encoding::Fixed(width) = self.typed.encoding {
            let count = run.len() / width as usize;
            self.writer.push_bytes(&run[..count * width as usize]);
            (count * width as usize, count)
        } else {
            let values = at_least(&mut self.values, run.len());
            let (length, count) = kernels::varints(run, values)?;
            push_entries(self.dtype, &mut values[..count], &mut self.writer);
            (length, count)
        };
        self.position += length as u64;
        self.entries += count as u64;
        if length == 0 { Err(Fault::Short) } else { Ok(()) }
    }

    fn take_field(&mut self, bytes: &[u8]) -> std::result::Result<(), Fault> {
        let header = field::header(bytes)?;
        let body = self.position + header.length as u64;
        self.position = body.saturating_add(header.body_length());
        match (header.value, self.typed.encoding) {
            (Value::GroupStart, _) => self.open_groups += 1,
            (Value::GroupEnd, _) => self.open_groups = self.open_groups.saturating_sub(1),
            _ if self.open_groups > 0 || header.number != self.typed.field => {}
            (Value::Varint(value), Encoding::Varints) => {
                push_entries(self.dtype, &mut [value], &mut self.writer);
                self.entries += 1;
            }
            (Value::Fixed(length), Encoding::Fixed(width)) if length == u64::from(width) => {
                (self.run_end, self.position) = (self.position, body);
            }
            (Value::Delimited(_), Encoding::Fixed(_) | Encoding::Varints) => {
                (self.run_end, self.position) = (self.position, body);
            }
            (Value::Delimited(length), encoding) => {
                if encoding == Encoding::Raw {
                    (self.writer, self.entries) = (Writer::new(self.out), 0);
                }
                // An empty string is the handle 0, like any other element that a sparse tensor omits.
                let offset = if length > 0 { body - self.typed.extent().0 } else { 0 };
                self.writer.push_codes(64, &[offset | length << 32]);
                self.entries += 1;
            }
            _ => {}
        }
        Ok(())
    }
}
