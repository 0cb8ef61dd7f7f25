//! Names for the tensors that an exporter only numbered.

use super::consumer::{follows, usage};
use super::graph::{Graph, Node, TensorId, ValueSource, is_among};
use super::purpose::{Purpose, purpose};
use super::usage::{FinalUse, consumers};
use crate::base::collect::CollectVec;
use crate::base::text::{hash, mix, shortened};
use crate::catalog::clues::{Clues, Consumer, Usage};
use crate::catalog::info::Role;

/// The words, in lower case, that exporters and quantizers put around a counter.
#[rustfmt::skip]
const FILLER_WORDS: &[&str] = &[
    "t", "v", "n", "p", "o", "q", "g", "val", "var", "arg", "tmp", "tensor", "const", "constant", "init",
    "initializer", "param", "parameter", "node", "helper", "fold", "folded", "opt", "token", "ortshared",
    "output", "inlfunc", "quantized", "fp", "dq", "bnb", "scale", "scales", "zero", "point", "points", "zp",
    "transposed", "transpose", "permute", "view", "cast", "to", "copy", "reshape", "unsqueeze", "concat",
    "slice", "mul", "add", "matmul", "gemm", "conv", "linear", "fused",
];

/// Whether a name says more than a counter does. `onnx::MatMul_849`, `val_12` and `123` do not: another
/// export gives them to another layer.
pub fn is_meaningful(name: &str) -> bool {
    let name = name.as_bytes();
    let is_filler = |word: &[u8]| {
        word.is_empty() || FILLER_WORDS.iter().any(|filler| filler.as_bytes().eq_ignore_ascii_case(word))
    };
    let is_counter = name.iter().any(u8::is_ascii_digit)
        && name.split(|byte| byte.is_ascii() && !byte.is_ascii_alphabetic()).all(is_filler);
    !(name.is_empty() || is_counter || name.starts_with(b"onnx::") || name.starts_with(b"fused_DQ_"))
}

/// What to call a tensor, if there is anything better than its name, and what else tells it from others.
pub fn identify(graph: &Graph, id: TensorId, role: Role) -> (Option<String>, Clues) {
    let (tensor, consumer) = (&graph.tensors[id], consumers(graph, id).first().copied());
    let name = &tensor.declared.name;
    // PyTorch writes quantized weights as Constants, with names such as `/conv/Constant_2_output_0`.
    let has_name = is_meaningful(name) && !(role == Role::Weight && name.ends_with("_output_0"));
    let clues = Clues { has_name, has_label: has_name, ..Clues::default() };
    let Some(FinalUse { node: position, input, is_transposed }) = consumer else {
        return ((name.is_empty() && !tensor.holder.is_empty()).then(|| tensor.holder.clone()), clues);
    };
    let node = &graph.nodes[position];
    let names = [node.proto.name(), node.proto.output_name()];
    let module = names.iter().find_map(|name| module_path(name, role == Role::Constant));
    let (part, usage) =
        (part_name(graph, node, input, role), usage(graph, node, input, &tensor.declared.claimed().1));
    // A convolution with a batch norm folded in is listed under the norm, but its weights keep their names.
    let is_placed = role == Role::Weight && (!has_name || usage == Usage::Linear);
    let module = module.or_else(|| {
        innermost_scope(node).filter(|_| is_placed).map(|scope| {
            layer_of_bias(graph, node).filter(|layer| layer.starts_with(&scope)).unwrap_or(scope)
        })
    });
    let place = module.as_ref().map_or(names[0], String::as_bytes);
    let names_a_layer = |name: &&String| is_meaningful(name) && !name.as_bytes().starts_with(node.op_type);
    let consumer = Consumer {
        node: position,
        input,
        usage,
        // On the left of a product, a matrix is [out, in].
        is_transposed: is_transposed != (usage == Usage::Linear && input == 0),
        port: mix(hash(node.op_type), input as u64),
        place: (!place.is_empty()).then(|| hash(place)),
        place_label: module
            .as_ref()
            .filter(names_a_layer)
            .map(|module| hash(format!("{module}.{part}").as_bytes())),
        follows: follows(graph, node, input),
        epsilon: (usage == Usage::Variance)
            .then(|| node.attribute("epsilon").map_or(1e-5, |epsilon| epsilon.f())),
    };
    let clues = Clues { consumer: Some(consumer), ..clues };
    if has_name {
        return (None, clues);
    }
    let layer = module
        .or_else(|| layer_of_bias(graph, node).filter(|_| role != Role::Constant))
        .or_else(|| (!names[0].is_empty()).then(|| shortened(names[0])));
    let has_label = layer.as_ref().filter(names_a_layer).is_some();
    let layer = layer.unwrap_or_else(|| format!("{}_{}", shortened(node.op_type), shortened(names[1])));
    (Some(format!("{layer}.{part}")), Clues { has_label, ..clues })
}

