//! A trial runs the model with one weight rounded. So that one session serves many, those weights become inputs.

use super::layers::assess;
use crate::array::transpose::Transposition;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::{File, FileId};
use crate::base::task::Task;
use crate::decode::grid::Grid;
use crate::decode::read::{Form, read};
use crate::decode::selection::Selection;
use crate::decode::weight::{Origin, Parameter, Weight};
use crate::formats::onnx::graph::TensorId;
use crate::kernels::quantize::BLOCK;
use crate::load::OpenModel;
use crate::run::additions::PREFIX;
use crate::write::blocks::{self, Matrix};
use crate::write::calibrated::{self, CalibratedWeight};
use crate::write::candidate::{Goal, Packing, Rounded, WeightFormat};
use crate::write::choices::Assessed;
use crate::write::fields::{INPUT, MAIN_GRAPH, NewNode, integer, message, text};
use crate::write::original::{self, Original};
use crate::write::pieces::{Data, Pieces};
use crate::write::splice::{MessageId, Splice};
use crate::write::values::Floats;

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
    let (model, messages) = original::decode(task.part(0.0, 0.1), open.file, "run").await?;
    let original = Original::new(open, &model, &messages)?;
    let mut weights = assess(task.part(0.1, 0.8), &original, Goal::Budget).await?;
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
            ids: candidate.ids(),
            input: format!("{PREFIX}weight {}", first.id),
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

/// As a field of a GraphProto.
fn float_input(name: &str, shape: &[u64]) -> Pieces {
    let dims = shape.iter().map(|&size| message(1, [integer(1, size)]));
    let tensor_type = message(1, [integer(1, DType::Float32.id().into()), message(2, dims)]);
    message(INPUT, [text(1, name), message(2, [tensor_type])])
}

/// The model's own file, with the weights of these trials as inputs. It keeps its side files.
pub async fn model_for(task: Task<'_>, open: OpenModel, trials: &[Trial]) -> Result<FileId> {
    let (model, messages) = original::decode(task.part(0.0, 0.5), open.file, "run").await?;
    let (original, file) = (Original::new(open, &model, &messages)?, open.file);
    let (mut splice, mut additions) = (Splice::new(&messages), Vec::new());
    for Trial { input, shape, removed, dtype, .. } in trials {
        let first = &removed[0].name;
        additions.extend([float_input(input, shape), NewNode::cast(input.as_bytes(), *dtype).giving(first)]);
        additions.extend(
            removed[1..].iter().map(|copy| NewNode::copy(first, copy.is_transposed).giving(&copy.name)),
        );
        removed.iter().for_each(|each| splice.remove(each.definition));
    }
    // onnxruntime sorts the nodes itself.
    splice.append(message(MAIN_GRAPH, additions));
    original.upgrade_to_ir_4(&mut splice);
    let pieces = splice.finish(file);
    let (array, mut done) = (task.host().create(pieces.length)?, 0);
    for chunk in pieces.into_chunks() {
        chunk.produce(task.part(1.0, 1.0), file, array.at(done)).await?;
        done += chunk.byte_length;
    }
    Ok(array)
}

fn stored(dtype: DType, array: FileId) -> Weight {
    Weight::plain(dtype, Origin::Dense(array.at(0)))
}

async fn nearest_codes(task: Task<'_>, floats: Floats, matrix: Matrix) -> Result<Rounded> {
    let codes = task.host().create(matrix.lines * matrix.code_bytes_per_line())?;
    let scales = task.host().create(matrix.lines * matrix.scale_bytes_per_line())?;
    blocks::round(task, floats, matrix, 0..matrix.lines, Some(codes.at(0)), Some(scales.at(0))).await?;
    Ok(Rounded { codes, scales, zero_points: None })
}

/// Of the shape `[lines, length]`.
fn int4_weight(matrix: Matrix, Rounded { codes, scales, zero_points }: Rounded) -> Weight {
    let blocks = matrix.blocks_per_line();
    let grid = Grid { line: matrix.length, group: BLOCK as u64, row: 1, stride: blocks };
    let nibbles = |array, length, bytes: u64| {
        stored(DType::Uint4, array).codes.read_as(DType::Uint4, length, 2 * bytes)
    };
    let zero_points = zero_points.map(|array| nibbles(array, blocks, matrix.zero_point_bytes_per_line()));
    let zero = match zero_points {
        Some(codes) => Parameter { values: Weight::of(codes), grid },
        None => Parameter::single(Weight::constant(8.0)),
    };
    let scale = Parameter { values: stored(matrix.scale_dtype, scales), grid };
    Weight::linear(nibbles(codes, matrix.length, matrix.code_bytes_per_line()), Some(zero), scale)
}

/// What the weight's codes stand for, as float32 in its own shape.
pub async fn rounded_values(task: Task<'_>, model: File, trial: &Trial) -> Result<FileId> {
    let mut floats = Floats::new(trial.data.locate(task, model).await?.address(), trial.dtype);
    let (host, count) = (task.host(), dims::count(&trial.shape));
    let decode =
        async |weight| read(task, &weight, &Selection::whole(&[count]), 0..count, Form::Float32, None).await;
    match trial.packing {
        Packing::Int8 { channels, scales } => {
            let codes = host.create(count)?;
            floats.write_int8(task, 0..count, channels, scales, codes.at(0)).await?;
            let grid = Grid::per_axis(&[channels.count, channels.run], 0);
            let scale = Parameter { values: stored(DType::Float32, scales), grid };
            decode(Weight::linear(stored(DType::Int8, codes).codes, None, scale)).await
        }
        Packing::Int4 { matrix, rounded } => {
            let rounded = if let Some(rounded) = rounded {
                rounded
            } else {
                nearest_codes(task, floats, matrix).await?
            };
            let lines = decode(int4_weight(matrix, rounded)).await?;
            let transposition = Transposition { batch: 1, rows: matrix.lines, columns: matrix.length };
            if matrix.is_transposed { transposition.run(host, lines, 4) } else { Ok(lines) }
        }
        Packing::Float16 => unreachable!(),
    }
}
