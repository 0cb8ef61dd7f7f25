//! A file does not say which message it holds. Its top-level fields give that away.

use crate::base::field::{Header, Value};

#[derive(Clone, Copy, Default)]
pub struct Signs {
    /// As in a sparse tensor, where a model has a varint.
    pub first_is_delimited: bool,
    /// Field 2 as a varint: a tensor's data type, or a sequence's element type.
    pub type_id: Option<u64>,
    /// The field that holds elements, if it is a sequence.
    element_field: Option<u32>,
    rules_out_sequence: bool,
}

impl Signs {
    /// `rest` is some of what follows the field's header.
    pub fn note(&mut self, header: Header, rest: &[u8]) {
        let fits_sequence = match (header.number, header.value) {
            // A sequence has its name where a tensor has its dims.
            (1, Value::Delimited(length)) => {
                self.first_is_delimited = true;
                rest.iter().take(length.min(256) as usize).all(|&byte| byte >= b' ')
            }
            (2, Value::Varint(id)) => {
                self.type_id = Some(id);
                true
            }
            // An int8 tensor can have the numbers of a sequence of sequences, which start with field 1 or 2.
            (field @ 3..=7, Value::Delimited(_)) => {
                *self.element_field.get_or_insert(field) == field
                    && (field != 5 || matches!(rest, [0x0a | 0x10, ..]))
            }
            _ => false,
        };
        self.rules_out_sequence |= !fits_sequence;
    }

    /// Whether it is a SequenceProto or an OptionalProto. Elements of type `n` are in field `n + 2`.
    pub fn is_sequence(self) -> bool {
        let id = self.type_id.unwrap_or(0);
        let fits =
            self.element_field.map_or(self.first_is_delimited && id <= 5, |field| u64::from(field - 2) == id);
        fits && !self.rules_out_sequence
    }
}
