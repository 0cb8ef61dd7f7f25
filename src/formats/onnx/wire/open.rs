//! Drives the scanner over a file: chooses each window, and works out which message the file holds.

use super::scanner::{Scanner, Signs, Skeleton};
use super::schema::Message;
use super::sniff::HEAD_BYTES;
pub use super::sniff::{mistaken_format, stand_in};
use crate::base::error::{Error, Result};
use crate::base::job::{Host, Job, Needs, Progress, at_least};

/// The window starts small, doubles while metadata continues, and shrinks again after a weight.
const FIRST_WINDOW: u64 = 16 << 10;
const LARGEST_WINDOW: u64 = 1 << 20;

pub struct Scanned {
    pub kind: Message,
    pub skeleton: Skeleton,
    pub signs: Signs,
    /// The start of the file, for [`mistaken_format`].
    pub head: Vec<u8>,
}

/// Scans the file in slot 0.
pub struct Scan {
    scanner: Scanner,
    kind: Message,
    size: u64,
    window: u64,
    buffer: Vec<u8>,
    head: Vec<u8>,
    /// Why the file is no model, while the rest is surveyed for signs of another message.
    fault: Option<Error>,
}

impl Scan {
    /// A file expected to hold a model may turn out to hold a lone tensor.
    pub fn new(kind: Message, size: u64) -> Self {
        let scanner = Scanner::new(kind, size);
        Self { scanner, kind, size, window: FIRST_WINDOW, buffer: Vec::new(), head: Vec::new(), fault: None }
    }

    fn next_window(&self) -> (u64, u64) {
        let start = self.scanner.position;
        (start, self.window.max(self.scanner.wanted).min(self.size - start))
    }

    /// Files do not say what they hold, so the wire types of the top-level fields decide.
    fn judge(&mut self, outcome: Result<bool>) -> Result<bool> {
        let signs = self.scanner.signs;
        let ended = match outcome {
            Ok(ended) => ended,
            Err(error) => {
                self.fault.get_or_insert(error);
                !self.scanner.survey_rest()
            }
        };
        let lone = match signs {
            Signs { second_is_varint: true, .. } => Message::Tensor,
            Signs { first_is_delimited: true, .. } if ended => Message::Sparse,
            _ if ended => return self.fault.take().map_or(Ok(true), Err),
            _ => return Ok(false),
        };
        *self = Self::new(lone, self.size);
        Ok(false)
    }
}

impl Job for Scan {
    type Output = Scanned;

    fn plan(&self, needs: &mut Needs) {
        let (start, length) = self.next_window();
        needs.add(0, start, length);
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let (start, length) = self.next_window();
        let window = at_least(&mut self.buffer, length as usize);
        host.read(0, start, window)?;
        if start == 0 {
            self.head = window[..window.len().min(HEAD_BYTES)].to_vec();
        }
        let mut outcome = self.scanner.feed(start, window);
        let continues = self.scanner.position < start + length + FIRST_WINDOW;
        self.window = if continues { (self.window * 2).min(LARGEST_WINDOW) } else { FIRST_WINDOW };
        if self.kind == Message::Model {
            outcome = self.judge(outcome);
        }
        let complete = outcome.map_err(|error| mistaken_format(&self.head).unwrap_or(error))?;
        Ok(Progress { done: self.scanner.position + u64::from(complete), total: self.size + 1 })
    }

    fn finish(self, _: &dyn Host) -> Result<Scanned> {
        let signs = self.scanner.signs;
        Ok(Scanned { kind: self.kind, skeleton: self.scanner.into_skeleton(), signs, head: self.head })
    }
}
