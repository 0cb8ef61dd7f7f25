//! What the operators' rules are written in: the weight, its parameters, and the ways to fail.

use super::view::View;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::error::Error;
use crate::base::text::{list, shortened};
use crate::decode::weight::{Codes, Weight};
use crate::formats::onnx::graph::{Domain, Graph, Node, Source, TensorId, ValueId};
use crate::model::storage::{slot_of, stored_weight};

pub enum Miss {
    /// This consumer does not make the tensor a quantized one.
    Plain,
    Refused(Error),
}

pub type Outcome<T> = Result<T, Miss>;

/// Refuses the weight as `INVALID_QUANTIZATION` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($format:tt)*) => {
        if !$condition {
            return Err($crate::formats::onnx::quant::context::misfit!($($format)*));
        }
    };
}

macro_rules! misfit {
    ($($format:tt)*) => {
        $crate::formats::onnx::quant::context::Miss::Refused($crate::base::error::error!(InvalidQuantization, $($format)*))
    };
}

pub(super) use {misfit, require};

/// A stored tensor, as it reaches a consumer.
pub struct Subject<'a> {
    pub id: TensorId,
    pub dtype: DType,
    pub shape: &'a [u64],
    pub codes: Codes,
    pub view: View,
}

/// A scale, a zero point or the like, whose values are fixed in the file.
pub struct Operand<'a> {
    pub role: &'static str,
    pub id: TensorId,
    pub dtype: DType,
    pub shape: &'a [u64],
    pub weight: Weight,
}

impl Operand<'_> {
    pub fn count(&self) -> u64 {
        dims::count(self.shape)
    }

    /// Refuses it for not having the shape that `needed` describes.
    pub fn wrong_shape(&self, needed: &str) -> Miss {
        misfit!("The {} has the shape {}, but needs {needed}.", self.role, list(self.shape))
    }

    pub fn require_shape(&self, shape: &[u64]) -> Outcome<()> {
        if self.shape == shape { Ok(()) } else { Err(self.wrong_shape(&list(shape))) }
    }

    pub fn require_dtype(&self, dtype: DType) -> Outcome<()> {
        require!(self.dtype == dtype, "The {} is {}, but must be {dtype}.", self.role, self.dtype);
        Ok(())
    }

    pub fn require_float(&self) -> Outcome<()> {
        let is_float =
            matches!(self.dtype, DType::Float32 | DType::Float16 | DType::Bfloat16 | DType::Float8E8M0);
        require!(
            is_float,
            "The {} is {}, but must be float32, float16, bfloat16 or float8e8m0.",
            self.role,
            self.dtype
        );
        Ok(())
    }
}

pub struct Context<'a> {
    pub graph: &'a Graph<'a>,
    /// For each value, its source with every Identity on the way left out.
    sources: Vec<Source>,
}

impl<'a> Context<'a> {
    pub fn new(graph: &'a Graph<'a>) -> Self {
        let is_copy = |source| matches!(source, Source::Output(node, 0) if graph.nodes[node].is("Identity"));
        // A copy that no real source leads to, as in a cycle, stays unknown.
        let mut sources = vec![Source::Input; graph.values.len()];
        let mut pending = Vec::new();
        for (root, value) in graph.values.iter().enumerate().filter(|(_, value)| !is_copy(value.source)) {
            pending.push(root);
            while let Some(copy) = pending.pop() {
                sources[copy] = value.source;
                let copiers = graph.values[copy]
                    .uses
                    .iter()
                    .filter(|&&(node, input)| input == 0 && graph.nodes[node].is("Identity"));
                pending.extend(copiers.filter_map(|&(node, _)| graph.nodes[node].output()));
            }
        }
        Self { graph, sources }
    }

    pub fn source(&self, value: Option<ValueId>) -> Source {
        value.map_or(Source::Input, |value| self.sources[value])
    }

    /// The node whose output `index` is `value`.
    pub fn producer(&self, value: Option<ValueId>, index: usize) -> Option<&'a Node<'a>> {
        match self.source(value) {
            Source::Output(node, output) if output == index => Some(&self.graph.nodes[node]),
            _ => None,
        }
    }

    /// `None` for a broken tensor.
    pub fn subject(&self, id: TensorId) -> Option<Subject<'a>> {
        let body = self.graph.tensors[id].declared.body.as_ref().ok()?;
        let (shape, codes) = (body.shape(), stored_weight(body, slot_of(id)).codes);
        Some(Subject { id, dtype: body.values().dtype, shape, codes, view: View::of(shape) })
    }

    /// The values of a small int64 constant.
    pub fn integers(&self, value: Option<ValueId>) -> Option<Vec<i64>> {
        let Source::Tensor(id) = self.source(value) else { return None };
        self.subject(id).filter(|subject| !subject.codes.is_sparse())?;
        self.graph.tensors[id].declared.body.as_ref().ok()?.values().integers()
    }

    pub fn rank(&self, value: Option<ValueId>) -> Option<usize> {
        match self.source(value) {
            Source::Tensor(id) => Some(self.subject(id)?.shape.len()),
            _ => self.graph.values[value?].rank.map(usize::from),
        }
    }

    /// A parameter that is computed at run time leaves the weight plain.
    pub fn operand(&self, value: Option<ValueId>, role: &'static str) -> Outcome<Operand<'a>> {
        require!(value.is_some(), "The {role} is missing.");
        let Source::Tensor(id) = self.source(value) else { return Err(Miss::Plain) };
        let Some(Subject { dtype, shape, codes, .. }) = self.subject(id) else {
            return Err(misfit!(
                "The {role} \"{}\" is broken.",
                shortened(self.graph.tensors[id].declared.name.as_bytes())
            ));
        };
        Ok(Operand { role, id, dtype, shape, weight: Weight::of(codes) })
    }

    pub fn optional(&self, value: Option<ValueId>, role: &'static str) -> Outcome<Option<Operand<'a>>> {
        value.map(|_| self.operand(value, role)).transpose()
    }

    /// A scale, which may be the output of a DequantizeLinear, and its optional zero point.
    pub fn scale_and_zero(
        &self,
        (scale, zero): (Option<ValueId>, Option<ValueId>),
        depth: usize,
    ) -> Outcome<(Operand<'a>, Option<Operand<'a>>)> {
        let dequantizer = self.producer(scale, 0).filter(|node| {
            matches!(node.operator(), (Domain::Standard | Domain::Microsoft, b"DequantizeLinear"))
        });
        let scale = match dequantizer {
            Some(node) => super::dequantize::as_scale(self, node, depth)?,
            None => self.operand(scale, "scale")?,
        };
        let zero = self.optional(zero, "zero point")?;
        scale.require_float()?;
        Ok((scale, zero))
    }
}
