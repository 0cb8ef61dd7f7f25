//! Writes a changed copy of a model. It is never encoded anew, which would drop the fields that our schema
//! lacks, but spliced from ranges of the old file, new bytes and weights that are rounded as they are read.

mod blocks;
mod budget;
mod choices;
mod consumers;
mod files;
mod index;
mod layout;
mod pieces;
mod source;
mod splice;
mod values;
mod weight;

pub use files::Replacement;
pub use index::index;
pub use pieces::Chunk;
pub use weight::WeightFormat;

use crate::base::encoding::Encoded;
use crate::base::error::{Result, ensure, error};
use crate::base::task::Task;
use crate::base::text::list;
use crate::catalog::TENSORS_PER_STEP;
use crate::catalog::location::normalize;
use crate::formats::onnx::graph::TensorId;
use crate::formats::onnx::tensor::standalone::Body;
use crate::load::OpenModel;
use budget::Cost;
use choices::Choice;
use consumers::{Consumers, Reason};
use files::{Files, Movable, Plan};
use pieces::Data;
use source::Source;
use weight::{Form, Weight};

/// Protobuf's limit.
const MAX_MESSAGE_BYTES: u64 = i32::MAX as u64;
/// The share of deciding that scanning takes. The rest is reading the weights.
const SCAN_SHARE: f32 = 0.05;

#[derive(Encoded)]
pub enum SideFile {
    /// Only if one file would be too large.
    Automatic,
    Never,
    At(String),
}

#[derive(Encoded)]
pub struct Options {
    /// Without a format, `max_bytes` decides.
    pub weights: Vec<(TensorId, Option<WeightFormat>)>,
    pub max_bytes: Option<u64>,
    pub replacements: Vec<Replacement>,
    pub side_file: SideFile,
    pub name: String,
}

#[derive(Encoded)]
pub struct Changed {
    pub id: TensorId,
    pub format: WeightFormat,
    pub byte_length: u64,
}

#[derive(Encoded)]
pub struct Draft {
    /// The name and the chunks of each file.
    pub files: Vec<(String, Vec<Chunk>)>,
    pub changed: Vec<Changed>,
    pub skipped: Vec<(TensorId, Reason)>,
}

/// A weight, and the formats that it can have, of which there is at least one.
type Candidate<'a> = (Weight<'a>, Vec<Choice>);

fn relative_location(argument: &str, location: &str) -> Result<String> {
    normalize(location.as_bytes())
        .map_err(|error| error!(InvalidArgument, "{}", error.message).of_option(argument))
}

