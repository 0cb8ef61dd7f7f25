//! The header of a `.npy` file: a Python dictionary, such as `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3)}`.

use crate::array::npy::{kind_of, numpy_dtype};
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure, error};
use crate::base::limits::MAX_NPY_HEADER_BYTES;
use crate::base::text::shortened;
use crate::formats::fields::Fields;

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub struct Header<'a> {
    /// The offset of the data.
    pub length: u64,
    pub shape: Vec<u64>,
    pub is_column_major: bool,
    /// NumPy's name of the dtype. `None` for a list of fields.
    descr: Option<&'a [u8]>,
}

/// How one element is stored.
#[derive(Clone, Copy, Encoded)]
pub struct Element {
    pub dtype: DType,
    pub bytes: u64,
    /// The bytes of each number or character in it.
    pub unit: u64,
    pub is_big_endian: bool,
}

impl<'a> Header<'a> {
    /// The length of the dictionary, and what follows that length.
    fn frame(start: &[u8]) -> Result<(u64, Fields<'_>)> {
        let mut fields = Fields { rest: start };
        ensure!(fields.bytes(MAGIC.len() as u64)? == MAGIC, Malformed, "It is not a .npy file.");
        let length = match fields.bytes(2)?[0] {
            1 => fields.number(2)?,
            2 | 3 => fields.number(4)?,
            version => {
                return Err(error!(Unsupported, "This is .npy version {version}. Only 1 to 3 are read."));
            }
        };
        ensure!(
            length <= MAX_NPY_HEADER_BYTES,
            TooLarge,
            "Its .npy header exceeds the limit of {MAX_NPY_HEADER_BYTES} bytes."
        );
        Ok((length, fields))
    }

    /// Of the header with which a file starts.
    pub fn length(start: &[u8]) -> Result<u64> {
        Self::frame(start).map(|(length, fields)| (start.len() - fields.rest.len()) as u64 + length)
    }

    pub fn parse(start: &'a [u8]) -> Result<Self> {
        let (length, mut fields) = Self::frame(start)?;
        let (text, length) = (fields.bytes(length)?, Self::length(start)?);
        let parsed = || {
            let is_column_major = match value_of(text, b"fortran_order")? {
                value if value.starts_with(b"True") => true,
                value => value.starts_with(b"False").then_some(false)?,
            };
            let descr = match value_of(text, b"descr")? {
                [b'[', ..] => None,
                [quote @ (b'\'' | b'"'), rest @ ..] => Some(before(rest, *quote)?),
                _ => return None,
            };
            let sizes = before(value_of(text, b"shape")?.strip_prefix(b"(")?, b')')?.trim_ascii();
            let mut shape = Vec::new();
            for size in sizes.split_inclusive(|&byte| byte == b',') {
                let size = size.strip_suffix(b",").unwrap_or(size).trim_ascii();
                // Python 2 wrote an L behind a long integer.
                shape.push(decimal(size.strip_suffix(b"L").unwrap_or(size))?);
            }
            Some(Self { length, shape, is_column_major, descr })
        };
        parsed().ok_or_else(|| {
            error!(Malformed, "Its .npy header cannot be parsed: {}", shortened(text.trim_ascii()))
        })
    }

    pub fn element(&self) -> Result<Element> {
        let descr = self
            .descr
            .ok_or_else(|| error!(Unsupported, "It is a structured array."; "Save each field by itself."))?;
        let (is_big_endian, code) = match descr {
            [order @ (b'<' | b'>' | b'|' | b'='), code @ ..] => (*order == b'>', code),
            code => (false, code),
        };
        let (kind, size) =
            code.split_first().map_or((0, 0), |(&kind, size)| (kind, decimal(size).unwrap_or(0)));
        let element =
            |dtype, bytes, unit| Element { dtype, bytes, unit, is_big_endian: is_big_endian && unit > 1 };
        let is_named = |&dtype: &DType| {
            numpy_dtype(dtype) == dtype && (kind_of(dtype), dtype.bits() / 8) == (kind, size)
        };
        let why = match (kind, size, DType::ALL.into_iter().find(is_named)) {
            (b'U', 1.., _) => return Ok(element(DType::String, size.saturating_mul(4), 4)),
            (b'S', 1.., _) => return Ok(element(DType::String, size, 1)),
            (b'c', _, Some(dtype)) => return Ok(element(dtype, size, size / 2)),
            (.., Some(dtype)) => return Ok(element(dtype, size, size)),
            (b'O', ..) => "holds pickled Python objects, which are never loaded",
            (b'f' | b'c', 9.., _) => "is a long double, whose layout depends on the machine that wrote it",
            (b'V', ..) => {
                "does not say what its bytes mean. NumPy saves bfloat16 so: convert it to float32 first"
            }
            _ => "is not a number or a string",
        };
        Err(error!(Unsupported, "Its NumPy dtype \"{}\" {why}.", shortened(descr)))
    }
}

/// The text from the value of a key on. A field of a structured dtype may have the same name, but no colon.
fn value_of<'a>(dictionary: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    (0..dictionary.len()).find_map(|start| {
        let (quote @ (b'\'' | b'"'), rest) = dictionary[start..].split_first()? else { return None };
        let rest = rest.strip_prefix(key)?.strip_prefix(&[*quote])?;
        Some(rest.trim_ascii_start().strip_prefix(b":")?.trim_ascii_start())
    })
}

fn before(text: &[u8], end: u8) -> Option<&[u8]> {
    text.iter().position(|&byte| byte == end).map(|length| &text[..length])
}

fn decimal(digits: &[u8]) -> Option<u64> {
    str::from_utf8(digits).ok()?.parse().ok()
}
