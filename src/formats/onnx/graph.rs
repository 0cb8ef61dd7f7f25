//! Every graph and function of a model as one, with each name resolved to what it means.

use crate::base::collect::CollectVec;
use crate::base::dtype::DType;
use crate::base::text::{ByName, lossy, shortened};
use crate::catalog::header::{OperatorCount, Scope};
pub use crate::catalog::info::TensorOrigin;
use crate::formats::onnx::proto::{AttributeProto, FunctionProto, NodeProto, ValueInfoProto, type_proto};
use crate::formats::onnx::tensor::standalone::Declared;
use crate::formats::onnx::tensor::unpack::checked_varints;
use crate::formats::onnx::wire::fragment::{Fragment, Notes};
use crate::formats::onnx::wire::schema::data;
use std::ops::Range;

pub type TensorId = usize;
pub type NodeId = usize;
pub type ValueId = usize;

/// No real operator has this many. It bounds the search in a node that is visited many times.
const MOST_ATTRIBUTES: usize = 64;

pub struct Listed {
    pub declared: Declared,
    pub origin: TensorOrigin,
    pub scope: usize,
    /// What nodes see it as. An attribute is no value.
    pub value: Option<ValueId>,
    /// The first output of the node that holds it, or its place in a sequence. It identifies a
    /// tensor without a name.
    pub holder: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ValueSource {
    /// Given at run time, or never defined.
    Input,
    Tensor(TensorId),
    Output(NodeId, usize),
}

pub struct Value {
    pub source: ValueSource,
    /// As the graph declares them.
    pub rank: Option<u8>,
    pub dtype: Option<DType>,
    /// Whether it depends on no run-time input.
    pub is_constant: bool,
    /// The nodes that take it, and at which input.
    pub uses: Vec<(NodeId, usize)>,
}

/// The operator of a node that we add where a value enters or leaves a subgraph.
pub const SUBGRAPH_LINK: &str = "subgraph link";

pub struct Node<'a> {
    pub proto: &'a NodeProto,
    pub domain: Domain,
    pub op_type: &'a [u8],
    /// `None` is an optional input that is left out.
    pub inputs: Vec<Option<ValueId>>,
    pub outputs: Range<ValueId>,
    /// Those of `proto`, with references to a function's attributes resolved.
    pub attributes: Vec<(&'a [u8], &'a AttributeProto)>,
    /// Whether it refers to an attribute of a function whose caller is not known.
    pub has_open_attribute: bool,
    /// False for a link, and for a copy of a node of a function.
    pub is_in_file: bool,
    /// Whether copies stand in for it: it calls a function, or belongs to one that is called.
    pub is_replaced: bool,
}

pub struct Annotation {
    pub tensor: ValueId,
    pub scale: ValueId,
    pub zero: Option<ValueId>,
}

#[derive(Default)]
pub struct Graph<'a> {
    /// In file order.
    pub tensors: Vec<Listed>,
    pub scopes: Vec<Scope>,
    pub nodes: Vec<Node<'a>>,
    pub values: Vec<Value>,
    pub annotations: Vec<Annotation>,
    pub fragments: &'a [Fragment],
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Domain {
    Standard,
    MachineLearning,
    /// onnxruntime's.
    Microsoft,
    TensorRt,
    Quark,
    Other,
}

fn domain_of(node: &NodeProto) -> Domain {
    match node.domain() {
        b"" | b"ai.onnx" => Domain::Standard,
        b"ai.onnx.ml" => Domain::MachineLearning,
        b"com.microsoft" | b"com.ms.internal.nhwc" => Domain::Microsoft,
        b"trt" => Domain::TensorRt,
        b"com.amd.quark" | b"com.vai.quantize" => Domain::Quark,
        _ => Domain::Other,
    }
}

pub fn is_among(words: &[&str], word: &[u8]) -> bool {
    words.iter().any(|listed| listed.as_bytes() == word)
}

impl NodeProto {
    /// That of its first output, or nothing.
    pub fn output_name(&self) -> &[u8] {
        self.output.first().map_or(b"", |name| name)
    }
}

impl ValueInfoProto {
    /// `None` for anything but a dense tensor.
    pub fn tensor_type(&self) -> Option<&type_proto::Tensor> {
        let type_proto::Value::TensorType(tensor) = self.r#type.as_ref()?.value.as_ref()? else {
            return None;
        };
        Some(tensor)
    }
}

impl Value {
    pub fn new(source: ValueSource) -> Self {
        Self { source, rank: None, dtype: None, is_constant: false, uses: Vec::new() }
    }
}

