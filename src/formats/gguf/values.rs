//! The value of a property, as text. A long one is stepped over, and only its size is given.

use crate::base::error::{Result, ensure, error};
use crate::base::limits::MAX_NAME_BYTES;
use crate::base::text::{list, lossy};
use crate::formats::fields::Fields;
use crate::kernels::scalar::signed;

const STRING: u64 = 8;
const ARRAY: u64 = 9;
/// A chat template is far shorter. A whole `tokenizer.json` is not.
const LONGEST_STRING: u64 = 1 << 20;
/// Enough for a setting of each layer.
const LONGEST_ARRAY: u64 = 256;

pub struct Summary {
    pub text: String,
    /// What follows the fields that were read, and still belongs to it.
    pub skipped_bytes: u64,
    pub skipped_strings: u64,
}

impl Summary {
    fn skipping(text: String, skipped_bytes: u64) -> Self {
        Self { text, skipped_bytes, skipped_strings: 0 }
    }
}

/// A key, or the name of a tensor.
pub fn name(fields: &mut Fields) -> Result<String> {
    let length = fields.number(8)?;
    ensure!(length <= MAX_NAME_BYTES, TooLarge, "A name exceeds the limit of {MAX_NAME_BYTES} bytes.");
    fields.bytes(length).map(lossy)
}

pub fn read(fields: &mut Fields) -> Result<Summary> {
    let text = match fields.number(4)? {
        ARRAY => return array(fields),
        STRING => match fields.number(8)? {
            length @ ..=LONGEST_STRING => lossy(fields.bytes(length)?),
            length => return Ok(Summary::skipping(format!("({length} bytes)"), length)),
        },
        type_id => number(fields, type_id)?,
    };
    Ok(Summary::skipping(text, 0))
}

fn array(fields: &mut Fields) -> Result<Summary> {
    let (type_id, count) = (fields.number(4)?, fields.number(8)?);
    ensure!(
        type_id != ARRAY,
        Unsupported,
        "A property is an array of arrays, which ggml does not read either."
    );
    if count <= LONGEST_ARRAY {
        let mut items = Vec::new();
        for _ in 0..count {
            items.push(if type_id == STRING { quoted(&name(fields)?) } else { number(fields, type_id)? });
        }
        return Ok(Summary::skipping(list(&items), 0));
    }
    Ok(if type_id == STRING {
        Summary { text: format!("({count} strings)"), skipped_bytes: 0, skipped_strings: count }
    } else {
        Summary::skipping(format!("({count} numbers)"), count.saturating_mul(width(type_id)?))
    })
}

/// As in JSON.
fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for character in text.chars() {
        match character {
            '"' | '\\' => quoted.extend(['\\', character]),
            ..' ' => quoted += &format!("\\u{:04x}", character as u32),
            _ => quoted.push(character),
        }
    }
    quoted + "\""
}

fn width(type_id: u64) -> Result<u64> {
    match type_id {
        0 | 1 | 7 => Ok(1),
        2 | 3 => Ok(2),
        4..=6 => Ok(4),
        10..=12 => Ok(8),
        _ => Err(
            error!(Malformed, "A property has the type {type_id}, which does not exist."; "Get the file again."),
        ),
    }
}

fn number(fields: &mut Fields, type_id: u64) -> Result<String> {
    let width = width(type_id)?;
    let bits = fields.number(width)?;
    Ok(match type_id {
        1 | 3 | 5 | 11 => signed(bits, 8 * width).to_string(),
        6 => float_text(shortest(f32::from_bits(bits as u32))),
        12 => float_text(f64::from_bits(bits)),
        7 => if bits == 0 { "false" } else { "true" }.into(),
        _ => bits.to_string(),
    })
}

// JavaScript prints floats, where Rust's own code for that would add 10 KB to the download.

/// The number with the fewest digits that rounds to `value`.
#[cfg(target_arch = "wasm32")]
fn shortest(value: f32) -> f64 {
    let number = js_sys::Number::from(value);
    let texts = (1..=9).filter_map(|digits| number.to_precision(digits).ok());
    let mut rounded = texts.map(|text| js_sys::parse_float(&String::from(text)));
    rounded.find(|&rounded| rounded as f32 == value).unwrap_or(value.into())
}

#[cfg(target_arch = "wasm32")]
fn float_text(value: f64) -> String {
    js_sys::Number::from(value).to_string_with_radix(10).map(String::from).unwrap_or_default()
}

#[cfg(not(target_arch = "wasm32"))]
use std::convert::identity as shortest;

#[cfg(not(target_arch = "wasm32"))]
fn float_text(value: impl ToString) -> String {
    value.to_string()
}
