//! PyTorch's weight normalization keeps a direction and a length, and an export has their product.

use super::{MOST_CHANNELS, compute};
use crate::base::text::hash;
use crate::compare::conversion::Arithmetic;
use crate::compare::groups::Groups;
use crate::compare::profile::Profile;

const NAME: &str = "weight normalization folded in";
/// How the names of the lengths and of the directions end, in the old API and in the new one.
const ENDINGS: [(&str, &str); 2] =
    [("weight_g", "weight_v"), ("parametrizations.weight.original0", "parametrizations.weight.original1")];

/// Returns whether there was any.
pub fn fold(tensors: &mut [Profile], is_free: &[bool]) -> bool {
    let mut has_changed = false;
    for (of_lengths, of_directions) in ENDINGS {
        let modules = Groups::of(tensors, |id, tensor| {
            tensor
                .label
                .strip_suffix(of_lengths)
                .filter(|_| is_free[id])
                .map(|module| hash(module.as_bytes()))
        });
        for id in 0..tensors.len() {
            let Some(module) = tensors[id].label.strip_suffix(of_directions) else { continue };
            let &[lengths] = modules.get(hash(module.as_bytes())) else { continue };
            let (sizes, label) = (&tensors[lengths].shape, format!("{module}weight"));
            let axis = sizes.iter().position(|&size| size != 1);
            let fits = axis.is_none_or(|axis| tensors[id].shape.get(axis) == Some(&tensors[lengths].count()));
            if fits
                && tensors[lengths].count() <= MOST_CHANNELS
                && tensors[id].count() > 0
                && tensors[id].conversion.is_none()
            {
                compute(tensors, id, NAME, Arithmetic::Normalize { lengths, axis });
                tensors[id].rename(label);
                has_changed = true;
            }
        }
    }
    has_changed
}
