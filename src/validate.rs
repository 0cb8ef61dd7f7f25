//! Every problem with every tensor of a model.

use crate::analysis::non_finite;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Code, Error, Result, error, survivable};
use crate::base::task::Task;
use crate::catalog::TENSORS_PER_STEP;
use crate::catalog::entry::Entry;
use crate::decode::read::{Form, read};
use crate::decode::selection::{Selection, SlicePart};
use crate::load::OpenModel;
use crate::load::values::{Access, Loader};

/// A problem with one tensor.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The tensor's id.
    pub tensor: usize,
    /// False for a warning: the file is sound, but may cause trouble or cannot be checked.
    pub is_error: bool,
    /// Takes the place of the error's code.
    pub warning: Option<Warning>,
    /// The row-major position of the first value concerned.
    pub index: Option<u64>,
    /// The message and its facts.
    pub error: Error,
}

/// What is only ever a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
#[non_exhaustive]
#[encoded(uppercase)]
pub enum Warning {
    /// It holds NaN or infinity.
    NonFinite,
    /// It holds what float16 cannot.
    Float16Overflow,
    /// Its sparse indices are not int64.
    NarrowIndices,
    /// It holds codes whose real values the file does not fix.
    UnresolvedQuantization,
}

/// The file is sound in that case. It is we who cannot dequantize it, so the stored values are checked.
fn is_unsupported(entry: &Entry) -> bool {
    entry.storage.is_some()
        && entry.info.problem.as_ref().is_some_and(|problem| problem.code == Code::Unsupported)
}

pub async fn validate(task: Task<'_>, model: OpenModel, reads_values: bool) -> Result<Vec<Diagnostic>> {
    let (host, mut loader, mut total) = (task.host(), Loader::new(model), 0u64);
    for id in 0..model.catalog.count {
        if id % TENSORS_PER_STEP == 0 {
            task.part(0.0, 0.0).pause().await?;
        }
        let entry = model.catalog.entry(host, id)?;
        // Every tensor counts a little, so that many empty ones still make progress.
        total = total.saturating_add(entry.info.byte_length).saturating_add(1);
        if let Ok(weight) = entry.weight(id, is_unsupported(&entry))
            && (reads_values && non_finite::applies(&weight) || Loader::share(&entry) > 0.0)
        {
            loader.expect(task, &weight).await?;
        }
    }
    let (mut diagnostics, mut done) = (Vec::new(), 0);
    for id in 0..model.catalog.count {
        let entry = model.catalog.entry(host, id)?;
        let task = task.next_part(&mut done, entry.info.byte_length.saturating_add(1), total);
        task.pause().await?;
        let before = diagnostics.len();
        let mut warn = |warning, index, error| {
            diagnostics.push(Diagnostic { tensor: id, is_error: false, warning, index, error })
        };
        if let Err(error) = survivable(inspect(task, &mut loader, id, &entry, reads_values, &mut warn).await)?
        {
            diagnostics.truncate(before);
            let is_error = error.code != Code::TooLarge || entry.storage.is_none();
            diagnostics.push(Diagnostic { tensor: id, is_error, warning: None, index: None, error });
        }
        host.free_arrays();
    }
    Ok(diagnostics)
}

/// Fails with the tensor's fault. Without `reads_values`, it reads only what must be unpacked or compared.
async fn inspect(
    task: Task<'_>,
    loader: &mut Loader,
    id: usize,
    entry: &Entry,
    reads_values: bool,
    warn: &mut dyn FnMut(Option<Warning>, Option<u64>, Error),
) -> Result<()> {
    if let Some(dtype) =
        entry.storage()?.indices().map(|indices| indices.dtype).filter(|&dtype| dtype != DType::Int64)
    {
        let error = error!(
            InvalidSparse,
            "Its indices are {dtype}. ONNX asks for int64, and some tools refuse others."
        );
        warn(Some(Warning::NarrowIndices), None, error);
    }
    let stored = is_unsupported(entry);
    if let Some(problem) = entry.info.problem.as_ref().filter(|_| stored) {
        warn(None, None, problem.clone());
    }
    if let Some(error) = entry.unresolved_error() {
        warn(Some(Warning::UnresolvedQuantization), None, error);
    }
    let access = if reads_values { Access::Whole } else { Access::Slice };
    let values = loader.values(task, id, entry, stored, access).await?;
    let task = task.part(Loader::share(entry), 1.0);
    if reads_values {
        let scan = non_finite::scan(task, &values.weight, dims::count(&values.shape)).await?;
        if let Some(first) = scan.non_finite.first {
            let (nans, infinities) = (scan.nans, scan.non_finite.count - scan.nans);
            let error = error!(
                InvalidData,
                "It holds {nans} NaN and {infinities} infinite values; the first is at index {first}."
            );
            warn(Some(Warning::NonFinite), Some(first), error);
        }
        if let (Some(first), count) = (scan.overflows.first, scan.overflows.count) {
            let error = error!(
                InvalidData,
                "{count} of its values would overflow float16, whose largest is 65504; the first is at index {first}."
            );
            warn(Some(Warning::Float16Overflow), Some(first), error);
        }
    } else if values.weight.groups.is_some() {
        // Only decoding finds a wrong group index, and any one row shows it.
        let row = Selection::new(&values.shape, &[SlicePart::Index(0)])?;
        read(task, &values.weight, &row, 0..u64::MAX, Form::Float32, None).await?;
    }
    Ok(())
}