/// Decides all of the new files. It reads the weights that would change, and checks that every side file is there.
pub async fn rewrite(task: Task<'_>, open: OpenModel, options: &Options) -> Result<Draft> {
    let name = relative_location("name", &options.name)?;
    ensure!(!name.contains('/'), InvalidArgument, "name must be a file's name, without a folder.");
    let location = match &options.side_file {
        SideFile::At(location) => relative_location("externalData", location)?,
        _ => format!("{name}_data"),
    };
    ensure!(
        !location.eq_ignore_ascii_case(&name),
        InvalidArgument,
        "The side file cannot have the model's own name."
    );

    let (model, messages) = source::decode(task.part(0.0, SCAN_SHARE), open.file).await?;
    let (source, task) = (Source::new(open.file, &model, &messages)?, task.part(SCAN_SHARE, 1.0));
    let replaced = replaced_data(&source, &options.replacements)?;
    let side_file = match options.side_file {
        SideFile::Never => None,
        ref wanted => Some((&location[..], matches!(wanted, SideFile::Automatic))),
    };
    let mut plan = Plan {
        model: &model,
        source: &source,
        movables: Vec::new(),
        replacements: &options.replacements,
        side_file,
    };
    let mut sources = crate::load::files::Files::new(open.file);
    for id in 0..messages.len() {
        if id % TENSORS_PER_STEP == 0 {
            task.part(0.0, 0.0).pause().await?;
        }
        let owner = source.ancestry(id).take(2).find_map(|id| source.tensor_of(id));
        if owner.is_some_and(|owner| replaced[owner].is_some()) {
            continue;
        }
        let Some((_, dense)) = source.dense(id)? else { continue };
        // Only the catalog knows the size that an index states.
        let listed = source.tensor_of(id).map(|id| open.catalog.entry(task.host(), id)).transpose()?;
        let storage =
            listed.and_then(|entry| entry.storage.filter(|storage| storage.values.location().is_some()));
        let part = storage.unwrap_or_else(|| Body::Dense(dense.clone()).into_storage(false)).values;
        plan.movables.push(Movable { id, data: Data::of(task, &mut sources, &part).await?, dense });
    }

    let (mut candidates, mut reasons) = (Vec::<Candidate>::new(), vec![None; replaced.len()]);
    for (done, &(id, format)) in options.weights.iter().enumerate() {
        if done % TENSORS_PER_STEP == 0 {
            task.part(0.0, 0.0).pause().await?;
        }
        let entry = open.catalog.entry(task.host(), id)?;
        reasons[id] = choices::obstacle(&model, &source, id, &entry).map(Reason::from);
        let (None, Some(storage), Some((definition, name))) =
            (&reasons[id], entry.storage, source.definition(id))
        else {
            continue;
        };
        let part = storage.values;
        let data = match &replaced[id] {
            Some(data) => data.clone(),
            None => Data::of(task, &mut sources, &part).await?,
        };
        let consumers = Consumers::of(&source, id, part.dtype, &part.shape);
        let (weight, mut choices) = (Weight { id, definition, name, part, data, consumers }, Vec::new());
        for each in [WeightFormat::Float16, WeightFormat::Int8, WeightFormat::Int4] {
            if format.is_none_or(|format| format == each) {
                match choices::choice(&source, &weight, each) {
                    Ok(choice) => choices.push(choice),
                    Err(reason) => _ = reasons[id].get_or_insert(reason),
                }
            }
        }
        candidates.extend((!choices.is_empty()).then_some((weight, choices)));
    }
    check_values(task, &source, &mut candidates, options.max_bytes.is_some(), &mut reasons).await?;

    let (chosen, files) = match options.max_bytes {
        Some(max_bytes) => fit(task.part(1.0, 1.0), &plan, &candidates, max_bytes).await?,
        None => with_choices(&plan, &candidates, vec![0; candidates.len()])?,
    };
    let length = files.model.length;
    ensure!(
        length <= MAX_MESSAGE_BYTES,
        TooLarge,
        "The model's file would have {length} bytes, past protobuf's limit of 2 GiB. Its weights need a side file."
    );
    let choices = candidates
        .iter()
        .zip(chosen)
        .filter_map(|((weight, choices), index)| Some((weight.id, choices.get(index)?)));
    let changed = choices.zip(files.weight_bytes).map(|((id, choice), byte_length)| Changed {
        id,
        format: choice.form.format(),
        byte_length,
    });
    let mut written = vec![(name, files.model.into_chunks())];
    written.extend((files.side_file.length > 0).then(|| (location.clone(), files.side_file.into_chunks())));
    Ok(Draft {
        files: written,
        changed: changed.collect(),
        skipped: reasons.into_iter().enumerate().filter_map(|(id, reason)| Some((id, reason?))).collect(),
    })
}

/// The new data of each tensor, if any. Fails if that does not fit, or if a broken tensor has none.
fn replaced_data(source: &Source, replacements: &[Replacement]) -> Result<Vec<Option<Data>>> {
    let mut replaced = vec![None; source.graph.tensors.len()];
    for Replacement { id, dtype, shape, data } in replacements {
        let declared = &source.graph.tensors[*id].declared;
        let error = match declared.claimed() {
            (None, _) => error!(InvalidDtype, "Its data type is unknown, so it cannot be replaced."),
            (Some(old), _) if old != *dtype => {
                error!(InvalidDtype, "It is {old}, but its replacement is {dtype}.")
            }
            (_, old) if *old != **shape => {
                error!(InvalidShape, "Its shape is {}, but its replacement's is {}.", list(&old), list(shape))
            }
            _ => {
                replaced[*id] = Some(Data::Range(*data));
                continue;
            }
        };
        return Err(error.in_tensor(&declared.name));
    }
    (0..replaced.len()).filter(|&id| replaced[id].is_none()).try_for_each(|id| source.check(id))?;
    Ok(replaced)
}

