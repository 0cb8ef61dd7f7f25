//! One field's tag and value.
//!
//! prost cannot do this part: it tells no cut varint from an overlong one, and it refuses varints
//! that the C++ parser accepts.

use crate::base::error::{Error, error};
use prost::encoding::WireType;

pub const MAX_VARINT_BYTES: usize = 10;
/// A tag and a varint, both padded.
pub const MAX_HEADER_BYTES: usize = 2 * MAX_VARINT_BYTES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Value {
    Varint(u64),
    /// Four or eight bytes follow.
    Fixed(u64),
    /// This many bytes follow.
    Delimited(u64),
    GroupStart,
    GroupEnd,
}

#[derive(Clone, Copy)]
pub struct Header {
    pub number: u32,
    pub value: Value,
    /// The bytes of the tag and of the varint or length.
    pub length: usize,
}

impl Header {
    /// The bytes after the header that belong to the field.
    pub fn body_length(self) -> u64 {
        match self.value {
            Value::Fixed(length) | Value::Delimited(length) => length,
            _ => 0,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The bytes end first.
    Short,
    LongVarint,
    FieldZero,
    WireType(u8),
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        let error = match fault {
            Fault::Short => error!(Malformed, "A value runs past the end of the field that holds it."),
            Fault::LongVarint => error!(Malformed, "A varint is longer than 10 bytes."),
            Fault::FieldZero => error!(Malformed, "A field has the number 0."),
            Fault::WireType(kind) => error!(Malformed, "A field has wire type {kind}, which does not exist."),
        };
        error.hint(DAMAGED)
    }
}

pub const DAMAGED: &str = "The file is damaged or is not ONNX: get a fresh copy.";

/// A varint and its length in bytes. Bits past the 64th are dropped.
#[inline]
pub fn varint(bytes: &[u8]) -> Result<(u64, usize), Fault> {
    let mut value = 0;
    for i in 0..MAX_VARINT_BYTES {
        let byte = *bytes.get(i).ok_or(Fault::Short)?;
        value |= u64::from(byte & 0x7f) << (7 * i);
        if byte < 0x80 {
            return Ok((value, i + 1));
        }
    }
    Err(Fault::LongVarint)
}

/// Appends a varint. prost's own takes a call for each byte, which adds a twentieth to opening a model.
#[inline(never)]
pub fn push_varint(mut value: u64, out: &mut Vec<u8>) {
    if out.capacity() - out.len() < MAX_VARINT_BYTES {
        out.reserve(MAX_VARINT_BYTES);
    }
    loop {
        let (byte, is_last) = (value as u8 & 0x7f, value < 0x80);
        // SAFETY: there is room for the longest varint.
        unsafe {
            out.as_mut_ptr().add(out.len()).write(if is_last { byte } else { byte | 0x80 });
            out.set_len(out.len() + 1);
        }
        if is_last {
            return;
        }
        value >>= 7;
    }
}

pub fn push_key(number: u32, kind: WireType, out: &mut Vec<u8>) {
    push_varint(u64::from(number) << 3 | kind as u64, out);
}

#[inline]
pub fn header(bytes: &[u8]) -> Result<Header, Fault> {
    let (tag, mut length) = varint(bytes)?;
    let number = tag as u32 >> 3;
    if number == 0 {
        return Err(Fault::FieldZero);
    }
    let value = match tag as u8 & 7 {
        kind @ (0 | 2) => {
            let (value, more) = varint(&bytes[length..])?;
            length += more;
            if kind == 0 { Value::Varint(value) } else { Value::Delimited(value) }
        }
        1 => Value::Fixed(8),
        5 => Value::Fixed(4),
        3 => Value::GroupStart,
        4 => Value::GroupEnd,
        kind => return Err(Fault::WireType(kind)),
    };
    Ok(Header { number, value, length })
}
