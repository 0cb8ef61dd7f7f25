//! Work that goes in steps.

use super::host::JsHost;
use super::listing::Listing;
use super::{Returned, sizes, to_js};
use crate::analysis::compare::{Distance, ErrorOverview};
use crate::analysis::histogram::Histogram;
use crate::analysis::overview::Overview;
use crate::analysis::pair::PairSweep;
use crate::analysis::stats::Tally;
use crate::analysis::sweep::Sweep;
use crate::analysis::trouble::Trouble;
use crate::array::indices::Linearize;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::job::{self, Host, Needs, Progress};
use crate::decode::read::{Form, Read};
use crate::decode::selection::{Part, Selection};
use crate::decode::weight::Weight;
use crate::formats::onnx::tensor::unpack::Unpack;
use crate::model::storage::{numbers, unseal};
use serde::Serialize;
use wasm_bindgen::prelude::*;

/// A [`job::Job`] of any output.
pub trait AnyJob {
    fn plan(&self, needs: &mut Needs);
    fn step(&mut self, host: &dyn Host) -> Result<Progress>;
    fn finish(self: Box<Self>, host: &dyn Host) -> Result<JsValue>;
}

impl<J: job::Job<Output: Serialize>> AnyJob for J {
    fn plan(&self, needs: &mut Needs) {
        job::Job::plan(self, needs);
    }

    fn step(&mut self, host: &dyn Host) -> Result<Progress> {
        job::Job::step(self, host)
    }

    fn finish(self: Box<Self>, host: &dyn Host) -> Result<JsValue> {
        job::Job::finish(*self, host).map(|output| to_js(&output))
    }
}

/// Jobs cross as bare handles. A wasm-bindgen class would register each with the garbage
/// collector, which costs more than reading a small tensor does.
type Handle = *mut Box<dyn AnyJob>;

fn start(job: impl AnyJob + 'static) -> Returned<usize> {
    let boxed: Box<dyn AnyJob> = Box::new(job);
    Ok(Box::into_raw(Box::new(boxed)) as usize)
}

/// The bytes that the next step will read, as slot, start and end.
#[wasm_bindgen]
pub fn plan(job: usize) -> Vec<f64> {
    let mut needs = Needs::default();
    // SAFETY: `js/engine/jobs.ts` uses a handle only between its start and its end.
    unsafe { &*(job as Handle) }.plan(&mut needs);
    numbers(needs.merged().as_flattened())
}

/// Returns the share that is done, which is 1 only at the end.
#[wasm_bindgen]
pub fn step(job: usize, host: &JsHost) -> Returned<f64> {
    // SAFETY: as in `plan`.
    let progress = unsafe { &mut *(job as Handle) }.step(host)?;
    Ok(if progress.is_finished() {
        1.0
    } else {
        (progress.done as f64 / progress.total as f64).min(1.0 - f64::EPSILON)
    })
}

/// Ends a job, and gives its result if there is a host to finish it on.
#[wasm_bindgen]
pub fn end(job: usize, host: Option<JsHost>) -> Returned<JsValue> {
    // SAFETY: as in `plan`, and it ends each job once.
    let job = unsafe { Box::from_raw(job as Handle) };
    host.map_or(Ok(JsValue::UNDEFINED), |host| Ok(job.finish(&host)?))
}

/// A slice is three numbers an axis: a start, a stop and a step, which is 0 for a single index.
fn select(shape: &[f64], slice: &[f64]) -> Result<Selection> {
    let part = |&[start, stop, step]: &[f64; 3]| match step as u64 {
        0 => Part::Index(start as i64),
        step => Part::Range { start: start as i64, stop: stop as i64, step },
    };
    Selection::new(&sizes(shape), &slice.as_chunks().0.iter().map(part).collect::<Vec<_>>())
}

#[wasm_bindgen(js_name = sliceShape)]
pub fn slice_shape(shape: &[f64], slice: &[f64]) -> Returned<Vec<f64>> {
    Ok(numbers(&select(shape, slice)?.shape()))
}

#[wasm_bindgen(js_name = startOpen)]
pub fn start_open(size: f64) -> Returned<usize> {
    start(Listing::new(size as u64))
}

