//! One tensor of a reference, and its partner in a candidate.

use super::conversion::{self, Conversion};
use super::pairing::Match;
use super::profile::Profiles;
use super::sides::{Side, Sides};
use crate::analysis::alignment::Alignment;
use crate::analysis::by_axis::{AxisErrors, ErrorByAxis};
use crate::analysis::distance::{ErrorOverview, Figures, Tolerance, distance_within};
use crate::analysis::overview::{Cells, Overview};
use crate::analysis::pair::{PairSink, Selected, sweep_pair};
use crate::base::collect::CollectVec;
use crate::base::encoding::{Encoded, Opaque};
use crate::base::error::{Code, Result};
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
    /// Each is of its own tensor's real shape, before any transposition. It is empty for a whole tensor.
    pub(crate) reference_slice: Vec<SlicePart>,
    pub(crate) candidate_slice: Vec<SlicePart>,
    pub(crate) reference_conversion: Option<Opaque<Conversion>>,
    pub(crate) candidate_conversion: Option<Opaque<Conversion>>,
}

pub fn loaders(models: [OpenModel; 2]) -> Sides<Loader> {
    Sides { reference: Loader::new(models[0]), candidate: Loader::new(models[1]) }
}

impl Pair {
    pub(super) fn of(found: &Match, profiles: &Profiles, conversions: &Sides<Option<Conversion>>) -> Self {
        let slice = |side: Side| found.pieces[side].slice(&profiles[side]);
        Self {
            reference: found.pieces.reference.tensor,
            candidate: found.pieces.candidate.tensor,
            transposed: found.orientation.is_transposed(),
            reference_slice: slice(Side::Reference),
            candidate_slice: slice(Side::Candidate),
            reference_conversion: conversions.reference.as_ref().map(Opaque::new),
            candidate_conversion: conversions.candidate.as_ref().map(Opaque::new),
        }
    }

    pub(super) fn ids(&self) -> Sides<usize> {
        Sides { reference: self.reference, candidate: self.candidate }
    }

    fn slices(&self) -> Sides<&[SlicePart]> {
        Sides { reference: &self.reference_slice, candidate: &self.candidate_slice }
    }

    fn conversion(&self, side: Side) -> Option<Conversion> {
        Sides { reference: &self.reference_conversion, candidate: &self.candidate_conversion }[side]
            .as_ref()
            .map(Opaque::get)
    }

    pub(super) fn conversion_names(&self) -> Vec<String> {
        Side::BOTH
            .into_iter()
            .filter_map(|side| self.conversion(side))
            .flat_map(|conversion| conversion.names)
            .collect_vec()
    }

    /// Fails if the caller is at fault. A broken tensor is left to the measuring.
    pub(super) fn check(&self, task: Task, loaders: &Sides<Loader>) -> Result<()> {
        self.align(task, loaders)
            .err()
            .filter(|error| error.code == Code::InvalidArgument)
            .map_or(Ok(()), Err)
    }

    /// Fails unless the two shapes fit.
    fn align(&self, task: Task, loaders: &Sides<Loader>) -> Result<Alignment> {
        let rearrangements = Sides::from_fn(|side| self.conversion(side)?.rearrangement);
        let select = |side: Side| {
            let entry = loaders[side].catalog.entry(task.host(), self.ids()[side])?;
            let shape = rearrangements[side]
                .as_ref()
                .map_or_else(|| entry.info.real_shape(), |new| new.shape.clone());
            let selection = entry.storage().and_then(|_| Selection::new(&shape, self.slices()[side]));
            selection.map_err(|error| error.in_tensor(&entry.info.name))
        };
        let mut alignment =
            Alignment::new([&select(Side::Reference)?, &select(Side::Candidate)?], self.transposed)?;
        for (index, side) in Side::BOTH.into_iter().enumerate() {
            rearrangements[side].iter().for_each(|rearrangement| alignment.rearrange(index, rearrangement));
        }
        Ok(alignment)
    }

    async fn load(
        &self,
        task: Task<'_>,
        loaders: &mut Sides<Loader>,
        is_whole: bool,
    ) -> Result<Sides<Values>> {
        // A transposed pair is read in one step, or else holds what it needs by itself.
        let access = if is_whole && !self.transposed { Access::Whole } else { Access::Slice };
        let mut load = async |side: Side| {
            conversion::load(
                task,
                &mut loaders[side],
                self.ids()[side],
                self.conversion(side).as_ref(),
                access,
            )
            .await
        };
        Ok(Sides { reference: load(Side::Reference).await?, candidate: load(Side::Candidate).await? })
    }

    /// It leaves arrays with the host, for the caller to free.
    pub(super) async fn measure(
        &self,
        task: Task<'_>,
        loaders: &mut Sides<Loader>,
        tolerance: Option<Tolerance>,
    ) -> Result<Figures> {
        let alignment = self.align(task, loaders)?.in_any_order();
        let values = self.load(task, loaders, true).await?;
        let weights = [&values.reference.weight, &values.candidate.weight];
        distance_within(task, weights, alignment, tolerance).await
    }

    /// Feeds a sink in a call that reads nothing else.
    async fn sweep(
        &self,
        task: Task<'_>,
        loaders: &mut Sides<Loader>,
        alignment: Alignment,
        is_whole: bool,
        sink: &mut dyn PairSink,
    ) -> Result<()> {
        let Sides { reference, candidate } = self.load(task, loaders, is_whole).await?;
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
    let loaders = &mut loaders(models);
    let mut alignment = pair.align(task, loaders)?;
    let selection = Selection::new(&alignment.shape, slice)?;
    let mut sink = ErrorOverview::new(Overview::new(&selection.shape(), rows, columns)?);
    if alignment.is_interleaved() {
        pair.sweep(task, loaders, alignment, true, &mut Selected { selection: &selection, sink: &mut sink })
            .await?;
    } else {
        alignment.slice(slice)?;
        pair.sweep(task, loaders, alignment, slice.is_empty(), &mut sink).await?;
    }
    sink.overview.finish(task.host())
}

/// The SQNR and the largest error at each index of an axis of the reference's part, as arrays of float64.
pub async fn error_by_axis(
    task: Task<'_>,
    models: [OpenModel; 2],
    pair: Pair,
    axis: i64,
) -> Result<AxisErrors> {
    let loaders = &mut loaders(models);
    let alignment = pair.align(task, loaders)?;
    let mut sink = ErrorByAxis::new(&alignment.shape, axis)?;
    pair.sweep(task, loaders, alignment, true, &mut sink).await?;
    sink.finish(task.host())
}
