//! The ways in which a consumer can fail to give a weight's real values.

use crate::base::error::{Code, Error, error};

pub enum TraceFailure {
    /// The file does not fix the real values, so reads give the stored numbers.
    Unresolved(Error),
    /// It fixes them wrongly, or in a way that we do not cover, so reads fail.
    Refused(Error),
}

pub type Outcome<T> = Result<T, TraceFailure>;

/// An `INVALID_QUANTIZATION` failure, from a format string.
macro_rules! invalid {
    ($($format:tt)*) => {
        $crate::formats::onnx::quant::failure::TraceFailure::Refused($crate::base::error::error!(InvalidQuantization, $($format)*))
    };
}

/// Returns that failure unless the condition holds.
macro_rules! require {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            return Err($crate::formats::onnx::quant::failure::invalid!($($format)*));
        }
    };
}

pub(super) use {invalid, require};

pub fn unresolved(why: &str) -> TraceFailure {
    TraceFailure::Unresolved(error!(Unsupported, "{why}, so the real values are unknown."))
}

pub fn unsupported(what: &str) -> TraceFailure {
    TraceFailure::Refused(error!(Unsupported, "{what} is not supported, so the real values are unknown."))
}

impl TraceFailure {
    pub fn within(self, context: &str) -> Self {
        match self {
            Self::Unresolved(error) => Self::Unresolved(error.within(context)),
            Self::Refused(error) => Self::Refused(error.within(context)),
        }
    }

    /// Whether the file is at fault.
    pub fn is_invalid(&self) -> bool {
        matches!(self, Self::Refused(error) if error.0.code == Code::InvalidQuantization)
    }
}
