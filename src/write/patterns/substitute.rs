//! The nodes that take the place of one that computed with a weight.

use super::nodes::{Name, NewNode, NewNodes};
use crate::base::dtype::DType;
use crate::formats::onnx::graph::Node;
use crate::write::original::Original;

pub struct Substitute<'a> {
    pub original: &'a Original<'a>,
    pub old: &'a Node<'a>,
    pub nodes: NewNodes,
}

impl<'a> Substitute<'a> {
    pub fn input(&self, index: usize) -> &'a [u8] {
        &self.old.proto.input[index]
    }

    pub fn output(&self) -> &'a [u8] {
        &self.old.proto.output[0]
    }

    /// The name of a step on the way to the output, or of the output itself if that step `is_last`.
    pub fn step(&self, suffix: &str, is_last: bool) -> Name {
        if is_last { self.output().to_vec() } else { self.original.fresh_name(self.output(), suffix) }
    }

    /// Adds a node that is not the last, and gives its output.
    pub fn add(&mut self, suffix: &str, node: impl FnOnce(&[u8]) -> NewNode) -> Name {
        let name = self.step(suffix, false);
        self.nodes.add(node(&name));
        name
    }

    /// Adds the node that takes over the old one's name, notes and unknown fields.
    pub fn add_heir(&mut self, node: NewNode) {
        let mut node = node.named(self.old.proto.name());
        self.original.keep(&self.original.messages()[self.old.proto.fragment() as usize].kept, &mut node.0);
        self.nodes.add(node);
    }

    /// Gives the same rows of a table's codes as the old Gather took of its floats.
    pub fn gather_codes(&mut self, codes: &[u8]) -> Name {
        let rows = self.step("_codes", false);
        self.add_heir(NewNode::new("Gather", &[codes, self.input(1)], &rows));
        rows
    }

    pub fn gather_scales(&mut self, scales: &[u8]) -> Name {
        let ids = self.input(1);
        self.add("_factors", |output| NewNode::new("Gather", &[scales, ids], output))
    }

    /// Ends with a node that gives float32, and a Cast if the output has another type.
    pub fn finish_as(&mut self, dtype: DType, node: impl FnOnce(&[u8]) -> NewNode) {
        let floats = self.step("_rows", dtype == DType::Float32);
        self.nodes.add(node(&floats));
        if dtype != DType::Float32 {
            self.nodes.add(NewNode::cast(&floats, self.output(), dtype));
        }
    }
}
