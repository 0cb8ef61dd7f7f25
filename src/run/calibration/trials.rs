//! A trial runs the model with one weight rounded. So that one session serves many, those weights become inputs.

use super::layers::{assess, ids_of};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{File, FileId};
use crate::base::task::Task;
use crate::formats::onnx::graph::TensorId;
use crate::kernels::quantize::BLOCK;
use crate::load::OpenModel;
use crate::write::blocks::{Matrix, Rounding};
use crate::write::calibrated::{self, CalibratedWeight};
use crate::write::candidate::{Goal, Packing, Rounded, WeightFormat};
use crate::write::choices::Assessed;
use crate::write::original::{self, MAIN_GRAPH, Original};
use crate::write::patterns::{NewNode, NewNodes};
use crate::write::pieces::{Data, Pieces};
use crate::write::splice::{MessageId, Splice};
use crate::write::values::{Channels, Floats, STEP, split};
use bytemuck::{cast_slice, cast_slice_mut};

/// Only the largest weights are tried.
const MOST_TRIALS: usize = 512;
/// Trials take as many samples as keep their number, times the model's values, under this.
const WORK: u64 = 5_000_000_000;
const MOST_SAMPLES: u64 = 8;

/// A tensor that the input of a trial takes the place of.
#[derive(Encoded)]
pub struct Removed {
    definition: MessageId,
    name: Vec<u8>,
    is_transposed: bool,
}

#[derive(Encoded)]
pub struct Trial {
    pub ids: Vec<TensorId>,
    /// The new input, which takes float32.
    pub input: String,
    pub shape: Vec<u64>,
    /// The squared error that `packing` counts for in a budget.
    pub error: f64,
    removed: Vec<Removed>,
    data: Data,
    dtype: DType,
    packing: Packing,
}

#[derive(Encoded)]
pub struct Trials {
    pub trials: Vec<Trial>,
    /// How many samples each is to run on.
    pub sample_count: u64,
}

/// In the smallest format of each weight, where that has codes.
pub async fn plan(task: Task<'_>, open: OpenModel, calibrated: &[CalibratedWeight]) -> Result<Trials> {
    let (model, messages) = original::decode(task.part(0.0, 0.1), open.file).await?;
    let original = Original::new(open.file, &model, &messages)?;
    let mut weights = assess(task.part(0.1, 0.8), &original, open, Goal::Budget).await?;
    calibrated::apply(task.part(0.8, 1.0), &original, &mut weights, calibrated, |_| false).await?;
    let values: u64 = weights.iter().map(|weight| weight.candidate.count()).sum();
    weights.retain(|Assessed { candidate, choices, .. }| {
        let is_in_main_graph = original.graph.tensors[candidate.first().id].scope == 0;
        is_in_main_graph && choices[0].packing.format() != WeightFormat::Float16 && choices[0].error > 0.0
    });
    weights.sort_by_key(|weight| std::cmp::Reverse(weight.candidate.count()));
    weights.truncate(MOST_TRIALS);
    let trial_of = |Assessed { candidate, choices, .. }: Assessed| {
        let (first, holders) = (candidate.first(), candidate.holders.iter());
        let removed = holders.map(|holder| Removed {
            definition: holder.definition,
            name: holder.name.to_vec(),
            is_transposed: holder.is_transposed,
        });
        Trial {
            ids: ids_of(&candidate),
            input: format!("onnx-tensors:weight {}", first.id),
            shape: first.part.shape.clone(),
            error: choices[0].error,
            removed: removed.collect(),
            data: candidate.data.clone(),
            dtype: first.part.dtype,
            packing: choices[0].packing,
        }
    };
    let sample_count = (WORK / (values * weights.len() as u64).max(1)).clamp(1, MOST_SAMPLES);
    Ok(Trials { trials: weights.into_iter().map(trial_of).collect(), sample_count })
}

/// A ValueInfoProto.
fn float_input(name: &str, shape: &[u64]) -> Pieces {
    let [mut sizes, mut tensor, mut kind, mut info] = <[Pieces; 4]>::default();
    for &size in shape {
        let mut dimension = Pieces::default();
        dimension.integer(1, size);
        sizes.message(1, dimension);
    }
    tensor.integer(1, DType::Float32.id().into()).message(2, sizes);
    kind.message(1, tensor);
    info.text(1, name.as_bytes()).message(2, kind);
    info
}

