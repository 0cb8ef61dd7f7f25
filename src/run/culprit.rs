//! Finds the node that turns good inputs into a bad output.
//!
//! A node's loss is how far its output's SQNR lies under what could be expected: that of its worst input, or what
//! rounding leaves if the node rounds more coarsely than that. So the first int8 layer of a sound model, which goes
//! from exact to 30 dB, loses nothing, and one that goes from 25 dB to 2 loses 23.
//!
//! A scale that is too small can hide in the noise of a model that has 12 dB anyway. But noise hardly changes a
//! value's norm, and clipping shrinks it. So a value with a fixed scale is also judged by its norm.

use super::flow::{Flow, FlowNode, Precision, ValueId};
use super::measure::Measured;
use super::pairing::ValuePair;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;

/// A smaller loss does not stand out. Sound nodes amplify noise too.
const LEAST_LOSS_DB: f64 = 12.0;
/// What a node that rescales may lose besides. A few huge values hide the noise of the rest until then: each
/// LayerNorm of GPT-2 in int8 loses up to 17 dB.
const RESCALING_DB: f64 = 12.0;
/// A loss counts only if a later value is this much worse for it. A mean near zero is all noise, and harms nothing.
const LEAST_HARM_DB: f64 = 3.0;
/// Below this, more noise says nothing more.
const ALL_NOISE_DB: f64 = -20.0;

/// The least that one sound node leaves of exact inputs.
fn rounding_db(precision: Precision) -> f64 {
    match precision {
        Precision::Float32 => 85.0,
        Precision::Float16 => 50.0,
        Precision::Int8 => 25.0,
        Precision::Int4 => 15.0,
    }
}

fn rescales(node: &FlowNode) -> bool {
    node.is(&["Div"])
        || ["Normalization", "Softmax", "Attention"].iter().any(|word| node.op_type.contains(word))
}

#[derive(Encoded)]
pub struct Observed {
    pub pair: ValuePair,
    /// Of the two sides.
    pub dtypes: Vec<DType>,
    /// `None` where the two have other shapes.
    pub measured: Option<Measured>,
}

#[derive(Encoded)]
pub struct Loss {
    /// It is infinite where NaN or infinity begins.
    pub loss_db: f64,
    /// Whether all that its node takes from other nodes was observed too.
    pub has_compared_inputs: bool,
}

#[derive(Encoded)]
pub struct Blame {
    /// One for each value that was observed.
    pub losses: Vec<Loss>,
    pub culprit: Option<usize>,
}

impl Observed {
    fn is_float(&self) -> bool {
        self.dtypes.iter().all(|dtype| dtype.is_float())
    }

    /// A value that is finite on one side only leaves nothing to expect of what follows it.
    fn db(&self) -> f64 {
        match &self.measured {
            Some(Measured { figures, .. }) if figures.non_finite_mismatches == 0 => {
                figures.sqnr_db.max(ALL_NOISE_DB)
            }
            _ => f64::NEG_INFINITY,
        }
    }

    /// The SQNR that it would have if only its norm were wrong.
    fn norm_db(&self) -> f64 {
        self.measured.as_ref().map_or(f64::INFINITY, |each| -20.0 * (1.0 - each.norm_ratio).abs().log10())
    }
}

/// What a value tells the nodes after it. One that was not observed passes on what it was told.
#[derive(Clone, Copy)]
struct Upstream {
    /// The worst SQNR that was observed.
    observed: f64,
    /// The same, if the last nodes had lost nothing.
    lossless: f64,
    /// What the rounding since then leaves.
    rounding: f64,
    /// The worst [`Observed::norm_db`].
    norm: f64,
}

impl Upstream {
    const EXACT: Self = Self {
        observed: f64::INFINITY,
        lossless: f64::INFINITY,
        rounding: f64::INFINITY,
        norm: f64::INFINITY,
    };

    fn worse(self, other: Self) -> Self {
        Self {
            observed: self.observed.min(other.observed),
            lossless: self.lossless.min(other.lossless),
            rounding: self.rounding.min(other.rounding),
            norm: self.norm.min(other.norm),
        }
    }

    fn expected(self) -> f64 {
        self.observed.min(self.rounding)
    }

    /// Noise of a share e changes a norm by e²/2.
    fn expected_of_norm(self) -> f64 {
        self.norm.min(2.0 * self.observed + 6.0).min(self.rounding)
    }
}

/// One of the two graphs.
struct Side<'a> {
    flow: &'a Flow,
    /// By value: an index into all that were observed.
    observations: Vec<Option<usize>>,
}

