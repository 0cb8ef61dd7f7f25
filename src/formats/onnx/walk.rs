//! Builds the [`Graph`] of a model, finding every tensor on the way.

use super::graph::{Annotation, Domain, Graph, Listed, Node, NodeId, Value, ValueId, ValueSource};
use super::links::{Function, Link};
use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::error::{Result, error};
use crate::base::field::DAMAGED;
use crate::base::limits::check_tensor_count;
use crate::base::sort;
use crate::base::text::{ByName, lossy, shortened};
use crate::catalog::header::Scope;
use crate::catalog::info::TensorOrigin;
use crate::formats::onnx::proto::{
    AttributeProto, GraphProto, ModelProto, NodeProto, SequenceProto, SparseTensorProto, TensorProto,
    ValueInfoProto,
};
use crate::formats::onnx::tensor::header::Dense;
use crate::formats::onnx::tensor::standalone::Declared;
use crate::formats::onnx::wire::fragment::Fragment;
use crate::formats::onnx::wire::open::Scanned;
use crate::formats::onnx::wire::schema::Message;

struct Walker<'a> {
    graph: Graph<'a>,
    /// The names of the graph being walked, and of the graphs around it. Of two equal ones the first counts.
    visible: Vec<ByName<ValueId>>,
    scope: usize,
    links: Vec<Link<'a>>,
}

impl<'a> Graph<'a> {
    /// A caller that needs the main graph's initializers no more can take them out of it, as `detached`.
    /// The memory of each then serves the next.
    pub fn of_model(
        model: &'a ModelProto,
        detached: Vec<TensorProto>,
        fragments: &'a [Fragment],
    ) -> Result<Self> {
        let no_graph = || error!(Malformed, "The file holds no graph."; DAMAGED).at(0);
        let main = model.graph.as_ref().ok_or_else(no_graph)?;
        let mut walker = Walker::new(fragments);
        walker.graph.tensors.reserve(detached.len());
        detached.into_iter().try_for_each(|proto| walker.initializer(&proto))?;
        walker.graph_body(main)?;
        for (i, training) in model.training_info.iter().enumerate() {
            let parts = [("initialization", &training.initialization), ("algorithm", &training.algorithm)];
            for (part, graph) in parts {
                let Some(graph) = graph else { continue };
                walker
                    .inside(format!("training_info[{i}].{part}"), &mut |walker| walker.graph_body(graph))?;
            }
        }
        // A function sees nothing of the graph that calls it.
        walker.visible.clear();
        let mut functions = Vec::new();
        for function in &model.functions {
            walker.inside(format!("function {}", shortened(function.name())), &mut |walker| {
                let (first_node, first_value) = (walker.graph.nodes.len(), walker.graph.values.len());
                for name in &function.input {
                    walker.define(name, ValueSource::Input);
                }
                walker.nodes(&function.node, &[])?;
                functions.push(Function {
                    proto: function,
                    outputs: function.output.iter().map(|name| walker.resolve(name)).collect_vec(),
                    nodes: first_node..walker.graph.nodes.len(),
                    values: first_value..walker.graph.values.len(),
                });
                function.attribute_proto.iter().try_for_each(|default| walker.attribute(default, None))
            })?;
        }
        let mut graph = walker.graph.in_file_order();
        graph.connect(&functions, &walker.links);
        Ok(graph)
    }

    /// The graph of a file that holds no model, but one tensor, a sequence or an optional.
    pub fn of_standalone(mut scanned: Scanned) -> Result<Self> {
        let mut graph = Self::blank(&[]);
        if scanned.kind == Message::Sequence {
            let sequence: SequenceProto = scanned.skeleton.decode()?;
            let mut walker = Walker::new(&scanned.skeleton.fragments);
            walker.sequence(&sequence, &shortened(sequence.name()))?;
            graph.tensors = walker.graph.in_file_order().tensors;
        } else {
            let (declared, origin, holder) =
                (Declared::standalone(scanned)?, TensorOrigin::Initializer, String::new());
            graph.tensors.push(Listed { declared, origin, scope: 0, value: None, holder });
        }
        Ok(graph)
    }

    fn blank(fragments: &'a [Fragment]) -> Self {
        Self { fragments, scopes: vec![Scope::default()], ..Self::default() }
    }

    fn in_file_order(mut self) -> Self {
        let mut order = sort::order(&self.tensors, |tensor| (tensor.declared.offset, 0));
        // In place, since a copy of a million tensors is a fifth of all that opening them takes.
        for id in 0..order.len() {
            let mut index = order[id];
            while index < id {
                index = order[index];
            }
            order[id] = index;
            self.tensors.swap(id, index);
        }
        for (id, tensor) in self.tensors.iter().enumerate() {
            if let Some(value) = tensor.value {
                self.values[value].source = ValueSource::Tensor(id);
            }
        }
        self
    }
}

