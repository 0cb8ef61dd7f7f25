//! What a graph shows of its values' types without shape inference: how finely they are kept, and which of them
//! onnxruntime cannot hand to JavaScript. What this misses of the latter, `js/run/survey.ts` finds by trying.

use super::flow::{Flow, FlowNode, Precision, Protos, attribute, subgraphs};
use crate::base::dtype::DType;
use crate::formats::onnx::proto::{NodeProto, ValueInfoProto, type_proto};

const CONTAINER_MAKERS: &[&str] = &[
    "SequenceConstruct",
    "SequenceEmpty",
    "SequenceErase",
    "SequenceInsert",
    "SequenceMap",
    "SplitToSequence",
    "Optional",
    "ZipMap",
];
/// Their output has the type of their first input.
const MOVERS: &[&str] =
    &["Identity", "Reshape", "Transpose", "Squeeze", "Unsqueeze", "Flatten", "Gather", "Slice", "Concat"];

#[derive(Clone, Copy)]
enum Kind {
    Tensor(DType),
    /// A sequence, a map or an optional.
    Container,
}

fn declared(info: &ValueInfoProto) -> Option<Kind> {
    match info.r#type.as_ref()?.value.as_ref()? {
        type_proto::Value::TensorType(tensor) => DType::from_id(tensor.elem_type()).ok().map(Kind::Tensor),
        _ => Some(Kind::Container),
    }
}

fn inferred(node: &FlowNode, proto: &NodeProto, output: usize, kinds: &[Option<Kind>]) -> Option<Kind> {
    let stated = |name| DType::from_id(attribute(proto, name)?.i() as i32).ok().map(Kind::Tensor);
    match &node.op_type[..] {
        _ if node.is(CONTAINER_MAKERS) => Some(Kind::Container),
        _ if node.is(MOVERS) => kinds[node.input(0)?],
        "Cast" => stated("to"),
        "CastLike" => kinds[node.input(1)?],
        "QuantizeLinear" => stated("output_dtype").or_else(|| kinds[node.input(2)?]),
        // The last outputs of If and Loop are the last of their subgraphs.
        _ => declared(subgraphs(proto).next()?.output.iter().rev().nth(node.outputs.len() - 1 - output)?),
    }
}

fn obstacle(kind: Kind) -> Option<String> {
    let what = match kind {
        Kind::Container => "a sequence, a map or an optional",
        Kind::Tensor(DType::Float16 | DType::Bool) => return None,
        Kind::Tensor(dtype) if dtype.carrier() == dtype => return None,
        Kind::Tensor(dtype) => dtype.name(),
    };
    Some(format!("It is {what}, which onnxruntime cannot hand to JavaScript."))
}

fn precision_of(dtype: DType) -> Precision {
    match dtype.bits() {
        _ if dtype == DType::Bool => Precision::Float32,
        ..8 => Precision::Int4,
        8 => Precision::Int8,
        16 => Precision::Float16,
        _ => Precision::Float32,
    }
}

/// Of operators that round, or that unpack codes from wider integers.
fn own_precision(node: &FlowNode, proto: &NodeProto) -> Precision {
    if node.is(&["MatMulNBits", "MatMulBnb4", "GatherBlockQuantized", "QMoE"]) {
        let has_bytes = attribute(proto, "bits").is_some_and(|bits| bits.i() >= 8);
        return if has_bytes { Precision::Int8 } else { Precision::Int4 };
    }
    let is_quantized = ["uantize", "Integer", "QLinear"].iter().any(|word| node.op_type.contains(word));
    if is_quantized { Precision::Int8 } else { Precision::Float32 }
}

pub fn mark(flow: &mut Flow, protos: &Protos) {
    let mut kinds: Vec<_> =
        protos.constants.iter().map(|constant| Some(Kind::Tensor(constant.as_ref()?.dtype))).collect();
    let graph = protos.graph;
    for info in graph.input.iter().chain(&graph.value_info).chain(&graph.output) {
        if let Some(value) = protos.names.get(info.name()) {
            kinds[value] = kinds[value].or(declared(info));
        }
    }
    for (node, proto) in flow.nodes.iter().zip(&protos.nodes) {
        for (index, &output) in node.outputs.iter().enumerate() {
            let Some(output) = output else { continue };
            kinds[output] = kinds[output].or(inferred(node, proto, index, &kinds));
            flow.values[output].precision = own_precision(node, proto);
        }
    }
    for ((value, kind), constant) in flow.values.iter_mut().zip(kinds).zip(&protos.constants) {
        value.obstacle = kind.and_then(obstacle);
        // Other small integers, such as pixels, are exact.
        if let Some(Kind::Tensor(dtype)) = kind
            && (dtype.is_float() || constant.is_some())
        {
            value.precision = value.precision.min(precision_of(dtype));
        }
        flow.precision = flow.precision.min(value.precision);
    }
}
