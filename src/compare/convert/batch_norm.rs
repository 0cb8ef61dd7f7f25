//! Exporters fold a batch norm into the layer before it, or else into one factor and one bias.
//!
//! A graph states which layer that is. In a checkpoint it is one of the norm's neighbours, and their values choose.

use super::{MOST_CHANNELS, compute};
use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::mix;
use crate::catalog::clues::{Usage, WEIGHT_WORDS};
use crate::compare::conversion::{Arithmetic, BatchNorm, Conversion};
use crate::compare::fingerprint::{Probe, Wanted, probe, probe_whole};
use crate::compare::groups::{Groups, indices, sorted};
use crate::compare::names::key_of;
use crate::compare::nearest::{Edge, SURE, close_pairs};
use crate::compare::profile::{Profile, Profiles};
use crate::compare::sides::{Side, Sides};
use crate::load::values::Loader;

const NAME: &str = "batch norm folded in";
const VARIANCE_WORDS: &[&str] = &["running_var", "moving_variance", "var", "_variance"];
const MEAN_WORDS: &[&str] = &["running_mean", "moving_mean", "mean", "_mean"];
const BIAS_WORDS: &[&str] = &["bias", "beta"];
/// PyTorch's, which is tried first.
const USUAL_EPSILON: f32 = 1e-5;
/// How many layers are tried for a norm, out of how many in its module.
const MOST_TRIED: usize = 8;
const MOST_NEIGHBOURS: usize = 256;

/// One way in which a norm may have been folded.
#[derive(Clone, Copy)]
struct Fold {
    norm: BatchNorm,
    /// A layer's kernel, or the norm's own gain.
    target: usize,
    axis: usize,
    /// The graph or the names say that this layer comes before the norm.
    is_expected: bool,
}

impl Fold {
    fn arithmetic(self) -> Arithmetic {
        let gain = self.norm.gain.filter(|&gain| gain != self.target);
        Arithmetic::FoldIntoKernel { norm: BatchNorm { gain, ..self.norm }, axis: self.axis }
    }
}

/// A model's weights by layer, and its kernels by the modules that they are in.
struct Layers<'a> {
    tensors: &'a [Profile],
    members: Groups,
    kernels: Groups,
}

/// The stored axes that may run over a kernel's output channels.
fn output_axes(kernel: &Profile) -> Vec<usize> {
    match (kernel.rearrangement(), kernel.clues.consumer) {
        (Some(new), _) => vec![new.order[0]],
        (_, Some(consumer)) => {
            let is_second =
                matches!(consumer.usage, Usage::Linear | Usage::TransposedKernel) != consumer.is_transposed;
            vec![usize::from(is_second)]
        }
        _ => vec![0, 1],
    }
}

fn stored_shape(tensor: &Profile) -> &[u64] {
    tensor.rearrangement().map_or(&tensor.shape, |new| &new.stored)
}

impl<'a> Layers<'a> {
    fn of(tensors: &'a [Profile]) -> Self {
        let (mut members, mut kernels) = (Groups::default(), Groups::default());
        for (id, tensor) in tensors.iter().enumerate().filter(|(_, tensor)| tensor.is_weight()) {
            members.add(tensor.layer(), id);
            // What a batch norm follows may be the addition of a bias.
            if let Some(consumer) =
                tensor.clues.consumer.filter(|consumer| consumer.node as u64 != tensor.layer())
            {
                members.add(consumer.node as u64, id);
            }
            if tensor.shape.len() > 1 && tensor.clues.consumer.is_none() {
                let mut widths =
                    output_axes(tensor).into_iter().map(|axis| stored_shape(tensor)[axis]).collect_vec();
                widths.dedup();
                for module in tensor.path().ancestors() {
                    widths.iter().for_each(|&width| kernels.add(mix(module, width), id));
                }
            }
        }
        Self { tensors, members, kernels }
    }

