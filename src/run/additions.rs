//! Adds nodes and outputs to a model without touching its bytes. Protobuf merges a message that is written twice, so
//! a second `graph` field at the end of the file extends the first.

use super::flow::FlowValue;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::formats::onnx::tensor::encode::tensor_head;
use crate::formats::onnx::wire::schema::data;
use crate::write::fields::{MAIN_GRAPH, NewNode, TENSOR, attribute, message, text};
use crate::write::pieces::Pieces;

/// No exporter's names start like this.
pub const PREFIX: &str = "onnx-tensors:";

/// As a field of a GraphProto. The runtime infers its type. It must be no output yet.
fn output(name: &str) -> Pieces {
    message(12, [text(1, name)])
}

/// The node that computes a value which the graph has only as codes. Nothing for any other value.
fn dequantizer(value: &FlowValue) -> Pieces {
    let Some(inputs) = &value.quantized_as else { return Pieces::default() };
    let inputs: Vec<_> = inputs.iter().map(String::as_bytes).collect();
    NewNode::new("DequantizeLinear", &inputs).giving(value.name.as_bytes())
}

/// A list of int64. It is a node, because old models must list each initializer as an input too.
fn integers(name: &str, numbers: &[i64]) -> Pieces {
    let tensor =
        [&tensor_head("", DType::Int64, &[numbers.len() as u64]), bytemuck::cast_slice(numbers)].concat();
    let value = attribute("value", TENSOR, text(data::ATTRIBUTE_TENSOR, tensor));
    NewNode::new("Constant", &[]).with(value).giving(name.as_bytes())
}

/// What to append so that these values are outputs.
pub fn expose(values: &[FlowValue]) -> Vec<u8> {
    message(MAIN_GRAPH, values.iter().flat_map(|value| [dequantizer(value), output(&value.name)]))
        .into_bytes()
}

/// The names of a value, and of two small outputs that describe it.
#[derive(Encoded)]
pub struct Probe {
    pub name: String,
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
    let node = |op_type, inputs: &[&str], output: &str| {
        let inputs: Vec<_> = inputs.iter().map(|name| name.as_bytes()).collect();
        NewNode::new(op_type, &inputs).giving(output.as_bytes())
    };
    let (one_axis, nothing) = (format!("{PREFIX}one axis"), format!("{PREFIX}nothing"));
    let (mut fields, mut probes) = (vec![integers(&one_axis, &[-1]), integers(&nothing, &[])], Vec::new());
    // onnxruntime starts from the last node that nothing reads. In the order of execution it would compute the
    // whole model first, and hold each value until its probe has run.
    for (index, value) in values.iter().enumerate().rev() {
        let [shape, flat, empty] = ["shape", "flat", "empty"].map(|part| format!("{PREFIX}{part} {index}"));
        fields.extend([
            dequantizer(value),
            node("Shape", &[&value.name], &shape),
            node("Reshape", &[&value.name, &one_axis], &flat),
            node("Gather", &[&flat, &nothing], &empty),
            output(&shape),
            output(&empty),
        ]);
        probes.push(Probe { name: value.name.clone(), shape, empty });
    }
    Probed { appended: message(MAIN_GRAPH, fields).into_bytes(), probes }
}
