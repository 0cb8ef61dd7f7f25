//! Walks the header of one file. Its length is not stored, and a vocabulary can make it many megabytes, so it is
//! read through a window.

use super::values::{self, Summary, name};
use crate::base::dims;
use crate::base::error::{Code, Result, ensure, error};
use crate::base::host::{File, FileRange};
use crate::base::limits::{
    MAX_GGUF_PROPERTIES, MAX_GGUF_RECORD_BYTES, MAX_METADATA_BYTES, check_tensor_count,
};
use crate::base::task::Task;
use crate::catalog::header::Property;
use crate::formats::HEAD_BYTES;
use crate::formats::fields::Fields;

/// Generous guesses at the size of a token, and of a property or a tensor's record.
const TOKEN_BYTES: u64 = 32;
const RECORD_BYTES: u64 = 128;

pub struct Header {
    pub file: File,
    pub properties: Vec<Property>,
    pub tensors: Vec<TensorRecord>,
    /// The offset of the first byte behind it.
    pub end: u64,
}

pub struct TensorRecord {
    pub name: String,
    /// Row-major, which is the reverse of the file's order.
    pub shape: Vec<u64>,
    pub type_id: u32,
    /// From the start of the data.
    pub offset: u64,
}

impl Header {
    pub async fn read(task: Task<'_>, file: File, head: &[u8]) -> Result<Self> {
        let mut walk = Walk::start(file, head).map_err(|error| error.at(0))?;
        let mut is_complete = walk.feed(&head[walk.header.end as usize..])?;
        while !is_complete {
            is_complete = walk.feed(&task.read(walk.next_window()).await?)?;
        }
        Ok(walk.header)
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.properties.iter().find(|property| property.key == key).map(|property| property.value.as_str())
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.text(key)?.parse().ok()
    }
}

/// What is still to come, in the order of the file.
struct Walk {
    header: Header,
    /// Of a long array that is being stepped over.
    strings: u64,
    properties: u64,
    tensors: u64,
    kept_bytes: u64,
    least_window: u64,
}

impl Walk {
    fn start(file: File, head: &[u8]) -> Result<Self> {
        let mut fields = Fields { rest: &head[4..] };
        let version = fields.number(4)? as u32;
        ensure!(
            !matches!(version.swap_bytes(), 1..=3),
            Unsupported,
            "This is a big-endian GGUF file."; "Convert it with gguf-convert-endian, or get the little-endian one."
        );
        ensure!(
            matches!(version, 2 | 3),
            Unsupported,
            "This is GGUF version {version}. Only 2 and 3 are read."
        );
        let (tensors, properties) = (fields.number(8)?, fields.number(8)?);
        check_tensor_count(tensors.try_into().unwrap_or(usize::MAX))?;
        ensure!(
            properties <= MAX_GGUF_PROPERTIES,
            TooLarge,
            "Its {properties} properties exceed the limit of {MAX_GGUF_PROPERTIES}."
        );
        let end = (head.len() - fields.rest.len()) as u64;
        let header = Header { file, properties: Vec::new(), tensors: Vec::new(), end };
        Ok(Self { header, strings: 0, properties, tensors, kept_bytes: 0, least_window: HEAD_BYTES })
    }

    fn next_window(&self) -> FileRange {
        let Header { file, end, .. } = self.header;
        let guess = TOKEN_BYTES * self.strings.min(MAX_GGUF_RECORD_BYTES)
            + RECORD_BYTES * (self.properties + self.tensors);
        file.id.at(end).range(guess.max(self.least_window).min(MAX_GGUF_RECORD_BYTES).min(file.size - end))
    }

    /// Takes the whole records of a window that starts where the last one ended. Returns whether none is left.
    fn feed(&mut self, window: &[u8]) -> Result<bool> {
        let (start, size) = (self.header.end, self.header.file.size);
        while self.strings > 0 || self.properties > 0 || self.tensors > 0 {
            let at = self.header.end;
            let rest =
                usize::try_from(at - start).ok().and_then(|used| window.get(used..)).unwrap_or_default();
            match self.record(Fields { rest }) {
                Ok(length) => self.header.end = at.saturating_add(length),
                Err(error) if error.code == Code::Truncated && start + (window.len() as u64) < size => {
                    ensure!(
                        (rest.len() as u64) < MAX_GGUF_RECORD_BYTES,
                        TooLarge,
                        "A record of its header exceeds the limit of {MAX_GGUF_RECORD_BYTES} bytes."
                    );
                    self.least_window = HEAD_BYTES.max(4 * rest.len() as u64);
                    return Ok(false);
                }
                Err(error) => return Err(error.at(at)),
            }
            if self.header.end > size {
                let error =
                    error!(Truncated, "A value runs past the end of the file."; "Get the whole file.");
                return Err(error.at(at).counts(self.header.end, size));
            }
        }
        Ok(true)
    }

    /// Reads the next record and gives its length, which may reach past the fields. If it fails, nothing has changed.
    fn record(&mut self, mut fields: Fields) -> Result<u64> {
        let (available, mut skipped) = (fields.rest.len(), 0);
        if self.strings > 0 {
            let length = fields.number(8)?;
            self.strings -= 1;
            return Ok(length.saturating_add(8));
        }
        let name = name(&mut fields)?;
        if self.properties > 0 {
            let Summary { text, skipped_bytes, skipped_strings } = values::read(&mut fields)?;
            self.kept_bytes += text.len() as u64;
            self.header.properties.push(Property { key: name, value: text });
            (skipped, self.strings, self.properties) = (skipped_bytes, skipped_strings, self.properties - 1);
        } else {
            let rank = fields.number(4)?;
            dims::check_rank(rank as usize).map_err(|error| error.in_tensor(&name))?;
            let mut shape = vec![0; rank as usize];
            for size in shape.iter_mut().rev() {
                *size = fields.number(8)?;
            }
            let (type_id, offset) = (fields.number(4)? as u32, fields.number(8)?);
            self.header.tensors.push(TensorRecord { name, shape, type_id, offset });
            self.tensors -= 1;
        }
        let length = (available - fields.rest.len()) as u64;
        self.kept_bytes += length;
        ensure!(
            self.kept_bytes <= MAX_METADATA_BYTES,
            TooLarge,
            "Its metadata exceeds the limit of {MAX_METADATA_BYTES} bytes."
        );
        Ok(length.saturating_add(skipped))
    }
}