    /// The vector of a layer that has this use, or without a graph one of these names.
    fn vector(&self, layer: u64, usage: Usage, words: &[&str], width: u64) -> Option<usize> {
        self.members.get(layer).iter().take(MOST_TRIED).copied().find(|&id| {
            let tensor = &self.tensors[id];
            tensor.is_vector()
                && tensor.count() == width
                && tensor.usage().map_or_else(|| words.contains(&tensor.path().leaf()), |own| own == usage)
        })
    }

    fn norm(&self, variance: usize) -> Option<BatchNorm> {
        let (tensor, width) = (&self.tensors[variance], self.tensors[variance].count());
        let vector = |usage, words| self.vector(tensor.layer(), usage, words, width);
        vector(Usage::Variance, VARIANCE_WORDS)
            .filter(|&id| id == variance && (1..=MOST_CHANNELS).contains(&width))?;
        let epsilon = tensor.clues.consumer.and_then(|consumer| consumer.epsilon);
        Some(BatchNorm {
            gain: vector(Usage::Gain, WEIGHT_WORDS),
            bias: vector(Usage::Bias, BIAS_WORDS),
            mean: vector(Usage::Mean, MEAN_WORDS)?,
            variance,
            epsilon: epsilon.unwrap_or(USUAL_EPSILON),
            is_epsilon_known: epsilon.is_some(),
        })
    }

    /// The kernels that may come before a norm, the likeliest first, and whether that one is to be expected.
    fn kernels_before(&self, variance: &Profile) -> (Vec<usize>, bool) {
        if let Some(consumer) = variance.clues.consumer {
            let before = consumer.follows.and_then(|node| self.members.get(node as u64).first());
            let members = before.map_or(&[][..], |&id| self.members.get(self.tensors[id].layer()));
            let is_kernel = |&id: &usize| {
                self.tensors[id].shape.len() > 1 && self.tensors[id].usage().is_some_and(Usage::is_matrix)
            };
            return (members.iter().copied().find(is_kernel).into_iter().collect_vec(), true);
        }
        let path = variance.path();
        let mut near =
            path.ancestors().into_iter().rev().map(|module| self.kernels.get(mix(module, variance.count())));
        let near = near.find(|kernels| !kernels.is_empty()).unwrap_or_default();
        let number = |tensor: &Profile| tensor.path().numbers().last().copied().unwrap_or(0);
        // `bn2` follows `conv2`, or `conv1` where norms come first. In a Sequential, 1 follows 0.
        let gap = |&id: &usize| {
            let is_sibling = key_of(self.tensors[id].path().parent()) == key_of(path.parent());
            let (own, theirs) = (number(variance), number(&self.tensors[id]));
            own.abs_diff(theirs).saturating_add(if is_sibling && theirs <= own { 0 } else { 2 })
        };
        let gaps = near.iter().take(MOST_NEIGHBOURS).map(gap).collect_vec();
        let order = sorted(gaps.len(), &|a, b| gaps[a].cmp(&gaps[b]));
        let is_expected = order.first().is_some_and(|&first| gaps[first] < 2);
        // Keras numbers its layers through the whole model, each kind by itself.
        let may_precede = |&index: &usize| {
            !is_expected || gaps[index] < 2 || path.module_word().starts_with("batch_normalization")
        };
        let tried = order.into_iter().filter(may_precede).take(MOST_TRIED);
        (tried.map(|index| near[index]).collect_vec(), is_expected)
    }

    fn folds(&self, norm: BatchNorm) -> Vec<Fold> {
        let variance = &self.tensors[norm.variance];
        let ((kernels, is_expected), mut folds) = (self.kernels_before(variance), Vec::new());
        for target in kernels {
            for axis in output_axes(&self.tensors[target]) {
                if stored_shape(&self.tensors[target]).get(axis) == Some(&variance.count()) {
                    folds.push(Fold { norm, target, axis, is_expected: is_expected && folds.is_empty() });
                }
            }
        }
        let gain = norm.gain.filter(|&gain| self.tensors[gain].shape.len() == 1);
        folds.extend(gain.map(|target| Fold { norm, target, axis: 0, is_expected: false }));
        folds
    }
}

