//! One tensor of a reference, and its partner in a candidate.

use crate::analysis::alignment::Alignment;
use crate::analysis::by_axis::ErrorByAxis;
use crate::analysis::distance::{ErrorOverview, Figures, distance};
use crate::analysis::overview::{Cells, Overview};
use crate::analysis::pair::{PairSink, sweep_pair};
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::FileId;
use crate::base::task::Task;
use crate::decode::selection::{Selection, SlicePart};
use crate::load::OpenModel;
use crate::load::values::{Access, Loader, Values};

/// Two tensors, or parts of them, that hold the same weight.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Pair {
    /// An id in the reference.
    pub reference: usize,
    /// An id in the candidate.
    pub candidate: usize,
    /// The candidate's last two axes are swapped against the reference's.
    pub transposed: bool,
    /// The reference's part and the candidate's, each of its own real shape and before any transposition.
    pub(crate) slices: Option<(Vec<SlicePart>, Vec<SlicePart>)>,
}

impl Pair {
    /// Fails unless the two shapes fit.
    fn align(&self, task: Task, loaders: &[Loader; 2]) -> Result<Alignment> {
        let (first, second) = self.slices.as_ref().map_or((&[][..], &[][..]), |(a, b)| (a, b));
        let select = |loader: &Loader, id, slice| {
            let entry = loader.catalog.entry(task.host(), id)?;
            let selection = entry.storage().and_then(|_| Selection::new(&entry.info.real_shape(), slice));
            selection.map_err(|error| error.in_tensor(&entry.info.name))
        };
        let sides =
            [&select(&loaders[0], self.reference, first)?, &select(&loaders[1], self.candidate, second)?];
        Alignment::new(sides, self.transposed)
    }

    async fn load(&self, task: Task<'_>, loaders: &mut [Loader; 2], is_whole: bool) -> Result<[Values; 2]> {
        // A transposed pair is read in one step, or else holds what it needs by itself.
        let access = if is_whole && !self.transposed { Access::Whole } else { Access::Slice };
        let side = async |loader: &mut Loader, id| {
            let entry = loader.catalog.entry(task.host(), id)?;
            let values = loader.values(task.part(0.0, 0.0), id, &entry, false, access).await;
            values.map_err(|error| error.in_tensor(&entry.info.name))
        };
        Ok([side(&mut loaders[0], self.reference).await?, side(&mut loaders[1], self.candidate).await?])
    }

    /// It leaves arrays with the host, for the caller to free.
    pub(super) async fn measure(&self, task: Task<'_>, loaders: &mut [Loader; 2]) -> Result<Figures> {
        let alignment = self.align(task, loaders)?;
        let [reference, candidate] = self.load(task, loaders, true).await?;
        distance(task, [&reference.weight, &candidate.weight], alignment).await
    }

    /// Feeds a sink in a call that reads nothing else.
    async fn sweep(
        &self,
        task: Task<'_>,
        loaders: &mut [Loader; 2],
        alignment: Alignment,
        is_whole: bool,
        sink: &mut dyn PairSink,
    ) -> Result<()> {
        let [reference, candidate] = self.load(task, loaders, is_whole).await?;
        if alignment.is_whole && !self.transposed {
            reference.expect(task);
            candidate.expect(task);
        }
        sweep_pair(task, [&reference.weight, &candidate.weight], alignment, sink).await
    }
}

/// An overview of candidate minus reference, in a slice of the shape of the reference's part.
pub async fn error_overview(
    task: Task<'_>,
    models: [OpenModel; 2],
    pair: Pair,
    slice: &[SlicePart],
    (rows, columns): (u64, u64),
) -> Result<Cells> {
    let loaders = &mut models.map(Loader::new);
    let mut alignment = pair.align(task, loaders)?;
    alignment.slice(slice)?;
    let mut sink = ErrorOverview::new(Overview::new(&alignment.shape, rows, columns)?);
    pair.sweep(task, loaders, alignment, slice.is_empty(), &mut sink).await?;
    sink.overview.finish(task.host())
}

/// The SQNR and the largest error at each index of an axis of the reference's part, as arrays of float64.
pub async fn error_by_axis(
    task: Task<'_>,
    models: [OpenModel; 2],
    pair: Pair,
    axis: i64,
) -> Result<Vec<FileId>> {
    let loaders = &mut models.map(Loader::new);
    let alignment = pair.align(task, loaders)?;
    let mut sink = ErrorByAxis::new(&alignment.shape, axis)?;
    pair.sweep(task, loaders, alignment, true, &mut sink).await?;
    sink.finish(task.host())
}