impl<'a> Walker<'a> {
    fn new(fragments: &'a [Fragment]) -> Self {
        Self { graph: Graph::blank(fragments), visible: vec![ByName::default()], scope: 0, links: Vec::new() }
    }

    /// Lists its tensors, each with a path such as `frames[2]` in place of a holder.
    fn sequence(&mut self, sequence: &SequenceProto, path: &str) -> Result<()> {
        let element = |index: usize| format!("{path}[{index}]");
        for (i, proto) in sequence.tensor_values.iter().enumerate() {
            self.list(self.dense(proto), TensorOrigin::Initializer, None, element(i).as_bytes())?;
        }
        for (i, proto) in sequence.sparse_tensor_values.iter().enumerate() {
            self.list(self.sparse(proto), TensorOrigin::Initializer, None, element(i).as_bytes())?;
        }
        let nested =
            sequence.sequence_values.iter().chain(&sequence.map_values).chain(&sequence.optional_values);
        nested.enumerate().try_for_each(|(i, inner)| self.sequence(inner, &element(i)))
    }

    fn inside(&mut self, label: String, walk: &mut dyn FnMut(&mut Self) -> Result<()>) -> Result<()> {
        let parent = std::mem::replace(&mut self.scope, self.graph.scopes.len());
        self.graph.scopes.push(Scope { parent, label });
        self.visible.push(ByName::default());
        walk(self)?;
        self.visible.pop();
        self.scope = parent;
        Ok(())
    }

    fn define(&mut self, name: &[u8], source: ValueSource) -> ValueId {
        let value = self.graph.values.len();
        self.graph.values.push(Value::new(source));
        if let Some(names) = self.visible.last_mut() {
            names.get_or_insert(name, || value);
        }
        value
    }

    /// An empty name is an input that is left out. A name that nothing defines is a run-time input.
    fn resolve(&mut self, name: &[u8]) -> Option<ValueId> {
        let known = self.visible.iter().rev().find_map(|names| names.get(name).copied());
        (!name.is_empty()).then(|| known.unwrap_or_else(|| self.define(name, ValueSource::Input)))
    }

    fn list(
        &mut self,
        declared: Declared,
        origin: TensorOrigin,
        value: Option<ValueId>,
        holder: &[u8],
    ) -> Result<()> {
        check_tensor_count(self.graph.tensors.len() + 1)?;
        self.graph.tensors.push(Listed {
            declared,
            origin,
            scope: self.scope,
            value,
            holder: shortened(holder),
        });
        Ok(())
    }

    fn dense(&self, proto: &TensorProto) -> Declared {
        Declared::dense(proto, self.graph.fragments)
    }

    fn sparse(&self, proto: &SparseTensorProto) -> Declared {
        Declared::sparse(proto, self.graph.fragments)
    }

    fn initializer(&mut self, proto: &TensorProto) -> Result<()> {
        let value = self.define(proto.name(), ValueSource::Input);
        self.list(self.dense(proto), TensorOrigin::Initializer, Some(value), b"")
    }

    fn graph_body(&mut self, graph: &'a GraphProto) -> Result<()> {
        graph.initializer.iter().try_for_each(|proto| self.initializer(proto))?;
        for proto in &graph.sparse_initializer {
            let value = self.define(proto.values.as_ref().map_or(b"", TensorProto::name), ValueSource::Input);
            self.list(self.sparse(proto), TensorOrigin::Initializer, Some(value), b"")?;
        }
        for input in &graph.input {
            self.define(input.name(), ValueSource::Input);
        }
        self.nodes(&graph.node, &[&graph.input, &graph.value_info])?;
        for note in &graph.quantization_annotation {
            let entries = &note.quant_parameter_tensor_names;
            let mut named =
                |key: &[u8]| self.resolve(entries.iter().rfind(|entry| entry.key() == key)?.value());
            let (scale, zero) = (named(b"SCALE_TENSOR"), named(b"ZERO_POINT_TENSOR"));
            if let Some((tensor, scale)) = self.resolve(note.tensor_name()).zip(scale) {
                self.graph.annotations.push(Annotation { tensor, scale, zero });
            }
        }
        Ok(())
    }

