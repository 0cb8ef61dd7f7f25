//! Writes a changed copy of a model. It is never encoded anew, which would drop the fields that our schema
//! lacks, but spliced from ranges of the old file, new bytes and weights that are rounded as they are read.

pub mod blocks;
mod budget;
pub mod calibrated;
pub mod candidate;
pub mod choices;
mod consumers;
pub mod fields;
mod fit;
mod harm;
mod index;
mod layers;
mod layout;
pub mod original;
mod patterns;
pub mod pieces;
mod plan;
mod ranks;
mod safety;
mod search;
pub mod select;
mod special_values;
pub mod splice;
mod tables;
mod ties;
pub mod values;

#[cfg(feature = "internals")]
pub use candidate::{Goal, WeightFormat};
pub use index::index;
pub use pieces::Chunk;
pub use plan::{Changed, Replacement};
pub use select::{Skipped, Wanted};

use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure};
use crate::base::task::Task;
use crate::formats::onnx::tensor::header::DataLocation;
use crate::load::OpenModel;
use crate::load::files::Files;
use calibrated::Calibration;
use layout::FileNames;
use original::Original;
use pieces::MAX_MESSAGE_BYTES;
use plan::{Output, Plan};
use select::{Selection, select};

/// The share of deciding that scanning takes. The rest is reading the weights.
const SCAN_SHARE: f32 = 0.05;

/// Where the tensors' data goes.
#[derive(Encoded)]
pub enum ExternalData {
    /// Into side files if the original has any, or if the result is large.
    Automatic,
    Never,
    At(String),
}

#[derive(Encoded)]
pub struct Options {
    pub weights: Vec<Wanted>,
    pub max_bytes: Option<u64>,
    pub calibration: Option<Calibration>,
    pub replacements: Vec<Replacement>,
    pub external_data: ExternalData,
    pub name: String,
}

#[derive(Encoded)]
pub struct DraftFile {
    pub name: String,
    pub chunks: Vec<Chunk>,
}

#[derive(Encoded)]
pub struct Draft {
    /// The model's own first.
    pub files: Vec<DraftFile>,
    pub changed: Vec<Changed>,
    pub skipped: Vec<Skipped>,
}

impl Draft {
    fn of(output: Output, names: &FileNames, skipped: Vec<Skipped>) -> Result<Self> {
        let length = output.model.length;
        ensure!(
            length <= MAX_MESSAGE_BYTES,
            TooLarge,
            "The model's file would have {length} bytes, past protobuf's limit of 2 GiB. Its weights need a side file."
        );
        let mut files = vec![DraftFile { name: names.model.clone(), chunks: output.model.into_chunks() }];
        for (index, pieces) in output.side_files.into_iter().enumerate() {
            files.push(DraftFile { name: names.side_file(index), chunks: pieces.into_chunks() });
        }
        Ok(Self { files, changed: output.changed, skipped })
    }
}

/// Decides all of the new files. It reads the weights that would change, and checks that every side file is there.
pub async fn rewrite(task: Task<'_>, open: OpenModel, options: &Options) -> Result<Draft> {
    let Options { external_data, replacements, calibration, .. } = options;
    let location = if let ExternalData::At(location) = external_data { Some(&location[..]) } else { None };
    let names = FileNames::new(&options.name, location)?;
    let (model, messages) = original::decode(task.part(0.0, SCAN_SHARE), open.file, "rewritten").await?;
    let (original, task) = (&Original::new(open, &model, &messages)?, task.part(SCAN_SHARE, 1.0));
    let mut files = Files::new(open.file);

    let replaced = plan::replaced_data(original, replacements)?;
    let movables = plan::movables(task.part(0.0, 0.0), original, &mut files, &replaced).await?;
    let share = if calibration.is_some() { 0.7 } else { 1.0 };
    let Selection { mut weights, skipped } =
        select(task.part(0.0, share), original, &mut files, &options.weights, &replaced).await?;
    if let Some(calibration) = calibration {
        let (task, is_replaced) = (task.part(share, 1.0), |id: usize| replaced[id].is_some());
        calibrated::apply(task, original, &mut weights, &calibration.weights, is_replaced).await?;
    }

    let has_side_file =
        movables.iter().any(|movable| matches!(movable.dense.place, DataLocation::External { .. }));
    let target = (!matches!(external_data, ExternalData::Never)).then_some(&names);
    let prefers_one_file = matches!(external_data, ExternalData::Automatic) && !has_side_file;
    let plan = Plan { original, weights: &weights, movables, replacements, target, prefers_one_file };
    let output = match options.max_bytes {
        Some(max_bytes) => {
            let measured = calibration.as_ref().map_or(&[][..], |found| &found.sensitivities);
            let sensitivities = harm::sensitivities(original, &weights, measured);
            fit::fit(task.part(1.0, 1.0), &plan, &sensitivities, max_bytes).await?
        }
        None => plan.output(&vec![0; weights.len()])?,
    };
    Draft::of(output, &names, skipped)
}