/// The model's own file, with the weights of these trials as inputs. It keeps its side files.
pub async fn model_for(task: Task<'_>, file: File, trials: &[Trial]) -> Result<FileId> {
    let (model, messages) = original::decode(task.part(0.0, 0.5), file).await?;
    let original = Original::new(file, &model, &messages)?;
    let (mut splice, mut additions, mut graph) =
        (Splice::new(&messages), NewNodes::default(), Pieces::default());
    for Trial { input, shape, removed, dtype, .. } in trials {
        additions.0.message(original::INPUT, float_input(input, shape));
        additions.add(NewNode::cast(input.as_bytes(), &removed[0].name, *dtype));
        for copy in &removed[1..] {
            let op_type = if copy.is_transposed { "Transpose" } else { "Identity" };
            additions.add(NewNode::new(op_type, &[&removed[0].name], &copy.name));
        }
        removed.iter().for_each(|each| splice.remove(each.definition));
    }
    // onnxruntime sorts the nodes itself.
    graph.message(MAIN_GRAPH, additions.0);
    splice.append(graph);
    original.upgrade_to_ir_4(&mut splice);
    let pieces = splice.finish(file);
    let (array, mut done) = (task.host().create(pieces.length)?, 0);
    for chunk in pieces.into_chunks() {
        chunk.produce(task.part(1.0, 1.0), file, array.at(done)).await?;
        done += chunk.byte_length;
    }
    Ok(array)
}

async fn write_int8_values(
    task: Task<'_>,
    floats: &mut Floats,
    count: u64,
    (channels, scales): (Channels, FileId),
    to: FileId,
) -> Result<()> {
    let (mut steps, mut rounded) = (vec![0f32; channels.count as usize], Vec::new());
    task.host().read(scales.at(0), cast_slice_mut(&mut steps))?;
    let mut visit = |start, values: &[f32]| {
        rounded.clear();
        channels.parts(start, values.len(), &mut |part, channel| {
            let step_of = |index| steps[if channels.run == 1 { channel + index } else { channel }];
            let round =
                |(index, value): (_, &f32)| (value / step_of(index)).round_ties_even() * step_of(index);
            rounded.extend(values[part].iter().enumerate().map(round));
        });
        task.host().write(to.at(4 * start), cast_slice(&rounded))
    };
    floats.sweep(task, 0..count, &mut visit).await
}

async fn nearest_codes(task: Task<'_>, floats: &mut Floats, matrix: Matrix) -> Result<Rounded> {
    let codes = task.host().create(matrix.lines * matrix.code_bytes_per_line())?;
    let scales = task.host().create(matrix.lines * matrix.scale_bytes_per_line())?;
    let mut rounding = Rounding::new(task.host(), floats, matrix, 0..matrix.lines);
    (rounding.codes_to, rounding.scales_to) = (Some(codes.at(0)), Some(scales.at(0)));
    rounding.run(task).await.map(|_| Rounded { codes, scales, zero_points: None })
}

async fn write_int4_values(task: Task<'_>, matrix: Matrix, rounded: Rounded, to: FileId) -> Result<()> {
    let (host, blocks) = (task.host(), matrix.blocks_per_line() as usize);
    let bytes = |array: FileId, per_line: u64| host.bytes(array.at(0).range(matrix.lines * per_line));
    let codes = bytes(rounded.codes, matrix.code_bytes_per_line())?;
    let zero_points =
        rounded.zero_points.map(|array| bytes(array, matrix.zero_point_bytes_per_line())).transpose()?;
    let mut scales = vec![0.0; matrix.lines as usize * blocks];
    Floats::new(rounded.scales.at(0), matrix.scale_dtype).read(host, 0, &mut scales)?;
    let half = |bytes: &[u8], index: usize| f32::from(bytes[index / 2] >> (index % 2 * 4) & 15);
    let value = |line: usize, channel: usize| {
        let (block, code) = (channel / BLOCK, half(&codes, line * blocks * BLOCK + channel));
        let zero_point = zero_points.as_ref().map(|all| half(all, line * blocks.next_multiple_of(2) + block));
        (code - zero_point.unwrap_or(8.0)) * scales[line * blocks + block]
    };
    let (height, width) =
        if matrix.is_transposed { (matrix.length, matrix.lines) } else { (matrix.lines, matrix.length) };
    for rows in split(0..height, STEP.div_ceil(width)) {
        task.pause().await?;
        let mut values = Vec::new();
        for row in rows.start as usize..rows.end as usize {
            let stored = |column| if matrix.is_transposed { value(column, row) } else { value(row, column) };
            values.extend((0..width as usize).map(stored));
        }
        host.write(to.at(4 * rows.start * width), cast_slice(&values))?;
    }
    Ok(())
}

/// What the weight's codes stand for, as float32 in its own shape.
pub async fn rounded_values(task: Task<'_>, model: File, trial: &Trial) -> Result<FileId> {
    let mut floats = Floats::new(trial.data.locate(task, model).await?.address(), trial.dtype);
    let count = dims::count(&trial.shape);
    let array = task.host().create(4 * count)?;
    match trial.packing {
        Packing::Int8 { channels, scales } => {
            write_int8_values(task, &mut floats, count, (channels, scales), array).await?
        }
        Packing::Int4 { matrix, rounded: Some(rounded) } => {
            write_int4_values(task, matrix, rounded, array).await?
        }
        Packing::Int4 { matrix, rounded: None } => {
            write_int4_values(task, matrix, nearest_codes(task, &mut floats, matrix).await?, array).await?;
        }
        Packing::Float16 => unreachable!(),
    }
    Ok(array)
}