    /// Defines all outputs before it resolves any input, so the order of the nodes does not matter.
    fn nodes(&mut self, nodes: &'a [NodeProto], declarations: &[&[ValueInfoProto]]) -> Result<()> {
        let first = self.graph.nodes.len();
        for (id, proto) in (first..).zip(nodes) {
            let first_output = self.graph.values.len();
            for (index, name) in proto.output.iter().enumerate() {
                self.define(name, ValueSource::Output(id, index));
            }
            self.graph.nodes.push(Node::new(proto, first_output..self.graph.values.len(), None));
        }
        for info in declarations.iter().copied().flatten() {
            if let Some(tensor) = info.tensor_type()
                && let Some(value) = self.resolve(info.name())
            {
                let value = &mut self.graph.values[value];
                value.rank =
                    tensor.shape.as_ref().and_then(|shape| shape.dim.len().try_into().ok()).or(value.rank);
                value.dtype = DType::from_id(tensor.elem_type()).ok();
            }
        }
        for (id, proto) in (first..).zip(nodes) {
            for (index, name) in proto.input.iter().enumerate() {
                let value = self.resolve(name);
                self.graph.nodes[id].inputs.push(value);
                if let Some(value) = value {
                    self.graph.values[value].uses.push((id, index));
                }
            }
            self.attributes(id)?;
        }
        Ok(())
    }

    fn attributes(&mut self, id: NodeId) -> Result<()> {
        let node = &self.graph.nodes[id];
        let (proto, output, has_coefficients) =
            (node.proto, node.output(), node.domain == Domain::MachineLearning);
        let output_name = proto.output_name();
        let mut wants_constant = node.is("Constant");
        for attribute in proto.attribute.iter().filter(|attribute| attribute.ref_attr_name().is_empty()) {
            if wants_constant && let Some(mut declared) = self.constant(attribute) {
                declared.name = lossy(output_name);
                self.list(declared, TensorOrigin::Constant, output, b"")?;
                wants_constant = false;
                continue;
            }
            if has_coefficients && let Some(numbers) = Dense::from_numbers(attribute, self.graph.fragments) {
                let declared = Declared::literal(numbers, attribute, self.graph.fragments);
                self.list(declared, TensorOrigin::Attribute, None, output_name)?;
            }
            self.attribute(attribute, Some(id))?;
        }
        Ok(())
    }

    fn constant(&self, attribute: &AttributeProto) -> Option<Declared> {
        // Like onnxruntime, go by what the attribute holds where its name says the other kind.
        match (attribute.name(), &attribute.t, &attribute.sparse_tensor) {
            (b"value", Some(dense), _) | (b"sparse_value", Some(dense), None) => Some(self.dense(dense)),
            (b"value" | b"sparse_value", _, Some(sparse)) => Some(self.sparse(sparse)),
            (name, ..) => Dense::from_literal(name, attribute, self.graph.fragments)
                .map(|dense| Declared::literal(dense, attribute, self.graph.fragments)),
        }
    }

    /// Without a node, it is the default of a function's attribute.
    fn attribute(&mut self, attribute: &'a AttributeProto, node: Option<NodeId>) -> Result<()> {
        let proto = node.map(|node| self.graph.nodes[node].proto);
        let holder = proto.map_or(&b""[..], NodeProto::output_name);
        let node_label = proto.map_or(&b"default"[..], |proto| {
            if proto.name().is_empty() { proto.op_type() } else { proto.name() }
        });
        for proto in attribute.t.as_deref().into_iter().chain(&attribute.tensors) {
            self.list(self.dense(proto), TensorOrigin::Attribute, None, holder)?;
        }
        for proto in attribute.sparse_tensor.as_deref().into_iter().chain(&attribute.sparse_tensors) {
            self.list(self.sparse(proto), TensorOrigin::Attribute, None, holder)?;
        }
        for (i, graph) in attribute.graphs.iter().chain(attribute.g.as_deref()).enumerate() {
            let index = if i < attribute.graphs.len() { format!("[{i}]") } else { String::new() };
            let label = format!("{}.{}{index}", shortened(node_label), shortened(attribute.name()));
            self.inside(label, &mut |walker| {
                walker.graph_body(graph)?;
                node.into_iter().for_each(|node| walker.link(node, graph));
                Ok(())
            })?;
        }
        Ok(())
    }

    /// If, Loop and Scan all match their last inputs and outputs with the last ones of their subgraph.
    fn link(&mut self, node: NodeId, subgraph: &GraphProto) {
        let (proto, outputs) = (self.graph.nodes[node].proto, self.graph.nodes[node].outputs.clone());
        for (index, inner) in (0..proto.input.len()).rev().zip(subgraph.input.iter().rev()) {
            let (from, to) = (self.graph.nodes[node].input(index), self.resolve(inner.name()));
            self.links.extend(from.zip(to).map(|(from, to)| Link { proto, from, to }));
        }
        for (to, inner) in outputs.rev().zip(subgraph.output.iter().rev()) {
            let from = self.resolve(inner.name());
            self.links.extend(from.map(|from| Link { proto, from, to }));
        }
    }
}
