//! Finds a table that an exporter wrote again for the output layer, so that it can be stored once.

use super::candidate::Candidate;
use super::consumers::{Arrival, Consumers};
use super::original::Original;
use super::pieces::Data;
use super::values::Floats;
use crate::base::dtype::DType;
use crate::base::error::Result;
use crate::base::host::FileRange;
use crate::base::task::Task;
use crate::formats::onnx::quant::Shapes;

/// A model has a few tables. This keeps the search linear in one that has thousands.
const MAX_TABLES: usize = 8;

/// A matrix of the main graph, as rows that each belong to one output channel.
#[derive(Clone, Copy)]
struct Rows {
    data: FileRange,
    count: u64,
    length: u64,
    /// Whether those are the stored columns.
    is_transposed: bool,
}

impl Rows {
    fn of(original: &Original, candidate: &Candidate) -> Option<Self> {
        let (first, channels) = (candidate.first(), candidate.channels(original).ok()?);
        let (&Data::Range(data), &[height, width]) = (&candidate.data, &first.part.shape[..]) else {
            return None;
        };
        let is_plain =
            candidate.consumers(original).all(|(consumer, _)| consumer.arrival.shape == [height, width]);
        let is_transposed = channels.run == 1;
        let (count, length) = if is_transposed { (width, height) } else { (height, width) };
        let suits = is_plain && height.min(width) > 1 && original.graph.tensors[first.id].scope == 0;
        suits.then_some(Self { data, count, length, is_transposed })
    }

    /// The first and the last value, which a transpose leaves in their places.
    async fn corners(self, task: Task<'_>) -> Result<Vec<u8>> {
        let width = self.data.length() / (self.count * self.length);
        let first = task.read(self.data.address().range(width)).await?;
        let last = task.read(self.data.address().plus(self.data.length() - width).range(width)).await?;
        Ok([first, last].concat())
    }

    async fn digest(self, task: Task<'_>, dtype: DType) -> Result<u64> {
        let mut floats = Floats::new(self.data.address(), dtype);
        floats.digest(task, self.count, self.length, self.is_transposed).await
    }
}

/// Makes each copy of a table one more holder of that table, if the same is wanted for both.
pub async fn merge<'a>(
    task: Task<'_>,
    original: &Original<'a>,
    shapes: &Shapes<'_>,
    candidates: &mut Vec<Candidate<'a>>,
) -> Result<()> {
    let mut rows: Vec<_> = candidates.iter().map(|candidate| Rows::of(original, candidate)).collect();
    let mut tables: Vec<_> = (0..rows.len())
        .filter(|&index| rows[index].is_some() && candidates[index].feeds(original, "Gather"))
        .collect();
    tables.sort_by_key(|&index| std::cmp::Reverse(candidates[index].count()));
    for &table in tables.iter().take(MAX_TABLES) {
        let Some(own) = rows[table].take() else { continue };
        let (goal, part) = (candidates[table].goal, candidates[table].first().part.clone());
        let mut own_digest = None;
        for index in 0..rows.len() {
            let Some(other) = rows[index] else { continue };
            let is_alike = (other.count, other.length) == (own.count, own.length)
                && (candidates[index].goal, candidates[index].first().part.dtype) == (goal, part.dtype);
            if !is_alike || own.corners(task).await? != other.corners(task).await? {
                continue;
            }
            if own_digest.is_none() {
                own_digest = Some(own.digest(task, part.dtype).await?);
            }
            if own_digest != Some(other.digest(task, part.dtype).await?) {
                continue;
            }
            let (mut copy, mut arrival) =
                (candidates[index].holders.remove(0), Arrival::stored(&part.shape, part.dtype));
            copy.is_transposed = own.is_transposed != other.is_transposed;
            if copy.is_transposed {
                arrival.order.reverse();
            }
            copy.consumers = Consumers::of(original, shapes, copy.id, arrival);
            candidates[table].holders.push(copy);
            rows[index] = None;
        }
    }
    candidates.retain(|candidate| !candidate.holders.is_empty());
    Ok(())
}