/// What PyTorch calls this input of a layer.
fn part_name(graph: &Graph, node: &Node, input: usize, role: Role) -> &'static str {
    let is_recurrent = is_among(&["LSTM", "GRU", "RNN", "DynamicQuantizeLSTM"], node.op_type);
    match (role, purpose(graph, node, input)) {
        (Role::Scale, _) => "scale",
        (Role::ZeroPoint, _) => "zero_point",
        (Role::Constant, _) => "constant",
        _ if is_recurrent && input == 1 => "weight_ih",
        _ if is_recurrent && input == 2 => "weight_hh",
        _ if node.is("BatchNormalization") && input == 3 => "running_mean",
        _ if node.is("BatchNormalization") && input == 4 => "running_var",
        (_, Some(Purpose::Bias)) => "bias",
        _ if node.is("Add") => "bias",
        _ => "weight",
    }
}

/// `encoder.layer.0.dense` for `/encoder/layer.0/dense/MatMul`.
fn module_path(node_name: &[u8], keeps_operator: bool) -> Option<String> {
    let mut parts: Vec<&[u8]> =
        node_name.split(|&byte| byte == b'/').filter(|part| !part.is_empty()).collect_vec();
    let operator = parts.pop().filter(|_| node_name.contains(&b'/'))?;
    // `MatMul_1` is the second in its module, and needs its number. Quantizers add words behind that.
    let mut words = operator.split(|&byte| byte == b'_');
    let (op_type, number) = (words.next()?, words.next().filter(|word| word.iter().all(u8::is_ascii_digit)));
    if keeps_operator || number.is_some() || parts.is_empty() {
        parts.push(&operator[..op_type.len() + number.map_or(0, |number| 1 + number.len())]);
    }
    let mut path = Vec::new();
    for (i, part) in parts.iter().enumerate() {
        // PyTorch repeats the name of a container, as in `/layers/layers.0/Conv`.
        let rest_of_next = parts.get(i + 1).and_then(|next| next.strip_prefix(*part));
        if !matches!(rest_of_next, Some([b'.', ..])) {
            path.extend_from_slice(part);
            path.push(b'.');
        }
    }
    path.pop();
    Some(shortened(&path))
}

/// `layers.0.dense` for `['', 'layers.0', 'layers.0.dense', 'linear']`, whose last item is the operation.
fn innermost_scope(node: &Node) -> Option<String> {
    let scope = node.proto.name_scopes().rsplit(|&byte| byte == b'\'').nth(3)?;
    (!scope.is_empty()).then(|| shortened(scope))
}

/// Exporters rename a matrix when they transpose it, but the bias beside it keeps its name.
fn layer_of_bias(graph: &Graph, node: &Node) -> Option<String> {
    let add = graph.first_user(node).filter(|next| next.is("Add"));
    let candidates = [node.input(2), add.and_then(|add| add.input(0)), add.and_then(|add| add.input(1))];
    candidates.into_iter().find_map(|value| {
        let ValueSource::Tensor(id) = graph.values[value?].source else { return None };
        let layer = graph.tensors[id].declared.name.strip_suffix(".bias")?;
        // Equal biases are stored once, under the name of one of their layers.
        (graph.uses(value).len() == 1).then(|| shortened(layer.as_bytes()))
    })
}
