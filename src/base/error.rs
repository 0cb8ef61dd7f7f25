//! The one error type. JavaScript receives it as a `TensorError`.

use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Code {
    Malformed,
    Truncated,
    WrongFormat,
    Unsupported,
    InvalidDtype,
    InvalidShape,
    SizeMismatch,
    InvalidData,
    InvalidSparse,
    InvalidQuantization,
    ExternalData,
    NotFound,
    InvalidArgument,
    TooLarge,
    Io,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    pub code: Code,
    pub message: String,
    pub tensor: Option<String>,
    pub byte_offset: Option<f64>,
    pub expected: Option<f64>,
    pub found: Option<f64>,
}

/// Boxed, so that a `Result` stays as small as its value.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Error(pub Box<Facts>);

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    #[inline(never)]
    pub fn new(code: Code, message: std::fmt::Arguments) -> Self {
        let message = std::fmt::format(message);
        Self(Box::new(Facts { code, message, tensor: None, byte_offset: None, expected: None, found: None }))
    }

    /// Records where in the file the fault lies, unless a more exact place is known already.
    pub fn at(mut self, byte_offset: u64) -> Self {
        self.0.byte_offset.get_or_insert(byte_offset as f64);
        self
    }

    pub fn counts(mut self, expected: u64, found: u64) -> Self {
        (self.0.expected, self.0.found) = (Some(expected as f64), Some(found as f64));
        self
    }

    pub fn in_tensor(mut self, name: &str) -> Self {
        self.0.tensor = Some(name.into());
        self
    }

    /// Puts `context` in front of the message.
    pub fn within(mut self, context: &str) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    pub fn hint(mut self, sentence: &str) -> Self {
        self.0.message = format!("{} {sentence}", self.0.message);
        self
    }
}

/// Makes an [`Error`] from a [`Code`] variant and a format string.
macro_rules! error {
    ($code:ident, $($format:tt)*) => {
        $crate::base::error::Error::new($crate::base::error::Code::$code, format_args!($($format)*))
    };
}

/// Returns that error unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::base::error::error!($($error)*));
        }
    };
}

pub(crate) use {ensure, error};
