//! What each tensor of a checkpoint is. There is no graph, so this goes by dtypes and by the names that
//! quantizers use. How their codes are packed is in a configuration that we do not have.

use crate::base::dims;
use crate::base::text::Interner;
use crate::catalog::entry::Entry;
use crate::catalog::info::{Role, TensorInfo};

/// Integers of these names are codes: of GPTQ and AWQ, compressed-tensors, EXL2, HQQ, quanto, MXFP4 and AQLM.
const CODES: &[&str] =
    &["weight", "qweight", "weight_packed", "compressed", "q_weight", "W_q", "_data", "blocks", "codes"];
/// What is appended to the name of a weight to name its scale.
const SCALE_ENDINGS: &[&str] = &["_scale", "_scales", "_scale_inv", ".scale"];
const SCALE_WORDS: &[&str] = &["scale", "scales", "qscale", "scaler", "absmax", "SCB"];
const ZERO_POINT_WORDS: &[&str] = &["zero", "zeros", "qzeros", "biases", "shift"];
/// Integers of these names are plain data, whatever stands beside them.
const DATA_WORDS: &[&str] = &["index", "indices", "idx", "ids", "mask", "shape", "perm", "bitmask"];

const WHY: &str = "It holds a quantizer's codes, and a checkpoint does not say how they decode, \
                   so the real values are unknown.";

const WHY_FLOAT8: &str = "It is float8, and its scale may be in another shard, so the real values are unknown. \
                          Open the checkpoint's index, if it has one.";

/// Exporters keep the names of these buffers, which look like weights in the graph.
const BUFFER_ENDINGS: &[&str] =
    &["mask", "masked_bias", "inv_freq", "cos_cache", "sin_cache", "cos_cached", "sin_cached"];

pub fn is_buffer(name: &str) -> bool {
    BUFFER_ENDINGS.iter().any(|end| name.ends_with(end))
}

/// A name as its module, with the last dot, and the rest.
fn split(name: &str) -> (&str, &str) {
    // `split_at` would bring 3 KB of Unicode tables along, for a panic that cannot happen.
    name.split_at_checked(name.bytes().rposition(|byte| byte == b'.').map_or(0, |dot| dot + 1))
        .unwrap_or_default()
}

fn has_word(leaf: &str, words: &[&str]) -> bool {
    leaf.split('_').any(|word| words.contains(&word))
}

/// The names of a checkpoint's tensors, and the modules in which one looks like a scale.
#[derive(Default)]
struct Names {
    tensors: Interner,
    scaled_modules: Interner,
}

/// Why a tensor is taken for codes, if it is.
fn suspicion(info: &TensorInfo, names: &Names) -> Option<&'static str> {
    let (dtype, (module, leaf)) = (info.dtype?, split(&info.name));
    let exists = |ending: &&str| names.tensors.get(format!("{}{ending}", info.name).as_bytes()).is_some();
    // bitsandbytes can store its 4-bit codes in any dtype.
    if exists(&".absmax") {
        return Some(WHY);
    }
    let is_narrow_float = dtype.is_float() && dtype.bits() <= 8;
    if !(dtype.is_integer() || is_narrow_float) || has_word(leaf, SCALE_WORDS) {
        return None;
    }
    let is_matrix = info.shape.iter().filter(|&&size| size != 1).count() > 1;
    let may_be_weight =
        is_narrow_float || is_matrix && !has_word(leaf, DATA_WORDS) && !has_word(leaf, ZERO_POINT_WORDS);
    let is_named_as_codes = dtype.is_integer() && (CODES.contains(&leaf) || leaf.ends_with("_blocks"));
    let is_beside_scale = may_be_weight && names.scaled_modules.get(module.as_bytes()).is_some();
    if is_named_as_codes || is_beside_scale || SCALE_ENDINGS.iter().any(exists) {
        return Some(WHY);
    }
    // Only the tensors of a checkpoint that was opened by its index have a location.
    (is_narrow_float && is_matrix && info.location.is_none()).then_some(WHY_FLOAT8)
}

/// `is_quantized` says whether its module has codes. Elsewhere, a `scale` is a norm's gain.
fn role(info: &TensorInfo, is_quantized: bool) -> Role {
    let leaf = split(&info.name).1;
    let is_parameter = is_quantized || has_word(leaf, &["weight", "input"]);
    let is_real = info.dtype.is_some_and(|dtype| dtype.is_float() || dtype.complex_part().is_some());
    if is_parameter && (has_word(leaf, SCALE_WORDS) || has_word(leaf, &["map"])) {
        Role::Scale
    } else if is_parameter && has_word(leaf, ZERO_POINT_WORDS) {
        Role::ZeroPoint
    } else if is_real
        && !is_buffer(leaf)
        && (dims::count(&info.stored_shape()) != 1 || has_word(leaf, &["weight", "bias"]))
    {
        Role::Weight
    } else {
        Role::Constant
    }
}

pub fn assign(entries: &mut [Entry]) {
    let (mut names, mut quantized) = (Names::default(), Interner::default());
    for Entry { info, .. } in entries.iter() {
        names.tensors.insert(info.name.as_bytes());
        let (module, leaf) = split(&info.name);
        if has_word(leaf, SCALE_WORDS) {
            names.scaled_modules.insert(module.as_bytes());
        }
    }
    for Entry { info, .. } in entries.iter_mut() {
        info.unresolved = suspicion(info, &names).map(String::from);
        if info.unresolved.is_some() {
            quantized.insert(split(&info.name).0.as_bytes());
            quantized.insert(format!("{}.", info.name).as_bytes());
        }
    }
    for Entry { info, .. } in entries {
        let is_quantized = quantized.get(split(&info.name).0.as_bytes()).is_some();
        info.role = if info.unresolved.is_some() { Role::Weight } else { role(info, is_quantized) };
    }
}
