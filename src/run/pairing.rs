//! Says which activation of a candidate stands for which of its reference.

use super::flow::{Flow, FlowNode, Precision, Use, ValueId};
use crate::base::encoding::Encoded;
use crate::base::text::Interner;
use crate::formats::onnx::label::is_meaningful;

/// Numbered names count if this share of those that both graphs have comes from the same operator. Where the numbers
/// have shifted, few do.
const LEAST_AGREEMENT: f64 = 0.75;

#[derive(Clone, Copy, Encoded)]
pub struct ValuePair {
    pub reference: ValueId,
    pub candidate: ValueId,
}

#[derive(Encoded)]
pub struct OutputPair {
    pub reference: ValueId,
    pub candidate: Option<ValueId>,
}

#[derive(Encoded)]
pub struct PairedFlows {
    /// One for each output of the reference.
    pub outputs: Vec<OutputPair>,
    /// In the reference's order of execution.
    pub activations: Vec<ValuePair>,
    /// The coarser of the two.
    pub precision: Precision,
}

fn computed(flow: &Flow) -> impl Iterator<Item = ValueId> {
    (0..flow.values.len()).filter(|&id| flow.values[id].node.is_some())
}

fn by_name(reference: &Flow, candidate: &Flow) -> Vec<ValuePair> {
    let mut names = Interner::default();
    let ids: Vec<_> =
        computed(candidate).filter(|&id| names.insert(candidate.values[id].name.as_bytes())).collect();
    let named = computed(reference).filter_map(|id| {
        Some(ValuePair { reference: id, candidate: ids[names.get(reference.values[id].name.as_bytes())?] })
    });
    let mut pairs: Vec<_> = named.collect();
    let is_numbered = |pair: &ValuePair| !is_meaningful(&reference.values[pair.reference].name);
    let operator = |flow: &Flow, id| flow.producer(id).map(|node| node.op_type.clone());
    let numbered: Vec<_> = pairs.iter().filter(|pair| is_numbered(pair)).collect();
    let agreeing = numbered
        .iter()
        .filter(|pair| operator(reference, pair.reference) == operator(candidate, pair.candidate));
    if (agreeing.count() as f64) < LEAST_AGREEMENT * numbered.len() as f64 {
        pairs.retain(|pair| !is_numbered(pair));
    }
    pairs
}

/// For two graphs whose nodes are wired alike, whatever their names.
fn by_place(reference: &Flow, candidate: &Flow) -> Option<Vec<ValuePair>> {
    let sources = |flow: &Flow, node: &FlowNode| -> Vec<_> {
        node.inputs.iter().map(|input| flow.values[(*input)?].node).collect()
    };
    let nodes = || reference.nodes.iter().zip(&candidate.nodes);
    let is_alike = reference.nodes.len() == candidate.nodes.len()
        && nodes().all(|(left, right)| sources(reference, left) == sources(candidate, right));
    let outputs = nodes().flat_map(|(left, right)| left.outputs.iter().zip(&right.outputs));
    let pairs =
        outputs.filter_map(|(left, right)| Some(ValuePair { reference: (*left)?, candidate: (*right)? }));
    is_alike.then(|| pairs.collect())
}

/// What a static quantizer puts in the place of a value: the same after QuantizeLinear and DequantizeLinear.
fn requantized(flow: &Flow, uses: &[Vec<Use>], value: ValueId) -> Option<ValueId> {
    let through = |value: ValueId, operator| {
        let mut consumers =
            uses[value].iter().filter(|used| used.input == 0).map(|used| &flow.nodes[used.node]);
        consumers.find(|node| node.op_type == operator)?.output()
    };
    through(through(value, "QuantizeLinear")?, "DequantizeLinear")
}

/// The output of the Relu or the Clip that alone takes a value.
fn clamped(flow: &Flow, uses: &[Vec<Use>], value: ValueId) -> Option<ValueId> {
    let [Use { node, input: 0 }] = uses[value][..] else { return None };
    flow.nodes[node].output().filter(|_| flow.nodes[node].is(&["Relu", "Clip"]))
}

fn activations(reference: &Flow, candidate: &Flow) -> Vec<ValuePair> {
    let named = by_name(reference, candidate);
    let mut pairs =
        by_place(reference, candidate).filter(|placed| placed.len() > named.len()).unwrap_or(named);
    // A bad scale then shows at the value that it belongs to. And a quantizer that drops a Relu gives its name to
    // the value before it, which is only right once it is quantized.
    let (reference_uses, candidate_uses) = (reference.uses(), candidate.uses());
    let mut is_paired = vec![false; reference.values.len()];
    pairs.iter().for_each(|pair| is_paired[pair.reference] = true);
    for pair in &mut pairs {
        if requantized(reference, &reference_uses, pair.reference).is_none() {
            pair.candidate =
                requantized(candidate, &candidate_uses, pair.candidate).unwrap_or(pair.candidate);
        }
        // Or it leaves the value its own name, although the range of the codes now does the work of the Relu.
        if candidate.has_fixed_scale(pair.candidate)
            && clamped(candidate, &candidate_uses, pair.candidate).is_none()
        {
            let after = clamped(reference, &reference_uses, pair.reference);
            pair.reference = after.filter(|&after| !is_paired[after]).unwrap_or(pair.reference);
        }
    }
    pairs.sort_by_key(|pair| pair.reference);
    pairs
}

/// By name. Where two models have equally many outputs and share no name, by position.
fn outputs(reference: &Flow, candidate: &Flow) -> Vec<OutputPair> {
    let namesake = |id: ValueId| {
        let name = &reference.values[id].name;
        candidate.outputs.iter().copied().find(|&other| candidate.values[other].name == *name)
    };
    let is_renamed = reference.outputs.len() == candidate.outputs.len()
        && reference.outputs.iter().all(|&id| namesake(id).is_none());
    let pair = |(position, &id): (usize, &ValueId)| OutputPair {
        reference: id,
        candidate: if is_renamed { Some(candidate.outputs[position]) } else { namesake(id) },
    };
    reference.outputs.iter().enumerate().map(pair).collect()
}

pub fn pair(reference: &Flow, candidate: &Flow) -> PairedFlows {
    PairedFlows {
        outputs: outputs(reference, candidate),
        activations: activations(reference, candidate),
        precision: reference.precision.min(candidate.precision),
    }
}
