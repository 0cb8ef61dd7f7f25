//! The model that is rewritten: its graph, where each message lies, and what its names and values are used for.

use super::flow::Flow;
use super::layers::{self, LayerKind};
use super::pieces::{Piece, Pieces};
use super::ranks::least_ranks;
use super::safety::{self, Hazard};
use super::splice::{MessageId, Splice};
use crate::base::error::{Code, Result, ensure};
use crate::base::host::File;
use crate::base::task::Task;
use crate::base::text::{Interner, lossy};
use crate::catalog::entry::Span;
use crate::formats::onnx::graph::{Graph, Node, NodeId, TensorId, TensorOrigin};
use crate::formats::onnx::proto::{AttributeProto, GraphProto, ModelProto, NodeProto, TensorProto};
use crate::formats::onnx::tensor::header::Dense;
use crate::formats::onnx::wire::fragment::{Fragment, Notes};
use crate::formats::onnx::wire::open::scan;
use crate::formats::onnx::wire::schema::Message;

/// The field of a ModelProto that holds its graph.
pub const MAIN_GRAPH: u32 = 7;
/// The field of a GraphProto that holds an input.
pub const INPUT: u32 = 11;

/// Scans a model again. Opening kept only what reading needs.
pub async fn decode(task: Task<'_>, file: File) -> Result<(ModelProto, Vec<Fragment>)> {
    let mut scanned = scan(task, Message::Model, file).await?;
    ensure!(
        scanned.kind == Message::Model,
        Unsupported,
        "The file holds tensors but no model, so it cannot be rewritten."
    );
    Ok((scanned.skeleton.decode()?, scanned.skeleton.fragments))
}

pub struct Original<'a> {
    pub file: File,
    pub model: &'a ModelProto,
    /// Of the standard operators.
    pub opset: i64,
    /// Its tensors have the ids of the catalog's.
    pub graph: Graph<'a>,
    /// By message: each dense tensor or part of a sparse one, at its first appearance, and each node.
    pub tensors: Vec<Option<&'a TensorProto>>,
    nodes: Vec<Option<&'a NodeProto>>,
    pub inputs: Interner,
    pub outputs: Interner,
    /// Those that a graph defines twice, or that it and a graph around it both define.
    pub shadowed: Interner,
    /// By value: why it must not be rounded.
    pub hazards: Vec<Option<Hazard>>,
    /// By value.
    pub least_ranks: Vec<usize>,
    /// By node.
    pub layer_kinds: Vec<LayerKind>,
    names: Interner,
    /// The names that each graph defines, from the main one to the one that is being walked.
    visible: Vec<Interner>,
}

impl<'a> Original<'a> {
    pub fn new(file: File, model: &'a ModelProto, messages: &'a [Fragment]) -> Result<Self> {
        let standard = model.opset_import.iter().filter(|opset| matches!(opset.domain(), b"" | b"ai.onnx"));
        let graph = Graph::of_model(model, Vec::new(), messages)?;
        let mut original = Self {
            file,
            model,
            opset: standard.map(|opset| opset.version()).min().unwrap_or(0),
            least_ranks: least_ranks(&graph),
            graph,
            tensors: vec![None; messages.len()],
            nodes: vec![None; messages.len()],
            inputs: Interner::default(),
            outputs: Interner::default(),
            shadowed: Interner::default(),
            hazards: Vec::new(),
            layer_kinds: Vec::new(),
            names: Interner::default(),
            visible: Vec::new(),
        };
        let training = model.training_info.iter().flat_map(|info| [&info.initialization, &info.algorithm]);
        training.chain([&model.graph]).flatten().for_each(|graph| original.add_graph(graph));
        for function in &model.functions {
            original.add_nodes(&function.node);
            function.attribute_proto.iter().for_each(|default| original.add_attribute(default));
        }
        original.follow_values();
        Ok(original)
    }

