//! What a comparison knows of each tensor before it pairs any.

use super::conversion::{Arithmetic, Conversion};
use super::names::{self, Path};
use super::shapes::class_of;
use super::sides::Sides;
use crate::analysis::alignment::Rearrangement;
use crate::analysis::mask::is_mask;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::{Result, survivable};
use crate::base::task::Task;
use crate::base::text::hash;
use crate::catalog::TENSORS_PER_STEP;
use crate::catalog::clues::{Clues, Usage};
use crate::catalog::entry::Entry;
use crate::catalog::info::{Role, TensorOrigin};
use crate::load::values::{Access, Loader};

/// What a tensor is to a comparison.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Weight,
    /// Masks too, whatever their role.
    Constant,
    /// It is measured as part of another: a scale, a zero point, or a batch norm's statistics once folded.
    Parameter,
}

pub struct Profile {
    pub kind: Kind,
    pub role: Role,
    /// Of the real values, once converted.
    pub shape: Vec<u64>,
    pub class: u64,
    pub byte_length: u64,
    /// Its scales, zero points and group indices.
    pub parameters: Vec<usize>,
    pub clues: Clues,
    /// Its label, or else its name without a quantizer's suffix.
    pub label: String,
    /// Hashes of its name, and of the [`names::stem`] and [`names::root`] of that.
    pub name: u64,
    pub stem: u64,
    pub root: Option<u64>,
    /// As stored, unless it is quantized.
    pub dtype: Option<DType>,
    pub is_quantized: bool,
    /// Whether a node takes it or holds it.
    pub is_used: bool,
    /// False where the caller's filter leaves it out.
    pub is_included: bool,
    pub conversion: Option<Box<Conversion>>,
}

pub type Profiles = Sides<Vec<Profile>>;

impl Profile {
    fn of(id: usize, entry: &Entry) -> Self {
        let (info, key) = (&entry.info, |text: &str| hash(text.as_bytes()));
        let (shape, stem) = (info.real_shape(), names::stem(&info.name));
        let is_constant = matches!(info.role, Role::Constant | Role::Scale | Role::ZeroPoint);
        Self {
            kind: if is_constant { Kind::Constant } else { Kind::Weight },
            role: info.role,
            class: class_of(&shape),
            shape,
            byte_length: info.byte_length,
            parameters: parameters_of(id, entry),
            // `/attention/Constant_3_output_0` is another constant in the next export.
            clues: Clues {
                has_name: entry.clues.has_name && !info.name.ends_with("_output_0"),
                ..entry.clues
            },
            label: info.label.as_deref().unwrap_or(stem).into(),
            name: key(&info.name),
            stem: key(stem),
            root: names::root(&info.name).map(key),
            dtype: info.dtype.filter(|_| info.quantization.is_none()),
            is_quantized: info.quantization.is_some(),
            is_used: !info.consumers.is_empty() || info.origin == TensorOrigin::Attribute,
            is_included: true,
            conversion: None,
        }
    }

    pub fn is_weight(&self) -> bool {
        self.kind == Kind::Weight
    }

    /// Whether a model computed it. Two runtimes add in another order, and keep different intermediate values.
    pub fn is_activation(&self) -> bool {
        cfg!(feature = "run") && self.role == Role::Activation
    }

    pub fn is_vector(&self) -> bool {
        self.shape.iter().filter(|&&size| size != 1).count() < 2
    }

    /// How many real values it has. A broken tensor may claim any number.
    pub fn count(&self) -> u64 {
        Some(dims::count(&self.shape)).filter(|&count| count <= i64::MAX as u64).unwrap_or(0)
    }

    pub fn path(&self) -> Path<'_> {
        Path::of(&self.label)
    }

    pub fn usage(&self) -> Option<Usage> {
        self.clues.consumer.map(|consumer| consumer.usage)
    }

    /// The same for the tensors of one layer: those of a node and the bias behind it, or else those of a module.
    pub fn layer(&self) -> u64 {
        match self.clues.consumer {
            Some(consumer) => consumer
                .follows
                .filter(|_| consumer.usage == Usage::Bias && consumer.input < 2)
                .unwrap_or(consumer.node) as u64,
            None => names::key_of(self.path().module()),
        }
    }

    /// Adds to its conversion.
    pub fn convert(&mut self, name: &str) -> &mut Conversion {
        let conversion = self.conversion.get_or_insert_default();
        conversion.names.push(name.into());
        conversion
    }

    pub fn rearrange(&mut self, name: &str, rearrangement: Rearrangement) {
        (self.class, self.shape) = (class_of(&rearrangement.shape), rearrangement.shape.clone());
        self.convert(name).rearrangement = Some(rearrangement);
    }

    pub fn rearrangement(&self) -> Option<&Rearrangement> {
        self.conversion.as_ref()?.rearrangement.as_ref()
    }

    pub fn arithmetic(&self) -> Option<Arithmetic> {
        self.conversion.as_ref()?.arithmetic
    }

    /// Has it pair under the name that it gets in an export.
    pub fn rename(&mut self, label: String) {
        (self.name, self.stem, self.root) = (hash(label.as_bytes()), hash(label.as_bytes()), None);
        self.label = label;
    }
}

fn parameters_of(id: usize, entry: &Entry) -> Vec<usize> {
    let Some(quantized) = &entry.quantized else { return Vec::new() };
    let mut parameters = quantized.weight.tensors();
    for check in &quantized.checks {
        parameters.extend([check.sides.0.tensors(), check.sides.1.tensors()].concat());
    }
    // Small ones may have been folded into the weight.
    if let Some(description) = &entry.info.quantization {
        parameters.extend(&description.scale_ids);
        parameters.extend(description.zero_point_id);
    }
    parameters.retain(|&other| other != id);
    parameters
}

/// Whether a tensor that may be a mask is one. What cannot be read is none.
pub async fn holds_mask(task: Task<'_>, loader: &mut Loader, id: usize, entry: &Entry) -> Result<bool> {
    let scan = async {
        let values = loader.values(task, id, entry, false, Access::Slice).await?;
        is_mask(task, &values.weight, &values.shape).await
    };
    let is_mask = entry.may_be_mask() && survivable(scan.await)?.unwrap_or(false);
    task.host().free_arrays();
    Ok(is_mask)
}

/// A checkpoint has none, and neither has an ONNX file that only lists tensors.
pub fn has_graph(profiles: &[Profile]) -> bool {
    profiles.iter().any(|tensor| tensor.clues.consumer.is_some())
}

/// `excluded` is what the caller's filter leaves out.
pub async fn profiles(task: Task<'_>, loader: &mut Loader, excluded: &[usize]) -> Result<Vec<Profile>> {
    let (count, mut profiles) = (loader.catalog.count, Vec::new());
    let mut is_excluded = vec![false; count];
    excluded.iter().for_each(|&id| is_excluded[id] = true);
    for (id, is_excluded) in is_excluded.into_iter().enumerate() {
        if id % TENSORS_PER_STEP == 0 {
            task.pause().await?;
        }
        let entry = loader.catalog.entry(task.host(), id)?;
        let mut profile = Profile { is_included: !is_excluded, ..Profile::of(id, &entry) };
        // Vectors are too many to read for this, and too small to matter to the totals.
        if !is_excluded && !profile.is_vector() && holds_mask(task, loader, id, &entry).await? {
            profile.kind = Kind::Constant;
        }
        profiles.push(profile);
    }
    for id in 0..count {
        for parameter in profiles[id].parameters.clone() {
            profiles[parameter].kind = Kind::Parameter;
        }
    }
    Ok(profiles)
}
