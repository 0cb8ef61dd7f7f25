//! Walks a message, one window of bytes at a time, and steps over its weights.
//!
//! What is left is the skeleton: a small, clean message that prost can decode. Unknown fields,
//! groups, wrong wire types and padded varints, on which prost and the C++ parser disagree, are
//! all dealt with here.

use super::fragment::{Fragment, TINY_BYTES};
use super::schema::{
    Encoding, FRAGMENT_FIELD, MAX_NAME_SCOPES_BYTES, Message, NAME_SCOPES_FIELD, NAME_SCOPES_KEY, Rule,
};
use super::signs::Signs;
use crate::base::error::{Error, Result, ensure, error};
use crate::base::field::{self, DAMAGED, Fault, Header, MAX_HEADER_BYTES, Value};
use crate::base::limits::{
    MAX_METADATA_BYTES, MAX_NAME_BYTES, MAX_NESTING, RECORD_BYTES, RECORDS_PER_MESSAGE, check_tensor_count,
};
use prost::bytes::Bytes;
use prost::encoding::WireType;

/// A field is begun only with this much of the file in view, so that tiny data is in view whole.
const LOOKAHEAD: u64 = MAX_HEADER_BYTES as u64 + TINY_BYTES;
/// A nested message's length is unknown until its end, so it is written as a padded varint.
const LENGTH_BYTES: usize = 5;

#[derive(Clone, Copy)]
enum Frame {
    Message { kind: Message, end: u64, length_at: usize, fragment: usize },
    Group { number: u32, start: u64 },
}

/// A packed run of varints that the scanner is inside.
#[derive(Clone, Copy)]
struct Run {
    number: u32,
    end: u64,
    /// Only the last byte is looked at.
    skipped: bool,
}

#[derive(Default)]
pub struct Skeleton {
    pub bytes: Vec<u8>,
    pub fragments: Vec<Fragment>,
}

impl Skeleton {
    /// The message takes the bytes; the fragments stay.
    pub fn decode<M: prost::Message + Default>(&mut self) -> Result<M> {
        let bytes = Bytes::from(std::mem::take(&mut self.bytes));
        M::decode(bytes).map_err(|_| error!(Malformed, "The message cannot be decoded."; DAMAGED))
    }
}

#[derive(Default)]
pub struct Scanner {
    pub position: u64,
    /// The least that the next window must hold, if the file has that much left.
    pub wanted: u64,
    pub signs: Signs,
    size: u64,
    skeleton: Skeleton,
    records: u64,
    /// Those in lists, counted here so that too many are refused before any is decoded.
    tensors: usize,
    frames: Vec<Frame>,
    /// The innermost message, its end and its fragment, and how many messages are open.
    kind: Message,
    end: u64,
    fragment: usize,
    depth: usize,
    /// The end of the top-level field that is being scanned.
    outer_end: u64,
    run: Option<Run>,
}

impl Scanner {
    pub fn new(kind: Message, size: u64) -> Self {
        let mut scanner = Self { wanted: LOOKAHEAD, size, kind, end: size, ..Self::default() };
        scanner.skeleton.bytes.reserve(64);
        scanner.begin_fragment();
        scanner
    }

    /// Scans a message that is in memory whole.
    pub fn scan_all(kind: Message, bytes: &[u8]) -> Result<Skeleton> {
        let mut scanner = Self::new(kind, bytes.len() as u64);
        scanner.feed(0, bytes)?;
        Ok(scanner.into_skeleton())
    }

    pub fn into_skeleton(self) -> Skeleton {
        self.skeleton
    }

    /// After a fault inside a top-level field, goes on behind it, only to collect [`Signs`].
    /// Returns false if the fault was at the top level, where nothing can follow it.
    pub fn survey_rest(&mut self) -> bool {
        let recovers = self.depth > 0;
        *self = Self { position: self.outer_end, signs: self.signs, ..Self::new(Message::Opaque, self.size) };
        recovers
    }

    /// Scans as far as the window allows. Returns whether the message is complete.
    pub fn feed(&mut self, window_offset: u64, window: &[u8]) -> Result<bool> {
        let window_end = window_offset + window.len() as u64;
        loop {
            let start = self.position;
            if self.run.is_some_and(|run| run.end == start) {
                self.run = None;
            }
            if start == self.end {
                if self.close().map_err(|error| error.at(start))? {
                    return Ok(true);
                }
                continue;
            }
            if window_end < (start + self.wanted).min(self.size) {
                return Ok(false);
            }
            self.wanted = LOOKAHEAD;
            let end = self.run.map_or(self.end, |run| run.end).min(window_end);
            let bytes = &window[(start - window_offset) as usize..(end - window_offset) as usize];
            let scanned = match self.run {
                Some(run) => self.scan_run(run, bytes),
                None => self.scan_field(bytes),
            };
            scanned.and_then(|()| self.charge(0)).map_err(|error| error.at(start))?;
        }
    }

