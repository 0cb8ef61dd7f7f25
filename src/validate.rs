//! Every problem with every tensor of a model.

use crate::analysis::mask::is_mask;
use crate::analysis::non_finite::{self, NonFiniteScan};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Code, Error, Result, error, survivable};
use crate::base::task::Task;
use crate::base::text::shortened;
use crate::catalog::TENSORS_PER_STEP;
use crate::catalog::clues::Usage;
use crate::catalog::entry::Entry;
use crate::catalog::info::{Producer, Role, TensorOrigin};
use crate::decode::read::{Form, read};
use crate::decode::selection::{Selection, SlicePart};
use crate::load::OpenModel;
use crate::load::files::side_files;
use crate::load::values::{Access, Loader, Values};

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
    /// For NaN or infinity: whether the model means it, as it does in a mask or a bound.
    pub is_intended: bool,
    /// The message and its facts.
    pub error: Error,
}

impl Diagnostic {
    fn warning(tensor: usize, warning: Option<Warning>, error: Error) -> Self {
        Self { tensor, is_error: false, warning, index: None, is_intended: false, error }
    }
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
    /// It holds codes whose real values cannot be given.
    UnresolvedQuantization,
}

/// Codes whose real values we cannot give are no fault of the file, so the stored values are checked.
fn checks_stored(entry: &Entry) -> bool {
    entry.info.unresolved.is_some() && entry.info.problem.is_none()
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
        if let Ok(weight) = entry.weight(id, checks_stored(&entry))
            && (reads_values && non_finite::applies(&weight) || Loader::share(&entry) > 0.0)
        {
            loader.expect(task, &weight).await?;
        }
    }
    let (mut diagnostics, mut done, mut has_side_files) = (Vec::new(), 0, false);
    for id in 0..model.catalog.count {
        let entry = model.catalog.entry(host, id)?;
        let task = task.next_part(&mut done, entry.info.byte_length.saturating_add(1), total);
        task.pause().await?;
        has_side_files |= entry.info.location.is_some();
        match survivable(inspect(task, &mut loader, id, &entry, reads_values).await)? {
            Ok(warnings) => diagnostics.extend(warnings),
            Err(error) => {
                let is_error = error.code != Code::TooLarge || entry.storage.is_none();
                // That a runtime cannot return a value is no fault of the model.
                let is_error = is_error && entry.info.role != Role::Activation;
                diagnostics.push(Diagnostic { is_error, ..Diagnostic::warning(id, None, error) });
            }
        }
        host.free_arrays();
    }
    for file in if has_side_files { side_files(task.part(1.0, 1.0), model).await? } else { Vec::new() } {
        diagnostics.extend(file.warning.map(|error| Diagnostic::warning(file.last_tensor, None, error)));
    }
    Ok(diagnostics)
}

/// Whether a tensor's NaN or infinity is a mask or a bound, and not a value that went wrong.
async fn is_intended(task: Task<'_>, entry: &Entry, values: &Values, scan: &NonFiniteScan) -> Result<bool> {
    let is_masked = scan.masked == scan.non_finite.count;
    Ok(match entry.info.role {
        Role::Activation => false,
        Role::Constant if matches!(entry.usage(), Some(Usage::Setting)) => true,
        // ConstantOfShape holds what it fills with.
        Role::Constant if entry.info.origin == TensorOrigin::Attribute => true,
        // A single number with a name of its own may be learned, as a temperature is.
        Role::Constant if entry.clues.has_name && entry.info.origin == TensorOrigin::Initializer => is_masked,
        Role::Constant => scan.nans == 0,
        _ if is_masked && entry.usage() == Some(Usage::Scores) => true,
        _ => is_masked && entry.may_be_mask() && is_mask(task, &values.weight, &values.shape).await?,
    })
}

fn origin_of(Producer { node, op_type, .. }: &Producer) -> String {
    let op_type = shortened(op_type.as_bytes());
    match &node[..] {
        "" => format!(" It is the output of a {op_type} node."),
        _ => format!(" It is the output of {op_type} node \"{}\".", shortened(node.as_bytes())),
    }
}

/// The tensor's warnings, or else its fault. Without `reads_values`, it reads only what must be unpacked or compared.
async fn inspect(
    task: Task<'_>,
    loader: &mut Loader,
    id: usize,
    entry: &Entry,
    reads_values: bool,
) -> Result<Vec<Diagnostic>> {
    let (mut warnings, stored) = (Vec::new(), checks_stored(entry));
    let warning = |kind, error| Diagnostic::warning(id, Some(kind), error);
    if let Some(dtype) =
        entry.storage()?.indices().map(|indices| indices.dtype).filter(|&dtype| dtype != DType::Int64)
    {
        let error = error!(
            InvalidSparse,
            "Its indices are {dtype}. ONNX asks for int64, and some tools refuse others."
        );
        warnings.push(warning(Warning::NarrowIndices, error));
    }
    if stored {
        warnings.extend(
            entry.weight(id, false).err().map(|error| warning(Warning::UnresolvedQuantization, error)),
        );
    }
    let access = if reads_values { Access::Whole } else { Access::Slice };
    let values = loader.values(task, id, entry, stored, access).await?;
    let task = task.part(Loader::share(entry), 1.0);
    let producer = entry.info.producer.as_deref();
    // A literal that goes wrong shows in the node that takes it.
    if reads_values && producer.is_none_or(|producer| producer.op_type != "Constant") {
        let skips_masked = producer.is_some_and(|producer| producer.passes_mask);
        let scan = non_finite::scan(task, &values.weight, dims::count(&values.shape), skips_masked).await?;
        let origin = producer.map(origin_of).unwrap_or_default();
        if let index @ Some(first) = scan.non_finite.first {
            let (nans, infinities) = (scan.nans, scan.non_finite.count - scan.nans);
            let error = error!(
                InvalidData,
                "It holds {nans} NaN and {infinities} infinite values; the first is at index {first}.{origin}"
            );
            let is_intended = is_intended(task.part(1.0, 1.0), entry, &values, &scan).await?;
            warnings.push(Diagnostic { index, is_intended, ..warning(Warning::NonFinite, error) });
        }
        if let (index @ Some(first), count) = (scan.overflows.first, scan.overflows.count) {
            let error = error!(
                InvalidData,
                "{count} of its values would overflow float16, whose largest is 65504; the first is at index {first}.{origin}"
            );
            warnings.push(Diagnostic { index, ..warning(Warning::Float16Overflow, error) });
        }
    } else if values.weight.groups.is_some() {
        // Only decoding finds a wrong group index, and any one row shows it.
        let row = Selection::new(&values.shape, &[SlicePart::Index(0)])?;
        read(task, &values.weight, &row, 0..u64::MAX, Form::Float32, None).await?;
    }
    Ok(warnings)
}
