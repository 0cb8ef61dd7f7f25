//! Drives the scanner over a file: feeds it each window, and works out which message the file holds.

use super::scanner::{Scanner, Skeleton};
use super::schema::Message;
use super::sniff::HEAD_BYTES;
pub use super::sniff::mistaken_format;
use super::windows::{GUESS_BYTES, Windows};
use crate::base::error::{Code, Error, Result};
use crate::base::host::File;
use crate::base::job::{Needs, at_least};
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

/// What a file that starts with `head` is, if it did not parse as the message that was expected.
pub fn instead_of(expected: Message, head: &[u8]) -> Option<Error> {
    if expected == Message::Model { mistaken_format(head) } else { named_format(head) }
}

/// A file expected to hold a model may turn out to hold a standalone tensor, or a sequence of them.
pub async fn scan(task: Task<'_>, expected: Message, file: File) -> Result<Scanned> {
    let (mut scan, mut buffer, mut head) = (Scan::new(expected, file.size), Vec::new(), Vec::new());
    loop {
        let Scan { scanner, windows, .. } = &mut scan;
        let start = scanner.position;
        let range = file.id.at(start).range(windows.length.max(scanner.wanted).min(file.size - start));
        let mut needs = Needs::of(range);
        for &guess in windows.new_guesses() {
            needs.guesses.push(file.id.at(guess).range(GUESS_BYTES.min(file.size - guess)));
        }
        task.part(start as f32 / (file.size + 1) as f32, 1.0).fetch(needs).await?;
        let window = at_least(&mut buffer, range.length() as usize);
        task.host().read(range.address(), window)?;
        if start == 0 {
            head = window[..window.len().min(HEAD_BYTES)].to_vec();
        }
        let outcome = scanner.feed(start, window);
        windows.advance(range.end, scanner.position);
        if scan.judge(outcome, file.size).map_err(|error| instead_of(expected, &head).unwrap_or(error))? {
            return Ok(Scanned { kind: scan.kind, skeleton: scan.scanner.into_skeleton(), expected, head });
        }
    }
}

/// One attempt to scan the file as a kind of message.
struct Scan {
    kind: Message,
    scanner: Scanner,
    windows: Windows,
    /// Whether this attempt or an earlier one took it for a sequence.
    was_sequence: bool,
    /// Why the file is no model, while the rest is surveyed for signs of another message.
    fault: Option<Error>,
}

impl Scan {
    fn new(kind: Message, size: u64) -> Self {
        let (scanner, windows) = (Scanner::new(kind, size), Windows::new(size));
        Self { kind, scanner, windows, was_sequence: false, fault: None }
    }

    /// Returns whether the scan is complete. Starts again if the file has turned out to hold another kind of message.
    fn judge(&mut self, outcome: Result<bool>, size: u64) -> Result<bool> {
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
        *self = Self { was_sequence, ..Self::new(kind, size) };
        Ok(false)
    }
}
