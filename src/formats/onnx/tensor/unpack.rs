//! Brings data that is spread over typed fields into the raw layout, which everything else reads.

use super::header::size_mismatch;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, ensure};
use crate::base::field::{self, Fault, MAX_HEADER_BYTES, Value};
use crate::base::host::{Address, FileId, FileRange, Host};
use crate::base::job::{Job, Needs, Progress, at_least};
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
pub struct Fields {
    pub field: u32,
    pub encoding: Encoding,
    pub spans: Vec<Span>,
}

impl Fields {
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
/// bytes of the extent of the [`Fields`] in `notes`.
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
    let (fields, dtype) = (Fields::from_bytes(notes), part.dtype);
    let (start, _) = fields.extent();
    let (out, expected) =
        (task.host().create(part.byte_length())?, entries_for(dtype, dims::count(&part.shape)));
    let mut job = Unpack {
        file: messages.address().plus(start.wrapping_neg()),
        out,
        dtype,
        expected,
        fields,
        span: 0,
        position: start,
        run_end: 0,
        open_groups: 0,
        entries: 0,
        writer: Writer::new(out.at(0)),
        window: Vec::new(),
        values: Vec::new(),
    };
    task.run(&mut job).await?;
    // A Constant's `value_string` may be left out, and is then empty.
    if job.entries != expected && job.fields.encoding != Encoding::Raw {
        return Err(size_mismatch(dtype, &part.shape, "entries", expected, job.entries).at(start));
    }
    job.writer.close(task.host()).map(|()| Located { data: out.at(0).range(part.byte_length()), text })
}

struct Unpack {
    /// Where byte 0 of the model's file would be.
    file: Address,
    out: FileId,
    dtype: DType,
    expected: u64,
    fields: Fields,
    span: usize,
    position: u64,
    /// The end of the packed run that the position is in, or no more than the position.
    run_end: u64,
    open_groups: u32,
    entries: u64,
    writer: Writer,
    window: Vec<u8>,
    values: Vec<u64>,
}

impl Unpack {
    fn step_end(&self) -> u64 {
        (self.position + STEP_BYTES).min(self.fields.extent().1)
    }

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
        let (length, count) = if let Encoding::Fixed(width) = self.fields.encoding {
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
        match (header.value, self.fields.encoding) {
            (Value::GroupStart, _) => self.open_groups += 1,
            (Value::GroupEnd, _) => self.open_groups = self.open_groups.saturating_sub(1),
            _ if self.open_groups > 0 || header.number != self.fields.field => {}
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
                    (self.writer, self.entries) = (Writer::new(self.out.at(0)), 0);
                }
                // An empty string is the handle 0, like any other element that a sparse tensor omits.
                let offset = if length > 0 { body - self.fields.extent().0 } else { 0 };
                self.writer.push_codes(64, &[offset | length << 32]);
                self.entries += 1;
            }
            _ => {}
        }
        Ok(())
    }

    /// Entries past the expected number are counted for the error, but not written.
    fn flush(&mut self, host: &dyn Host) -> Result<()> {
        if self.entries > self.expected {
            self.writer = Writer::default();
        }
        self.writer.flush(host)
    }
}

impl Job for Unpack {
    fn plan(&self, needs: &mut Needs) {
        needs.add(self.file.plus(self.position), self.step_end() - self.position);
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let step_end = self.step_end();
        let mut window = std::mem::take(&mut self.window);
        while let Some(&(start, end)) = self.fields.spans.get(self.span) {
            self.position = self.position.max(start);
            if self.position >= end {
                self.span += 1;
                continue;
            }
            let window_end = (self.position + WINDOW_BYTES).min(end);
            if window_end > step_end {
                break;
            }
            let bytes = at_least(&mut window, (window_end - self.position) as usize);
            host.read(self.file.plus(self.position), bytes)?;
            self.take_window(bytes, window_end == end)
                .map_err(|fault| Error::from(fault).at(self.position))?;
            self.flush(host)?;
        }
        self.window = window;
        let (start, end) = self.fields.extent();
        Ok(Progress { done: self.position - start, total: end - start })
    }
}
