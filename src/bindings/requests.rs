//! What JavaScript can ask for about models. After a change, run `npm run generate`.

use super::protocol::requests;
use super::reads::{self, Loaded, Target};
use crate::analysis::by_axis::{AxisErrors, AxisStats};
use crate::analysis::overview::{Cells, Overview};
use crate::base::collect::CollectVec;
use crate::base::host::{File, FileId};
use crate::catalog::Opened;
use crate::catalog::location;
use crate::compare::names::stem;
use crate::compare::pair::{Pair, error_by_axis, error_overview};
use crate::compare::{Comparison, Options, compare};
use crate::decode::gather;
use crate::decode::selection::SlicePart;
use crate::formats;
use crate::load::OpenModel;
use crate::load::files::{Files, SideFile, side_files};
use crate::load::stored::StoredTensor;
use crate::validate::{Diagnostic, validate};

type Sizes = Vec<u64>;
type Slice = Vec<SlicePart>;

pub const TABLE: u32 = 1;

requests! { task, host;
    // Values, of a model's tensor.
    overview(target: Target, slice: Slice, size: (u64, u64)) -> Cells = reads::overview(task, target, &slice, size).await?;
    stats_by_axis(target: Target, axis: i64) -> AxisStats = reads::stats_by_axis(task, target, axis).await?;
    gather(target: Target, axis: i64, indices: Vec<i64>, out: Option<FileId>) -> FileId =
        reads::gather(task, target, axis, &indices, out).await?;
    gather_shape(shape: Sizes, axis: i64, count: u64) -> (Sizes, usize) = gather::result_shape(&shape, axis, count)?;
    check_overview(shape: Sizes, size: (u64, u64)) -> (u64, u64) = Overview::size(&shape, size.0, size.1)?;

    // Models.
    open(file: File, name: String) -> Opened = formats::open(task, file, &name).await?;
    check_tensor(model: OpenModel, id: usize, stored: bool, as_numbers: bool) -> () =
        reads::check_tensor(&model.catalog.entry(host, id)?, id, stored, as_numbers)?;
    load(model: OpenModel, id: usize, stored: bool, is_whole: bool) -> Loaded =
        reads::load(task, model, id, stored, is_whole).await?;
    stored_tensor(model: OpenModel, id: usize) -> StoredTensor =
        Files::new(model.file).tensor(task, model.catalog.entry(host, id)?.storage()?, true).await?;
    expect_tensors(model: OpenModel, ids: Vec<usize>, stored: bool) -> () = reads::expect(task, model, &ids, stored).await?;
    side_files(model: OpenModel) -> Vec<SideFile> = side_files(task, model).await?;
    normalize_location(location: String) -> Option<String> = location::normalize(location.as_bytes()).ok();
    name_stems(names: Vec<String>) -> Vec<String> = names.iter().map(|name| stem(name).into()).collect_vec();
    validate(model: OpenModel, values: bool) -> Vec<Diagnostic> = validate(task, model, values).await?;
    compare(reference: OpenModel, candidate: OpenModel, options: Options) -> Comparison =
        compare(task, [reference, candidate], options).await?;
    error_overview(reference: OpenModel, candidate: OpenModel, pair: Pair, slice: Slice, size: (u64, u64)) -> Cells =
        error_overview(task, [reference, candidate], pair, &slice, size).await?;
    error_by_axis(reference: OpenModel, candidate: OpenModel, pair: Pair, axis: i64) -> AxisErrors =
        error_by_axis(task, [reference, candidate], pair, axis).await?;
}
