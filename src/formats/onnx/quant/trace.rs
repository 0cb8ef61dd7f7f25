//! Follows one tensor forwards to its consumers, and gathers what they say about it.

use super::agreement::Agreement;
use super::context::Context;
use super::failure::unresolved;
use super::finding::{Finding, Reading};
use super::operators::{self, Inputs, Rule};
use super::subject::{Subject, is_full_float, is_narrow};
use super::{arithmetic, dequantize, suspicion, tables};
use crate::base::dtype::DType;
use crate::base::error::{Code, Error, Result};
use crate::formats::onnx::graph::{Domain, Node, TensorId, ValueId};
use crate::formats::onnx::purpose::{Purpose, purpose};
use std::rc::Rc;

struct Trace<'a> {
    context: &'a Context<'a>,
    pending: Vec<(ValueId, Rc<Subject<'a>>)>,
    agreement: Agreement<'a>,
    /// The gravest failure so far, and whether it stands even if another consumer gives a reading.
    failure: Option<(Error, bool)>,
    /// Whether some consumer takes a float weight as it is stored.
    has_float_use: bool,
}

pub fn follow<'a>(context: &'a Context<'a>, id: TensorId) -> Finding {
    let graph = context.graph;
    let value = graph.tensors[id].value.filter(|&value| !graph.values[value].uses.is_empty());
    let Some((value, subject)) = value.and_then(|value| Some((value, Subject::stored(graph, id)?))) else {
        return Finding::Plain;
    };
    let (is_float, pending) = (is_full_float(subject.dtype), vec![(value, Rc::new(subject))]);
    let mut trace =
        Trace { context, pending, agreement: Agreement::default(), failure: None, has_float_use: false };
    while let Some((value, subject)) = trace.pending.pop() {
        for &(node, input) in &graph.values[value].uses {
            match context.cross_edge() {
                Err(_) if is_float || !subject.may_be_codes() && !is_narrow(subject.dtype) => {
                    return Finding::Plain;
                }
                Err(failure) => return Finding::Unresolved(failure),
                Ok(()) => trace.visit(&subject, &graph.nodes[node], input),
            }
            if trace.has_float_use {
                return Finding::Plain;
            }
        }
    }
    match (trace.failure, trace.agreement.finish()) {
        (Some((failure, true)), _) | (Some((failure, false)), None) => Finding::Unresolved(failure),
        (_, Some(reading)) => Finding::Quantized(reading),
        (None, None) => Finding::Plain,
    }
}

impl<'a> Trace<'a> {
    fn report(&mut self, subject: &Subject, node: &'a Node<'a>, outcome: Result<Box<Reading>>) {
        let outcome = outcome.map_err(|failure| failure.within(&format!("At {}", node.describe())));
        let Err(failure) =
            outcome.and_then(|reading| self.agreement.add(node, reading, subject.view.is_partial))
        else {
            return;
        };
        // What other consumers say does not cover a part that only this one sees.
        let is_invalid = |failure: &Error| failure.code == Code::InvalidQuantization;
        let stands = is_invalid(&failure) || subject.view.is_partial;
        let gravity = |failure: &Error, stands: bool| (is_invalid(failure), stands);
        let gravest = self.failure.as_ref().map(|(known, stood)| gravity(known, *stood));
        if Some(gravity(&failure, stands)) > gravest {
            self.failure = Some((failure, stands));
        }
    }

    fn go_on(&mut self, node: &Node, subject: Subject<'a>) {
        let is_constant = self.context.graph.is_constant(node.output());
        let subject = Rc::new(Subject { is_constant, ..subject });
        self.pending.extend(node.outputs.clone().map(|output| (output, subject.clone())));
    }

