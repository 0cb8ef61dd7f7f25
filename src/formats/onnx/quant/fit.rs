//! Finds the [`Spread`] of a parameter from its shape and the weight's.

use super::constant::{Constant, broadcast_grid};
use super::failure::invalid;
use super::spread::{Along, Spread};
use super::subject::Subject;
use crate::base::dims::{self, resolve_axis};
use crate::base::error::Result;
use crate::catalog::info::Granularity;
use crate::decode::grid::Grid;

fn axis_of(shape: &[u64], axis: i64) -> Result<usize> {
    resolve_axis(axis, shape.len())
        .ok_or_else(|| invalid!("The axis is {axis}, but the weight has {} axes.", shape.len()))
}

impl Spread {
    /// For a grid over a reshaped weight. Its groups are blocks of a stored axis if they divide one.
    fn of_reshaped(stored: &[u64], grid: Grid) -> Self {
        if grid == Grid::WHOLE {
            return Self::SINGLE;
        }
        let size = grid.group / grid.row;
        let axis = (0..stored.len()).find(|&axis| dims::count(&stored[axis + 1..]) == grid.row);
        let axis = axis.filter(|&axis| stored[axis].is_multiple_of(size));
        Self { grid, granularity: Granularity::Block, axis, block_size: Some(size) }
    }

    /// A parameter with one value for each index of the consumer's `axis`.
    pub fn per_axis(subject: &Subject, parameter: &Constant, axis: i64) -> Result<Self> {
        let stored_axis = subject.view.stored_axis(axis)?;
        let shape = if stored_axis.is_some() { subject.shape.to_vec() } else { subject.ordered_shape()? };
        let axis = stored_axis.map_or_else(|| axis_of(&shape, axis), Ok)?;
        let (length, grid) = (shape[axis], Grid::per_axis(&shape, axis));
        if parameter.count() != length {
            return Err(parameter.wrong_shape(&format!("1 value, or {length} for axis {axis} of the weight")));
        }
        Ok(match stored_axis {
            Some(_) => Self { grid, granularity: Granularity::Axis, axis: stored_axis, block_size: None },
            None => Self::of_reshaped(subject.shape, grid),
        })
    }

    /// A parameter of the shape `shape`, but with one value for each `size` indices of `axis`. Without a
    /// size, one block spans the axis.
    pub fn blocks_of(shape: &[u64], parameter: &Constant, axis: i64, size: Option<u64>) -> Result<Self> {
        let (axis, mut expected) = (axis_of(shape, axis)?, shape.to_vec());
        let size = size.unwrap_or(shape[axis].max(1));
        expected[axis] = expected[axis].div_ceil(size);
        parameter.require_shape(&expected)?;
        Ok(Self::of_blocks(shape, axis, size))
    }

    /// The same, for the shape in which the consumer sees the weight.
    pub fn blocks(subject: &Subject, parameter: &Constant, axis: i64, size: Option<u64>) -> Result<Self> {
        let shape = subject.ordered_shape()?;
        let spread = Self::blocks_of(&shape, parameter, axis, size)?;
        Ok(if shape == subject.shape { spread } else { Self::of_reshaped(subject.shape, spread.grid) })
    }

    /// A parameter that broadcasts against the weight, as in a Mul.
    pub fn broadcast(subject: &Subject, parameter: &Constant) -> Option<Self> {
        match parameter.shape.iter().rev().position(|&length| length == parameter.count()) {
            // The result would have more axes than the view tracks.
            _ if subject.view.has_rank_below(parameter.shape.len()) => None,
            _ if parameter.count() == 1 => Some(Self::SINGLE),
            Some(from_end) => Self::per_axis(subject, parameter, -1 - from_end as i64).ok(),
            None => {
                let grid = broadcast_grid(&subject.view.ordered_shape()?, &parameter.shape)?;
                Some(Self::of_reshaped(subject.shape, grid))
            }
        }
    }

    pub fn along(subject: &Subject, parameter: &Constant, along: Along) -> Result<Self> {
        let count = parameter.count();
        match (along, &parameter.shape[..]) {
            _ if count == 1 => Ok(Self::SINGLE),
            (Along::Axis(axis), [_]) => Self::per_axis(subject, parameter, axis.into()),
            (Along::Directions, [_]) => Self::per_axis(subject, parameter, 0),
            (Along::Directions, &[directions, columns]) => {
                Self::blocks(subject, &parameter.clone().reshaped(vec![directions, 1, columns]), 1, None)
            }
            (Along::Columns, &[.., columns]) if columns == count => Self::per_axis(subject, parameter, -1),
            (Along::Rows, &[rows] | &[.., rows, 1]) if rows == count => {
                Self::per_axis(subject, parameter, -2)
            }
            (Along::Columns, _) => Self::blocks(subject, parameter, -2, None),
            (Along::Rows, _) => Self::blocks(subject, parameter, -1, None),
            (Along::Nothing, _) => Err(parameter.wrong_shape("a single value")),
            _ => Err(parameter.wrong_shape("a single value or a vector")),
        }
    }
}
