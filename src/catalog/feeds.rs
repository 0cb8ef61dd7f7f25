//! Checks what a caller feeds against what a model declares.

use crate::base::encoding::Encoded;
use crate::base::error::{Error, error};
use crate::base::shape::TensorType;
use crate::base::text::{Interner, list};

/// What a caller has, and what it should be. Its dtype may be one that ONNX lacks.
#[derive(Encoded)]
pub struct Feed {
    pub name: String,
    /// How messages speak of it.
    pub subject: String,
    pub expected: TensorType,
    pub dtype: String,
    pub shape: Vec<u64>,
}

/// Checks feeds together, so that a named dimension has one size in all of them.
pub fn check(feeds: &[Feed]) -> Vec<Error> {
    let mut checker = Checker::default();
    feeds.iter().for_each(|feed| checker.check(feed));
    checker.problems
}

/// Remembers the size that each named dimension was first given, and by which input and axis.
#[derive(Default)]
struct Checker {
    names: Interner,
    bound: Vec<(u64, String)>,
    problems: Vec<Error>,
}

impl Checker {
    fn check(&mut self, feed: &Feed) {
        let Feed { name, subject, expected, .. } = feed;
        let mut report = |error: Error| self.problems.push(error.in_tensor(name));
        if feed.dtype != expected.dtype.name() {
            report(error!(InvalidDtype, "{subject} is {}, but {} is expected.", feed.dtype, expected.dtype));
        }
        let Some(dims) = &expected.shape.0 else { return };
        let shapes = format!("Its shape is {}, against {}.", list(&feed.shape), expected.shape);
        if dims.len() != feed.shape.len() {
            let (found, expected) = (feed.shape.len(), dims.len());
            return report(error!(
                InvalidShape,
                "{subject} has rank {found}, but rank {expected} is expected. {shapes}"
            ));
        }
        for (axis, (dim, &found)) in dims.iter().zip(&feed.shape).enumerate() {
            let expectation = match (dim.size, &dim.name) {
                (Some(size), _) if size as u64 != found => format!("{} is expected", size as u64),
                // Some exporters name every unknown dimension "?", which does not make them equal.
                (None, Some(label)) if label != "?" => {
                    let id = self.names.id(label.as_bytes());
                    if id == self.bound.len() {
                        self.bound.push((found, format!("axis {axis} of \"{name}\"")));
                    }
                    match &self.bound[id] {
                        (size, place) if *size != found => format!("\"{label}\" is {size} on {place}"),
                        _ => continue,
                    }
                }
                _ => continue,
            };
            report(error!(
                InvalidShape,
                "{subject} has size {found} on axis {axis}, but {expectation}. {shapes}"
            ));
        }
    }
}
