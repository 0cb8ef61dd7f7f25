//! What pairing knows of each tensor before it reads any values. Names are kept as hashes.

use super::names;
use crate::base::dims;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::hash;
use crate::catalog::entry::Clues;
use crate::catalog::info::Role;
use crate::catalog::{Catalog, TENSORS_PER_STEP};

pub struct Member {
    /// That of the real values.
    pub shape: Vec<u64>,
    pub class: u64,
    pub role: Role,
    pub byte_length: u64,
    /// Its scales, zero points and group indices.
    pub parameters: Vec<usize>,
    /// Whether it is one of another's, and so is measured as part of that.
    pub is_parameter: bool,
    pub clues: Clues,
    pub name: u64,
    pub stem: u64,
    pub root: Option<u64>,
    /// Its stem, if it has no label of its own.
    pub label: u64,
    pub outline: u64,
}

/// Without the axes of size 1, which exporters add and drop freely.
pub fn squeezed(shape: &[u64]) -> Vec<u64> {
    shape.iter().copied().filter(|&size| size != 1).collect()
}

/// The same for any two shapes that may fit each other.
pub fn class_of(shape: &[u64]) -> u64 {
    let mut shape = squeezed(shape);
    if let [.., rows, columns] = &mut shape[..] {
        (*rows, *columns) = (*rows.min(columns), *rows.max(columns));
    }
    hash(bytemuck::cast_slice(&shape))
}

/// Whether two shapes fit as they are, and whether they do with the last two axes of one swapped.
pub fn fits(first: &[u64], second: &[u64]) -> (bool, bool) {
    let can_swap = |shape: &[u64]| matches!(shape, [.., rows, columns] if *rows != 1 && *columns != 1);
    let (mine, mut theirs) = (squeezed(first), squeezed(second));
    let straight = mine == theirs;
    if let [.., rows, columns] = &mut theirs[..] {
        std::mem::swap(rows, columns);
    }
    (straight, can_swap(first) && can_swap(second) && mine == theirs)
}

impl Member {
    pub fn is_weight(&self) -> bool {
        self.role == Role::Weight
    }

    /// How many real values it has. A broken tensor may claim any number.
    pub fn count(&self) -> u64 {
        Some(dims::count(&self.shape)).filter(|&count| count <= i64::MAX as u64).unwrap_or(0)
    }
}

pub async fn members(task: Task<'_>, catalog: Catalog) -> Result<Vec<Member>> {
    let mut members = Vec::with_capacity(catalog.count);
    for id in 0..catalog.count {
        if id % TENSORS_PER_STEP == 0 {
            task.pause().await?;
        }
        let entry = catalog.entry(task.host(), id)?;
        let mut parameters = Vec::new();
        if let Some(quantized) = &entry.quantized {
            parameters = quantized.weight.tensors();
            for check in &quantized.checks {
                parameters.extend([check.sides.0.tensors(), check.sides.1.tensors()].concat());
            }
            // Small ones may have been folded into the weight.
            if let Some(description) = &entry.info.quantization {
                parameters.extend(&description.scale_ids);
                parameters.extend(description.zero_point_id);
            }
            parameters.retain(|&other| other != id);
        }
        let (info, key) = (&entry.info, |text: &str| hash(text.as_bytes()));
        let (shape, stem) = (info.real_shape(), names::stem(&info.name));
        let label = info.label.as_deref().unwrap_or(stem);
        members.push(Member {
            class: class_of(&shape),
            shape,
            role: info.role,
            byte_length: info.byte_length,
            parameters,
            is_parameter: false,
            name: key(&info.name),
            stem: key(stem),
            root: names::root(&info.name).map(key),
            label: key(label),
            outline: hash(&names::outline(label)),
            clues: entry.clues,
        });
    }
    for id in 0..members.len() {
        for i in 0..members[id].parameters.len() {
            let parameter = members[id].parameters[i];
            members[parameter].is_parameter = true;
        }
    }
    Ok(members)
}