/// The folds whose result is in the other model, closest first.
async fn confirmed(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    side: Side,
    folds: &[Fold],
) -> Result<Vec<Fold>> {
    let (mut probes, mut probed, mut classes) =
        (Sides::<Vec<Probe>>::default(), Vec::new(), Groups::default());
    for &fold in folds {
        let target = &profiles[side][fold.target];
        let conversion = Conversion {
            names: Vec::new(),
            arithmetic: Some(fold.arithmetic()),
            rearrangement: target.rearrangement().cloned(),
        };
        let wanted = Wanted { tensor: fold.target, conversion: Some(&conversion), cuts: &[None] };
        for found in
            probe(task, &mut loaders[side], &[wanted]).await?.into_iter().filter(|found| !found.print.is_flat)
        {
            probes[side].push(found);
            probed.push(fold);
        }
        classes.add(target.class, fold.target);
    }
    let theirs = &profiles[side.other()];
    let ids = indices(theirs, |_, tensor| tensor.is_weight() && classes.has(tensor.class));
    probes[side.other()] = probe_whole(task, &mut loaders[side.other()], theirs, &ids).await?;
    // A fingerprint may hold a single channel, which a wrong norm can scale nearly as the right one does.
    let is_sure = |edge: &&Edge| probed[edge.probes[side]].is_expected || edge.distance <= SURE;
    let edges = close_pairs(task, &probes).await?;
    Ok(edges.iter().filter(is_sure).map(|edge| probed[edge.probes[side]]).collect_vec())
}

/// Folds each norm of a side whose variance is free. Returns whether there was any.
pub async fn fold(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &mut Profiles,
    side: Side,
    is_free: &[bool],
) -> Result<bool> {
    let is_variance = |tensor: &Profile| {
        tensor.usage() == Some(Usage::Variance) || VARIANCE_WORDS.contains(&tensor.path().leaf())
    };
    let variances = indices(&profiles[side], |id, tensor| is_free[id] && is_variance(tensor));
    if variances.is_empty() {
        return Ok(false);
    }
    let layers = Layers::of(&profiles[side]);
    let norms = variances.into_iter().filter_map(|id| layers.norm(id));
    let folds = norms.flat_map(|norm| layers.folds(norm)).collect_vec();
    // A ruined layer confirms nothing, and is measured with the norm that it should have had.
    let mut chosen = confirmed(task, loaders, profiles, side, &folds).await?;
    chosen.extend(folds.iter().filter(|fold| fold.is_expected));
    let layer_bias = |fold: &Fold| {
        let (target, width) = (&layers.tensors[fold.target], layers.tensors[fold.norm.variance].count());
        layers.vector(target.layer(), Usage::Bias, BIAS_WORDS, width).filter(|_| target.shape.len() > 1)
    };
    let biases = chosen.iter().map(layer_bias).collect_vec();
    let tensors = &mut profiles[side];
    for (&fold, layer_bias) in chosen.iter().zip(biases) {
        let Fold { norm, target, .. } = fold;
        if !tensors[norm.variance].is_weight() || tensors[target].arithmetic().is_some() {
            continue;
        }
        compute(tensors, target, NAME, fold.arithmetic());
        let bias = layer_bias.or(norm.bias).unwrap_or(norm.mean);
        compute(tensors, bias, NAME, Arithmetic::FoldIntoBias { norm, layer_bias });
        if layer_bias.is_none() {
            let label = [tensors[target].path().module(), &["bias"]].concat().join(".");
            tensors[bias].rename(label);
            tensors[bias].clues.consumer = None;
        }
    }
    Ok(!chosen.is_empty())
}