    fn visit(&mut self, subject: &Subject<'a>, node: &'a Node<'a>, input: usize) {
        let context = self.context;
        if node.is_replaced
            || node.is_any(&["Shape", "Size", "If", "Loop", "Scan"])
            || input == 1 && node.is("CastLike")
        {
            return;
        }
        let is_float_weight = is_full_float(subject.stored_dtype) && is_full_float(subject.dtype);
        let is_constant = context.graph.is_constant(node.output());
        match operators::codes_at(node, input) {
            Some(Inputs { rule: Rule::Quantize, .. }) if is_float_weight && is_constant => {
                return match dequantize::quantized(context, subject, node) {
                    Ok(codes) => self.go_on(node, codes),
                    Err(failure) => self.report(subject, node, Err(failure)),
                };
            }
            Some(Inputs { rule: Rule::Quantize, .. }) | None => {}
            Some(inputs) => {
                return operators::read(context, subject, node, inputs, &mut |outcome| {
                    self.report(subject, node, outcome)
                });
            }
        }
        if input == 0
            && let Some(reading) = tables::read(context, subject, node)
        {
            return self.report(subject, node, Ok(reading));
        }
        // Behind a Gather or a Concat with run-time data, a QuantizeLinear rounds activations.
        if !is_float_weight || is_constant {
            let is_table = !is_constant && subject.shape.len() == 2
                || !subject.scales.is_empty() && subject.stored_dtype == DType::Int8;
            let is_lookup = input == 0 && node.is("Gather") && is_table;
            let next = match subject.view.through(context, node, input) {
                Some(view) => {
                    Some(Subject { view, is_gathered: subject.is_gathered || is_lookup, ..subject.clone() })
                }
                None => arithmetic::through(context, subject, node, input),
            };
            if let Some(next) = next {
                // A table is complete once it is both scaled and looked up. Later factors are no part of it.
                let is_complete = next.is_gathered && is_narrow(next.stored_dtype);
                return match arithmetic::reading(&next).filter(|_| is_complete) {
                    _ if arithmetic::is_mask(&next) => {}
                    Some(reading) => self.report(&next, node, Ok(reading)),
                    None => self.go_on(node, next),
                };
            }
        }
        if !is_float_weight {
            if let Some(outcome) = self.judge(subject, node, input) {
                self.report(subject, node, outcome);
            }
        } else if input == 0 && suspicion::rounds_floats(node) {
            let failure = unresolved("This operator rounds the weight in a way that is not supported");
            self.report(subject, node, Err(failure));
        } else {
            self.has_float_use = true;
        }
    }

    /// What follows from a node that is no quantized operator, and that the trace cannot pass.
    fn judge(&self, subject: &Subject, node: &Node, input: usize) -> Option<Result<Box<Reading>>> {
        let stored = subject.stored_dtype;
        if stored == DType::Bool || is_full_float(stored) && !is_narrow(subject.dtype) {
            return None;
        }
        let is_weight = match purpose(self.context.graph, node, input) {
            Some(Purpose::Matrix) => {
                (stored.bits() <= 16 || subject.is_matrix()) && (subject.is_constant || input > 0)
            }
            Some(Purpose::Gain | Purpose::Bias) => stored.bits() <= 32 && subject.is_constant,
            _ => false,
        };
        let is_fused = node.domain == Domain::Microsoft
            && subject.may_be_codes()
            && (operators::inputs_of(node).is_empty() || input == 0 && node.op_type == b"MatMulNBits");
        let failure = match arithmetic::reading(subject) {
            Some(reading) if is_weight || is_fused => return Some(Ok(reading)),
            None if is_weight && subject.may_be_codes() && is_full_float(subject.dtype) => {
                unresolved("It is used as a weight without a scale")
            }
            scaled => {
                let is_suspect =
                    arithmetic::is_typical_of_codes(subject) || !subject.offsets.is_empty() && node.is("Add");
                let unexplained = || {
                    (scaled.is_some() && is_suspect && subject.may_be_codes())
                        .then(|| unresolved("It is scaled like codes, but not used as a weight"))
                };
                suspicion::at_unknown_operator(subject, node, input)
                    .or_else(|| suspicion::behind(self.context, subject, node, input))
                    .or_else(unexplained)?
            }
        };
        Some(Err(failure))
    }
}
