//! Finds the weights that calibration can round, and the values that they are multiplied with.

use super::moments::{self, MOST_CHANNELS};
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::catalog::info::Role;
use crate::formats::onnx::graph::{NodeId, TensorId};
use crate::load::OpenModel;
use crate::load::files::Files;
use crate::write::blocks::Matrix;
use crate::write::candidate::{Candidate, Goal, Packing, WeightFormat};
use crate::write::choices::Assessed;
use crate::write::original::{self, Original};
use crate::write::pieces::Data;
use crate::write::select::{Skipped, Wanted, select};
use indexmap::IndexMap;

#[derive(Encoded)]
pub struct Layer {
    pub ids: Vec<TensorId>,
    pub data: Data,
    /// As it is stored.
    pub dtype: DType,
    pub matrix: Matrix,
    pub has_zero_points: bool,
}

/// Layers that are given the same values.
#[derive(Encoded)]
pub struct SharedInput {
    /// More than one where a weight is used several times.
    pub names: Vec<String>,
    pub channels: usize,
    pub moment_bytes: u64,
    /// Why only the diagonal of its moments is kept, if so.
    pub limit: Option<String>,
    pub layers: Vec<Layer>,
}

#[derive(Encoded)]
pub struct Layers {
    pub inputs: Vec<SharedInput>,
    pub skipped: Vec<Skipped>,
}

/// What the writer could do with each weight, if all had this goal.
pub async fn assess<'a>(task: Task<'_>, original: &Original<'a>, goal: Goal) -> Result<Vec<Assessed<'a>>> {
    let (mut wanted, mut files) = (Vec::new(), Files::new(original.file));
    for id in 0..original.catalog.count {
        if original.catalog.entry(task.host(), id)?.info.role == Role::Weight {
            wanted.push(Wanted { id, goal });
        }
    }
    Ok(select(task, original, &mut files, &wanted, &vec![None; original.catalog.count]).await?.weights)
}

/// The names of what a weight is multiplied with. None if a run cannot give them all.
fn input_names(original: &Original, candidate: &Candidate) -> Option<Vec<String>> {
    let is_in_main_graph = |node: NodeId| original.ancestry(original.message_of_node(node)).count() == 2;
    let products = candidate.consumers(original).filter(|(_, node)| !node.is("Gather"));
    let names = products.map(|(consumer, node)| {
        String::from_utf8(node.proto.input[0].to_vec()).ok().filter(|_| is_in_main_graph(consumer.node))
    });
    let mut names = names.collect::<Option<Vec<_>>>()?;
    names.sort();
    names.dedup();
    Some(names)
}

pub async fn find(task: Task<'_>, open: OpenModel) -> Result<Layers> {
    let (model, messages) = original::decode(task.part(0.0, 0.1), open.file, "run").await?;
    let original = Original::new(open, &model, &messages)?;
    let weights = assess(task.part(0.1, 1.0), &original, Goal::Exactly(WeightFormat::Int4)).await?;
    let (mut inputs, mut skipped) = (IndexMap::<_, Vec<Layer>>::new(), Vec::new());
    for Assessed { candidate, choices, suits_float16_scales, .. } in weights {
        let Packing::Int4 { mut matrix, .. } = choices[0].packing else { continue };
        let Some(names) = input_names(&original, &candidate) else {
            let reason = "Its layer lies in a subgraph, whose values a run cannot give.";
            skipped.extend(candidate.ids().into_iter().map(|id| Skipped { id, reason: reason.into() }));
            continue;
        };
        if suits_float16_scales {
            matrix.scale_dtype = DType::Float16;
        }
        // They take part of the room that float16 scales leave. The operators for a table have none, and on WebGPU,
        // onnxruntime-web's plain build needs them to fill whole words.
        let has_zero_points = matrix.scale_dtype == DType::Float16
            && (matrix.lines * matrix.zero_point_bytes_per_line()).is_multiple_of(4)
            && !candidate.feeds(&original, "Gather");
        let (ids, dtype) = (candidate.ids(), candidate.first().part.dtype);
        if !names.is_empty() {
            let layer = Layer { ids, data: candidate.data, dtype, matrix, has_zero_points };
            inputs.entry((names, matrix.length as usize)).or_default().push(layer);
        }
    }
    let shared = |((names, channels), layers)| {
        let limit =
            (channels > MOST_CHANNELS).then(|| format!("Its input has more than {MOST_CHANNELS} channels."));
        SharedInput { names, channels, moment_bytes: moments::byte_length(channels), limit, layers }
    };
    Ok(Layers { inputs: inputs.into_iter().map(shared).collect(), skipped })
}
