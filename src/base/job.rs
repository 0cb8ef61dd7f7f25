//! Work in steps, each of which says beforehand which bytes it will read.

use super::error::Result;
use super::host::{Address, FileRange, Host};
use super::sort::sorted;
use bytemuck::Zeroable;

/// A gap of this many bytes costs about as much to fetch as another request does.
pub const CHEAP_GAP_BYTES: u64 = 32 << 10;

/// The bytes that one step will read.
#[derive(Default)]
pub struct Needs {
    ranges: Vec<FileRange>,
    /// Ranges that a later step may well read, worth asking for where each request takes long.
    pub guesses: Vec<FileRange>,
}

impl Needs {
    pub fn of(range: FileRange) -> Self {
        let mut needs = Self::default();
        needs.add(range.address(), range.length());
        needs
    }

    pub fn add(&mut self, from: Address, length: u64) {
        if length > 0 {
            self.ranges.push(from.range(length));
        }
    }

    /// In order of file and start, with those that touch joined.
    pub fn ranges(&self) -> Vec<FileRange> {
        let mut joined: Vec<FileRange> = Vec::new();
        for FileRange { file, start, end } in sorted(&self.ranges, |range| (range.file.0.into(), range.start))
        {
            match joined.last_mut() {
                Some(last) if last.file == file && start <= last.end => last.end = last.end.max(end),
                _ => joined.push(FileRange { file, start, end }),
            }
        }
        joined
    }
}

/// A job is finished once a step leaves `done` at `total`.
#[derive(Clone, Copy)]
pub struct Progress {
    pub done: u64,
    pub total: u64,
}

impl Progress {
    pub fn is_finished(self) -> bool {
        self.done >= self.total
    }
}

pub trait Job {
    /// Lists what the next step will read.
    fn plan(&self, needs: &mut Needs);
    /// Does a few milliseconds of work.
    fn step(&mut self, host: &dyn Host) -> Result<Progress>;
}

/// The first `length` items of a reused buffer, which grows if it must and never shrinks.
#[inline]
pub fn at_least<T: Zeroable>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if let Some(more @ 1..) = length.checked_sub(buffer.len()) {
        buffer.reserve(more);
        // SAFETY: there is room, and zeros are valid items. In a build for size, `resize` writes one at a time.
        unsafe {
            buffer.as_mut_ptr().add(buffer.len()).write_bytes(0, more);
            buffer.set_len(length);
        }
    }
    &mut buffer[..length]
}
