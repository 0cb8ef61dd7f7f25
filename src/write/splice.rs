//! Changes some messages of a file, and keeps every other byte. Only the lengths around them are written anew.

use super::fields::head;
use super::pieces::{Piece, Pieces};
use crate::base::host::File;
use crate::formats::onnx::wire::fragment::Fragment;

/// An index into the scanner's fragments. 0 is the model, and a message comes after those that hold it.
pub type MessageId = usize;

struct Edit {
    /// The message whose bytes from `start` to `end` are replaced.
    parent: MessageId,
    start: u64,
    end: u64,
    pieces: Pieces,
}

impl Edit {
    fn growth(&self) -> i64 {
        self.pieces.length as i64 - (self.end - self.start) as i64
    }
}

pub struct Splice<'a> {
    messages: &'a [Fragment],
    edits: Vec<Edit>,
    replaced: Vec<MessageId>,
}

impl<'a> Splice<'a> {
    pub fn new(messages: &'a [Fragment]) -> Self {
        Self { messages, edits: Vec::new(), replaced: Vec::new() }
    }

    /// Puts whole fields in the place of the one that holds a message.
    pub fn replace(&mut self, id: MessageId, pieces: Pieces) {
        let Fragment { field, span, .. } = &self.messages[id];
        self.edits.push(Edit { parent: field.parent, start: field.start, end: span.1, pieces });
        self.replaced.push(id);
    }

    pub fn remove(&mut self, id: MessageId) {
        self.replace(id, Pieces::default());
    }

    pub fn insert_before(&mut self, id: MessageId, pieces: Pieces) {
        let field = self.messages[id].field;
        self.edits.push(Edit { parent: field.parent, start: field.start, end: field.start, pieces });
    }

    /// Adds fields to the model.
    pub fn append(&mut self, pieces: Pieces) {
        let end = self.messages[0].span.1;
        self.edits.push(Edit { parent: 0, start: end, end, pieces });
    }

    /// How much longer the file gets, but for the lengths around the edits.
    pub fn growth(&self) -> i64 {
        self.edits.iter().map(Edit::growth).sum()
    }

    pub fn finish(mut self, file: File) -> Pieces {
        // An edit inside a message that is replaced has nowhere to go.
        let mut is_gone = vec![false; self.messages.len()];
        self.replaced.iter().for_each(|&id| is_gone[id] = true);
        (1..is_gone.len()).for_each(|id| is_gone[id] |= is_gone[self.messages[id].field.parent]);
        self.edits.retain(|edit| !is_gone[edit.parent]);

        let mut growth = vec![0; self.messages.len()];
        self.edits.iter().for_each(|edit| growth[edit.parent] += edit.growth());
        for (id, Fragment { field, span, .. }) in self.messages.iter().enumerate().skip(1).rev() {
            if growth[id] != 0 {
                let pieces = head(field.number, (span.1 - span.0).wrapping_add_signed(growth[id]));
                let edit = Edit { parent: field.parent, start: field.start, end: span.0, pieces };
                growth[field.parent] += growth[id] + edit.growth();
                self.edits.push(edit);
            }
        }

        self.edits.sort_by_key(|edit| (edit.start, edit.end));
        let (mut whole, mut position) = (Pieces::default(), 0);
        for Edit { start, end, pieces, .. } in self.edits {
            whole.push(Piece::copy(file.id.at(position).range(start - position)));
            whole.append(pieces);
            position = end;
        }
        whole.push(Piece::copy(file.id.at(position).range(file.size - position)));
        whole
    }
}
