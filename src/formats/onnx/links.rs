//! Completes a [`Graph`] with the edges that the file only implies, into functions and subgraphs, and
//! marks the values that are constant.

use super::graph::{Domain, Graph, Node, NodeId, SUBGRAPH_LINK, Value, ValueId, ValueSource};
use crate::base::collect::CollectVec;
use crate::base::text::ByName;
use crate::formats::onnx::proto::{FunctionProto, NodeProto};
use std::ops::Range;

/// Copies of functions may add this many nodes, edges and attributes, since nested calls can grow
/// exponentially. A call beyond that stays an unknown operator.
const MAX_INLINED: usize = 1 << 20;

/// A function's body. Its first values are its inputs.
pub struct Function<'a> {
    pub proto: &'a FunctionProto,
    pub nodes: Range<NodeId>,
    pub values: Range<ValueId>,
    pub outputs: Vec<Option<ValueId>>,
}

/// A value that the node `proto` passes into or out of its subgraph.
pub struct Link<'a> {
    pub proto: &'a NodeProto,
    pub from: ValueId,
    pub to: ValueId,
}

fn function_key(domain: &[u8], name: &[u8], overload: &[u8]) -> Vec<u8> {
    [domain, b"\0", name, b"\0", overload].concat()
}

impl<'a> Graph<'a> {
    pub(super) fn connect(&mut self, functions: &[Function<'a>], links: &[Link<'a>]) {
        if !functions.is_empty() {
            self.inline_calls(functions);
        }
        for link in links {
            self.add_link(link, SUBGRAPH_LINK);
        }
        self.mark_constants();
    }

    fn add_node(&mut self, node: Node<'a>) {
        for (index, input) in node.inputs.iter().enumerate() {
            if let &Some(value) = input {
                self.values[value].uses.push((self.nodes.len(), index));
            }
        }
        self.nodes.push(node);
    }

    fn add_link(&mut self, &Link { proto, from, to }: &Link<'a>, op_type: &'static str) {
        self.add_node(Node {
            proto,
            domain: Domain::Standard,
            op_type: op_type.as_bytes(),
            inputs: vec![Some(from)],
            outputs: to..to + 1,
            attributes: Vec::new(),
            has_open_attribute: false,
            is_in_file: false,
            is_replaced: false,
        });
    }

    /// Gives each call a copy of its function, because each can pass other weights and scales.
    fn inline_calls(&mut self, functions: &[Function<'a>]) {
        let mut by_key = ByName::default();
        for function in functions {
            let (proto, nodes) = (function.proto, self.nodes[function.nodes.clone()].iter());
            let edges: usize = nodes.map(|node| 1 + node.inputs.len() + node.proto.attribute.len()).sum();
            let size = 1 + edges + function.values.len() + function.outputs.len();
            by_key.get_or_insert(&function_key(proto.domain(), proto.name(), proto.overload()), || {
                (function, size)
            });
        }
        let bodies = functions[0].nodes.start..self.nodes.len();
        let (mut call, mut inlined) = (0, 0);
        while let Some(Node { proto, op_type, domain, .. }) = self.nodes.get(call) {
            if !bodies.contains(&call)
                && *domain != Domain::Standard
                && let Some(&(function, size)) =
                    by_key.get(&function_key(proto.domain(), op_type, proto.overload()))
                && inlined + size <= MAX_INLINED
            {
                inlined += size;
                self.inline(call, function);
            }
            call += 1;
        }
    }

    fn inline(&mut self, call: NodeId, function: &Function<'a>) {
        let shift = self.values.len() - function.values.start;
        let mut copies = Vec::new();
        for (index, value) in function.values.clone().enumerate() {
            copies.push(match self.values[value].source {
                _ if index < function.proto.input.len() => self.nodes[call].input(index),
                ValueSource::Tensor(_) => Some(value),
                _ => Some(value + shift),
            });
            self.values.push(Value::new(ValueSource::Input));
        }
        let copy_of = |value: &Option<ValueId>| copies[(*value)? - function.values.start];
        for id in function.nodes.clone() {
            let original = &self.nodes[id];
            let outputs = original.outputs.start + shift..original.outputs.end + shift;
            for (index, output) in outputs.clone().enumerate() {
                self.values[output].source = ValueSource::Output(self.nodes.len(), index);
            }
            let mut copy = Node::new(original.proto, outputs, Some((&self.nodes[call], function.proto)));
            copy.inputs.extend(original.inputs.iter().map(copy_of));
            self.add_node(copy);
            self.nodes[id].is_replaced = true;
        }
        for (to, inner) in self.nodes[call].outputs.clone().zip(&function.outputs) {
            if let Some(from) = copy_of(inner) {
                self.values[to].source = ValueSource::Output(self.nodes.len(), 0);
                self.add_link(&Link { proto: self.nodes[call].proto, from, to }, "Identity");
            }
        }
        self.nodes[call].is_replaced = true;
    }

    fn mark_constants(&mut self) {
        // CastLike takes only the type of its second input.
        let needed = |node: &Node| if node.is("CastLike") { 1 } else { node.inputs.len() };
        let given_inputs = |node: &Node| node.inputs.iter().take(needed(node)).flatten().count();
        let mut unknown_inputs = self.nodes.iter().map(given_inputs).collect_vec();
        let mut pending: Vec<ValueId> = self.tensors.iter().filter_map(|tensor| tensor.value).collect_vec();
        // In a function, a Constant can take its value from the caller's attribute.
        let copied_constants = self.nodes.iter().filter(|node| !node.is_in_file && node.is("Constant"));
        pending.extend(copied_constants.filter_map(Node::output));
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut self.values[value].is_constant, true) {
                continue;
            }
            for &(id, input) in &self.values[value].uses {
                let node = &self.nodes[id];
                // A subgraph can read any value around it.
                let has_subgraph = node.is_link() || node.is_any(&["If", "Loop", "Scan"]);
                if input < needed(node) && !node.is_replaced && !has_subgraph {
                    unknown_inputs[id] -= 1;
                    if unknown_inputs[id] == 0 {
                        pending.extend(node.outputs.clone());
                    }
                }
            }
        }
    }
}