    fn follow_values(&mut self) {
        let in_file = self.graph.nodes.iter().filter(|node| node.is_in_file);
        let named = in_file.flat_map(|node| node.outputs.clone().zip(&node.proto.output));
        let outputs: Vec<_> =
            named.filter(|(_, name)| self.outputs.get(name).is_some()).map(|(value, _)| value).collect();
        let flow = Flow::new(&self.graph);
        (self.hazards, self.layer_kinds) = (safety::hazards(&flow, &outputs), layers::kinds(&flow, &outputs));
    }

    pub fn gives_output(&self, node: &Node) -> bool {
        node.proto.output.iter().any(|name| self.outputs.get(name).is_some())
    }

    /// Before IR version 4 a model had to, so that says nothing of whether a caller overrides them.
    pub fn lists_initializers_as_inputs(&self) -> bool {
        self.model.ir_version() < 4
    }

    /// From that version on, new initializers need not be inputs. The old ones must no longer be, or runtimes would
    /// stop taking them for constants.
    pub fn upgrade_to_ir_4(&self, splice: &mut Splice) {
        let Some(graph) = self.model.graph.as_ref().filter(|_| self.lists_initializers_as_inputs()) else {
            return;
        };
        let mut initializers = Interner::default();
        graph.initializer.iter().for_each(|tensor| _ = initializers.id(tensor.name()));
        let is_input = |&id: &MessageId| {
            self.ancestry(id).map(|id| self.messages()[id].field.number).eq([INPUT, MAIN_GRAPH])
        };
        for (id, input) in (1..self.messages().len()).filter(is_input).zip(&graph.input) {
            if initializers.get(input.name()).is_some() {
                splice.remove(id);
            }
        }
        // Of a field that is written twice, the last counts.
        let mut version = Pieces::default();
        version.integer(1, 4);
        splice.append(version);
    }

    /// Copies fields that we do not interpret into a new message.
    pub fn keep(&self, spans: &[Span], message: &mut Pieces) {
        for &(start, end) in spans {
            message.push(Piece::copy(self.file.id.at(start).range(end - start)));
        }
    }

    fn add_tensor(&mut self, tensor: &'a TensorProto) {
        self.tensors[tensor.fragment[0] as usize] = Some(tensor);
    }

    fn define(&mut self, name: &[u8]) {
        self.names.id(name);
        if let [outer @ .., own] = &mut self.visible[..]
            && (!own.insert(name) || outer.iter().any(|names| names.get(name).is_some()))
        {
            self.shadowed.id(name);
        }
    }

    fn add_graph(&mut self, graph: &'a GraphProto) {
        self.visible.push(Interner::default());
        for tensor in
            graph.initializer.iter().chain(graph.sparse_initializer.iter().flat_map(|sparse| &sparse.values))
        {
            self.define(tensor.name());
            self.add_tensor(tensor);
        }
        graph
            .sparse_initializer
            .iter()
            .flat_map(|sparse| &sparse.indices)
            .for_each(|part| self.add_tensor(part));
        for info in graph.input.iter().chain(&graph.output).chain(&graph.value_info) {
            self.names.id(info.name());
        }
        graph.input.iter().for_each(|info| _ = self.inputs.id(info.name()));
        graph.output.iter().for_each(|info| _ = self.outputs.id(info.name()));
        self.add_nodes(&graph.node);
        self.visible.pop();
    }

    fn add_nodes(&mut self, nodes: &'a [NodeProto]) {
        nodes.iter().flat_map(|node| &node.output).for_each(|name| self.define(name));
        for node in nodes {
            self.nodes[node.fragment() as usize] = Some(node);
            node.input.iter().for_each(|name| _ = self.names.id(name));
            node.attribute.iter().for_each(|attribute| self.add_attribute(attribute));
        }
    }

    fn add_attribute(&mut self, attribute: &'a AttributeProto) {
        attribute
            .t
            .as_deref()
            .into_iter()
            .chain(&attribute.tensors)
            .for_each(|tensor| self.add_tensor(tensor));
        for sparse in attribute.sparse_tensor.as_deref().into_iter().chain(&attribute.sparse_tensors) {
            sparse.values.iter().chain(&sparse.indices).for_each(|part| self.add_tensor(part));
        }
        attribute.g.as_deref().into_iter().chain(&attribute.graphs).for_each(|graph| self.add_graph(graph));
    }