impl<'a> Node<'a> {
    /// Without its inputs. `call` is the node that calls the function that it belongs to.
    pub fn new(
        proto: &'a NodeProto,
        outputs: Range<ValueId>,
        call: Option<(&Self, &'a FunctionProto)>,
    ) -> Self {
        let (mut attributes, mut has_open_attribute) = (Vec::new(), false);
        for attribute in proto.attribute.iter().take(MOST_ATTRIBUTES) {
            let value = match (attribute.ref_attr_name(), call) {
                (b"", _) => Some(attribute),
                (name, Some((caller, function))) => {
                    let mut defaults = function.attribute_proto.iter().take(MOST_ATTRIBUTES);
                    caller.named_attribute(name).or_else(|| defaults.find(|default| default.name() == name))
                }
                (_, None) => {
                    has_open_attribute = true;
                    None
                }
            };
            attributes.extend(value.map(|value| (attribute.name(), value)));
        }
        Self {
            proto,
            domain: domain_of(proto),
            op_type: proto.op_type(),
            inputs: Vec::with_capacity(proto.input.len()),
            outputs,
            attributes,
            has_open_attribute,
            is_in_file: call.is_none(),
            is_replaced: false,
        }
    }

    /// Whether it is this standard operator.
    pub fn is(&self, operator: &str) -> bool {
        debug_assert!(!operator.contains(' '), "a list is for `is_any`");
        self.is_any(&[operator])
    }

    pub fn is_any(&self, operators: &[&str]) -> bool {
        self.domain == Domain::Standard && is_among(operators, self.op_type)
    }

    pub fn is_link(&self) -> bool {
        !self.is_in_file && self.op_type == SUBGRAPH_LINK.as_bytes()
    }

    pub fn input(&self, index: usize) -> Option<ValueId> {
        *self.inputs.get(index)?
    }

    /// Its first output.
    pub fn output(&self) -> Option<ValueId> {
        self.outputs.clone().next()
    }

    fn named_attribute(&self, name: &[u8]) -> Option<&'a AttributeProto> {
        self.attributes.iter().find(|attribute| attribute.0 == name).map(|attribute| attribute.1)
    }

    pub fn attribute(&self, name: &str) -> Option<&'a AttributeProto> {
        self.named_attribute(name.as_bytes())
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.attribute(name).map(AttributeProto::i)
    }

    /// Whether an integer attribute is there and not 0.
    pub fn flag(&self, name: &str) -> bool {
        self.integer(name).unwrap_or(0) != 0
    }

    /// For messages. A node without a name is known by its output.
    pub fn describe(&self) -> String {
        let operator = shortened(self.proto.op_type());
        match (self.proto.name(), self.proto.output.first()) {
            (b"", Some(output)) => format!("the {operator} node with output \"{}\"", shortened(output)),
            (name, _) => format!("{operator} node \"{}\"", shortened(name)),
        }
    }
}

impl<'a> Graph<'a> {
    /// The nodes of the file that name `value` as an input.
    pub fn direct_uses(&self, value: Option<ValueId>) -> impl Iterator<Item = (NodeId, usize)> {
        self.uses(value).iter().copied().filter(|&(node, _)| self.nodes[node].is_in_file)
    }

    pub fn is_constant(&self, value: Option<ValueId>) -> bool {
        value.is_some_and(|value| self.values[value].is_constant)
    }

    /// The domain, type and count of each operator, in order of first use. Subgraphs and the bodies
    /// of functions count once each.
    pub fn operators(&self) -> Vec<OperatorCount> {
        let mut operators = ByName::default();
        for node in self.nodes.iter().filter(|node| node.is_in_file) {
            let domain = if node.domain == Domain::Standard { b"" } else { node.proto.domain() };
            let unused = || OperatorCount { domain: lossy(domain), op_type: lossy(node.op_type), count: 0 };
            operators.get_or_insert(&[domain, b"\0", node.op_type].concat(), unused).count += 1;
        }
        operators.values
    }

    /// With the uses inside the functions and subgraphs that it is passed to.
    pub fn uses(&self, value: Option<ValueId>) -> &[(NodeId, usize)] {
        value.map_or(&[], |value| &self.values[value].uses)
    }

    /// The first node that takes the output of `node`.
    pub fn first_user(&self, node: &Node) -> Option<&Node<'a>> {
        self.uses(node.output()).first().map(|&(user, _)| &self.nodes[user])
    }

    /// The first node behind `node` that is none of those that it `passes`, or else the one `steps` behind it.
    pub fn first_behind<'b>(
        &'b self,
        mut node: &'b Node<'b>,
        steps: usize,
        passes: fn(&Node) -> bool,
    ) -> &'b Node<'b> {
        for _ in 0..steps {
            let Some(next) = self.first_user(node) else { break };
            node = next;
            if !passes(node) {
                break;
            }
        }
        node
    }

    /// The string of an attribute, if it is short enough to have been kept.
    pub fn text(&self, attribute: &AttributeProto) -> Option<Vec<u8>> {
        let notes = Notes { all: self.fragments, indices: &attribute.fragment };
        Some(notes.data_field(data::ATTRIBUTE_STRING)?.tiny()?.to_vec())
    }

    /// The `ints` of an attribute, if they are few enough to have been kept.
    pub fn integers(&self, attribute: &AttributeProto) -> Option<Vec<i64>> {
        let notes = Notes { all: self.fragments, indices: &attribute.fragment };
        let Some(stored) = notes.data_field(data::ATTRIBUTE_INTS) else { return Some(Vec::new()) };
        Some(checked_varints(stored.tiny()?).into_iter().map(|value| value as i64).collect_vec())
    }
}
