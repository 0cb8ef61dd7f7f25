//! Goes from the weights that were asked for to those that can change, and says why the others cannot.

use super::candidate::{Candidate, Goal, Holder, Packing};
use super::choices::{self, Assessed};
use super::consumers::{Arrival, Consumers, Reason};
use super::original::Original;
use super::pieces::Data;
use super::{tables, ties};
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::catalog::TENSORS_PER_STEP;
use crate::formats::onnx::graph::TensorId;
use crate::formats::onnx::quant::Shapes;
use crate::load::files::Files;

#[derive(Encoded)]
pub struct Wanted {
    pub id: TensorId,
    pub goal: Goal,
}

#[derive(Encoded)]
pub struct Skipped {
    pub id: TensorId,
    pub reason: Reason,
}

#[derive(Default)]
pub struct Selection<'a> {
    /// Each has at least one choice.
    pub weights: Vec<Assessed<'a>>,
    pub skipped: Vec<Skipped>,
}

/// Goes by the graph first, and then reads the weights that are left. `replaced` has the new data of each tensor.
pub async fn select<'a>(
    task: Task<'_>,
    original: &Original<'a>,
    files: &mut Files,
    wanted: &[Wanted],
    replaced: &[Option<Data>],
) -> Result<Selection<'a>> {
    let (start, shapes) = (task.part(0.0, 0.0), Shapes::new(&original.graph));
    let (mut selection, mut candidates) = (Selection::default(), Vec::new());
    for (done, &Wanted { id, goal }) in wanted.iter().enumerate() {
        if done % TENSORS_PER_STEP == 0 {
            start.pause().await?;
        }
        let entry = original.catalog.entry(task.host(), id)?;
        if let Some(reason) = choices::obstacle(original, id, &entry) {
            selection.skipped.push(Skipped { id, reason });
        } else if let (Some(storage), Some((definition, name))) = (entry.storage, original.definition(id)) {
            let part = storage.values;
            let data = match &replaced[id] {
                Some(data) => data.clone(),
                None => Data::of(start, files, &part).await?,
            };
            let consumers = Consumers::of(original, &shapes, id, Arrival::stored(&part.shape, part.dtype));
            let holder = Holder { id, definition, name, part, is_transposed: false, consumers };
            candidates.push(Candidate { holders: vec![holder], data, goal, is_small_table: false });
        }
    }
    ties::merge(start, original, &shapes, &mut candidates).await?;
    tables::mark_small(original, &mut candidates);
    for (done, candidate) in candidates.into_iter().enumerate() {
        if done % TENSORS_PER_STEP == 0 {
            start.pause().await?;
        }
        let (weight, reason) = Assessed::by_graph(original, candidate);
        selection.add(weight, reason);
    }
    selection.check_values(task, original).await?;
    Ok(selection)
}

impl<'a> Selection<'a> {
    fn add(&mut self, weight: Assessed<'a>, reason_to_skip: Option<Reason>) {
        let Some(reason) = reason_to_skip else { return self.weights.push(weight) };
        self.skipped
            .extend(weight.candidate.ids().into_iter().map(|id| Skipped { id, reason: reason.clone() }));
    }

    /// Reads each weight, and skips those whose values fit no format.
    async fn check_values(&mut self, task: Task<'_>, original: &Original<'_>) -> Result<()> {
        let (mut total, mut done) = (0, 0);
        for Assessed { candidate, .. } in &self.weights {
            total += candidate.count();
            // A budget reads each weight twice, which no forecast of single reads would match.
            if let (Data::Range(range), false) = (&candidate.data, candidate.goal == Goal::Budget) {
                task.expect(*range);
            }
        }
        for mut weight in std::mem::take(&mut self.weights) {
            let task = task.next_part(&mut done, weight.candidate.count(), total);
            let name = &original.graph.tensors[weight.candidate.first().id].declared.name;
            let reason = weight.check_values(task, original).await.map_err(|error| error.in_tensor(name))?;
            self.add(weight, reason);
            // Frees what was unpacked from typed fields. It would free scales too, so those are stored only below.
            task.host().free_arrays();
        }
        for choice in self.weights.iter_mut().flat_map(|weight| &mut weight.choices) {
            if let Packing::Int8 { scales, .. } = &mut choice.packing {
                *scales = task.host().store(bytemuck::cast_slice(&std::mem::take(&mut choice.scales)))?;
            }
        }
        self.skipped.sort_by_key(|skipped| skipped.id);
        Ok(())
    }
}
