//! Checks what a caller feeds against what a model declares.

use crate::base::encoding::Encoded;
use crate::base::error::{Error, error};
use crate::base::shape::TensorType;
use crate::base::text::{ByName, list};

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
    let (mut problems, mut named_sizes) = (Vec::new(), ByName::default());
    for feed in feeds {
        check_one(feed, &mut named_sizes, &mut |error| problems.push(error.in_tensor(&feed.name)));
    }
    problems
}

/// `named_sizes` has the size that each named dimension was first given, and by which input and axis.
fn check_one(feed: &Feed, named_sizes: &mut ByName<(u64, String)>, report: &mut dyn FnMut(Error)) {
    let Feed { name, subject, expected, dtype, shape } = feed;
    if dtype != expected.dtype.name() {
        report(error!(InvalidDtype, "{subject} is {dtype}, but {} is expected.", expected.dtype));
    }
    let Some(dims) = &expected.shape.0 else { return };
    let mismatch = |found: String, wanted: String| {
        let (shape, expected) = (list(shape), &expected.shape);
        error!(InvalidShape, "{subject} has {found}, but {wanted}. Its shape is {shape}, against {expected}.")
    };
    if dims.len() != shape.len() {
        return report(mismatch(format!("rank {}", shape.len()), format!("rank {} is expected", dims.len())));
    }
    for (axis, (dim, &found)) in dims.iter().zip(shape).enumerate() {
        let wanted = match (dim.size, &dim.name) {
            (Some(size), _) if size as u64 != found => format!("{} is expected", size as u64),
            // Some exporters name every unknown dimension "?", which does not make them equal.
            (None, Some(label)) if label != "?" => {
                let first_use = || (found, format!("axis {axis} of \"{name}\""));
                match named_sizes.get_or_insert(label.as_bytes(), first_use) {
                    (size, given_by) if *size != found => format!("\"{label}\" is {size} on {given_by}"),
                    _ => continue,
                }
            }
            _ => continue,
        };
        report(mismatch(format!("size {found} on axis {axis}"), wanted));
    }
}
