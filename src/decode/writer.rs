//! Collects elements in the raw layout, at any width, and passes them on to an output.

use super::tiles::pick;
use crate::base::error::Result;
use crate::base::host::{Address, Host};
use crate::kernels::scalar;

const FULL_BYTES: usize = 64 << 10;

#[derive(Default)]
pub struct Writer {
    bytes: Vec<u8>,
    /// The bits of a byte that is not full yet.
    partial: u32,
    partial_bits: u32,
    next: Address,
}

impl Writer {
    pub fn new(to: Address) -> Self {
        Self { next: to, ..Self::default() }
    }

    pub fn push_bytes(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn extend(&mut self, length: usize) -> &mut [u8] {
        let start = self.bytes.len();
        self.bytes.resize(start + length, 0);
        &mut self.bytes[start..]
    }

    #[inline]
    fn push_bits(&mut self, bits: u64, code: u64) {
        self.partial |= (code as u32 & ((1 << bits) - 1)) << self.partial_bits;
        self.partial_bits += bits as u32;
        if self.partial_bits >= 8 {
            self.bytes.push(self.partial as u8);
            (self.partial, self.partial_bits) = (self.partial >> 8, self.partial_bits - 8);
        }
    }

    /// Appends the low `bits` of each code.
    pub fn push_codes(&mut self, bits: u64, codes: &[u64]) {
        fn narrow<const WIDTH: usize>(codes: &[u64], target: &mut [u8]) {
            for (target, code) in target.as_chunks_mut::<WIDTH>().0.iter_mut().zip(codes) {
                target.copy_from_slice(&code.to_le_bytes()[..WIDTH]);
            }
        }
        if bits < 8 {
            return codes.iter().for_each(|&code| self.push_bits(bits, code));
        }
        let by_width = [narrow::<1>, narrow::<2>, narrow::<4>, narrow::<8>];
        by_width[(bits / 8).ilog2() as usize](codes, self.extend(codes.len() * bits as usize / 8));
    }

    /// Appends `count` elements of `bytes`, from element `first` on.
    pub fn push_range(&mut self, bits: u64, bytes: &[u8], first: usize, count: usize) {
        let mut whole = 0;
        if self.partial_bits == 0 && (first * bits as usize).is_multiple_of(8) {
            whole = if bits < 8 { count & !3 } else { count };
            self.push_bytes(&bytes[first * bits as usize / 8..][..whole * bits as usize / 8]);
        }
        (first + whole..first + count).for_each(|i| self.push_bits(bits, scalar::code(bytes, bits, i)));
    }

    /// Appends the elements `first + pick - picks[0]` of `bytes`.
    pub fn push_picked(&mut self, bits: u64, bytes: &[u8], first: usize, picks: &[u32]) {
        fn of_width<const WIDTH: usize>(bytes: &[u8], picks: &[u32], target: &mut [u8]) {
            pick(bytes.as_chunks::<WIDTH>().0, picks, target.as_chunks_mut().0);
        }
        if bits < 8 {
            let code = |pick: u32| scalar::code(bytes, bits, first + (pick - picks[0]) as usize);
            return picks.iter().for_each(|&pick| self.push_bits(bits, code(pick)));
        }
        let width = bits as usize / 8;
        let by_width = [of_width::<1>, of_width::<2>, of_width::<4>, of_width::<8>, of_width::<16>];
        by_width[width.ilog2() as usize](&bytes[first * width..], picks, self.extend(picks.len() * width));
    }

    /// Writes the whole bytes collected so far.
    pub fn flush(&mut self, host: &dyn Host) -> Result<()> {
        if !self.bytes.is_empty() {
            host.write(self.next, &self.bytes)?;
            self.next = self.next.plus(self.bytes.len() as u64);
            self.bytes.clear();
        }
        Ok(())
    }

    /// Leaves the next `length` bytes of the output to the caller, and says where they are.
    pub fn reserve(&mut self, host: &dyn Host, length: u64) -> Result<Address> {
        self.flush(host)?;
        let reserved = self.next;
        self.next = reserved.plus(length);
        Ok(reserved)
    }

    pub fn is_full(&self) -> bool {
        self.bytes.len() >= FULL_BYTES
    }

    pub fn flush_if_full(&mut self, host: &dyn Host) -> Result<()> {
        if self.is_full() { self.flush(host) } else { Ok(()) }
    }

    pub fn close(&mut self, host: &dyn Host) -> Result<()> {
        self.pad();
        self.flush(host)
    }

    /// Takes the whole bytes collected so far, instead of writing them.
    pub fn take(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.bytes)
    }

    pub fn into_bytes(mut self) -> Vec<u8> {
        self.pad();
        self.bytes
    }

    /// Fills the last byte.
    pub fn pad(&mut self) {
        if self.partial_bits > 0 {
            self.push_bits(u64::from(8 - self.partial_bits), 0);
        }
    }
}