impl<'a> Side<'a> {
    fn new(flow: &'a Flow, observed: &[Observed], value_of: fn(ValuePair) -> ValueId) -> Self {
        let mut observations = vec![None; flow.values.len()];
        for (index, seen) in observed.iter().enumerate() {
            let value = value_of(seen.pair);
            // A literal is a weight of the node that takes it, and codes say nothing without their scales.
            let is_literal = flow.producer(value).is_some_and(|node| node.op_type == "Constant");
            let is_code = !seen.is_float() && flow.values[value].precision < Precision::Float16;
            observations[value] = (!is_literal && !is_code).then_some(index);
        }
        Self { flow, observations }
    }

    fn has_compared_inputs(&self, value: ValueId) -> bool {
        self.flow.operands(value).all(|input| {
            self.observations[input].is_some()
                || self.flow.producer(input).is_none_or(|node| node.is(&["Constant"]))
        })
    }

    /// Follows this graph forwards. `reaching` keeps, for each observed value, the worse of what the two graphs bring it.
    fn trace(&self, observed: &[Observed], reaching: &mut [Upstream]) {
        let mut told = vec![Upstream::EXACT; self.flow.values.len()];
        for (id, value) in self.flow.values.iter().enumerate() {
            let own = Upstream { rounding: rounding_db(value.precision), ..Upstream::EXACT };
            told[id] = self.flow.operands(id).fold(own, |worst, input| worst.worse(told[input]));
            let Some(index) = self.observations[id] else { continue };
            let (seen, mut reached) = (&observed[index], told[id].worse(reaching[index]));
            if seen.dtypes.contains(&DType::Float16) {
                reached.rounding = reached.rounding.min(rounding_db(Precision::Float16));
            }
            reaching[index] = reached;
            told[id] = Upstream {
                observed: seen.db(),
                lossless: seen.db().max(reached.expected()),
                norm: seen.norm_db(),
                ..Upstream::EXACT
            };
        }
    }

    /// For each that was observed, whether its error harms the next values and lasts until an output.
    fn matters(&self, observed: &[Observed], reaching: &[Upstream]) -> Vec<bool> {
        let mut harms = vec![false; self.flow.values.len()];
        self.flow.outputs.iter().for_each(|&output| harms[output] = true);
        let (mut lasts, mut matters) = (harms.clone(), vec![false; observed.len()]);
        for id in (0..self.flow.values.len()).rev() {
            if let Some(index) = self.observations[id] {
                let (db, Upstream { lossless, rounding, .. }) = (observed[index].db(), reaching[index]);
                matters[index] = harms[id] && lasts[id];
                harms[id] = db <= lossless.min(rounding) - LEAST_HARM_DB;
                lasts[id] &= db < rounding_db(Precision::Float32);
            }
            for input in self.flow.operands(id) {
                (harms[input], lasts[input]) = (harms[input] || harms[id], lasts[input] || lasts[id]);
            }
        }
        matters
    }
}

/// `observed` is in the order of execution.
pub fn blame(reference: &Flow, candidate: &Flow, observed: &[Observed]) -> Blame {
    let reference = Side::new(reference, observed, |pair| pair.reference);
    let mut reaching = vec![Upstream::EXACT; observed.len()];
    Side::new(candidate, observed, |pair| pair.candidate).trace(observed, &mut reaching);
    reference.trace(observed, &mut reaching);
    let matters = reference.matters(observed, &reaching);
    let loss_db = |index: usize, seen: &Observed| {
        let (upstream, ValuePair { reference: own, candidate: other }) = (reaching[index], seen.pair);
        let (Some(measured), Some(_)) = (&seen.measured, reference.observations[own]) else { return 0.0 };
        // The least noise can flip an ArgMax or a comparison.
        let is_flipped = !seen.is_float() && upstream.observed < f64::INFINITY;
        // On a CPU, onnxruntime computes much of a float16 model in float32, where the infinity does not spread.
        let counts = !is_flipped && (matters[index] || measured.figures.non_finite_mismatches > 0);
        let shortfall = |db: f64, expected: f64| if counts && db < expected { expected - db } else { 0.0 };
        let allowance = if reference.flow.producer(own).is_some_and(rescales) { RESCALING_DB } else { 0.0 };
        let loss = shortfall(seen.db(), upstream.rounding.min(upstream.observed - allowance));
        let may_be_clipped = measured.norm_ratio < 1.0 && candidate.has_fixed_scale(other);
        if may_be_clipped { loss.max(shortfall(seen.norm_db(), upstream.expected_of_norm())) } else { loss }
    };
    let loss_of = |(index, seen): (usize, &Observed)| Loss {
        loss_db: loss_db(index, seen),
        has_compared_inputs: reference.has_compared_inputs(seen.pair.reference),
    };
    let losses: Vec<_> = observed.iter().enumerate().map(loss_of).collect();
    let largest = losses.iter().map(|loss| loss.loss_db).fold(LEAST_LOSS_DB, f64::max);
    Blame { culprit: losses.iter().position(|loss| loss.loss_db == largest), losses }
}