    fn charge(&self, more: u64) -> Result<()> {
        ensure!(
            self.skeleton.bytes.len() as u64 + self.records * RECORD_BYTES + more <= MAX_METADATA_BYTES,
            TooLarge,
            "The metadata (all but the weights) exceeds the limit of {} MiB.",
            MAX_METADATA_BYTES >> 20
        );
        Ok(())
    }

    fn overrun(&self, needed_end: u64) -> Error {
        let end = self.end;
        let error = if self.depth == 0 {
            error!(
                Truncated,
                "The input ends after {end} bytes, inside a field that needs at least {needed_end}. \
                 Download or copy the file again."
            )
        } else {
            error!(Malformed, "A field runs to byte {needed_end}, past its message's end at {end}."; DAMAGED)
        };
        error.counts(needed_end, end)
    }

    fn scan_field(&mut self, bytes: &[u8]) -> Result<()> {
        let start = self.position;
        let header = field::header(bytes)
            .map_err(|fault| if fault == Fault::Short { self.overrun(self.end + 1) } else { fault.into() })?;
        let body = start + header.length as u64;
        let end = body.saturating_add(header.body_length());
        if end > self.end {
            return Err(self.overrun(end));
        }
        self.position = end;
        if self.frames.is_empty() {
            self.outer_end = end;
            self.signs.note(header, &bytes[header.length..]);
        }
        match (header.value, self.frames.last()) {
            (Value::GroupStart, _) => self.push(Frame::Group { number: header.number, start }),
            (Value::GroupEnd, Some(&Frame::Group { number, start })) if number == header.number => {
                self.frames.pop();
                self.keep(start);
                Ok(())
            }
            (Value::GroupEnd, _) => Err(error!(Malformed, "A group ends that never began."; DAMAGED)),
            (_, Some(Frame::Group { .. })) => Ok(()),
            _ => self.apply_rule(header, start, bytes),
        }
    }

    /// `bytes` starts at the field's tag, which lies at `start`. The position is at the field's end.
    fn apply_rule(&mut self, header: Header, start: u64, bytes: &[u8]) -> Result<()> {
        let (number, body, rest) = (header.number, start + header.length as u64, &bytes[header.length..]);
        match (self.kind.rule(number), header.value) {
            (Rule::Switch, Value::Varint(value)) if value as u32 > 1 => {}
            (Rule::Integer | Rule::Integers | Rule::Switch, Value::Varint(value)) => {
                self.put_varint(number, value)
            }
            (Rule::Integers, Value::Delimited(_)) => self.enter_run(number, body, false),
            (Rule::Float, Value::Fixed(4)) => {
                field::push_key(number, WireType::ThirtyTwoBit, &mut self.skeleton.bytes);
                self.skeleton.bytes.extend_from_slice(&rest[..4]);
            }
            (rule @ (Rule::Name | Rule::Text), Value::Delimited(length)) => {
                ensure!(
                    rule == Rule::Text || length <= MAX_NAME_BYTES,
                    TooLarge,
                    "A name of {length} bytes exceeds the limit of {MAX_NAME_BYTES}."
                );
                self.charge(length)?;
                match rest.get(..length as usize) {
                    Some(text) => self.put_text(number, text),
                    None => (self.position, self.wanted) = (start, self.position - start),
                }
            }
            (Rule::NameScopes, Value::Delimited(length @ ..=MAX_NAME_SCOPES_BYTES)) => {
                match rest.get(..length as usize) {
                    Some(entry) => {
                        if let Some(value) = entry.strip_prefix(NAME_SCOPES_KEY) {
                            self.put_text(NAME_SCOPES_FIELD, value);
                        }
                        self.keep(start);
                    }
                    None => (self.position, self.wanted) = (start, self.position - start),
                }
            }
            (Rule::Nested(kind), Value::Delimited(_)) => {
                #[cfg(feature = "write")]
                let field = super::fragment::Field { parent: self.fragment, number, start };
                self.open(kind, number, body)?;
                #[cfg(feature = "write")]
                if kind.has_fragments() {
                    self.skeleton.fragments[self.fragment].field = field;
                }
            }
            (Rule::Data(Encoding::Varints), Value::Varint(_)) => {
                let tag = field::varint(bytes)?.1;
                self.note(number, Encoding::Varints, start + tag as u64, 1, &bytes[tag..]);
            }
            (Rule::Data(Encoding::Varints), Value::Delimited(length)) => {
                // An attribute has no dims: its entries must be counted to know its shape.
                let skipped = length > TINY_BYTES && self.kind == Message::Tensor;
                if skipped {
                    self.note(number, Encoding::Varints, body, 0, rest);
                    self.skeleton.fragments[self.fragment]
                        .data_field(number, Encoding::Varints)
                        .uncounted_bytes += length;
                }
                self.enter_run(number, if skipped { self.position - 1 } else { body }, skipped);
            }
            (Rule::Data(encoding @ Encoding::Fixed(width)), Value::Fixed(length))
                if length == u64::from(width) =>
            {
                self.note(number, encoding, body, 1, rest);
            }
            (Rule::Data(encoding @ Encoding::Fixed(width)), Value::Delimited(length)) => {
                let width = u64::from(width);
                ensure!(
                    length % width == 0,
                    Malformed,
                    "A run of {width}-byte numbers has {length} bytes."; DAMAGED
                );
                self.note(number, encoding, body, length / width, rest);
            }
            (Rule::Data(encoding), Value::Delimited(_)) => {
                self.note(number, encoding, body, u64::from(encoding == Encoding::Strings), rest);
            }
            _ => self.keep(start),
        }
        Ok(())
    }

