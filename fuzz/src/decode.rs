//! Sends one weight through every sink.

use crate::host::{Inputs, run};
use fastrand::Rng;
use onnx_tensors::analysis::{compare::Distance, histogram::Histogram, overview::Overview};
use onnx_tensors::analysis::{stats::Tally, sweep::Sweep, trouble::Trouble};
use onnx_tensors::base::dims;
use onnx_tensors::base::error::Result;
use onnx_tensors::decode::read::{Form, Read};
use onnx_tensors::decode::selection::{Part, Selection};
use onnx_tensors::decode::weight::Weight;

/// A few bytes can describe a huge sparse tensor. No job visits more elements than this.
pub const MAX_ELEMENTS: u64 = 1 << 15;

fn random_slice(shape: &[u64], random: &mut Rng) -> Result<Selection> {
    let is_large = dims::count(shape) > MAX_ELEMENTS;
    let part = |&size: &u64| {
        let (start, step) = (random.i64(0..(size as i64).max(1)), random.u64(1..4));
        match random.u8(..4) {
            0 => Part::Index(start),
            _ if is_large => Part::Range { start, stop: start + 9, step },
            1 => Part::Range { start: 0, stop: size as i64, step: 1 },
            _ => Part::Range { start, stop: random.i64(start..=size as i64), step },
        }
    };
    Selection::new(shape, &shape.iter().map(part).collect::<Vec<_>>())
}

/// Reads the start of the selection.
fn read(weight: &Weight, inputs: &Inputs, selection: &Selection, form: Form) -> Result<Vec<u8>> {
    let (dtype, count) = (weight.codes.format.storage(), selection.count().min(MAX_ELEMENTS));
    let length = match form {
        Form::Float32 => 4 * count,
        Form::Raw => dtype.byte_length(count),
        Form::Carried => dtype.byte_length(count).max(dtype.carrier().byte_length(count)),
    };
    Ok(run(Read::new(weight, selection, 0..count, form)?, inputs, &[length])?.1.remove(0))
}

/// A slice must hold the values that the whole holds at its places.
fn check_slice(whole: &[u8], part: &[u8], slice: &Selection) {
    let part = part.as_chunks().0;
    for (position, &bytes) in whole.as_chunks().0.iter().enumerate().take(512) {
        if let Some(&found) = slice.locate(position as u64).and_then(|place| part.get(place as usize)) {
            let [expected, found] = [bytes, found].map(f32::from_le_bytes);
            assert!(expected == found || expected.is_nan() && found.is_nan(), "at {position}");
        }
    }
}

fn analyse(weight: &Weight, inputs: &Inputs, slice: &Selection, random: &mut Rng) -> Result<()> {
    let (stats, _) = run(Sweep::new(weight, slice.clone(), Tally::default())?, inputs, &[])?;
    assert_eq!(stats.count, slice.count() as f64);
    let histogram = Histogram::new(5, stats.min.unwrap_or(0.0), stats.max.unwrap_or(0.0))?;
    run(Sweep::new(weight, slice.clone(), histogram)?, inputs, &[5 * 8])?;
    let (shape, rows, columns) = (slice.shape(), random.u64(1..6), random.u64(1..6));
    let overview = Overview::new(&shape, rows, columns)?;
    run(Sweep::new(weight, slice.clone(), overview)?, inputs, &[4 * rows * columns; 5]).map(drop)
}

/// `forms` are those to try besides float32.
pub fn exercise(weight: &Weight, inputs: &Inputs, shape: &[u64], forms: &[Form], random: &mut Rng) {
    let whole = Selection::whole(shape);
    let slice = random_slice(shape, random).unwrap_or_else(|_| whole.clone());
    if let [Ok(whole), Ok(part)] = [&whole, &slice].map(|some| read(weight, inputs, some, Form::Float32)) {
        check_slice(&whole, &part, &slice);
    }
    for &form in forms {
        read(weight, inputs, &slice, form).expect("stored values can always be read");
    }
    let skips_zeros = weight.codes.is_sparse() && weight.is_uniform();
    let affordable = |selection: &&Selection| skips_zeros || selection.count() <= MAX_ELEMENTS;
    if let Some(selection) = Some(if random.bool() { &whole } else { &slice }).filter(affordable) {
        _ = analyse(weight, inputs, selection, random);
    }
    if affordable(&&whole)
        && let Ok(Some(job)) = Trouble::sweep(weight, whole.count())
    {
        _ = run(job, inputs, &[]);
    }
    if let Some(largest) = measure([weight, weight], inputs, shape, false) {
        assert_eq!(largest, 0.0, "a weight differs from itself");
    }
    if matches!(shape, [.., rows, columns] if rows == columns) {
        measure([weight, weight], inputs, shape, true);
    }
}

/// The largest difference between two weights, unless they are large or cannot be read.
pub fn measure(weights: [&Weight; 2], inputs: &Inputs, shape: &[u64], transposed: bool) -> Option<f64> {
    let job =
        Distance::sweep(weights, shape, transposed).ok().filter(|_| dims::count(shape) <= MAX_ELEMENTS)?;
    Some(run(job, inputs, &[]).ok()?.0.max_abs_error)
}
