//! Adds nodes and outputs to a model without touching its bytes. Protobuf merges a message that is written twice, so
//! a second `graph` field at the end of the file extends the first.

use super::flow::FlowValue;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::formats::onnx::proto::{GraphProto, NodeProto, ValueInfoProto};
use crate::formats::onnx::tensor::encode::{length_prefix, tensor_head};
use prost::Message;

/// No exporter's names start like this.
const PREFIX: &str = "onnx-tensors:";

/// Field numbers, and the type of an attribute, that our schema lacks or writes otherwise.
const GRAPH_OF_MODEL: u32 = 7;
const NODE_OF_GRAPH: u32 = 1;
const ATTRIBUTE_OF_NODE: u32 = 5;
const NAME_OF_ATTRIBUTE: u32 = 1;
const TENSOR_OF_ATTRIBUTE: u32 = 5;
const TYPE_OF_ATTRIBUTE: u32 = 20;
const TENSOR_TYPE: i32 = 4;

fn field(number: u32, bytes: &[u8]) -> Vec<u8> {
    [&length_prefix(number, bytes.len() as u64), bytes].concat()
}

/// The fields of a GraphProto.
#[derive(Default)]
pub struct Additions {
    fields: Vec<u8>,
    count: usize,
}

impl Additions {
    /// A standard operator. `attributes` are whole fields of the node. Returns the name of its output.
    pub fn node(&mut self, op_type: &str, inputs: &[&str], attributes: &[u8]) -> String {
        self.count += 1;
        let output = format!("{PREFIX}{}", self.count);
        self.node_named(&output, op_type, inputs, attributes);
        output
    }

    fn node_named(&mut self, output: &str, op_type: &str, inputs: &[&str], attributes: &[u8]) {
        let proto = NodeProto {
            input: inputs.iter().map(|&name| name.to_owned().into()).collect(),
            output: vec![output.to_owned().into()],
            op_type: Some(op_type.to_owned().into()),
            ..NodeProto::default()
        };
        self.fields.extend(field(NODE_OF_GRAPH, &[&proto.encode_to_vec(), attributes].concat()));
    }

    /// Makes sure that the graph computes a value, and returns its name.
    fn computed<'a>(&mut self, value: &'a FlowValue) -> &'a str {
        if let Some(inputs) = &value.quantized_as {
            let inputs: Vec<_> = inputs.iter().map(String::as_str).collect();
            self.node_named(&value.name, "DequantizeLinear", &inputs, &[]);
        }
        &value.name
    }

    /// A list of int64. It is a node, because old models must list each initializer as an input too.
    pub fn integers(&mut self, numbers: &[i64]) -> String {
        let tensor =
            [&tensor_head("", DType::Int64, &[numbers.len() as u64]), bytemuck::cast_slice(numbers)].concat();
        let mut attribute =
            [field(NAME_OF_ATTRIBUTE, b"value"), field(TENSOR_OF_ATTRIBUTE, &tensor)].concat();
        prost::encoding::int32::encode(TYPE_OF_ATTRIBUTE, &TENSOR_TYPE, &mut attribute);
        self.node("Constant", &[], &field(ATTRIBUTE_OF_NODE, &attribute))
    }

    /// The runtime infers its type. It must be no output yet.
    pub fn output(&mut self, name: &str) {
        let output = vec![ValueInfoProto { name: Some(name.to_owned().into()), r#type: None }];
        self.fields.extend(GraphProto { output, ..GraphProto::default() }.encode_to_vec());
    }

    /// What to append to the model's file.
    pub fn finish(self) -> Vec<u8> {
        field(GRAPH_OF_MODEL, &self.fields)
    }
}

/// What to append so that these values are outputs.
pub fn expose(values: &[FlowValue]) -> Vec<u8> {
    let mut additions = Additions::default();
    for value in values {
        let name = additions.computed(value);
        additions.output(name);
    }
    additions.finish()
}

/// The names of two small outputs that describe a value.
#[derive(Encoded)]
pub struct Probe {
    pub shape: String,
    /// An empty tensor of its dtype.
    pub empty: String,
}

#[derive(Encoded)]
pub struct Probed {
    pub appended: Vec<u8>,
    pub probes: Vec<Probe>,
}

/// Has a run tell the shape and the dtype of each value, without keeping any of them.
pub fn probe(values: &[FlowValue]) -> Probed {
    let mut additions = Additions::default();
    let (flat, nothing) = (additions.integers(&[-1]), additions.integers(&[]));
    // onnxruntime starts from the last node that nothing reads. In the order of execution it would compute the
    // whole model first, and hold each value until its probe has run.
    let last_first = values.iter().rev().map(|value| {
        let name = additions.computed(value);
        let (shape, flat) =
            (additions.node("Shape", &[name], &[]), additions.node("Reshape", &[name, &flat], &[]));
        let empty = additions.node("Gather", &[&flat, &nothing], &[]);
        additions.output(&shape);
        additions.output(&empty);
        Probe { shape, empty }
    });
    let mut probes: Vec<_> = last_first.collect();
    probes.reverse();
    Probed { appended: additions.finish(), probes }
}
