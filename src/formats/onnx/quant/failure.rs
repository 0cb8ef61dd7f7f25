//! The ways in which a consumer can fail to give a weight's real values: `UNSUPPORTED` where the file does not fix
//! them or we do not cover how, and `INVALID_QUANTIZATION` where the file contradicts itself.

use crate::base::error::{Error, error};

/// An `INVALID_QUANTIZATION` failure, from a format string.
macro_rules! invalid {
    ($($format:tt)*) => {
        $crate::base::error::error!(InvalidQuantization, $($format)*)
    };
}

/// Returns that failure unless the condition holds.
macro_rules! require {
    ($condition:expr, $($format:tt)*) => {
        $crate::base::error::ensure!($condition, InvalidQuantization, $($format)*)
    };
}

pub(super) use {invalid, require};

pub fn unresolved(why: &str) -> Error {
    error!(Unsupported, "{why}, so the real values are unknown.")
}

pub fn unsupported(what: &str) -> Error {
    unresolved(&format!("{what} is not supported"))
}
