//! What each tensor of a checkpoint is. There is no graph, so this goes by dtypes and by the names that
//! quantizers use. How their codes are packed is in a configuration that we do not have.

use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::text::Interner;
use crate::catalog::entry::Entry;
use crate::catalog::info::{Role, TensorInfo};
use crate::formats::onnx::graph::is_among;
use crate::formats::onnx::usage::is_buffer;

/// Integers of these names are codes: of GPTQ and AWQ, compressed-tensors, EXL2, HQQ, quanto, MXFP4 and AQLM.
const CODES: &str = "weight qweight weight_packed compressed q_weight W_q _data blocks codes";
/// What is appended to the name of a weight to name its scale.
const SCALE_ENDINGS: &str = "_scale _scales _scale_inv .scale";
/// The same, to the name of its module.
const MODULE_SCALES: &str = "scale scales scale_weight _scale";

const WHY: &str = "It holds a quantizer's codes, and a checkpoint does not say how they decode, \
                   so the real values are unknown.";

/// A name as its module, with the last dot, and the rest.
fn split(name: &str) -> (&str, &str) {
    // `split_at` would bring 3 KB of Unicode tables along, for a panic that cannot happen.
    name.split_at_checked(name.bytes().rposition(|byte| byte == b'.').map_or(0, |dot| dot + 1))
        .unwrap_or_default()
}

fn has_word(leaf: &str, words: &str) -> bool {
    leaf.split('_').any(|word| is_among(words, word.as_bytes()))
}

fn holds_codes(info: &TensorInfo, names: &Interner) -> bool {
    let (Some(dtype), (module, leaf)) = (info.dtype, split(&info.name)) else { return false };
    let exists = |stem: &str, endings: &str| {
        endings.split(' ').any(|ending| names.get(format!("{stem}{ending}").as_bytes()).is_some())
    };
    let is_narrow_float = dtype.is_float() && dtype.bits() <= 8;
    // bitsandbytes can store its 4-bit codes in any dtype.
    exists(&info.name, ".absmax")
        || !has_word(leaf, "scale scales")
            && (dtype.is_integer() && (is_among(CODES, leaf.as_bytes()) || leaf.ends_with("_blocks"))
                || (dtype.is_integer() || is_narrow_float) && exists(&info.name, SCALE_ENDINGS)
                || is_narrow_float && exists(module, MODULE_SCALES))
}

/// `is_quantized` says whether its module has codes. Elsewhere, a `scale` is a norm's gain.
fn role(info: &TensorInfo, is_quantized: bool) -> Role {
    let leaf = split(&info.name).1;
    let is_parameter = is_quantized || has_word(leaf, "weight input");
    let is_real = info.dtype.is_some_and(|dtype| dtype.is_float() || dtype == DType::Complex64);
    if is_parameter && has_word(leaf, "scale scales absmax SCB map") {
        Role::Scale
    } else if is_parameter && has_word(leaf, "zero zeros qzeros biases shift") {
        Role::ZeroPoint
    } else if is_real
        && !is_buffer(leaf)
        && (dims::count(&info.stored_shape()) != 1 || has_word(leaf, "weight bias"))
    {
        Role::Weight
    } else {
        Role::Constant
    }
}

pub fn assign(entries: &mut [Entry]) {
    let (mut names, mut quantized) = (Interner::default(), Interner::default());
    for Entry { info, .. } in entries.iter() {
        names.insert(info.name.as_bytes());
    }
    for Entry { info, .. } in entries.iter_mut().filter(|entry| holds_codes(&entry.info, &names)) {
        info.unresolved = Some(WHY.into());
        quantized.insert(split(&info.name).0.as_bytes());
        quantized.insert(format!("{}.", info.name).as_bytes());
    }
    for Entry { info, .. } in entries {
        let is_quantized = quantized.get(split(&info.name).0.as_bytes()).is_some();
        info.role = if info.unresolved.is_some() { Role::Weight } else { role(info, is_quantized) };
    }
}
