//! Loads what a tensor's stored or real values are decoded from.

use super::OpenModel;
use super::files::Files;
use super::stored::StoredTensor;
use crate::analysis::alignment::Alignment;
use crate::analysis::distance::distance;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, survivable};
use crate::base::host::FileRange;
use crate::base::task::Task;
use crate::base::text::shortened;
use crate::catalog::Catalog;
use crate::catalog::entry::Entry;
use crate::decode::weight::{Entries, Origin, Weight};

/// Parameters up to this size are fetched once for a whole read, not at each of its steps.
const SMALL_PARAMETER_BYTES: u64 = 1 << 20;

/// Values that can be decoded.
#[derive(Encoded)]
pub struct Values {
    pub weight: Weight,
    pub shape: Vec<u64>,
    /// The dense tensors that the weight reads.
    pub ranges: Vec<FileRange>,
    /// Of strings.
    pub text: Option<FileRange>,
}

impl Values {
    /// Says that all of them are about to be read.
    pub fn expect(&self, task: Task) {
        self.ranges.iter().for_each(|&range| task.expect(range));
    }
}

/// How a tensor will be read, which decides what is worth keeping in memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Slice,
    Whole,
}

/// One model, during one call.
pub struct Loader {
    pub catalog: Catalog,
    pub files: Files,
}

impl Loader {
    pub fn new(model: OpenModel) -> Self {
        Self { catalog: model.catalog, files: Files::new(model.file) }
    }

    /// The share of a task that loading takes.
    pub fn share(entry: &Entry) -> f32 {
        if entry.storage.as_ref().is_some_and(|storage| storage.is_read_on_load()) { 0.5 } else { 0.0 }
    }

    /// Says that all that a weight reads will be read. What cannot be found is left to its loading.
    pub async fn expect(&mut self, task: Task<'_>, weight: &Weight) -> Result<()> {
        for id in weight.tensors().into_iter().rev() {
            for part in self.catalog.entry(task.host(), id)?.parts() {
                if let Ok(range) = survivable(self.files.range(task, part).await)? {
                    task.expect(range);
                }
            }
        }
        Ok(())
    }

    /// Loads the `stored` or real values of the tensor with this id and entry.
    pub async fn values(
        &mut self,
        task: Task<'_>,
        id: usize,
        entry: &Entry,
        stored: bool,
        access: Access,
    ) -> Result<Values> {
        let weight = entry.weight(id, stored)?;
        let (quiet, checks) = (task.part(0.0, 0.0), entry.quantized.iter().filter(|_| !stored));
        for check in checks.flat_map(|quantized| &quantized.checks) {
            let first = self.bind(quiet, check.sides.0.clone(), None, Access::Slice).await?;
            let second = self.bind(quiet, check.sides.1.clone(), None, Access::Slice).await?;
            let figures =
                distance(quiet, [&first.weight, &second.weight], Alignment::flat(check.count)).await?;
            if figures.max_abs_error > 0.0 || figures.non_finite_mismatches > 0 {
                return Err(check.error.clone());
            }
        }
        let values = self.bind(task.part(0.0, Self::share(entry)), weight, Some((id, entry)), access).await?;
        Ok(Values { shape: entry.info.shape_of(stored), ..values })
    }

    /// Replaces each tensor in a weight by the address of its bytes. All but `own` are its parameters.
    async fn bind(
        &mut self,
        task: Task<'_>,
        weight: Weight,
        own: Option<(usize, &Entry)>,
        access: Access,
    ) -> Result<Values> {
        let mut values = Values { weight, shape: Vec::new(), ranges: Vec::new(), text: None };
        for id in values.weight.tensors().into_iter().rev() {
            let (own, other) = (own.filter(|own| own.0 == id), &mut None);
            let (entry, task) = match own {
                Some((_, entry)) => (entry, task),
                None => (&*other.insert(self.catalog.entry(task.host(), id)?), task.part(0.0, 0.0)),
            };
            let held_bytes = if access == Access::Whole && own.is_none() { SMALL_PARAMETER_BYTES } else { 0 };
            let loaded =
                self.origin(task, entry, held_bytes, &mut values).await.map_err(|error| match own {
                    Some(_) => error,
                    None => error
                        .within(&format!("In its parameter \"{}\"", shortened(entry.info.name.as_bytes()))),
                })?;
            values.weight.visit_origins(&mut |origin| {
                if matches!(*origin, Origin::Tensor { id: other, .. } if other == id) {
                    *origin = loaded;
                }
            });
        }
        Ok(values)
    }

    async fn origin(
        &mut self,
        task: Task<'_>,
        entry: &Entry,
        held_bytes: u64,
        values: &mut Values,
    ) -> Result<Origin> {
        let storage = entry.storage()?;
        if storage.sparse.is_some() {
            let StoredTensor { values: listed, sparse } = self.files.tensor(task, storage, false).await?;
            let positions = sparse.map(|sparse| sparse.positions.at(0)).unwrap_or_default();
            values.text = listed.text;
            return Ok(Origin::Sparse(Entries {
                values: listed.data.address(),
                positions,
                nnz: listed.shape[0],
            }));
        }
        let located = self.files.locate(task, &storage.values).await?;
        let range =
            if located.data.length() <= held_bytes { task.hold(located.data).await? } else { located.data };
        values.text = located.text;
        values.ranges.push(range);
        Ok(Origin::Dense(range.address()))
    }
}
