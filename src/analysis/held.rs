//! Keeps parts of files in the core's own memory, where very many short reads cost no call to the host.

use crate::base::error::Result;
use crate::base::host::{Address, File, FileId, FileRange, Host, Wait};
use crate::base::job::{CHEAP_GAP_BYTES, Needs};
use crate::base::task::Task;
use crate::decode::grid::pieces;
use std::task::Poll;

const FETCH_BYTES: u64 = 8 << 20;

/// A host that answers the reads of what it holds, and passes all else on.
pub struct Held<'a> {
    task: Task<'a>,
    /// In ascending order, each with its place in `bytes`.
    ranges: Vec<(FileRange, usize)>,
    bytes: Vec<u8>,
}

impl<'a> Held<'a> {
    pub fn new(task: Task<'a>) -> Self {
        Self { task, ranges: Vec::new(), bytes: Vec::new() }
    }

    /// Holds what `needs` lists, in place of what it held before. What the host has in memory stays there.
    pub async fn replace(&mut self, task: Task<'_>, needs: Needs) -> Result<()> {
        let mut length = 0;
        self.ranges.clear();
        for range in needs.ranges().into_iter().filter(|range| !task.host().is_resident(range.file)) {
            let from = match self.ranges.last_mut() {
                Some((last, _)) if last.file == range.file && range.start - last.end <= CHEAP_GAP_BYTES => {
                    std::mem::replace(&mut last.end, range.end)
                }
                _ => {
                    self.ranges.push((range, length));
                    range.start
                }
            };
            length += (range.end - from) as usize;
        }
        if self.bytes.len() < length {
            self.bytes = Vec::new();
            self.bytes = vec![0; length];
        }
        for &(range, place) in &self.ranges {
            for (offset, length) in pieces(0, range.length() as usize, FETCH_BYTES) {
                let from = range.address().plus(offset);
                task.fetch(Needs::of(from.range(length as u64))).await?;
                task.host().read(from, &mut self.bytes[place + offset as usize..][..length])?;
            }
        }
        Ok(())
    }
}

impl Host for Held<'_> {
    fn read(&self, from: Address, into: &mut [u8]) -> Result<()> {
        let later = self
            .ranges
            .partition_point(|(range, _)| (range.file.0, range.start) <= (from.file.0, from.offset));
        match self.ranges[..later].last() {
            Some((range, place))
                if range.file == from.file && from.offset + into.len() as u64 <= range.end =>
            {
                into.copy_from_slice(
                    &self.bytes[place + (from.offset - range.start) as usize..][..into.len()],
                );
                Ok(())
            }
            _ => self.task.host().read(from, into),
        }
    }

    fn write(&self, to: Address, bytes: &[u8]) -> Result<()> {
        self.task.host().write(to, bytes)
    }

    fn copy(&self, from: Address, length: u64, to: Address) -> Result<()> {
        self.task.host().copy(from, length, to)
    }

    fn create(&self, length: u64) -> Result<FileId> {
        self.task.host().create(length)
    }

    fn free_arrays(&self) {
        self.task.host().free_arrays();
    }

    fn is_resident(&self, file: FileId) -> bool {
        self.task.host().is_resident(file)
    }

    fn is_all_resident(&self) -> bool {
        self.task.host().is_all_resident()
    }

    fn takes_turns(&self) -> bool {
        self.task.host().takes_turns()
    }

    fn poll(&self, wait: &mut Option<Wait>) -> Poll<Result<File>> {
        self.task.host().poll(wait)
    }
}
