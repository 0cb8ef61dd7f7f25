//! How the core gets bytes and gives results without doing any I/O.

use super::encoding::{Encoded, primitive};
use super::error::Result;
#[cfg(test)]
use super::typescript::{Declarations, Type};
use std::task::Poll;

/// Names something that the host holds: a model's file, a side file, or an array in memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FileId(pub u32);

primitive!(FileId, "HostFile" "file", |file, out| file.0.encode(out), |input| FileId(u32::decode(input)));

impl FileId {
    pub fn at(self, offset: u64) -> Address {
        Address { file: self, offset }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Encoded)]
pub struct Address {
    pub file: FileId,
    pub offset: u64,
}

impl Address {
    pub fn plus(self, bytes: u64) -> Self {
        self.file.at(self.offset.wrapping_add(bytes))
    }

    pub fn range(self, length: u64) -> FileRange {
        FileRange { file: self.file, start: self.offset, end: self.offset + length }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
pub struct FileRange {
    pub file: FileId,
    pub start: u64,
    pub end: u64,
}

impl FileRange {
    pub fn address(self) -> Address {
        self.file.at(self.start)
    }

    pub fn length(self) -> u64 {
        self.end - self.start
    }
}

#[derive(Clone, Copy, Debug, Default, Encoded)]
pub struct File {
    pub id: FileId,
    pub size: u64,
    /// Whether a server called it a web page, as some do any file that they do not know.
    pub is_page: bool,
}

/// What a job may have to wait for.
#[derive(Encoded)]
pub enum Wait {
    /// The bytes that the next step reads. `expected` are those that later steps will, in their order, and
    /// `guesses` those that they may. `done` is the share of the job that is done.
    Fetch { ranges: Vec<FileRange>, expected: Vec<FileRange>, guesses: Vec<FileRange>, done: f64 },
    /// Has a long range read straight into an array.
    Copy { range: FileRange, to: Address, done: f64 },
    /// Has the array `gzip` inflated until the array `to` is full. Unless it `is_whole`, it is only the start of
    /// the data, and may give more than fits.
    Inflate { gzip: FileId, to: FileId, is_whole: bool },
    /// A side file of the model in the file `model`.
    Open { model: FileId, location: String },
    /// Says that a side file is unusable, so that it is looked up afresh next time.
    Reject { model: FileId, location: String },
}

pub trait Host {
    fn read(&self, from: Address, into: &mut [u8]) -> Result<()>;
    fn write(&self, to: Address, bytes: &[u8]) -> Result<()>;
    /// Copies without passing through the core's memory.
    fn copy(&self, from: Address, length: u64, to: Address) -> Result<()>;
    /// The same for `count` words of four bytes, which lie `stride` bytes apart.
    fn copy_words(&self, from: Address, stride: u64, count: u64, to: Address) -> Result<()> {
        (0..count).try_for_each(|i| self.copy(from.plus(i * stride), 4, to.plus(4 * i)))
    }
    /// A new array of zeros.
    fn create(&self, length: u64) -> Result<FileId>;
    /// Frees every array that `create` has given.
    fn free_arrays(&self);
    /// Whether all of a file can be read at any time, without a fetch.
    fn is_resident(&self, file: FileId) -> bool;
    /// Whether all are. If not, each step says what it will read, and the host refuses anything else.
    fn is_all_resident(&self) -> bool;
    /// Whether the host wants a turn before each step. Otherwise its caller is blocked.
    fn takes_turns(&self) -> bool;
    /// A host that answers `Pending` takes the `wait`, and is asked again when that is over.
    fn poll(&self, wait: &mut Option<Wait>) -> Poll<Result<File>>;
}

impl dyn Host + '_ {
    /// A new array with these bytes.
    pub fn store(&self, bytes: &[u8]) -> Result<FileId> {
        let file = self.create(bytes.len() as u64)?;
        self.write(file.at(0), bytes).map(|()| file)
    }

    /// The bytes of a short range.
    pub fn bytes(&self, range: FileRange) -> Result<Vec<u8>> {
        let mut bytes = vec![0; range.length() as usize];
        self.read(range.address(), &mut bytes).map(|()| bytes)
    }
}
