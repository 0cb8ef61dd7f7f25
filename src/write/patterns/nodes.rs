//! Encodes new nodes.

use crate::base::dtype::DType;
use crate::write::pieces::Pieces;

pub const MICROSOFT: &[u8] = b"com.microsoft";

/// Values of `AttributeProto.type`.
const INT: u64 = 2;
const INTS: u64 = 7;

/// Of a tensor or another value of a graph.
pub type Name = Vec<u8>;

/// A NodeProto with one output.
pub struct NewNode(pub Pieces);

impl NewNode {
    pub fn new(op_type: &str, inputs: &[&[u8]], output: &[u8]) -> Self {
        let mut fields = Pieces::default();
        inputs.iter().fold(&mut fields, |fields, input| fields.text(1, input));
        fields.text(2, output).text(4, op_type.as_bytes());
        Self(fields)
    }

    pub fn cast(input: &[u8], output: &[u8], to: DType) -> Self {
        Self::new("Cast", &[input], output).integer("to", to.id().into())
    }

    pub fn named(mut self, name: &[u8]) -> Self {
        if !name.is_empty() {
            self.0.text(3, name);
        }
        self
    }

    pub fn in_domain(mut self, domain: &[u8]) -> Self {
        self.0.text(7, domain);
        self
    }

    pub fn integer(mut self, name: &str, value: u64) -> Self {
        let mut attribute = Pieces::default();
        attribute.text(1, name.as_bytes()).integer(3, value).integer(20, INT);
        self.0.message(5, attribute);
        self
    }

    pub fn integers(mut self, name: &str, values: &[i64]) -> Self {
        let mut attribute = Pieces::default();
        attribute.text(1, name.as_bytes());
        values
            .iter()
            .fold(&mut attribute, |attribute, &value| attribute.integer(8, value as u64))
            .integer(20, INTS);
        self.0.message(5, attribute);
        self
    }
}

/// Nodes in the order of running, as fields of a GraphProto.
#[derive(Default)]
pub struct NewNodes(pub Pieces);

impl NewNodes {
    pub fn add(&mut self, node: NewNode) {
        self.0.message(1, node.0);
    }
}
