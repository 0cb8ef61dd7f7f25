//! Sends one weight through every sink.

use fastrand::Rng;
use onnx_tensors::internals::analysis::alignment::Alignment;
use onnx_tensors::internals::analysis::{distance::distance, histogram::Histogram, overview::Overview};
use onnx_tensors::internals::analysis::{stats::stats, sweep::sweep};
use onnx_tensors::internals::base::{dims, error::Result, task::Task};
use onnx_tensors::internals::decode::read::{Form, read};
use onnx_tensors::internals::decode::selection::{Selection, SlicePart};
use onnx_tensors::internals::decode::weight::Weight;

/// A few bytes can describe a huge sparse tensor. No job visits more elements than this.
pub const MAX_ELEMENTS: u64 = 1 << 15;

fn random_slice(shape: &[u64], random: &mut Rng) -> Result<Selection> {
    let is_large = dims::count(shape) > MAX_ELEMENTS;
    let part = |&size: &u64| {
        let (start, step) = (random.i64(0..(size as i64).max(1)), random.u64(1..4));
        match random.u8(..4) {
            0 => SlicePart::Index(start),
            _ if is_large => SlicePart::Range { start, stop: start + 9, step },
            1 => SlicePart::Range { start: 0, stop: size as i64, step: 1 },
            _ => SlicePart::Range { start, stop: random.i64(start..=size as i64), step },
        }
    };
    Selection::new(shape, &shape.iter().map(part).collect::<Vec<_>>())
}

/// The start of the selection.
async fn floats(task: Task<'_>, weight: &Weight, selection: &Selection) -> Result<Vec<u8>> {
    let array = read(task, weight, selection, 0..MAX_ELEMENTS, Form::Float32, None).await?;
    task.host().bytes(array.at(0).range(4 * selection.count().min(MAX_ELEMENTS)))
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

async fn analyse(task: Task<'_>, weight: &Weight, slice: &Selection, random: &mut Rng) -> Result<()> {
    let stats = stats(task, weight, slice).await?;
    assert_eq!(stats.count, slice.count());
    assert!([stats.min_index, stats.max_index].iter().flatten().all(|&index| index < stats.count));
    sweep(task, weight, slice, &mut Histogram::new(5, stats.min.unwrap_or(0.0), stats.max.unwrap_or(0.0))?)
        .await?;
    let mut overview = Overview::new(&slice.shape(), random.u64(1..6), random.u64(1..6))?;
    sweep(task, weight, slice, &mut overview).await?;
    overview.finish(task.host()).map(drop)
}

pub async fn exercise(task: Task<'_>, weight: &Weight, shape: &[u64], random: &mut Rng) {
    let whole = Selection::whole(shape);
    let slice = random_slice(shape, random).unwrap_or_else(|_| whole.clone());
    if let (Ok(whole), Ok(part)) = (floats(task, weight, &whole).await, floats(task, weight, &slice).await) {
        check_slice(&whole, &part, &slice);
    }
    for form in [Form::Raw, Form::Carried].into_iter().filter(|_| weight.is_plain()) {
        read(task, weight, &slice, 0..MAX_ELEMENTS, form, None)
            .await
            .expect("stored values can always be read");
    }
    let skips_zeros = weight.codes.is_sparse() && weight.is_uniform();
    let selection = if random.bool() { &whole } else { &slice };
    if skips_zeros || selection.count() <= MAX_ELEMENTS {
        _ = analyse(task, weight, selection, random).await;
    }
    if whole.count() <= MAX_ELEMENTS
        && let Ok(figures) = distance(task, [weight, weight], Alignment::flat(whole.count())).await
    {
        assert_eq!(figures.max_abs_error, 0.0, "a weight differs from itself");
    }
}
