//! Each rule with a right copy, which must pass, and a wrong one, which must fail for the right reason.

use super::verdict::{FindingKind, FindingKind::*, Outcome, Outcome::*};
use crate::Model;
use prost::encoding::{WireType, encode_key, encode_varint};

#[derive(Clone)]
struct Tensor {
    shape: Vec<usize>,
    values: Vec<f32>,
}

fn random(seed: u64, shape: &[usize]) -> Tensor {
    let mut source = fastrand::Rng::with_seed(seed);
    Tensor {
        shape: shape.to_vec(),
        values: (0..shape.iter().product()).map(|_| source.f32() - 0.5).collect(),
    }
}

impl Tensor {
    fn map(&self, change: impl Fn(usize, f32) -> f32) -> Self {
        let values = self.values.iter().enumerate().map(|(i, &value)| change(i, value)).collect();
        Self { shape: self.shape.clone(), values }
    }

    fn transposed(&self) -> Self {
        let (rows, columns) = (self.shape[0], self.shape[1]);
        Self { shape: vec![columns, rows], ..self.map(|i, _| self.values[i % rows * columns + i / rows]) }
    }
}

fn checkpoint(tensors: &[(&str, &Tensor)]) -> Vec<u8> {
    let (mut header, mut data) = (serde_json::Map::new(), Vec::<u8>::new());
    for (name, Tensor { shape, values }) in tensors {
        let start = data.len();
        data.extend(bytemuck::cast_slice(values));
        header.insert(
            name.to_string(),
            serde_json::json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] }),
        );
    }
    let header = serde_json::to_vec(&header).unwrap();
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}

fn int(number: u32, value: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::Varint, &mut bytes);
    encode_varint(value as u64, &mut bytes);
    bytes
}

fn field(number: u32, body: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    prost::encoding::bytes::encode(number, &body.as_ref().to_vec(), &mut bytes);
    bytes
}

/// A chain of nodes as PyTorch names them. Each is a module, an operator and its weights, which get counters.
fn export(layers: &[(&str, &str, &[&Tensor])]) -> Vec<u8> {
    let mut graph = Vec::new();
    for (index, (module, operator, weights)) in layers.iter().enumerate() {
        let mut node = [
            field(1, format!("x{index}")),
            field(2, format!("x{}", index + 1)),
            field(3, format!("/{module}/{operator}")),
            field(4, operator),
        ]
        .concat();
        for (input, Tensor { shape, values }) in weights.iter().enumerate() {
            let (name, dims) = (
                format!("onnx::{operator}_{index}{input}"),
                shape.iter().flat_map(|&size| int(1, size)).collect(),
            );
            node.extend(field(1, &name));
            graph.extend(field(
                5,
                [dims, int(2, 1), field(8, name), field(9, bytemuck::cast_slice(values))].concat(),
            ));
        }
        graph.extend(field(1, node));
    }
    [int(1, 10), field(7, graph)].concat()
}

/// The verdict, and the kind of its gravest finding.
fn judged(reference: &[u8], candidate: &[u8]) -> (Outcome, Option<FindingKind>) {
    let verdict = Model::open(reference).unwrap().compare(&Model::open(candidate).unwrap()).unwrap().verdict;
    (verdict.result, verdict.findings.first().map(|finding| finding.kind))
}

#[test]
fn a_place_outweighs_values() {
    let [query, value] = [1, 2].map(|seed| random(seed, &[24, 16]));
    let reference = checkpoint(&[("query.weight", &query), ("value.weight", &value)]);
    let exported = |first: &Tensor, second: &Tensor| {
        export(&[("query", "MatMul", &[&first.transposed()]), ("value", "MatMul", &[&second.transposed()])])
    };
    assert_eq!(judged(&reference, &exported(&query, &value)), (Identical, None));
    assert_eq!(judged(&reference, &exported(&value, &query)), (Different, Some(Misplaced)));
}

