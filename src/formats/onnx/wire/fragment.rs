//! The scanner's notes on a message that can hold data: where the data lies and how much there is.

use super::schema::Encoding;
use crate::base::collect::CollectVec;
pub use crate::catalog::entry::Span;
use std::borrow::Cow;

/// Data up to this size is kept, because finding quantization needs the values of shape tensors.
/// It also saves a request for each scalar scale and zero point.
pub const TINY_BYTES: u64 = 256;

/// One data field, over all of its appearances.
#[derive(Clone, Default)]
pub struct DataField {
    pub field: u32,
    pub encoding: Encoding,
    /// Numbers or strings, not counting those in `uncounted_bytes`.
    pub entries: u64,
    /// Packed varints that were stepped over, so that their number is unknown.
    pub uncounted_bytes: u64,
    /// Without tags and lengths.
    pub bytes: u64,
    /// Where the last piece starts, and how many pieces there are.
    pub offset: u64,
    pub pieces: u64,
    /// The pieces joined, while they are tiny.
    tiny: Vec<u8>,
}

impl DataField {
    pub fn new(field: u32, encoding: Encoding) -> Self {
        Self { field, encoding, ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.entries == 0 && self.bytes == 0
    }

    pub fn tiny(&self) -> Option<&[u8]> {
        (self.tiny.len() as u64 == self.bytes).then_some(&self.tiny)
    }

    /// Adds a piece of `length` bytes. `window` starts at the piece and holds it if it is tiny.
    pub fn add(&mut self, offset: u64, length: u64, entries: u64, window: &[u8]) {
        if self.encoding == Encoding::Raw {
            *self = Self::new(self.field, self.encoding);
        }
        self.entries += entries;
        self.bytes += length;
        if length > 0 {
            self.offset = offset;
            self.pieces += 1;
        }
        if self.bytes <= TINY_BYTES {
            self.tiny.extend_from_slice(&window[..length as usize]);
        }
    }

    /// Adds the same field from a later fragment.
    fn append(&mut self, later: &DataField) {
        if self.encoding == Encoding::Raw || self.is_empty() {
            return self.clone_from(later);
        }
        self.entries += later.entries;
        self.uncounted_bytes += later.uncounted_bytes;
        self.bytes += later.bytes;
        self.pieces += later.pieces;
        if self.bytes <= TINY_BYTES {
            self.tiny.extend_from_slice(&later.tiny);
        }
    }
}

/// One appearance of a message. A message that is written twice is the two merged.
#[derive(Default)]
pub struct Fragment {
    pub span: Span,
    pub data_fields: Vec<DataField>,
    /// The fields that we do not interpret, which encoding writes back.
    pub kept: Vec<Span>,
    #[cfg(feature = "write")]
    pub field: Field,
}

/// The field that holds a message.
#[cfg(feature = "write")]
#[derive(Clone, Copy, Default)]
pub struct Field {
    /// The fragment that the field belongs to.
    pub parent: usize,
    pub number: u32,
    /// Of its tag.
    pub start: u64,
}

impl Fragment {
    pub fn data_field(&mut self, field: u32, encoding: Encoding) -> &mut DataField {
        data_field_of(&mut self.data_fields, field, encoding)
    }

    /// Returns whether that took a new span.
    pub fn keep(&mut self, span: Span) -> bool {
        if let Some(last) = self.kept.last_mut().filter(|last| last.1 == span.0) {
            last.1 = span.1;
            return false;
        }
        self.kept.push(span);
        true
    }
}

fn data_field_of(data_fields: &mut Vec<DataField>, field: u32, encoding: Encoding) -> &mut DataField {
    let index = data_fields.iter().position(|stored| stored.field == field).unwrap_or_else(|| {
        data_fields.reserve_exact(1);
        data_fields.push(DataField::new(field, encoding));
        data_fields.len() - 1
    });
    &mut data_fields[index]
}

/// All the fragments of one message.
#[derive(Clone, Copy)]
pub struct Notes<'a> {
    pub all: &'a [Fragment],
    pub indices: &'a [u32],
}

impl<'a> Notes<'a> {
    fn fragments(self) -> impl Iterator<Item = &'a Fragment> {
        self.indices.iter().map(move |&index| &self.all[index as usize])
    }

    /// Where the message starts in the file.
    pub fn offset(self) -> u64 {
        self.fragments().next().map_or(0, |fragment| fragment.span.0)
    }

    pub fn spans(self) -> Vec<Span> {
        self.fragments().map(|fragment| fragment.span).collect_vec()
    }

    pub fn kept(self) -> impl Iterator<Item = Span> {
        self.fragments().flat_map(|fragment| fragment.kept.iter().copied())
    }

    /// The data fields that hold something.
    pub fn data_fields(self) -> Cow<'a, [DataField]> {
        if let &[index] = self.indices
            && let fields = &self.all[index as usize].data_fields
            && !fields.iter().any(DataField::is_empty)
        {
            return fields.into();
        }
        let mut merged = Vec::new();
        for later in self.fragments().flat_map(|fragment| &fragment.data_fields) {
            data_field_of(&mut merged, later.field, later.encoding).append(later);
        }
        merged.retain(|stored| !stored.is_empty());
        merged.into()
    }

    pub fn data_field(self, field: u32) -> Option<DataField> {
        self.data_fields().iter().find(|stored| stored.field == field).cloned()
    }
}
