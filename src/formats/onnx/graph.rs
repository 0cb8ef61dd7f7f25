//! Every graph and function of a model as one, with each name resolved to what it means.

use crate::base::text::shortened;
use crate::formats::onnx::proto::{AttributeProto, NodeProto};
use crate::formats::onnx::tensor::standalone::Declared;
use crate::formats::onnx::tensor::unpack::checked_varints;
use crate::formats::onnx::wire::fragment::{Fragment, Notes};
use crate::formats::onnx::wire::schema::data;
use serde::{Deserialize, Serialize};

pub type TensorId = usize;
pub type NodeId = usize;
pub type ValueId = usize;

/// No real operator has this many. It bounds the search in a node that is visited many times.
const MOST_ATTRIBUTES: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum TensorOrigin {
    Initializer,
    Constant,
    Attribute,
}

pub struct Listed {
    pub declared: Declared,
    pub origin: TensorOrigin,
    pub scope: usize,
    /// Where its message starts, which gives the file order.
    pub offset: u64,
    /// What nodes see it as. An attribute is no value.
    pub value: Option<ValueId>,
    /// The first output of the node that holds it, which identifies an attribute without a name.
    pub holder: String,
}

/// A graph or function. Scope 0 is the main graph, and is its own parent.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Scope {
    pub parent: usize,
    pub label: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    /// Given at run time, or never defined.
    Input,
    Tensor(TensorId),
    Output(NodeId, usize),
}

pub struct Value {
    pub source: Source,
    /// As the graph declares it.
    pub rank: Option<usize>,
    /// The nodes that take it, and at which input.
    pub uses: Vec<(NodeId, usize)>,
}

pub struct Node<'a> {
    pub proto: &'a NodeProto,
    /// `None` is an optional input that is left out.
    pub inputs: Vec<Option<ValueId>>,
    /// Its first output, if it has any.
    pub output: Option<ValueId>,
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
    Microsoft,
    Other,
}

pub fn domain_of(node: &NodeProto) -> Domain {
    match node.domain() {
        b"" | b"ai.onnx" => Domain::Standard,
        b"com.microsoft" => Domain::Microsoft,
        _ => Domain::Other,
    }
}

impl<'a> Node<'a> {
    pub fn operator(&self) -> (Domain, &'a [u8]) {
        (domain_of(self.proto), self.proto.op_type())
    }

    pub fn is(&self, standard_operator: &str) -> bool {
        self.operator() == (Domain::Standard, standard_operator.as_bytes())
    }

    pub fn input(&self, index: usize) -> Option<ValueId> {
        *self.inputs.get(index)?
    }

    pub fn attribute(&self, name: &str) -> Option<&'a AttributeProto> {
        self.proto
            .attribute
            .iter()
            .take(MOST_ATTRIBUTES)
            .find(|attribute| attribute.name() == name.as_bytes())
    }

    pub fn integer(&self, name: &str) -> Option<i64> {
        self.attribute(name).map(AttributeProto::i)
    }

    /// Whether a function's caller supplies one of its attributes, which is then unknown here.
    pub fn has_open_attribute(&self) -> bool {
        self.proto
            .attribute
            .iter()
            .take(MOST_ATTRIBUTES)
            .any(|attribute| !attribute.ref_attr_name().is_empty())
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

impl Graph<'_> {
    pub fn uses(&self, value: Option<ValueId>) -> &[(NodeId, usize)] {
        value.map_or(&[], |value| &self.values[value].uses)
    }

    /// The `ints` of an attribute, if they are few enough to have been kept.
    pub fn integers(&self, attribute: &AttributeProto) -> Option<Vec<i64>> {
        let notes = Notes { all: self.fragments, indices: &attribute.fragment };
        let Some(tally) = notes.tally(data::ATTRIBUTE_INTS) else { return Some(Vec::new()) };
        Some(checked_varints(tally.tiny()?).into_iter().map(|value| value as i64).collect())
    }
}
