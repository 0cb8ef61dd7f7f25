//! Writes a changed copy of a model. It is never encoded anew, which would drop the fields that our schema
//! lacks, but spliced from ranges of the old file, new bytes and weights that are rounded as they are read.

pub mod blocks;
mod budget;
pub mod calibrated;
pub mod candidate;
pub mod choices;
mod consumers;
mod fit;
mod flow;
mod harm;
mod index;
mod layers;
mod layout;
pub mod original;
pub mod patterns;
pub mod pieces;
mod plan;
mod ranks;
mod safety;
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
use layout::{SideFiles, relative_location};
use original::Original;
use pieces::MAX_MESSAGE_BYTES;
use plan::{Output, Plan};
use select::Selection;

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

/// Of the model's file, and of the first side file.
struct FileNames {
    model: String,
    side_file: String,
}

impl FileNames {
    fn of(options: &Options) -> Result<Self> {
        let model = relative_location("name", &options.name)?;
        ensure!(!model.contains('/'), InvalidArgument, "name must be a file's name, without a folder.");
        let side_file = match &options.external_data {
            ExternalData::At(location) => relative_location("externalData", location)?,
            _ => format!("{model}_data"),
        };
        ensure!(
            !side_file.eq_ignore_ascii_case(&model),
            InvalidArgument,
            "The side file cannot have the model's own name."
        );
        Ok(Self { model, side_file })
    }

    /// Those of the usual name are split as transformers.js expects. Any other name means one file.
    fn side_files(&self) -> SideFiles<'_> {
        let may_split = self.side_file.strip_prefix(&self.model) == Some("_data");
        SideFiles { location: &self.side_file, may_split }
    }

    fn draft(&self, output: Output, skipped: Vec<Skipped>) -> Result<Draft> {
        let length = output.model.length;
        ensure!(
            length <= MAX_MESSAGE_BYTES,
            TooLarge,
            "The model's file would have {length} bytes, past protobuf's limit of 2 GiB. Its weights need a side file."
        );
        let mut files = vec![DraftFile { name: self.model.clone(), chunks: output.model.into_chunks() }];
        for (index, pieces) in output.side_files.into_iter().enumerate() {
            files
                .push(DraftFile { name: self.side_files().location_of(index), chunks: pieces.into_chunks() });
        }
        Ok(Draft { files, changed: output.changed, skipped })
    }
}

/// Decides all of the new files. It reads the weights that would change, and checks that every side file is there.
pub async fn rewrite(task: Task<'_>, open: OpenModel, options: &Options) -> Result<Draft> {
    let names = FileNames::of(options)?;
    let (model, messages) = original::decode(task.part(0.0, SCAN_SHARE), open.file).await?;
    let (original, task) = (Original::new(open.file, &model, &messages)?, task.part(SCAN_SHARE, 1.0));
    let (start, end, mut files) = (task.part(0.0, 0.0), task.part(1.0, 1.0), Files::new(open.file));

    let replaced = plan::replaced_data(&original, &options.replacements)?;
    let movables = plan::movables(start, &original, open.catalog, &mut files, &replaced).await?;
    let has_side_file =
        movables.iter().any(|movable| matches!(movable.dense.place, DataLocation::External { .. }));
    let plan = Plan {
        original: &original,
        movables,
        replacements: &options.replacements,
        side_files: (!matches!(options.external_data, ExternalData::Never)).then(|| names.side_files()),
        prefers_one_file: matches!(options.external_data, ExternalData::Automatic) && !has_side_file,
    };

    let mut selection =
        Selection::new(start, &original, open.catalog, &mut files, &options.weights, &replaced).await?;
    let reading_share = if options.calibration.is_some() { 0.7 } else { 1.0 };
    selection.check_values(task.part(0.0, reading_share)).await?;
    if let Some(Calibration { weights, .. }) = &options.calibration {
        let (task, is_replaced) = (task.part(reading_share, 1.0), |id: usize| replaced[id].is_some());
        calibrated::apply(task, &original, &mut selection.weights, weights, is_replaced).await?;
    }
    let weights = &selection.weights;
    let output = match options.max_bytes {
        Some(max_bytes) => {
            let measured = options.calibration.as_ref().map_or(&[][..], |found| &found.sensitivities);
            fit::fit(end, &plan, weights, &harm::harms(&original, weights, measured), max_bytes).await?
        }
        None => plan.output(&fit::changes(weights, &vec![0; weights.len()]))?,
    };
    names.draft(output, selection.skipped)
}
