//! The main graph as a runtime executes it: its nodes in order, and the values between them.

use super::sizes::{self, Input};
use super::{masks, types};
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::File;
use crate::base::task::Task;
use crate::base::text::{Interner, lossy};
use crate::formats::onnx::graph::is_among;
use crate::formats::onnx::proto::{AttributeProto, GraphProto, NodeProto, TensorProto};
use crate::formats::onnx::tensor::header::Dense;
use crate::formats::onnx::wire::fragment::Fragment;
use crate::write::original;
use indexmap::IndexSet;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// An index into [`Flow::values`].
pub type ValueId = usize;

const RANDOM: &[&str] =
    &["RandomNormal", "RandomNormalLike", "RandomUniform", "RandomUniformLike", "Bernoulli", "Multinomial"];

/// How finely numbers are kept, from the coarsest up.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encoded)]
pub enum Precision {
    Int4,
    Int8,
    Float16,
    #[default]
    Float32,
}

#[derive(Default, Encoded)]
pub struct Flow {
    /// In the order of execution.
    pub nodes: Vec<FlowNode>,
    /// Inputs and initializers, and then the outputs of each node.
    pub values: Vec<FlowValue>,
    pub outputs: Vec<ValueId>,
    /// Those that must be fed.
    pub inputs: Vec<Input>,
    /// The coarsest of all its values.
    pub precision: Precision,
}

#[derive(Encoded)]
pub struct FlowNode {
    pub name: String,
    pub op_type: String,
    /// Its own, and then those that its subgraphs take from outside. `None` is an input that is left out.
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Vec<Option<ValueId>>,
}

#[derive(Default, Encoded)]
pub struct FlowValue {
    pub name: String,
    /// The node that computes it.
    pub node: Option<usize>,
    /// Why no runtime can hand it to JavaScript.
    pub obstacle: Option<String>,
    pub precision: Precision,
    /// Whether a very negative number in it only stands for a position that is masked out.
    pub holds_mask: bool,
    /// Whether it depends on random numbers.
    pub is_random: bool,
    /// For a value that the graph has only as codes: the names of those, of their scale and of their zero point.
    pub quantized_as: Option<Vec<String>>,
}

impl FlowNode {
    pub fn is(&self, operators: &[&str]) -> bool {
        operators.contains(&&self.op_type[..])
    }

    pub fn input(&self, index: usize) -> Option<ValueId> {
        *self.inputs.get(index)?
    }

    pub fn output(&self) -> Option<ValueId> {
        *self.outputs.first()?
    }

    pub fn given_inputs(&self) -> impl Iterator<Item = ValueId> {
        self.inputs.iter().flatten().copied()
    }

    pub fn given_outputs(&self) -> impl Iterator<Item = ValueId> {
        self.outputs.iter().flatten().copied()
    }
}

/// A node that takes a value, and at which of its inputs.
#[derive(Clone, Copy)]
pub struct Use {
    pub node: usize,
    pub input: usize,
}

impl Flow {
    pub fn producer(&self, value: ValueId) -> Option<&FlowNode> {
        Some(&self.nodes[self.values[value].node?])
    }

    /// What the node that computes a value takes.
    pub fn operands(&self, value: ValueId) -> impl Iterator<Item = ValueId> {
        self.producer(value).into_iter().flat_map(FlowNode::given_inputs)
    }

    /// Whether a value is made from codes, as those of a statically quantized model are.
    pub fn has_fixed_scale(&self, value: ValueId) -> bool {
        self.values[value].quantized_as.is_some()
            || self.producer(value).is_some_and(|node| node.is(&["DequantizeLinear"]))
    }

    /// For each value, in the order of execution.
    pub fn uses(&self) -> Vec<Vec<Use>> {
        let mut uses = vec![Vec::new(); self.values.len()];
        for (node, FlowNode { inputs, .. }) in self.nodes.iter().enumerate() {
            for (input, value) in inputs.iter().enumerate() {
                value.iter().for_each(|&value| uses[value].push(Use { node, input }));
            }
        }
        uses
    }
}

/// What only the file says of a flow's nodes and values.
pub struct Protos<'a> {
    pub graph: &'a GraphProto,
    /// One for each of [`Flow::nodes`].
    pub nodes: Vec<&'a NodeProto>,
    pub names: Interner,
    /// By value: an initializer, or what a Constant or a ConstantOfShape holds.
    pub constants: Vec<Option<Dense>>,
}

pub fn attribute<'a>(node: &'a NodeProto, name: &str) -> Option<&'a AttributeProto> {
    node.attribute.iter().find(|attribute| attribute.name() == name.as_bytes())
}

pub fn subgraphs(node: &NodeProto) -> impl Iterator<Item = &GraphProto> {
    node.attribute.iter().flat_map(|attribute| attribute.g.as_deref().into_iter().chain(&attribute.graphs))
}

/// Whether a node, or one in its subgraphs, draws random numbers.
fn draws_random(node: &NodeProto) -> bool {
    is_among(RANDOM, node.op_type()) || subgraphs(node).flat_map(|graph| &graph.node).any(draws_random)
}

/// Dense and sparse.
fn initializers(graph: &GraphProto) -> impl Iterator<Item = &TensorProto> {
    graph.initializer.iter().chain(graph.sparse_initializer.iter().flat_map(|sparse| &sparse.values))
}

fn computed_names(graph: &GraphProto) -> impl Iterator<Item = &[u8]> {
    graph.node.iter().flat_map(|node| &node.output).map(|name| &name[..])
}

