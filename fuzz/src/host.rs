//! A host that panics where the JavaScript one would fail: outside an input, an output or the plan.

use onnx_tensors::base::error::Result;
use onnx_tensors::base::job::{Host, Job, Needs, Slot};
use std::cell::RefCell;
use std::collections::BTreeMap;

pub struct Input {
    pub bytes: Vec<u8>,
    /// Loaded whole before the job starts, so that no plan has to list it.
    pub is_resident: bool,
}

pub type Inputs = BTreeMap<Slot, Input>;

pub fn only(bytes: &[u8]) -> Inputs {
    Inputs::from([(0, Input { bytes: bytes.to_vec(), is_resident: false })])
}

struct StrictHost<'a> {
    inputs: &'a Inputs,
    plan: Vec<[u64; 3]>,
    outputs: RefCell<Vec<Vec<u8>>>,
}

impl StrictHost<'_> {
    fn input(&self, slot: Slot, start: u64, length: u64) -> &[u8] {
        if length == 0 {
            return &[];
        }
        let (input, end) = (&self.inputs[&slot], start + length);
        let covers = |&[planned, from, to]: &[u64; 3]| planned == slot.into() && from <= start && end <= to;
        assert!(input.is_resident || self.plan.iter().any(covers), "{slot}: {start}..{end} was not planned");
        &input.bytes[start as usize..end as usize]
    }
}

impl Host for StrictHost<'_> {
    fn read(&self, slot: Slot, offset: u64, into: &mut [u8]) -> Result<()> {
        into.copy_from_slice(self.input(slot, offset, into.len() as u64));
        Ok(())
    }

    fn write(&self, output: u32, offset: u64, bytes: &[u8]) -> Result<()> {
        self.outputs.borrow_mut()[output as usize][offset as usize..][..bytes.len()].copy_from_slice(bytes);
        Ok(())
    }

    fn copy(&self, slot: Slot, offset: u64, length: u64, output_offset: u64) -> Result<()> {
        self.write(0, output_offset, self.input(slot, offset, length))
    }
}

/// Runs a job whose outputs have these lengths, and returns its result with the outputs.
pub fn run<J: Job>(mut job: J, inputs: &Inputs, lengths: &[u64]) -> Result<(J::Output, Vec<Vec<u8>>)> {
    let outputs = RefCell::new(lengths.iter().map(|&length| vec![0; length as usize]).collect());
    let mut host = StrictHost { inputs, plan: Vec::new(), outputs };
    loop {
        let mut needs = Needs::default();
        job.plan(&mut needs);
        host.plan = needs.merged();
        for &[slot, _, end] in &host.plan {
            let input = inputs.get(&(slot as Slot)).filter(|input| !input.is_resident);
            assert!(
                input.is_none_or(|input| end <= input.bytes.len() as u64),
                "{slot}: planned past the end"
            );
        }
        if job.step(&host)?.is_finished() {
            return Ok((job.finish(&host)?, host.outputs.into_inner()));
        }
    }
}
