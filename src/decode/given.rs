//! Linear quantization whose parameters a caller gives.

use super::grid::Grid;
use super::weight::{Codes, Origin, Parameter, Weight};
use crate::base::dims::{self, resolve_axis};
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::host::FileId;
use crate::base::text::list;

#[derive(Encoded)]
pub struct Given {
    pub scales: Numbers,
    pub zeros: Option<Numbers>,
    pub axis: Option<i64>,
    pub block_size: u64,
}

#[derive(Encoded)]
pub struct Numbers {
    pub array: FileId,
    pub dtype: DType,
    pub count: u64,
}

impl Given {
    fn grid(&self, shape: &[u64], argument: &str, count: u64) -> Result<Grid> {
        // As in ONNX, a single value ignores the default axis. One that a caller wrote must exist.
        if count == 1 && self.axis.is_none() {
            return Ok(Grid::WHOLE);
        }
        let (given, rank) = (self.axis.unwrap_or(1), shape.len());
        let Some(axis) = resolve_axis(given, rank) else {
            let default = if self.axis.is_none() { " (the default)" } else { "" };
            return Err(error!(InvalidArgument, "axis is {given}{default}, but the tensor has {rank} axes."));
        };
        let mut sizes = shape.to_vec();
        let (grid, expected) = match self.block_size {
            _ if count == 1 => (Grid::WHOLE, 1),
            0 => (Grid::per_axis(shape, axis), shape[axis]),
            size => {
                sizes[axis] = sizes[axis].div_ceil(size);
                (Grid::blocked(shape, axis, size), dims::count(&sizes))
            }
        };
        if count != expected {
            let (shape, each) = (list(shape), if self.block_size > 0 { "block along" } else { "index of" });
            let error = error!(
                InvalidArgument,
                "{argument} has {count} values, but needs 1, or {expected}: one for each {each} axis {axis} of {shape}."
            );
            return Err(error.counts(expected, count));
        }
        Ok(grid)
    }

    pub fn weight(&self, codes: Codes, shape: &[u64]) -> Result<Weight> {
        codes.format.storage().require_real()?;
        let parameter = |argument, numbers: &Numbers| -> Result<Parameter> {
            let grid = self.grid(shape, argument, numbers.count)?;
            Ok(Parameter { values: Weight::plain(numbers.dtype, Origin::Dense(numbers.array.at(0))), grid })
        };
        let scale = parameter("scale", &self.scales)?;
        let zero = self.zeros.as_ref().map(|zeros| parameter("zeroPoint", zeros)).transpose()?;
        Ok(Weight::linear(codes, zero, scale))
    }
}
