//! The one error type. JavaScript receives it as a `TensorError`.

use super::encoding::Encoded;
use std::fmt;

/// What went wrong. `docs/errors.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
#[non_exhaustive]
#[encoded(uppercase)]
pub enum Code {
    /// The bytes do not follow their format.
    Malformed,
    /// The input ends early.
    Truncated,
    /// The file is of a format that this crate does not read.
    WrongFormat,
    /// The file may be sound, but uses something that this crate does not cover.
    Unsupported,
    /// The dtype is missing or wrong.
    InvalidDtype,
    /// A size is negative or too large, or shapes disagree.
    InvalidShape,
    /// There is too little or too much data for the shape.
    SizeMismatch,
    /// Data is in the wrong field, or a value does not fit its dtype.
    InvalidData,
    /// Sparse indices are missing, unsorted, repeated or out of range.
    InvalidSparse,
    /// Scales or zero points do not fit, or consumers disagree on them.
    InvalidQuantization,
    /// A side file is missing or unusable.
    ExternalData,
    /// No tensor has that name or id.
    NotFound,
    /// An argument is wrong.
    InvalidArgument,
    /// A limit is passed, or memory ran out.
    TooLarge,
    /// The model's file cannot be read.
    Io,
    /// onnxruntime refuses to load or to run the model.
    Runtime,
    /// A fault of this crate.
    Internal,
}

/// What is known of an [`Error`].
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Facts {
    /// Programs can rely on this, but not on the message.
    pub code: Code,
    /// What is wrong, without the tensor, the offset, the side file and the hint.
    pub message: String,
    /// The name of the tensor concerned.
    pub tensor: Option<String>,
    /// Where in the file the fault lies, or where the faulty tensor starts.
    pub byte_offset: Option<u64>,
    /// For a wrong size or count: what it had to be.
    pub expected: Option<u64>,
    /// For a wrong size or count: what it was.
    pub found: Option<u64>,
    /// The side file concerned.
    pub location: Option<String>,
    /// What to do about it.
    pub hint: Option<String>,
    /// The option of the JavaScript API that is wrong, or that the hint is about.
    pub option: Option<String>,
    /// The HTTP status with which a server refused, or 0 if it did not answer.
    pub status: Option<u32>,
}

/// Every failure. It dereferences to its [`Facts`].
#[derive(Clone, Debug, Encoded)]
pub struct Error(
    // Boxed, so that a `Result` stays as small as its value.
    pub(crate) Box<Facts>,
);

/// The result of any call that can fail.
pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(code: Code, message: fmt::Arguments) -> Self {
        Self(Box::new(Facts {
            code,
            message: fmt::format(message),
            tensor: None,
            byte_offset: None,
            expected: None,
            found: None,
            location: None,
            hint: None,
            option: None,
            status: None,
        }))
    }

    /// Records where in the file the fault lies, unless a more exact place is known already.
    pub(crate) fn at(mut self, byte_offset: u64) -> Self {
        self.0.byte_offset.get_or_insert(byte_offset);
        self
    }

    pub(crate) fn counts(mut self, expected: u64, found: u64) -> Self {
        (self.0.expected, self.0.found) = (Some(expected), Some(found));
        self
    }

    pub(crate) fn in_tensor(mut self, name: &str) -> Self {
        self.0.tensor.get_or_insert_with(|| name.into());
        self
    }

    pub(crate) fn in_side_file(mut self, location: &str) -> Self {
        self.0.location = Some(location.into());
        self
    }

    /// Puts `context` in front of the message.
    pub(crate) fn within(mut self, context: &str) -> Self {
        self.0.message = format!("{context}: {}", self.0.message);
        self
    }

    /// Says what to do about it.
    pub(crate) fn hint(mut self, sentence: &str) -> Self {
        self.0.hint = Some(sentence.into());
        self
    }

    /// Names the option that is wrong, in front of the message too.
    #[cfg(feature = "write")]
    pub(crate) fn of_option(mut self, option: &str) -> Self {
        self.0.option = Some(option.into());
        self.within(option)
    }
}

/// For a host that cannot make an array.
pub fn too_large(length: u64) -> Error {
    Error::new(Code::TooLarge, format_args!("There is no memory for {length} bytes."))
}

/// For a call on a whole model: fails on an error that says nothing about one tensor, and hands back any other.
pub fn survivable<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if matches!(error.code, Code::Io | Code::Internal) => Err(error),
        other => Ok(other),
    }
}

impl std::ops::Deref for Error {
    type Target = Facts;

    fn deref(&self) -> &Facts {
        &self.0
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.tensor.iter().try_for_each(|name| write!(formatter, "Tensor {name:?}: "))?;
        self.byte_offset.iter().try_for_each(|offset| write!(formatter, "At byte {offset}: "))?;
        self.location.iter().try_for_each(|location| write!(formatter, "Side file {location:?}: "))?;
        formatter.write_str(&self.message)?;
        self.0.hint.iter().try_for_each(|hint| write!(formatter, " {hint}"))
    }
}

impl std::error::Error for Error {}

/// Makes an [`Error`] from a [`Code`] variant and a format string. A hint may follow a semicolon.
macro_rules! error {
    ($code:ident, $message:literal; $hint:expr) => {
        $crate::base::error::error!($code, $message).hint($hint)
    };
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
