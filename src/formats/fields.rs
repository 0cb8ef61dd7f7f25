//! Reads little-endian fields that follow each other in a stretch of a file.

use crate::base::error::{Result, error};

#[derive(Clone, Copy)]
pub struct Fields<'a> {
    pub rest: &'a [u8],
}

impl<'a> Fields<'a> {
    /// Fails as `Truncated` if there are fewer.
    #[inline]
    pub fn bytes(&mut self, length: u64) -> Result<&'a [u8]> {
        let taken = usize::try_from(length).ok().and_then(|length| self.rest.split_off(..length));
        taken.ok_or_else(|| error!(Truncated, "The file ends inside its header."; "Get the whole file."))
    }

    /// An unsigned integer of up to 8 bytes.
    pub fn number(&mut self, width: u64) -> Result<u64> {
        Ok(self.bytes(width)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }
}
