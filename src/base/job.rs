//! How the core gets bytes and gives results without doing any I/O.
//!
//! A [`Job`] works in steps. Before each, it can say which bytes the step will read, so that an
//! asynchronous caller fetches them first. The step itself reads and writes through a [`Host`].

use crate::base::error::{Result, error};
use std::cell::RefCell;

/// Names one of the host's inputs.
pub type Slot = u32;

pub trait Host {
    fn read(&self, slot: Slot, offset: u64, into: &mut [u8]) -> Result<()>;
    fn write(&self, output: u32, offset: u64, bytes: &[u8]) -> Result<()>;
    /// Copies from an input to output 0 without passing through the core's memory.
    fn copy(&self, slot: Slot, offset: u64, length: u64, output_offset: u64) -> Result<()>;
    /// The same for `count` words of four bytes, which lie `stride` bytes apart.
    fn copy_words(&self, slot: Slot, offset: u64, stride: u64, count: u64, output_offset: u64) -> Result<()> {
        (0..count).try_for_each(|i| self.copy(slot, offset + i * stride, 4, output_offset + 4 * i))
    }
}

/// Ranges closer than this are fetched as one: the bytes between cost less than another request.
pub const MERGE_GAP_BYTES: u64 = 32 << 10;

/// The bytes that one step will read, as `[slot, start, end]`.
#[derive(Default)]
pub struct Needs(Vec<[u64; 3]>);

impl Needs {
    pub fn add(&mut self, slot: Slot, offset: u64, length: u64) {
        if length > 0 {
            self.0.push([slot.into(), offset, offset + length]);
        }
    }

    /// In order of slot and start, with near ranges joined.
    pub fn merged(mut self) -> Vec<[u64; 3]> {
        self.0.sort_unstable();
        self.0.dedup_by(|next, last| {
            let near = next[0] == last[0] && next[1] <= last[2] + MERGE_GAP_BYTES;
            if near {
                last[2] = last[2].max(next[2]);
            }
            near
        });
        self.0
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
    type Output;

    /// Lists what the next step will read.
    fn plan(&self, needs: &mut Needs);
    /// Does a few milliseconds of work.
    fn step(&mut self, host: &dyn Host) -> Result<Progress>;
    fn finish(self, host: &dyn Host) -> Result<Self::Output>;

    /// Runs to the end, on a host that has every byte at hand.
    fn run(mut self, host: &dyn Host) -> Result<Self::Output>
    where
        Self: Sized,
    {
        while !self.step(host)?.is_finished() {}
        self.finish(host)
    }
}

/// A host over slices, whose outputs grow as they are written.
pub struct MemoryHost<'a> {
    inputs: &'a [&'a [u8]],
    outputs: RefCell<Vec<Vec<u8>>>,
}

impl<'a> MemoryHost<'a> {
    pub fn new(inputs: &'a [&'a [u8]]) -> Self {
        Self { inputs, outputs: RefCell::default() }
    }

    pub fn take(&self, output: u32) -> Vec<u8> {
        self.outputs.borrow_mut().get_mut(output as usize).map(std::mem::take).unwrap_or_default()
    }

    fn input(&self, slot: Slot, offset: u64, length: u64) -> Result<&'a [u8]> {
        let range = usize::try_from(offset).ok().zip(usize::try_from(offset.saturating_add(length)).ok());
        let bytes = range.and_then(|(start, end)| self.inputs.get(slot as usize)?.get(start..end));
        bytes.ok_or_else(|| error!(Io, "Input {slot} has no {length} bytes at offset {offset}."))
    }
}

impl Host for MemoryHost<'_> {
    fn read(&self, slot: Slot, offset: u64, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(self.input(slot, offset, into.len() as u64)?);
        Ok(())
    }

    fn write(&self, output: u32, offset: u64, bytes: &[u8]) -> Result<()> {
        let mut outputs = self.outputs.borrow_mut();
        let target = &mut at_least(&mut outputs, output as usize + 1)[output as usize];
        at_least(target, offset as usize + bytes.len())[offset as usize..].copy_from_slice(bytes);
        Ok(())
    }

    fn copy(&self, slot: Slot, offset: u64, length: u64, output_offset: u64) -> Result<()> {
        self.write(0, output_offset, self.input(slot, offset, length)?)
    }
}

/// The first `length` items of a reused buffer, which grows if it must and never shrinks.
#[inline]
pub fn at_least<T: Clone + Default>(buffer: &mut Vec<T>, length: usize) -> &mut [T] {
    if buffer.len() < length {
        buffer.resize(length, T::default());
    }
    &mut buffer[..length]
}