#[test]
fn a_renaming_that_most_layers_follow_holds_for_all() {
    let weights: Vec<Tensor> = (0..6).map(|seed| random(seed, &[16, 20])).collect();
    let named = |name: &dyn Fn(usize) -> String, order: [usize; 6]| {
        let names: Vec<String> = (0..6).map(name).collect();
        checkpoint(
            &names.iter().zip(order).map(|(name, index)| (&name[..], &weights[index])).collect::<Vec<_>>(),
        )
    };
    let (reference, renamed) =
        (named(&|i| format!("layers.{i}.mlp.up.weight"), [0, 1, 2, 3, 4, 5]), |i| format!("h.{i}.fc.kernel"));
    assert_eq!(judged(&reference, &named(&renamed, [0, 1, 2, 3, 4, 5])), (Identical, None));
    assert_eq!(judged(&reference, &named(&renamed, [0, 1, 3, 2, 4, 5])), (Different, Some(Misplaced)));
}

#[test]
fn a_square_weight_follows_its_oblong_siblings() {
    let (oblong, square) = (random(1, &[16, 32]), random(2, &[32, 32]));
    let reference = checkpoint(&[("h.0.c_fc.weight", &oblong), ("h.0.c_proj.weight", &square)]);
    let exported =
        |square: &Tensor| export(&[("h.0/c_fc", "MatMul", &[&oblong]), ("h.0/c_proj", "MatMul", &[square])]);
    assert_eq!(judged(&reference, &exported(&square)), (Identical, None));
    assert_eq!(judged(&reference, &exported(&square.transposed())), (Different, Some(Turned)));
}

#[test]
fn nothing_is_explained_between_two_float32_files() {
    let weight = random(1, &[16, 20]);
    let nudged = weight.map(|i, value| if i == 7 { value.next_up() } else { value });
    assert_eq!(
        judged(&checkpoint(&[("w", &weight)]), &checkpoint(&[("w", &nudged)])),
        (Different, Some(Error))
    );
}

#[test]
fn a_module_may_be_left_out_but_a_bias_may_not() {
    let (weight, bias, pooler) = (random(1, &[64, 32]), random(2, &[64]), random(3, &[2, 8]));
    let reference = checkpoint(&[("fc.weight", &weight), ("fc.bias", &bias), ("pooler.weight", &pooler)]);
    assert_eq!(
        judged(&reference, &checkpoint(&[("fc.weight", &weight), ("fc.bias", &bias)])),
        (Identical, Some(LeftOut))
    );
    assert_eq!(
        judged(&reference, &checkpoint(&[("fc.weight", &weight), ("pooler.weight", &pooler)])),
        (Different, Some(Lost))
    );
    assert_eq!(judged(&reference, &checkpoint(&[("pooler.weight", &pooler)])), (Unknown, Some(Coverage)));
}

#[test]
fn a_new_weight_has_no_origin_unless_it_changes_nothing() {
    let (kernel, bias) = (random(1, &[16, 4, 3, 3]), random(2, &[16]));
    let with_bias = |bias: &Tensor| {
        judged(&checkpoint(&[("conv.weight", &kernel)]), &export(&[("conv", "Conv", &[&kernel, bias])]))
    };
    assert_eq!(with_bias(&bias.map(|_, _| 0.0)), (Identical, None));
    assert_eq!(with_bias(&bias), (Different, Some(NoOrigin)));
}

#[test]
fn a_batch_norm_is_folded_before_measuring() {
    let (kernel, gain, bias, mean) =
        (random(1, &[16, 4, 3, 3]), random(2, &[16]), random(3, &[16]), random(4, &[16]));
    let variance = random(5, &[16]).map(|_, value| value + 0.6);
    let reference = checkpoint(&[
        ("conv.weight", &kernel),
        ("bn.weight", &gain),
        ("bn.bias", &bias),
        ("bn.running_mean", &mean),
        ("bn.running_var", &variance),
    ]);
    let folded = |mean: &Tensor, epsilon: f32| {
        let factor = |channel: usize| gain.values[channel] / (variance.values[channel] + epsilon).sqrt();
        let (kernel, bias) = (
            kernel.map(|i, value| value * factor(i / 36)),
            bias.map(|i, value| value - mean.values[i] * factor(i)),
        );
        judged(&reference, &export(&[("conv", "Conv", &[&kernel, &bias])]))
    };
    assert_eq!([folded(&mean, 1e-5), folded(&mean, 1e-3)], [(Rounded, None); 2]);
    assert_eq!(folded(&mean.map(|_, _| 0.0), 1e-5), (Different, Some(Error)));
    assert_eq!(judged(&reference, &export(&[("conv", "Conv", &[&kernel])])).0, Different);
}
