//! What the formats share: adding tensors and nodes for one weight, and taking out those that they replace.

use super::steps::{Name, Steps};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::host::FileId;
use crate::formats::onnx::graph::Node;
use crate::write::candidate::{Candidate, Holder};
use crate::write::consumers::Consumer;
use crate::write::fields::{INITIALIZER, NewNode};
use crate::write::layout::{Description, Layout};
use crate::write::original::Original;
use crate::write::pieces::{Piece, Pieces, Recipe};
use crate::write::splice::MessageId;
use std::collections::BTreeSet;

/// The first message of a holder's own graph that uses or defines it. Nodes must stand in the order of running.
fn first_need(original: &Original, holder: &Holder) -> MessageId {
    let depth = original.ancestry(holder.definition).count();
    let outermost = |(node, _)| {
        let id = original.message_of_node(node);
        original.ancestry(id).nth(original.ancestry(id).count().checked_sub(depth)?)
    };
    let uses = original.graph.direct_uses(original.graph.tensors[holder.id].value);
    uses.filter_map(outermost).fold(holder.definition, usize::min)
}

pub struct Writer<'a, 'b> {
    pub original: &'a Original<'a>,
    pub candidate: &'b Candidate<'b>,
    pub layout: &'b mut Layout<'a>,
    /// What replaces the weight's definition.
    tensors: Pieces,
    /// The suffixes of the values that are made once for all consumers.
    shared: BTreeSet<&'static str>,
    /// What must run before its consumers.
    pub setup: Steps<'b>,
    data_bytes: u64,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(layout: &'b mut Layout<'a>, candidate: &'b Candidate<'b>) -> Self {
        let (original, (tensors, shared)) = (layout.original, Default::default());
        let setup = Steps { original, result: candidate.first().name, nodes: Pieces::default() };
        Self { original, candidate, layout, tensors, shared, setup, data_bytes: 0 }
    }

    /// Gives the bytes of the weight's new codes and scales.
    pub fn finish(self) -> u64 {
        let (holders, splice) = (&self.candidate.holders, &mut self.layout.splice);
        let needs = holders.iter().map(|holder| first_need(self.original, holder));
        splice.insert_before(needs.fold(usize::MAX, usize::min), self.setup.nodes);
        splice.replace(holders[0].definition, self.tensors);
        holders[1..].iter().for_each(|copy| splice.remove(copy.definition));
        self.data_bytes
    }

    fn name(&self, suffix: &str) -> Name {
        self.original.fresh_name(self.candidate.first().name, suffix)
    }

    /// Adds an initializer, and gives its name. The first takes over the weight's notes and unknown fields.
    pub fn initializer(&mut self, suffix: &str, dtype: DType, shape: &[u64], data: Piece) -> Name {
        let (first, name) = (self.candidate.first(), self.name(suffix));
        let kept = if self.tensors.length == 0 { &first.part.kept[..] } else { &[] };
        let tensor = Description { name: Some(&name), dtype, shape, kept };
        let may_be_external = self.layout.moves_subgraphs || self.original.graph.tensors[first.id].scope == 0;
        let fields = self.layout.place(tensor, data, may_be_external);
        self.tensors.append(self.layout.tensor(INITIALIZER, tensor, fields));
        name
    }

    /// Codes or scales, which are `count` of the recipe's units.
    pub fn made(&mut self, suffix: &str, dtype: DType, shape: &[u64], recipe: Recipe, count: u64) -> Name {
        let data = Piece::whole(&self.candidate.data, recipe, count);
        self.data_bytes += data.length();
        self.initializer(suffix, dtype, shape, data)
    }

    /// The same, where an array holds them already.
    pub fn copied(&mut self, suffix: &str, dtype: DType, shape: &[u64], array: FileId) -> Name {
        let data = Piece::copy(array.at(0).range(dtype.byte_length(dims::count(shape))));
        self.data_bytes += data.length();
        self.initializer(suffix, dtype, shape, data)
    }

    /// A list of integers, which all that ask for this suffix share.
    pub fn constant(&mut self, suffix: &'static str, values: &[i64]) -> Name {
        if !self.shared.insert(suffix) {
            return self.name(suffix);
        }
        let data = Piece::Bytes(bytemuck::cast_slice(values).to_vec());
        self.initializer(suffix, DType::Int64, &[values.len() as u64], data)
    }

    /// Substitutes each consumer that `suits`. Gives the indices of the holders that other nodes still need.
    pub fn substitute_all(
        &mut self,
        suits: impl Fn(&Consumer, &Node) -> bool,
        mut build: impl FnMut(&mut Self, &mut Steps, &Consumer, &Node),
    ) -> Vec<usize> {
        let (candidate, original, mut remaining) = (self.candidate, self.original, Vec::new());
        for (index, Holder { consumers, .. }) in candidate.holders.iter().enumerate() {
            let is_free = consumers.pinned.is_none() && !consumers.all.is_empty();
            let is_replaced =
                |consumer: &Consumer| is_free && suits(consumer, &original.graph.nodes[consumer.node]);
            for consumer in consumers.all.iter().filter(|consumer| is_replaced(consumer)) {
                let old = &original.graph.nodes[consumer.node];
                let mut steps = Steps { original, result: old.proto.output_name(), nodes: Pieces::default() };
                build(self, &mut steps, consumer, old);
                self.layout.splice.replace(original.message_of_node(consumer.node), steps.nodes);
            }
            if is_free {
                let unneeded = consumers.unneeded(is_replaced);
                unneeded.into_iter().for_each(|id| self.layout.splice.remove(original.message_of_node(id)));
            }
            if !is_free || !consumers.all.iter().all(is_replaced) {
                remaining.push(index);
            }
        }
        remaining
    }

    /// Makes the `remaining` holders from the first.
    pub fn restore_copies(&mut self, remaining: &[usize]) {
        let holders = &self.candidate.holders;
        for copy in remaining.iter().filter(|&&index| index > 0).map(|&index| &holders[index]) {
            self.setup.nodes.append(NewNode::copy(holders[0].name, copy.is_transposed).giving(copy.name));
        }
    }

    /// A matrix, or its transpose if the consumer takes that. All that ask for this suffix share the transpose.
    pub fn in_order(&mut self, matrix: &[u8], consumer: &Consumer, suffix: &'static str) -> Name {
        if !consumer.arrival.is_transposed() {
            return matrix.to_vec();
        }
        if self.shared.insert(suffix) {
            self.setup.add(suffix, NewNode::new("Transpose", &[matrix]));
        }
        self.name(suffix)
    }
}
