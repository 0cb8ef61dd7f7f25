//! What a model says of itself, apart from its tensors.

use crate::base::encoding::encoded;
use crate::base::shape::TensorType;

#[derive(Default)]
pub struct Header {
    pub metadata: Metadata,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// A parent comes before its children.
    pub scopes: Vec<Scope>,
    /// The name and operator of each node that takes a tensor.
    pub nodes: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default)]
pub enum FileFormat {
    #[default]
    Onnx,
    Safetensors,
}

#[derive(Default)]
pub struct Metadata {
    pub format: FileFormat,
    pub ir_version: i64,
    pub producer: String,
    pub producer_version: String,
    pub opsets: Vec<Opset>,
    pub properties: Vec<Property>,
    pub operators: Vec<OperatorCount>,
}

pub struct OperatorCount {
    pub domain: String,
    pub op_type: String,
    pub count: u32,
}

pub struct Opset {
    pub domain: String,
    pub version: i64,
}

pub struct Property {
    pub key: String,
    pub value: String,
}

/// An input or output of the main graph.
pub struct Port {
    pub name: String,
    /// `None` for anything but a dense tensor of a known type.
    pub r#type: Option<TensorType>,
    pub has_initializer: bool,
}

/// A graph or function. Scope 0 is the main graph, and is its own parent.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub parent: usize,
    pub label: String,
}

encoded!(struct Header { metadata, inputs, outputs, scopes, nodes });
encoded!(names FileFormat { Onnx = "onnx", Safetensors = "safetensors" });
encoded!(struct Metadata { format, ir_version, producer, producer_version, opsets, properties, operators });
encoded!(struct OperatorCount { domain, op_type, count });
encoded!(struct Opset { domain, version });
encoded!(struct Property { key, value });
encoded!(struct Port { name, r#type, has_initializer });
encoded!(struct Scope { parent, label });
