//! Weights whose axes are in another order, or joined.

use crate::analysis::alignment::Rearrangement;
use crate::base::collect::CollectVec;
use crate::base::text::hash;
use crate::compare::groups::Groups;
use crate::compare::profile::{Profile, Profiles};
use crate::compare::shapes::squeezed;
use crate::compare::sides::{Side, Sides};

type Layout = fn(&[u64]) -> Vec<Rearrangement>;

/// Keras and Flax store `[height, width, in, out]`, and a depthwise kernel as `[height, width, in, multiplier]`.
fn from_spatial_first(shape: &[u64]) -> Vec<Rearrangement> {
    let spatial = shape.len() - 2;
    let leading = |first, second| {
        Rearrangement::permutation(shape, [first, second].into_iter().chain(0..spatial).collect_vec())
    };
    let mut depthwise = leading(spatial, spatial + 1);
    (depthwise.shape[0], depthwise.shape[1]) = (shape[spatial] * shape[spatial + 1], 1);
    if shape[spatial + 1] == 1 { vec![depthwise] } else { vec![leading(spatial + 1, spatial), depthwise] }
}

/// MLX and TensorFlow Lite store `[out, height, width, in]`.
fn from_input_last(shape: &[u64]) -> Vec<Rearrangement> {
    let last = shape.len() - 1;
    vec![Rearrangement::permutation(shape, [0, last].into_iter().chain(1..last).collect_vec())]
}

fn key_of(shape: &[u64]) -> u64 {
    hash(bytemuck::cast_slice(&squeezed(shape)))
}

fn may_be_kernel(tensor: &Profile) -> bool {
    tensor.is_weight()
        && tensor.shape.len() > 2
        && !tensor.is_vector()
        && tensor.count() > 0
        && tensor.conversion.is_none()
}

/// A model has one layout. The kernels that fit only one way show which, and the others must follow.
pub fn put_channels_first(profiles: &mut Profiles, side: Side) {
    let kernels_by = |key: fn(&Profile) -> u64| {
        Groups::of(&profiles[side.other()], |_, tensor| may_be_kernel(tensor).then(|| key(tensor)))
    };
    let (theirs, classes) = (kernels_by(|tensor| key_of(&tensor.shape)), kernels_by(|tensor| tensor.class));
    let fitting = |layout: Layout, tensor: &Profile| {
        layout(&tensor.shape).into_iter().find(|new| theirs.has(key_of(&new.shape)))
    };
    let votes = |layout: Layout| -> i64 {
        // The two layouts of a 1 by 1 kernel are each other's transpose, which says nothing.
        let kernels =
            profiles[side].iter().filter(|tensor| may_be_kernel(tensor) && squeezed(&tensor.shape).len() > 2);
        kernels
            .map(|tensor| i64::from(fitting(layout, tensor).is_some()) - i64::from(classes.has(tensor.class)))
            .sum()
    };
    let layout: Layout =
        if votes(from_input_last) > votes(from_spatial_first) { from_input_last } else { from_spatial_first };
    if votes(layout) > 0 {
        for tensor in profiles[side].iter_mut().filter(|tensor| may_be_kernel(tensor)) {
            fitting(layout, tensor).into_iter().for_each(|new| tensor.rearrange("channels put first", new));
        }
    }
}

/// Keras keeps an attention weight as `[in, heads, size]`, where its export has a matrix.
pub fn join_axes(profiles: &mut Profiles, side: Side, is_free: &Sides<Vec<bool>>) -> bool {
    let other = side.other();
    let theirs = Groups::of(&profiles[other], |id, tensor| is_free[other][id].then(|| key_of(&tensor.shape)));
    let mut has_changed = false;
    for (id, tensor) in profiles[side].iter_mut().enumerate() {
        if !is_free[side][id]
            || tensor.conversion.is_some()
            || tensor.count() == 0
            || theirs.has(key_of(&tensor.shape))
        {
            continue;
        }
        let stored = tensor.shape.clone();
        let joined = |axis| vec![stored[..axis].iter().product(), stored[axis..].iter().product()];
        if let Some(shape) = (0..stored.len()).map(joined).find(|shape| theirs.has(key_of(shape))) {
            let unmoved = Rearrangement::permutation(&stored, (0..stored.len()).collect_vec());
            tensor.rearrange("axes joined", Rearrangement { shape, ..unmoved });
            has_changed = true;
        }
    }
    has_changed
}
