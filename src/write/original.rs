//! The model that is rewritten: its graph, where each message lies, and what its names and values are used for.

use super::fields::{INPUT, MAIN_GRAPH, integer};
use super::layers::{self, LayerKind};
use super::pieces::{Piece, Pieces};
use super::ranks::least_ranks;
use super::safety::{self, Hazard};
use super::search::Search;
use super::splice::{MessageId, Splice};
use crate::base::error::{Code, Result, ensure};
use crate::base::host::File;
use crate::base::task::Task;
use crate::base::text::lossy;
use crate::catalog::Catalog;
use crate::catalog::entry::Span;
use crate::formats::onnx::graph::{Graph, Node, NodeId, TensorId, TensorOrigin};
use crate::formats::onnx::proto::{
    AttributeProto, GraphProto, ModelProto, NodeProto, SparseTensorProto, TensorProto,
};
use crate::formats::onnx::tensor::header::Dense;
use crate::formats::onnx::wire::fragment::Fragment;
use crate::formats::onnx::wire::open::scan;
use crate::formats::onnx::wire::schema::Message;
use crate::load::OpenModel;
use indexmap::IndexSet;

type Names<'a> = IndexSet<&'a [u8]>;

/// Scans a model again, since opening kept only what reading needs. `purpose` is "rewritten" or "run".
pub async fn decode(task: Task<'_>, file: File, purpose: &str) -> Result<(ModelProto, Vec<Fragment>)> {
    let mut scanned = scan(task, Message::Model, file).await?;
    let is_model = scanned.kind == Message::Model;
    ensure!(is_model, Unsupported, "The file holds tensors but no model, so it cannot be {purpose}.");
    Ok((scanned.skeleton.decode()?, scanned.skeleton.fragments))
}

pub struct Original<'a> {
    pub file: File,
    pub catalog: Catalog,
    pub model: &'a ModelProto,
    /// Of the standard operators.
    pub opset: i64,
    /// Its tensors have the ids of the catalog's.
    pub graph: Graph<'a>,
    /// By message: each dense tensor or part of a sparse one, at its first appearance.
    pub tensors: Vec<Option<&'a TensorProto>>,
    /// By message: the name that an initializer or a node defines.
    defined: Vec<Option<&'a [u8]>>,
    pub inputs: Names<'a>,
    pub outputs: Names<'a>,
    /// Those that a graph defines twice, or that it and a graph around it both define.
    pub shadowed: Names<'a>,
    /// By value: why it must not be rounded.
    pub hazards: Vec<Option<Hazard>>,
    /// By value.
    pub least_ranks: Vec<usize>,
    /// By node.
    pub layer_kinds: Vec<LayerKind>,
    names: Names<'a>,
    /// The names that each graph defines, from the main one to the one that is being walked.
    visible: Vec<Names<'a>>,
}

