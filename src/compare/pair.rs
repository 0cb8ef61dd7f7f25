//! One tensor of a reference, and its partner in a candidate.

use crate::analysis::distance::ErrorOverview;
use crate::analysis::overview::{Cells, Overview};
use crate::analysis::pair::sweep_pair;
use crate::base::encoding::encoded;
use crate::base::error::{Result, ensure};
use crate::base::task::Task;
use crate::base::text::list;
use crate::decode::selection::{Selection, SlicePart};
use crate::load::OpenModel;
use crate::load::values::{Access, Loader, Values};

/// A transposed pair is read in blocks, which cut across rows. Up to this size it is fetched once instead.
const TRANSPOSED_IN_MEMORY_BYTES: u64 = 128 << 20;

/// Two tensors that hold the same weight.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Pair {
    /// An id in the reference.
    pub reference: usize,
    /// An id in the candidate.
    pub candidate: usize,
    /// The candidate's last two axes are swapped against the reference's.
    pub transposed: bool,
}

encoded!(struct Pair { reference, candidate, transposed });

impl Pair {
    pub(super) async fn load(
        &self,
        task: Task<'_>,
        loaders: &mut [Loader; 2],
        is_whole: bool,
    ) -> Result<[Values; 2]> {
        let access = match (is_whole, self.transposed) {
            (true, true) => Access::Scattered(TRANSPOSED_IN_MEMORY_BYTES),
            (true, false) => Access::Whole,
            _ => Access::Slice,
        };
        let side = async |loader: &mut Loader, id| {
            let entry = loader.catalog.entry(task.host(), id)?;
            let values = match entry.unresolved_error() {
                Some(error) => Err(error),
                None => loader.values(task.part(0.0, 0.0), id, &entry, false, access).await,
            };
            values.map_err(|error| error.in_tensor(&entry.info.name))
        };
        Ok([side(&mut loaders[0], self.reference).await?, side(&mut loaders[1], self.candidate).await?])
    }

    /// Refuses a caller's pair whose shapes differ in more than leading axes of size 1.
    fn check_shapes(&self, task: Task, models: [OpenModel; 2]) -> Result<()> {
        let reference = models[0].catalog.entry(task.host(), self.reference)?.info.real_shape();
        let candidate = models[1].catalog.entry(task.host(), self.candidate)?.info.real_shape();
        let mut turned = candidate.clone();
        if let (true, [.., rows, columns]) = (self.transposed, &mut turned[..]) {
            std::mem::swap(rows, columns);
        }
        let significant =
            |shape: &[u64]| shape.iter().copied().skip_while(|&size| size == 1).collect::<Vec<_>>();
        let fits = significant(&reference) == significant(&turned);
        ensure!(
            fits,
            InvalidArgument,
            "pair has the shapes {} and {}, which do not fit.",
            list(&reference),
            list(&candidate)
        );
        Ok(())
    }
}

/// An overview of candidate minus reference, in a slice of the reference's shape.
pub async fn error_overview(
    task: Task<'_>,
    models: [OpenModel; 2],
    pair: Pair,
    slice: &[SlicePart],
    (rows, columns): (u64, u64),
) -> Result<Cells> {
    pair.check_shapes(task, models)?;
    let [reference, candidate] = pair.load(task, &mut models.map(Loader::new), slice.is_empty()).await?;
    let selection = Selection::new(&reference.shape, slice)?;
    let mut sink = ErrorOverview::new(Overview::new(&selection.shape(), rows, columns)?);
    sweep_pair(task, [&reference.weight, &candidate.weight], &selection, pair.transposed, &mut sink).await?;
    sink.overview.finish(task.host())
}
