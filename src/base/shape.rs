//! Shapes that may be partly unknown, and the types built on them.

use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure, error};
use crate::base::text::{list, shortened};
use std::fmt::{self, Display};

#[derive(Clone, Debug, Default, PartialEq, Encoded)]
pub struct Dim {
    /// A JavaScript number, so that any size it can hold passes through.
    pub size: Option<f64>,
    pub name: Option<String>,
    pub denotation: Option<String>,
}

/// `None` is an unknown rank.
#[derive(Clone, Debug, Default, PartialEq, Encoded)]
pub struct Shape(pub Option<Vec<Dim>>);

#[derive(Debug, Encoded)]
pub struct TensorType {
    pub dtype: DType,
    pub shape: Shape,
}

impl Display for Dim {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match (&self.name, self.size) {
            (Some(name), Some(size)) => write!(formatter, "{}={}", shortened(name.as_bytes()), size as u64),
            (Some(name), None) => formatter.write_str(&shortened(name.as_bytes())),
            (None, Some(size)) => (size as u64).fmt(formatter),
            (None, None) => formatter.write_str("?"),
        }
    }
}

impl Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0.as_deref().map_or("[...]".into(), list))
    }
}

impl Dim {
    /// A size beats a name, and of two names the first stays.
    fn merge(&self, other: &Dim) -> Option<Dim> {
        let name = match (self.size, other.size) {
            (Some(mine), Some(theirs)) if mine != theirs => return None,
            (Some(_), None) => self.name.as_ref(),
            (None, Some(_)) => other.name.as_ref(),
            _ => self.name.as_ref().or(other.name.as_ref()),
        };
        let denotation = self.denotation.as_ref().or(other.denotation.as_ref()).cloned();
        Some(Dim { size: self.size.or(other.size), name: name.cloned(), denotation })
    }

    fn broadcast(&self, other: &Dim) -> Option<Dim> {
        match (self.size, other.size) {
            (_, Some(1.0)) => Some(self.clone()),
            (Some(1.0), _) => Some(other.clone()),
            (None, None) if self.name != other.name => Some(Dim::default()),
            _ => self.merge(other),
        }
    }
}

impl Shape {
    pub fn merge(&self, other: &Shape) -> Result<Shape> {
        let (Some(mine), Some(theirs)) = (&self.0, &other.0) else {
            return Ok(if self.0.is_some() { self } else { other }.clone());
        };
        ensure!(mine.len() == theirs.len(), InvalidShape, "The shapes {self} and {other} differ in rank.");
        self.combine(other, mine, theirs, Dim::merge)
    }

    pub fn broadcast(&self, other: &Shape) -> Result<Shape> {
        match (&self.0, &other.0) {
            (Some(mine), Some(theirs)) => self.combine(other, mine, theirs, Dim::broadcast),
            _ => Ok(Shape(None)),
        }
    }

    /// Aligns the dims on the right. Those that only the longer shape has stay as they are.
    fn combine(
        &self,
        other: &Shape,
        mine: &[Dim],
        theirs: &[Dim],
        rule: fn(&Dim, &Dim) -> Option<Dim>,
    ) -> Result<Shape> {
        let mut dims = if mine.len() >= theirs.len() { mine } else { theirs }.to_vec();
        for (back, (a, b)) in mine.iter().rev().zip(theirs.iter().rev()).enumerate() {
            let axis = dims.len() - 1 - back;
            dims[axis] = rule(a, b).ok_or_else(|| {
                error!(
                    InvalidShape,
                    "The shapes {self} and {other} disagree on axis {axis}: {a} against {b}."
                )
            })?;
        }
        Ok(Shape(Some(dims)))
    }
}