#[wasm_bindgen(js_name = startUnpack)]
pub fn start_unpack(dtype: i32, shape: &[f64], fields: &[u8]) -> Returned<usize> {
    start(Unpack::new(DType::from_id(dtype)?, sizes(shape), unseal(fields)?)?)
}

#[wasm_bindgen(js_name = startLinearize)]
pub fn start_linearize(shape: &[f64], dtype: i32, indices_shape: &[f64]) -> Returned<usize> {
    start(Linearize::new(sizes(shape), DType::from_id(dtype)?, &sizes(indices_shape)))
}

/// `form` is 0 for float32, 1 for the raw layout and 2 for the dtype's carrier.
#[wasm_bindgen(js_name = startRead)]
pub fn start_read(
    weight: &[u8],
    shape: &[f64],
    slice: &[f64],
    from: f64,
    count: f64,
    form: usize,
) -> Returned<usize> {
    let (range, form) =
        (from as u64..from as u64 + count as u64, [Form::Float32, Form::Raw, Form::Carried][form]);
    start(Read::new(&unseal(weight)?, &select(shape, slice)?, range, form)?)
}

#[wasm_bindgen(js_name = startStats)]
pub fn start_stats(weight: &[u8], shape: &[f64], slice: &[f64]) -> Returned<usize> {
    start(Sweep::new(&unseal(weight)?, select(shape, slice)?, Tally::default())?)
}

#[wasm_bindgen(js_name = checkBins)]
pub fn check_bins(bins: f64) -> Returned<()> {
    Ok(Histogram::check(bins as u64)?)
}

#[wasm_bindgen(js_name = startHistogram)]
pub fn start_histogram(
    weight: &[u8],
    shape: &[f64],
    slice: &[f64],
    bins: f64,
    min: f64,
    max: f64,
) -> Returned<usize> {
    start(Sweep::new(&unseal(weight)?, select(shape, slice)?, Histogram::new(bins as u64, min, max)?)?)
}

#[wasm_bindgen(js_name = overviewSize)]
pub fn overview_size(shape: &[f64], rows: f64, columns: f64) -> Returned<Vec<f64>> {
    let (rows, columns) = Overview::size(&sizes(shape), rows as u64, columns as u64)?;
    Ok(numbers(&[rows, columns]))
}

#[wasm_bindgen(js_name = startOverview)]
pub fn start_overview(
    weight: &[u8],
    shape: &[f64],
    slice: &[f64],
    rows: f64,
    columns: f64,
) -> Returned<usize> {
    let selection = select(shape, slice)?;
    let overview = Overview::new(&selection.shape(), rows as u64, columns as u64)?;
    start(Sweep::new(&unseal(weight)?, selection, overview)?)
}

/// Returns 0 if the weight can hold no troubling value.
#[wasm_bindgen(js_name = startTrouble)]
pub fn start_trouble(weight: &[u8], shape: &[f64]) -> Returned<usize> {
    Trouble::sweep(&unseal(weight)?, crate::base::dims::count(&sizes(shape)))?.map_or(Ok(0), start)
}

/// The candidate's slots are moved up by `shift`, out of the way of the reference's.
fn weights(reference: &[u8], candidate: &[u8], shift: u32) -> Result<[Weight; 2]> {
    let mut candidate: Weight = unseal(candidate)?;
    candidate.visit_slots(&mut |slot| *slot += shift);
    Ok([unseal(reference)?, candidate])
}

#[wasm_bindgen(js_name = startDistance)]
pub fn start_distance(
    reference: &[u8],
    candidate: &[u8],
    shift: u32,
    transposed: bool,
    shape: &[f64],
) -> Returned<usize> {
    start(Distance::sweep(weights(reference, candidate, shift)?.each_ref(), &sizes(shape), transposed)?)
}

#[wasm_bindgen(js_name = startErrorOverview)]
pub fn start_error_overview(
    reference: &[u8],
    candidate: &[u8],
    shift: u32,
    transposed: bool,
    shape: &[f64],
    slice: &[f64],
    cells: &[f64],
) -> Returned<usize> {
    let selection = select(shape, slice)?;
    let sink = ErrorOverview::new(Overview::new(&selection.shape(), cells[0] as u64, cells[1] as u64)?);
    start(PairSweep::new(weights(reference, candidate, shift)?.each_ref(), &selection, transposed, sink)?)
}