/// Reads each candidate, and leaves those whose values fit a format. Those have no reason to be skipped.
async fn check_values(
    task: Task<'_>,
    source: &Source<'_>,
    candidates: &mut Vec<Candidate<'_>>,
    measures: bool,
    reasons: &mut [Option<Reason>],
) -> Result<()> {
    let (mut total, mut done) = (0, 0);
    for (weight, _) in candidates.iter() {
        total += weight.count();
        if let (Data::Range(range), false) = (&weight.data, measures) {
            task.expect(*range);
        }
    }
    for (weight, choices) in candidates.iter_mut() {
        let task = task.next_part(&mut done, weight.count(), total);
        let checked = choices::check_values(task, source, weight, choices, measures).await;
        let reason =
            checked.map_err(|error| error.in_tensor(&source.graph.tensors[weight.id].declared.name))?;
        reasons[weight.id] = reason.filter(|_| choices.is_empty());
        // What was unpacked from typed fields. That is why no scales are stored yet.
        task.host().free_arrays();
    }
    for choice in candidates.iter_mut().flat_map(|(_, choices)| choices) {
        if let Form::Int8 { scales, .. } = &mut choice.form {
            *scales = task.host().store(bytemuck::cast_slice(&std::mem::take(&mut choice.scales)))?;
        }
    }
    candidates.retain(|(_, choices)| !choices.is_empty());
    Ok(())
}

/// The files with one choice for each candidate. An index past its choices leaves it as it is.
fn with_choices(plan: &Plan, candidates: &[Candidate], chosen: Vec<usize>) -> Result<(Vec<usize>, Files)> {
    let pairs = candidates.iter().zip(&chosen);
    let changes: Vec<_> =
        pairs.filter_map(|((weight, choices), &index)| Some((weight, &choices.get(index)?.form))).collect();
    plan.files(&changes).map(|files| (chosen, files))
}

async fn fit(
    task: Task<'_>,
    plan: &Plan<'_>,
    candidates: &[Candidate<'_>],
    max_bytes: u64,
) -> Result<(Vec<usize>, Files)> {
    let untouched = with_choices(plan, candidates, vec![usize::MAX; candidates.len()])?;
    if untouched.1.length() <= max_bytes {
        return Ok(untouched);
    }
    let costs_of = |(_, choices): &Candidate| {
        let most = choices.iter().map(|choice| choice.saving).fold(0, u64::max);
        let costs = choices.iter().map(|choice| Cost { bytes: most - choice.saving, error: choice.error });
        costs.chain([Cost { bytes: most, error: 0.0 }]).collect()
    };
    let costs: Vec<Vec<Cost>> = candidates.iter().map(costs_of).collect();
    let smallest = with_choices(plan, candidates, budget::choose(&costs, 0))?;
    let least = smallest.1.length().min(untouched.1.length());
    if least > max_bytes {
        return Err(error!(
            TooLarge,
            "The model cannot be written in {max_bytes} bytes. The least size is {least} bytes."
        )
        .counts(least, max_bytes));
    }
    // Savings leave out padding and a few bytes of framing, so start above the room, and come down to it.
    let (mut room, mut least_cut) = (max_bytes - least + 64, 1);
    while room > 0 {
        task.pause().await?;
        let tried = with_choices(plan, candidates, budget::choose(&costs, room))?;
        if tried.1.length() <= max_bytes {
            return Ok(tried);
        }
        let used: u64 = tried.0.iter().zip(&costs).map(|(&index, costs)| costs[index].bytes).sum();
        (room, least_cut) =
            (used.saturating_sub((tried.1.length() - max_bytes).max(least_cut)), 2 * least_cut);
    }
    Ok(smallest)
}
