//! The keys of a tensor whose data lies in another file.

use crate::base::error::{Result, error};
use crate::base::text::{ByName, shortened};
use crate::catalog::header::Property;
use crate::catalog::location::normalize;
use crate::formats::onnx::proto::StringStringEntryProto;

/// Offsets reach JavaScript as numbers.
const MAX_OFFSET: u64 = 1 << 53;

/// With a location behind it, the key of a model's property that gives that file's size. It is no key of
/// `external_data`, because onnxruntime refuses those that it does not know.
pub const SIZE_KEY: &str = "external_data_size:";

/// The sizes that a model states for its side files, as an index does.
pub fn stated_sizes(properties: &[Property]) -> ByName<Option<u64>> {
    let mut sizes = ByName::default();
    for Property { key, value } in properties {
        if let Some(location) = key.strip_prefix(SIZE_KEY) {
            sizes.get_or_insert(location.as_bytes(), || decimal("", value.as_bytes()).ok());
        }
    }
    sizes
}

pub struct External {
    /// Relative to the model's folder, with `/` between its parts and no `.` or `..`.
    pub location: String,
    pub offset: u64,
    /// 0 stands for the length that the shape implies.
    pub length: u64,
}

impl External {
    pub fn parse(entries: &[StringStringEntryProto]) -> Result<Self> {
        let value = |key: &str| {
            entries.iter().rfind(|entry| entry.key() == key.as_bytes()).map(|entry| entry.value())
        };
        let number = |key: &str| value(key).map_or(Ok(0), |digits| decimal(key, digits));
        Ok(Self {
            location: normalize(value("location").unwrap_or_default())?,
            offset: number("offset")?,
            length: number("length")?,
        })
    }
}

fn decimal(key: &str, digits: &[u8]) -> Result<u64> {
    let value = digits.iter().try_fold(0, |value: u64, digit| {
        Some(value * 10 + u64::from(char::from(*digit).to_digit(10)?)).filter(|&value| value < MAX_OFFSET)
    });
    value.filter(|_| !digits.is_empty()).ok_or_else(|| {
        error!(ExternalData, "The external {key} \"{}\" is no decimal number below 2^53.", shortened(digits))
    })
}
