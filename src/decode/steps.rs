//! Applies a weight's [`Step`]s to a window of values.

use super::reader::Reader;
use super::weight::Step;
use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::job::Needs;
use crate::kernels::{self, scalar};

pub struct StepReader {
    step: Step,
    operand: Option<Reader>,
}

impl StepReader {
    pub fn new(step: &Step) -> Self {
        let operand = if let Step::Combine(_, operand) = step { Some(Reader::new(operand)) } else { None };
        Self { step: step.clone(), operand }
    }

    pub fn needs(&self, start: u64, count: usize, needs: &mut Needs) {
        self.operand.iter().for_each(|operand| operand.needs(start, count, needs));
    }

    /// `values` are the elements from `start` on. `spare` is a buffer to reuse.
    pub fn apply(
        &mut self,
        host: &dyn Host,
        start: u64,
        values: &mut [f32],
        spare: &mut Vec<f32>,
    ) -> Result<()> {
        if let Some(operand) = &mut self.operand {
            operand.read(host, start, values.len(), spare)?;
        }
        match &self.step {
            Step::Combine(operation, _) => kernels::combine(*operation, values, &spare[..values.len()]),
            Step::Cast(dtype) => {
                values.iter_mut().for_each(|value| *value = scalar::cast(f64::from(*value), *dtype) as f32)
            }
            Step::Replace(table) => values.copy_from_slice(&table[start as usize..][..values.len()]),
        }
        Ok(())
    }
}
