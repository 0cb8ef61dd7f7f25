//! Drives the scanner over a file: feeds it each window, and works out which message the file holds.

use super::scanner::{Scanner, Skeleton};
use super::schema::Message;
use super::sniff::HEAD_BYTES;
pub use super::sniff::mistaken_format;
use super::windows::{GUESS_BYTES, Windows};
use crate::base::error::{Code, Error, Result};
use crate::base::host::{File, Host};
use crate::base::job::{Job, Needs, Progress, at_least};
use crate::base::task::Task;
use crate::formats::signatures::named_format;

pub struct Scanned {
    pub kind: Message,
    pub skeleton: Skeleton,
    /// The message that the caller expected.
    pub expected: Message,
    /// The start of the file, for [`mistaken_format`].
    pub head: Vec<u8>,
}

impl Scanned {
    /// What the file is instead, if it did not parse as what was expected.
    pub fn mistaken_format(&self) -> Option<Error> {
        instead_of(self.expected, &self.head)
    }
}

fn instead_of(expected: Message, head: &[u8]) -> Option<Error> {
    if expected == Message::Model { mistaken_format(head) } else { named_format(head) }
}

/// A file expected to hold a model may turn out to hold a standalone tensor, or a sequence of them.
pub async fn scan(task: Task<'_>, expected: Message, file: File) -> Result<Scanned> {
    let mut job = Scan::new(expected, file);
    task.run(&mut job).await?;
    Ok(Scanned { kind: job.kind, skeleton: job.scanner.into_skeleton(), expected, head: job.head })
}

struct Scan {
    scanner: Scanner,
    expected: Message,
    kind: Message,
    /// Whether it has been scanned as a sequence.
    was_sequence: bool,
    file: File,
    windows: Windows,
    buffer: Vec<u8>,
    head: Vec<u8>,
    /// Why the file is no model, while the rest is surveyed for signs of another message.
    fault: Option<Error>,
}

impl Scan {
    fn new(kind: Message, file: File) -> Self {
        let scanner = Scanner::new(kind, file.size);
        Self {
            scanner,
            expected: kind,
            kind,
            was_sequence: false,
            file,
            windows: Windows::new(file.size),
            buffer: Vec::new(),
            head: Vec::new(),
            fault: None,
        }
    }

    fn next_window(&self) -> (u64, u64) {
        let start = self.scanner.position;
        (start, self.windows.length.max(self.scanner.wanted).min(self.file.size - start))
    }

    /// Starts again if the file has turned out to hold another kind of message.
    fn judge(&mut self, outcome: Result<bool>) -> Result<bool> {
        let signs = self.scanner.signs;
        let kind = match (self.kind, outcome) {
            (Message::Model, outcome) => {
                let ended = outcome.unwrap_or_else(|error| {
                    self.fault.get_or_insert(error);
                    !self.scanner.survey_rest()
                });
                match ended {
                    _ if signs.type_id.is_some() => Message::Tensor,
                    true if signs.is_sequence() => Message::Sequence,
                    true if signs.first_is_delimited => Message::Sparse,
                    true => return self.fault.take().map_or(Ok(true), Err),
                    false => return Ok(false),
                }
            }
            (Message::Tensor, Ok(true) | Err(_)) if signs.is_sequence() && !self.was_sequence => {
                Message::Sequence
            }
            (Message::Sequence, Err(error))
                if error.0.code == Code::Malformed && signs.type_id == Some(3) =>
            {
                Message::Tensor
            }
            (_, outcome) => return outcome,
        };
        let was_sequence = self.was_sequence || kind == Message::Sequence;
        *self = Self { expected: self.expected, was_sequence, ..Self::new(kind, self.file) };
        Ok(false)
    }
}

impl Job for Scan {
    fn plan(&self, needs: &mut Needs) {
        let (start, length) = self.next_window();
        needs.add(self.file.id.at(start), length);
        for &guess in self.windows.new_guesses() {
            needs.guesses.push(self.file.id.at(guess).range(GUESS_BYTES.min(self.file.size - guess)));
        }
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        let (start, length) = self.next_window();
        let window = at_least(&mut self.buffer, length as usize);
        host.read(self.file.id.at(start), window)?;
        if start == 0 {
            self.head = window[..window.len().min(HEAD_BYTES)].to_vec();
        }
        let outcome = self.scanner.feed(start, window);
        self.windows.advance(start + length, self.scanner.position);
        let complete =
            self.judge(outcome).map_err(|error| instead_of(self.expected, &self.head).unwrap_or(error))?;
        Ok(Progress { done: self.scanner.position + u64::from(complete), total: self.file.size + 1 })
    }
}
