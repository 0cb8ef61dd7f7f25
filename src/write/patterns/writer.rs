//! What the formats share: adding tensors and nodes for one weight, and taking out those that they replace.

use super::nodes::{Name, NewNode, NewNodes};
use super::substitute::Substitute;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::host::FileId;
use crate::formats::onnx::graph::{Node, NodeId};
use crate::write::candidate::{Candidate, Holder};
use crate::write::consumers::Consumer;
use crate::write::layout::{Description, INITIALIZER, Layout};
use crate::write::original::Original;
use crate::write::pieces::{Piece, Pieces, Recipe};
use crate::write::splice::MessageId;

/// The first message of its own graph that uses or defines it. Nodes must stand in the order of running.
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
    /// The suffixes of the lists of integers among those.
    constants: Vec<&'static str>,
    /// What must run before its consumers.
    pub setup: NewNodes,
    data_bytes: u64,
}

impl<'a, 'b> Writer<'a, 'b> {
    pub fn new(layout: &'b mut Layout<'a>, candidate: &'b Candidate<'b>) -> Self {
        let (tensors, constants, setup) = Default::default();
        Self { original: layout.original, candidate, layout, tensors, constants, setup, data_bytes: 0 }
    }

    /// Gives the bytes of the weight's new codes and scales.
    pub fn finish(self) -> u64 {
        let (holders, splice) = (&self.candidate.holders, &mut self.layout.splice);
        let needs = holders.iter().map(|holder| first_need(self.original, holder));
        splice.insert_before(needs.fold(usize::MAX, usize::min), self.setup.0);
        splice.replace(holders[0].definition, self.tensors);
        holders[1..].iter().for_each(|copy| splice.remove(copy.definition));
        self.data_bytes
    }

    pub fn name(&self, suffix: &str) -> Name {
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
        if self.constants.contains(&suffix) {
            return self.name(suffix);
        }
        self.constants.push(suffix);
        let data = Piece::Bytes(bytemuck::cast_slice(values).to_vec());
        self.initializer(suffix, DType::Int64, &[values.len() as u64], data)
    }

    /// Adds a node that runs before the consumers, and gives its output.
    pub fn prepare(&mut self, suffix: &str, node: impl FnOnce(&[u8]) -> NewNode) -> Name {
        let name = self.name(suffix);
        self.setup.add(node(&name));
        name
    }

    pub fn substitute(&mut self, id: NodeId, build: impl FnOnce(&mut Self, &mut Substitute<'a>)) {
        let original = self.original;
        let mut substitute =
            Substitute { original, old: &original.graph.nodes[id], nodes: NewNodes::default() };
        build(self, &mut substitute);
        self.layout.splice.replace(original.message_of_node(id), substitute.nodes.0);
    }

    /// Substitutes each consumer that `suits`. Gives the indices of the holders that other nodes still need.
    pub fn substitute_all(
        &mut self,
        suits: impl Fn(&Consumer, &Node) -> bool,
        mut build: impl FnMut(&mut Self, &mut Substitute<'a>, &Consumer),
    ) -> Vec<usize> {
        let (candidate, original, mut remaining) = (self.candidate, self.original, Vec::new());
        for (index, Holder { consumers, .. }) in candidate.holders.iter().enumerate() {
            let is_free = consumers.pinned.is_none() && !consumers.all.is_empty();
            let is_replaced =
                |consumer: &Consumer| is_free && suits(consumer, &original.graph.nodes[consumer.node]);
            for consumer in consumers.all.iter().filter(|consumer| is_replaced(consumer)) {
                self.substitute(consumer.node, |writer, substitute| build(writer, substitute, consumer));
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
            let op_type = if copy.is_transposed { "Transpose" } else { "Identity" };
            self.setup.add(NewNode::new(op_type, &[holders[0].name], copy.name));
        }
    }

    /// A matrix, or its transpose if the consumer takes that. `turned` remembers the transpose.
    pub fn in_order(
        &mut self,
        matrix: &[u8],
        consumer: &Consumer,
        suffix: &str,
        turned: &mut Option<Name>,
    ) -> Name {
        if !consumer.arrival.is_transposed() {
            return matrix.to_vec();
        }
        turned
            .get_or_insert_with(|| {
                self.prepare(suffix, |output| NewNode::new("Transpose", &[matrix], output))
            })
            .clone()
    }
}
