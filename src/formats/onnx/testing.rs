//! Writes ONNX messages for tests, without checking that they make sense.

use crate::base::dtype::DType;
use prost::encoding::{WireType, encode_key, encode_varint};

pub fn int(number: u32, value: i64) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::Varint, &mut bytes);
    encode_varint(value as u64, &mut bytes);
    bytes
}

pub fn field(number: u32, body: impl AsRef<[u8]>) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut bytes);
    encode_varint(body.as_ref().len() as u64, &mut bytes);
    bytes.extend(body.as_ref());
    bytes
}

pub fn tensor(name: &str, dtype: DType, shape: &[i64], data: &[u8]) -> Vec<u8> {
    let dims = shape.iter().flat_map(|&size| int(1, size)).collect();
    [dims, int(2, dtype.id().into()), field(8, name), field(9, data)].concat()
}

/// A model, put together one tensor and one node at a time. Each gets a new name, which is returned.
#[derive(Default)]
pub struct ModelBuilder {
    graph: Vec<u8>,
    functions: Vec<u8>,
    names: usize,
}

/// The fields of a NodeProto. `operator` may have a domain before a colon.
pub fn node(operator: &str, inputs: &[&str], output: &str, attributes: &[(&str, i64)]) -> Vec<u8> {
    let (domain, op_type) = operator.split_once(':').unwrap_or(("", operator));
    let mut bytes: Vec<u8> = inputs.iter().flat_map(|input| field(1, input)).collect();
    bytes.extend([field(2, output), field(4, op_type), field(7, domain)].concat());
    bytes.extend(
        attributes.iter().flat_map(|&(name, value)| field(5, [field(1, name), int(3, value)].concat())),
    );
    bytes
}

impl ModelBuilder {
    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }

    pub fn tensor<T: bytemuck::Pod>(&mut self, dtype: DType, shape: &[i64], values: &[T]) -> String {
        let name = self.name();
        self.graph.extend(field(5, tensor(&name, dtype, shape, bytemuck::cast_slice(values))));
        name
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        self.tensor(DType::Int64, &[values.len() as i64], values)
    }

    pub fn node(&mut self, operator: &str, inputs: &[&str], attributes: &[(&str, i64)]) -> String {
        let name = self.name();
        self.graph.extend(field(1, node(operator, inputs, &name, attributes)));
        name
    }

    pub fn cast(&mut self, input: &str, dtype: DType) -> String {
        self.node("Cast", &[input], &[("to", dtype.id().into())])
    }

    /// Calls a new function, whose nodes make `out` of `in`.
    pub fn call(&mut self, name: &str, nodes: &[Vec<u8>], input: &str) -> String {
        let body = nodes.iter().flat_map(|node| field(7, node)).collect();
        let function = [field(1, name), field(4, "in"), field(5, "out"), body, field(10, "local")];
        self.functions.extend(field(25, function.concat()));
        self.node(&format!("local:{name}"), &[input], &[])
    }

    /// An If whose branch makes `out` with `nodes`.
    pub fn branch(&mut self, nodes: &[Vec<u8>]) -> String {
        let name = self.name();
        let graph =
            [nodes.iter().flat_map(|node| field(1, node)).collect(), field(12, field(1, "out"))].concat();
        let attribute = field(5, [field(1, "then_branch"), field(6, graph)].concat());
        self.graph.extend(field(1, [node("If", &["condition"], &name, &[]), attribute].concat()));
        name
    }

    pub fn finish(&self) -> Vec<u8> {
        [int(1, 10), field(7, &self.graph), self.functions.clone()].concat()
    }
}