    fn enter_run(&mut self, number: u32, position: u64, skipped: bool) {
        self.run = Some(Run { number, end: self.position, skipped });
        self.position = position;
    }

    fn scan_run(&mut self, run: Run, bytes: &[u8]) -> Result<()> {
        let (value, length) = field::varint(bytes)?;
        let start = self.position;
        self.position += length as u64;
        if self.kind.rule(run.number) == Rule::Integers {
            self.put_varint(run.number, value);
        } else if !run.skipped {
            self.note(run.number, Encoding::Varints, start, 1, bytes);
        }
        Ok(())
    }

    /// Notes the data from `start` up to the position.
    fn note(&mut self, number: u32, encoding: Encoding, start: u64, entries: u64, window: &[u8]) {
        let stored = self.skeleton.fragments[self.fragment].data_field(number, encoding);
        stored.add(start, self.position - start, entries, window);
    }

    /// Remembers a field of a tensor or a node that means nothing to us, from `start` up to the position.
    fn keep(&mut self, start: u64) {
        let in_group = matches!(self.frames.last(), Some(Frame::Group { .. }));
        let is_node = cfg!(feature = "write") && self.kind == Message::Node;
        if (is_node || matches!(self.kind, Message::Tensor | Message::Sparse)) && !in_group {
            self.records += u64::from(self.skeleton.fragments[self.fragment].keep((start, self.position)));
        }
    }

    fn put_varint(&mut self, number: u32, value: u64) {
        field::push_key(number, WireType::Varint, &mut self.skeleton.bytes);
        field::push_varint(value, &mut self.skeleton.bytes);
    }

    fn put_text(&mut self, number: u32, text: &[u8]) {
        field::push_key(number, WireType::LengthDelimited, &mut self.skeleton.bytes);
        field::push_varint(text.len() as u64, &mut self.skeleton.bytes);
        self.skeleton.bytes.extend_from_slice(text);
        self.records += 1;
    }

    fn push(&mut self, frame: Frame) -> Result<()> {
        ensure!(
            self.frames.len() < MAX_NESTING,
            Malformed,
            "Messages nest deeper than the limit of {MAX_NESTING} (a subgraph takes 3 levels)."
        );
        self.frames.push(frame);
        Ok(())
    }

    fn begin_fragment(&mut self) {
        if self.kind.has_fragments() {
            self.fragment = self.skeleton.fragments.len();
            self.skeleton.fragments.push(Fragment { span: (self.position, self.end), ..Fragment::default() });
            self.put_varint(FRAGMENT_FIELD, self.fragment as u64);
            self.records += 1;
        }
    }

    /// Enters the message from `body` up to the position. The frame saves the outer one's state.
    fn open(&mut self, kind: Message, number: u32, body: u64) -> Result<()> {
        self.tensors += usize::from(self.kind.lists_tensors(number));
        check_tensor_count(self.tensors)?;
        field::push_key(number, WireType::LengthDelimited, &mut self.skeleton.bytes);
        let length_at = self.skeleton.bytes.len();
        self.skeleton.bytes.extend_from_slice(&[0; LENGTH_BYTES]);
        self.push(Frame::Message { kind: self.kind, end: self.end, length_at, fragment: self.fragment })?;
        (self.kind, self.end, self.position) = (kind, self.position, body);
        self.depth += 1;
        self.records += RECORDS_PER_MESSAGE;
        self.begin_fragment();
        Ok(())
    }

    /// Leaves the innermost message. Returns whether that was the whole input.
    fn close(&mut self) -> Result<bool> {
        match self.frames.pop() {
            None => Ok(true),
            Some(Frame::Group { .. }) => Err(self.overrun(self.end + 1)),
            Some(Frame::Message { kind, end, length_at, fragment }) => {
                let length = self.skeleton.bytes.len() - length_at - LENGTH_BYTES;
                for (i, byte) in self.skeleton.bytes[length_at..][..LENGTH_BYTES].iter_mut().enumerate() {
                    *byte = (length >> (7 * i)) as u8 & 0x7f | if i + 1 < LENGTH_BYTES { 0x80 } else { 0 };
                }
                (self.kind, self.end, self.fragment) = (kind, end, fragment);
                self.depth -= 1;
                Ok(false)
            }
        }
    }
}
