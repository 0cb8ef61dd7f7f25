//! What a model says of itself, apart from its tensors.

use crate::base::encoding::Encoded;
use crate::base::shape::TensorType;

#[derive(Default, Encoded)]
pub struct Header {
    pub metadata: Metadata,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
    /// A parent comes before its children.
    pub scopes: Vec<Scope>,
    /// The name and operator of each node that takes a tensor.
    pub nodes: Vec<(String, String)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Encoded)]
pub enum FileFormat {
    #[default]
    Onnx,
    Safetensors,
    Gguf,
    Npy,
    Npz,
    /// The activations of a run.
    Run,
}

#[derive(Default, Encoded)]
pub struct Metadata {
    pub format: FileFormat,
    pub ir_version: i64,
    pub producer: String,
    pub producer_version: String,
    pub opsets: Vec<Opset>,
    pub properties: Vec<Property>,
    pub operators: Vec<OperatorCount>,
}

#[derive(Encoded)]
pub struct OperatorCount {
    pub domain: String,
    pub op_type: String,
    pub count: u32,
}

#[derive(Encoded)]
pub struct Opset {
    pub domain: String,
    pub version: i64,
}

#[derive(Encoded)]
pub struct Property {
    pub key: String,
    pub value: String,
}

/// An input or output of the main graph.
#[derive(Encoded)]
pub struct Port {
    pub name: String,
    /// `None` for anything but a dense tensor of a known type.
    pub r#type: Option<TensorType>,
    pub has_initializer: bool,
}

/// A graph or function. Scope 0 is the main graph, and is its own parent.
#[derive(Clone, Debug, Default, Encoded)]
pub struct Scope {
    pub parent: usize,
    pub label: String,
}