impl<'a> Original<'a> {
    pub fn new(open: OpenModel, model: &'a ModelProto, messages: &'a [Fragment]) -> Result<Self> {
        let standard = model.opset_import.iter().filter(|opset| matches!(opset.domain(), b"" | b"ai.onnx"));
        let graph = Graph::of_model(model, Vec::new(), messages)?;
        let mut original = Self {
            file: open.file,
            catalog: open.catalog,
            model,
            opset: standard.map(|opset| opset.version()).min().unwrap_or(0),
            least_ranks: least_ranks(&graph),
            graph,
            tensors: vec![None; messages.len()],
            defined: vec![None; messages.len()],
            inputs: Names::default(),
            outputs: Names::default(),
            shadowed: Names::default(),
            hazards: Vec::new(),
            layer_kinds: Vec::new(),
            names: Names::default(),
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
            named.filter(|(_, name)| self.outputs.contains(&name[..])).map(|(value, _)| value).collect();
        let search = Search::new(&self.graph);
        self.hazards = safety::hazards(&search, &outputs);
        self.layer_kinds = layers::kinds(&search, &outputs);
    }

    pub fn gives_output(&self, node: &Node) -> bool {
        node.proto.output.iter().any(|name| self.outputs.contains(&name[..]))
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
        let initializers: Names = graph.initializer.iter().map(TensorProto::name).collect();
        for (id, input) in self.messages_at(&[INPUT, MAIN_GRAPH]).zip(&graph.input) {
            if initializers.contains(input.name()) {
                splice.remove(id);
            }
        }
        // Of a field that is written twice, the last counts.
        splice.append(integer(1, 4));
    }

    /// Copies of fields that we do not interpret, for a new message.
    pub fn kept(&self, spans: &[Span]) -> Pieces {
        spans
            .iter()
            .map(|&(start, end)| Piece::copy(self.file.id.at(start).range(end - start)).into())
            .collect()
    }

    fn add_tensor(&mut self, tensor: &'a TensorProto) {
        self.tensors[tensor.fragment[0] as usize] = Some(tensor);
    }

    fn add_sparse(&mut self, sparse: &'a SparseTensorProto) {
        sparse.values.iter().chain(&sparse.indices).for_each(|part| self.add_tensor(part));
    }

    fn define(&mut self, name: &'a [u8]) {
        self.names.insert(name);
        if let [outer @ .., own] = &mut self.visible[..]
            && (!own.insert(name) || outer.iter().any(|names| names.contains(name)))
        {
            self.shadowed.insert(name);
        }
    }

    fn add_graph(&mut self, graph: &'a GraphProto) {
        self.visible.push(Names::default());
        for tensor in &graph.initializer {
            self.defined[tensor.fragment[0] as usize] = Some(tensor.name());
            self.define(tensor.name());
            self.add_tensor(tensor);
        }
        for sparse in &graph.sparse_initializer {
            let name = sparse.values.as_ref().map(TensorProto::name).unwrap_or_default();
            self.defined[sparse.fragment[0] as usize] = Some(name);
            self.define(name);
            self.add_sparse(sparse);
        }
        self.names
            .extend(graph.input.iter().chain(&graph.output).chain(&graph.value_info).map(|info| info.name()));
        self.inputs.extend(graph.input.iter().map(|info| info.name()));
        self.outputs.extend(graph.output.iter().map(|info| info.name()));
        self.add_nodes(&graph.node);
        self.visible.pop();
    }

    fn add_nodes(&mut self, nodes: &'a [NodeProto]) {
        nodes.iter().flat_map(|node| &node.output).for_each(|name| self.define(name));
        for node in nodes {
            self.defined[node.fragment() as usize] = Some(node.output_name());
            self.names.extend(node.input.iter().map(|name| &name[..]));
            node.attribute.iter().for_each(|attribute| self.add_attribute(attribute));
        }
    }

    fn add_attribute(&mut self, attribute: &'a AttributeProto) {
        let AttributeProto { t, tensors, sparse_tensor, sparse_tensors, g, graphs, .. } = attribute;
        t.as_deref().into_iter().chain(tensors).for_each(|tensor| self.add_tensor(tensor));
        sparse_tensor.as_deref().into_iter().chain(sparse_tensors).for_each(|sparse| self.add_sparse(sparse));
        g.as_deref().into_iter().chain(graphs).for_each(|graph| self.add_graph(graph));
    }

    pub fn messages(&self) -> &'a [Fragment] {
        self.graph.fragments
    }

    /// A message, and then those that hold it, up to a field of the model.
    pub fn ancestry(&self, id: MessageId) -> impl Iterator<Item = MessageId> {
        std::iter::successors(Some(id), |&id| Some(self.messages()[id].field.parent)).take_while(|&id| id > 0)
    }

    /// The messages that these field numbers lead to, the innermost first.
    pub fn messages_at(&self, path: &[u32]) -> impl Iterator<Item = MessageId> {
        let numbers = |id| self.ancestry(id).map(|id| &self.messages()[id].field.number);
        (1..self.messages().len()).filter(move |&id| numbers(id).eq(path))
    }

    /// Whether it lies in the main graph or a subgraph, and not in a function or a training step.
    pub fn is_in_graph(&self, id: MessageId) -> bool {
        self.ancestry(id).last().is_some_and(|id| self.messages()[id].field.number == MAIN_GRAPH)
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
        self.messages().partition_point(|message| message.span.0 < self.graph.tensors[id].declared.offset)
    }

    /// The tensor that a message is the whole of.
    pub fn tensor_of(&self, id: MessageId) -> Option<TensorId> {
        self.graph
            .tensors
            .binary_search_by_key(&self.messages()[id].span.0, |tensor| tensor.declared.offset)
            .ok()
    }

    /// The initializer or the Constant node that defines a tensor, and the name that it gives it.
    pub fn definition(&self, id: TensorId) -> Option<(MessageId, &'a [u8])> {
        let definition = self.ancestry(self.message_of(id)).find_map(|id| Some((id, self.defined[id]?)));
        definition.filter(|_| self.graph.tensors[id].origin != TensorOrigin::Attribute)
    }

    /// A name that the model does not have. Different arguments give different names, as long as no suffix ends in
    /// another suffix or in a number.
    pub fn fresh_name(&self, base: &[u8], suffix: &str) -> Vec<u8> {
        let (mut name, mut counter) = ([base, suffix.as_bytes()].concat(), 1);
        while self.names.contains(&name[..]) {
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
