//! The requests that read values, whether those are a caller's or a model's.

use crate::analysis::by_axis::{AxisStats, StatsByAxis};
use crate::analysis::histogram::Histogram;
use crate::analysis::overview::{Cells, Overview};
use crate::analysis::stats::{self, Stats};
use crate::analysis::sweep::sweep;
use crate::base::dtype::DType;
use crate::base::encoding::{Encoded, Opaque};
use crate::base::error::Result;
use crate::base::host::{FileId, FileRange};
use crate::base::task::Task;
use crate::catalog::entry::Entry;
use crate::decode::gather;
use crate::decode::given::Given;
use crate::decode::read::{self, Form};
use crate::decode::selection::{Selection, SlicePart};
use crate::decode::weight::{Entries, Origin, Weight};
use crate::load::OpenModel;
use crate::load::values::{Access, Loader, Values};
use std::ops::Range;

#[derive(Encoded)]
pub enum Target {
    /// A sparse one has the positions of its `data`, and their number.
    Array {
        dtype: DType,
        shape: Vec<u64>,
        data: FileId,
        sparse: Option<(FileId, u64)>,
        quantization: Option<Given>,
    },
    /// A tensor of a model, as numbers, for a request that is its only reader.
    #[cfg(feature = "models")]
    Tensor { model: OpenModel, id: usize, stored: bool },
    #[cfg(feature = "models")]
    Loaded(Opaque<Values>),
}

#[derive(Encoded)]
pub struct Loaded {
    values: Opaque<Values>,
    text: Option<FileRange>,
    /// The share of the call that loading took.
    done: f32,
}

impl Target {
    /// Also gives what is left of the task. What the metadata shows to be wrong fails before anything is fetched.
    pub async fn select<'a>(
        self,
        task: Task<'a>,
        slice: &[SlicePart],
    ) -> Result<(Values, Selection, Task<'a>)> {
        let values = match self {
            #[cfg(feature = "models")]
            Self::Loaded(values) => values.get(),
            #[cfg(feature = "models")]
            Self::Tensor { model, id, stored } => {
                let entry = model.catalog.entry(task.host(), id)?;
                check_tensor(&entry, id, stored, true)?;
                let selection = Selection::new(&entry.info.shape_of(stored), slice)?;
                let access = if slice.is_empty() { Access::Whole } else { Access::Slice };
                let values = Loader::new(model).values(task, id, &entry, stored, access).await?;
                return Ok((values, selection, task.part(Loader::share(&entry), 1.0)));
            }
            Self::Array { dtype, shape, data, sparse, quantization } => {
                let entries = sparse.map(|(positions, nnz)| Entries {
                    values: data.at(0),
                    positions: positions.at(0),
                    nnz,
                });
                let stored = Weight::plain(dtype, entries.map_or(Origin::Dense(data.at(0)), Origin::Sparse));
                let weight = quantization
                    .map(|given| given.weight(stored.codes, &shape))
                    .transpose()?
                    .unwrap_or(stored);
                Values { weight, shape, ranges: Vec::new(), text: None }
            }
        };
        Selection::new(&values.shape, slice).map(|selection| (values, selection, task))
    }
}

/// Tells the host what later requests will read, which take these tensors whole and in this order.
pub async fn expect(task: Task<'_>, model: OpenModel, ids: &[usize], stored: bool) -> Result<()> {
    let mut loader = Loader::new(model);
    for &id in ids {
        task.pause().await?;
        loader.expect(task, &model.catalog.entry(task.host(), id)?.weight(id, stored)?).await?;
    }
    task.pause().await
}

/// Fails as loading would for what the metadata shows, before anything is allocated or fetched.
pub fn check_tensor(entry: &Entry, id: usize, stored: bool, as_numbers: bool) -> Result<()> {
    let dtype = entry.weight(id, stored)?.codes.format.storage();
    if as_numbers { dtype.require_real() } else { Ok(()) }
}

pub async fn load(
    task: Task<'_>,
    model: OpenModel,
    id: usize,
    stored: bool,
    is_whole: bool,
) -> Result<Loaded> {
    let (entry, access) =
        (model.catalog.entry(task.host(), id)?, if is_whole { Access::Whole } else { Access::Slice });
    let values = Loader::new(model).values(task, id, &entry, stored, access).await?;
    Ok(Loaded { text: values.text, values: Opaque::new(&values), done: Loader::share(&entry) })
}

pub async fn read(
    task: Task<'_>,
    target: Target,
    slice: &[SlicePart],
    range: Range<u64>,
    form: Form,
    out: Option<FileId>,
) -> Result<FileId> {
    let (values, selection, task) = target.select(task, slice).await?;
    // What is copied as it is goes straight to the result, and gains nothing from being read ahead.
    if selection.is_whole()
        && range.start == 0
        && range.end >= selection.count()
        && !read::is_verbatim(&values.weight, form)
    {
        values.expect(task);
    }
    read::read(task, &values.weight, &selection, range, form, out).await
}

/// With `bins`, also a histogram from the minimum to the maximum, which takes a second pass.
pub async fn stats(
    task: Task<'_>,
    target: Target,
    slice: &[SlicePart],
    bins: Option<u64>,
) -> Result<(Stats, Option<FileId>)> {
    let (values, selection, task) = target.select(task, slice).await?;
    let pass = |from, to| {
        if selection.is_whole() {
            values.expect(task);
        }
        task.part(from, to)
    };
    let stats =
        stats::stats(pass(0.0, if bins.is_some() { 0.5 } else { 1.0 }), &values.weight, &selection).await?;
    let Some(bins) = bins else { return Ok((stats, None)) };
    let mut histogram = Histogram::new(bins, stats.min.unwrap_or(0.0), stats.max.unwrap_or(0.0))?;
    sweep(pass(0.5, 1.0), &values.weight, &selection, &mut histogram).await?;
    Ok((stats, Some(histogram.finish(task.host())?)))
}

pub async fn overview(
    task: Task<'_>,
    target: Target,
    slice: &[SlicePart],
    (rows, columns): (u64, u64),
) -> Result<Cells> {
    let (values, selection, task) = target.select(task, slice).await?;
    let mut overview = Overview::new(&selection.shape(), rows, columns)?;
    if selection.is_whole() {
        values.expect(task);
    }
    sweep(task, &values.weight, &selection, &mut overview).await?;
    overview.finish(task.host())
}

pub async fn stats_by_axis(task: Task<'_>, target: Target, axis: i64) -> Result<AxisStats> {
    let (values, selection, task) = target.select(task, &[]).await?;
    let mut sink = StatsByAxis::new(&values.shape, axis)?;
    values.expect(task);
    sweep(task, &values.weight, &selection, &mut sink).await?;
    sink.finish(task.host())
}

pub async fn gather(
    task: Task<'_>,
    target: Target,
    axis: i64,
    indices: &[i64],
    out: Option<FileId>,
) -> Result<FileId> {
    let (values, _, task) = target.select(task, &[]).await?;
    gather::gather(task, &values.weight, &values.shape, (axis, indices), out).await
}
