//! How a parameter's values are spread over a weight's elements.

use super::constant::Constant;
use crate::catalog::info::Granularity;
use crate::decode::grid::Grid;
use crate::decode::weight::Parameter;

#[derive(Clone, Copy, PartialEq)]
pub struct Spread {
    pub grid: Grid,
    /// The same, as the listing describes it.
    pub granularity: Granularity,
    pub axis: Option<usize>,
    pub block_size: Option<u64>,
}

/// A parameter with its spread.
#[derive(Clone)]
pub struct Fitted {
    pub values: Constant,
    pub spread: Spread,
}

/// What an operator lets a parameter of more than one value run along.
#[derive(Clone, Copy, PartialEq)]
pub enum Along {
    Nothing,
    Axis(i8),
    /// A matrix's columns or rows: a vector, or the weight's shape with the other axis 1.
    Columns,
    Rows,
    /// `[directions]` or `[directions, columns]`.
    Directions,
}

impl Fitted {
    pub fn parameter(&self) -> Parameter {
        Parameter { values: self.values.weight.clone(), grid: self.spread.grid }
    }
}

impl Spread {
    pub const SINGLE: Self =
        Self { grid: Grid::WHOLE, granularity: Granularity::Tensor, axis: None, block_size: None };

    pub fn of_blocks(shape: &[u64], axis: usize, size: u64) -> Self {
        let grid = Grid::blocked(shape, axis, size);
        Self { grid, granularity: Granularity::Block, axis: Some(axis), block_size: Some(size) }
    }
}