/// A node's inputs, and then the names that its subgraphs take from outside.
fn names_read(node: &NodeProto) -> Vec<&[u8]> {
    let mut names: Vec<&[u8]> = node.input.iter().map(|name| &name[..]).collect();
    for graph in subgraphs(node) {
        let given =
            initializers(graph).map(TensorProto::name).chain(graph.input.iter().map(|input| input.name()));
        let own: IndexSet<_> = given.chain(computed_names(graph)).collect();
        let read =
            graph.output.iter().map(|output| output.name()).chain(graph.node.iter().flat_map(names_read));
        names.extend(read.filter(|name| !own.contains(name)));
    }
    names
}

/// The file's order, where that is a possible one. Nodes in a cycle are left out, and the runtime refuses those.
fn in_execution_order(nodes: &[NodeProto]) -> Vec<&NodeProto> {
    let (mut names, mut producers) = (Interner::default(), Vec::new());
    for (id, node) in nodes.iter().enumerate() {
        let new_names = node.output.iter().filter(|name| !name.is_empty() && names.insert(name));
        producers.extend(new_names.map(|_| id));
    }
    let (mut followers, mut waits) = (vec![Vec::new(); nodes.len()], vec![0; nodes.len()]);
    for (id, node) in nodes.iter().enumerate() {
        for producer in names_read(node).into_iter().filter_map(|name| Some(producers[names.get(name)?])) {
            if producer != id {
                followers[producer].push(id);
                waits[id] += 1;
            }
        }
    }
    let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(|&id| waits[id] == 0).map(Reverse).collect();
    let mut order = Vec::new();
    while let Some(Reverse(id)) = ready.pop() {
        order.push(&nodes[id]);
        for &follower in &followers[id] {
            waits[follower] -= 1;
            ready.extend((waits[follower] == 0).then_some(Reverse(follower)));
        }
    }
    order
}

fn constant_of(node: &NodeProto, fragments: &[Fragment]) -> Option<Dense> {
    let value = node.attribute.first().filter(|_| node.op_type().starts_with(b"Constant"))?;
    match value.t.as_deref() {
        Some(tensor) => Dense::from_proto(tensor, fragments).ok(),
        None => Dense::from_literal(value.name(), value, fragments)?.ok(),
    }
}

impl Protos<'_> {
    /// Of two values with one name the first counts.
    fn define(
        &mut self,
        flow: &mut Flow,
        name: &[u8],
        node: Option<usize>,
        constant: Option<Dense>,
    ) -> ValueId {
        if self.names.insert(name) {
            flow.values.push(FlowValue { name: lossy(name), node, ..FlowValue::default() });
            self.constants.push(constant);
        }
        self.names.id(name)
    }
}

/// In onnxruntime's QOperator format, the value "x" is only there as "x_quantized". Gives the value's name, and the
/// inputs of a DequantizeLinear that would compute it.
fn dequantized(node: &NodeProto) -> Option<(&[u8], Vec<String>)> {
    let scale = match node.op_type() {
        b"QLinearConcat" => 0,
        b"QLinearConv" | b"QLinearMatMul" | b"QLinearAdd" | b"QLinearMul" => 6,
        b"QGemm" | b"QLinearWhere" => 7,
        operator if operator.starts_with(b"QLinear") => 3,
        _ => return None,
    };
    let codes = node.output.first()?;
    let inputs = [codes].into_iter().chain(node.input.get(scale..scale + 2)?);
    Some((codes.strip_suffix(b"_quantized")?, inputs.map(|name| lossy(name)).collect()))
}

fn flow_of(graph: &GraphProto, fragments: &[Fragment]) -> Flow {
    let mut flow = Flow::default();
    let (nodes, names) = (in_execution_order(&graph.node), Interner::default());
    let mut protos = Protos { graph, nodes: nodes.clone(), names, constants: Vec::new() };
    for tensor in initializers(graph) {
        protos.define(&mut flow, tensor.name(), None, Dense::from_proto(tensor, fragments).ok());
    }
    let first_input = flow.values.len();
    for input in &graph.input {
        protos.define(&mut flow, input.name(), None, None);
    }
    let computed: IndexSet<_> = computed_names(graph).collect();
    for (id, proto) in nodes.into_iter().enumerate() {
        let inputs = names_read(proto).into_iter().map(|name| protos.names.get(name)).collect();
        let mut define =
            |name: &[u8]| protos.define(&mut flow, name, Some(id), constant_of(proto, fragments));
        let outputs = proto.output.iter().map(|name| (!name.is_empty()).then(|| define(name))).collect();
        let node = FlowNode { name: lossy(proto.name()), op_type: lossy(proto.op_type()), inputs, outputs };
        let is_random = draws_random(proto) || node.given_inputs().any(|input| flow.values[input].is_random);
        node.given_outputs().for_each(|output| flow.values[output].is_random = is_random);
        flow.nodes.push(node);
        if let Some((name, inputs)) = dequantized(proto)
            && !computed.contains(name)
            && protos.names.get(name).is_none()
        {
            let value = protos.define(&mut flow, name, Some(id), None);
            let value = &mut flow.values[value];
            (value.quantized_as, value.precision, value.is_random) =
                (Some(inputs), Precision::Int8, is_random);
        }
    }
    flow.outputs = graph.output.iter().filter_map(|output| protos.names.get(output.name())).collect();
    types::mark(&mut flow, &protos);
    masks::mark(&mut flow, &protos);
    flow.inputs = sizes::inputs(&flow, &protos, first_input);
    flow
}

pub async fn read(task: Task<'_>, file: File) -> Result<Flow> {
    let (model, fragments) = original::decode(task, file, "run").await?;
    Ok(model.graph.map(|graph| flow_of(&graph, &fragments)).unwrap_or_default())
}
