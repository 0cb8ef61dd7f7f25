//! A chain of new nodes that ends in a value of the original: a weight, or the output of a node that took one.

use crate::base::dtype::DType;
use crate::formats::onnx::graph::Node;
use crate::write::fields::{NewNode, text};
use crate::write::original::Original;
use crate::write::pieces::Pieces;

/// Of a tensor or another value of a graph.
pub type Name = Vec<u8>;

pub struct Steps<'a> {
    pub original: &'a Original<'a>,
    /// The values on the way are named after it.
    pub result: &'a [u8],
    /// In the order of running, as fields of a GraphProto.
    pub nodes: Pieces,
}

impl Steps<'_> {
    /// Adds a node that is not the last, and gives its output.
    pub fn add(&mut self, suffix: &str, node: NewNode) -> Name {
        let name = self.original.fresh_name(self.result, suffix);
        self.nodes.append(node.giving(&name));
        name
    }

    pub fn end(&mut self, node: NewNode) {
        self.nodes.append(node.giving(self.result));
    }

    /// Ends with a node that gives float32, and a Cast if the result has another type.
    pub fn end_as(&mut self, dtype: DType, suffix: &str, node: NewNode) {
        let last = if dtype == DType::Float32 { node } else { NewNode::cast(&self.add(suffix, node), dtype) };
        self.end(last);
    }

    /// `node`, with the name, the notes and the unknown fields of the one that it replaces.
    pub fn heir(&self, old: &Node, node: NewNode) -> NewNode {
        let node = if old.proto.name().is_empty() { node } else { node.with(text(3, old.proto.name())) };
        node.with(self.original.kept(&self.original.messages()[old.proto.fragment() as usize].kept))
    }

    /// Gives the same rows of a table's codes as the `old` Gather took of its floats.
    pub fn gather_codes(&mut self, old: &Node, codes: &[u8]) -> Name {
        self.add("_codes", self.heir(old, NewNode::new("Gather", &[codes, &old.proto.input[1]])))
    }

    pub fn gather_scales(&mut self, old: &Node, scales: &[u8]) -> Name {
        self.add("_factors", NewNode::new("Gather", &[scales, &old.proto.input[1]]))
    }
}