    pub fn messages(&self) -> &'a [Fragment] {
        self.graph.fragments
    }

    /// A message, and then those that hold it, up to a field of the model.
    pub fn ancestry(&self, id: MessageId) -> impl Iterator<Item = MessageId> {
        std::iter::successors(Some(id), |&id| Some(self.messages()[id].field.parent)).take_while(|&id| id > 0)
    }

    /// Whether it lies in the main graph or a subgraph, and not in a function or a training step.
    pub fn is_in_graph(&self, id: MessageId) -> bool {
        self.ancestry(id).last().is_some_and(|id| self.messages()[id].field.number == MAIN_GRAPH)
    }

    pub fn notes(&self, tensor: &'a TensorProto) -> Notes<'a> {
        Notes { all: self.messages(), indices: &tensor.fragment }
    }

    /// The TensorProto that starts with a message, if it is one that we can read. Fails for one whose data lies
    /// in a side file but cannot be found, since the result would not have it.
    pub fn dense(&self, id: MessageId) -> Result<Option<(&'a TensorProto, Dense)>> {
        let Some(proto) = self.tensors[id] else { return Ok(None) };
        match Dense::from_proto(proto, self.messages()) {
            Err(error) if proto.data_location() == 1 => Err(error.in_tensor(&lossy(proto.name()))),
            dense => Ok(dense.ok().map(|dense| (proto, dense))),
        }
    }

    pub fn message_of_node(&self, id: NodeId) -> MessageId {
        self.graph.nodes[id].proto.fragment() as usize
    }

    /// A TensorProto, a SparseTensorProto, or an attribute that spells the values itself.
    pub fn message_of(&self, id: TensorId) -> MessageId {
        self.messages().partition_point(|message| message.span.0 < self.graph.tensors[id].offset)
    }

    /// The tensor that a message is the whole of.
    pub fn tensor_of(&self, id: MessageId) -> Option<TensorId> {
        self.graph.tensors.binary_search_by_key(&self.messages()[id].span.0, |tensor| tensor.offset).ok()
    }

    /// The initializer or the Constant node that defines a tensor, and the name that it gives it.
    pub fn definition(&self, id: TensorId) -> Option<(MessageId, &'a [u8])> {
        let own = self.message_of(id);
        match self.graph.tensors[id].origin {
            TensorOrigin::Initializer => {
                // The values of a sparse tensor hold its name, and are field 1.
                let mut parts =
                    (own + 1..self.tensors.len()).take_while(|&part| self.ancestry(part).any(|id| id == own));
                let named = self.tensors[own].or_else(|| {
                    self.tensors[parts.find(|&part| {
                        self.tensors[part].is_some() && self.messages()[part].field.number == 1
                    })?]
                });
                Some((own, named?.name()))
            }
            TensorOrigin::Constant => {
                self.ancestry(own).find_map(|id| Some((id, &self.nodes[id]?.output.first()?[..])))
            }
            TensorOrigin::Attribute => None,
        }
    }

    /// A new name. Two calls give the same one only for the same arguments, since no suffix ends in
    /// another, or in a counter.
    pub fn fresh_name(&self, base: &[u8], suffix: &str) -> Vec<u8> {
        let (mut name, mut counter) = ([base, suffix.as_bytes()].concat(), 1);
        while self.names.get(&name).is_some() {
            counter += 1;
            name = [base, format!("{suffix}_{counter}").as_bytes()].concat();
        }
        name
    }

    /// Fails if a tensor is broken, because the result would not load either. One that is only of a newer
    /// kind can still be copied.
    pub fn check(&self, id: TensorId) -> Result<()> {
        let declared = &self.graph.tensors[id].declared;
        match &declared.body {
            Err(error) if error.code != Code::Unsupported => Err(error.clone().in_tensor(&declared.name)),
            _ => Ok(()),
        }
    }
}
