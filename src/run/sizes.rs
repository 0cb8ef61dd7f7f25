//! What the nodes that take an input show of it, beyond its declared type.

use super::flow::{Flow, Protos, Use, ValueId, attribute};
use crate::base::dims::resolve_axis;
use crate::base::encoding::Encoded;
use crate::base::shape::{Dim, TensorType};
use crate::formats::onnx::proto::{ValueInfoProto, type_proto};

/// Ids are followed to their table through these, for this many steps.
const ID_MOVERS: &[&str] = &["Identity", "Cast", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose"];
const MOST_STEPS: usize = 4;

#[derive(Encoded)]
pub struct Input {
    pub name: String,
    /// With the sizes that its consumers fix. `None` for anything but a dense tensor.
    pub r#type: Option<TensorType>,
    /// Of the smallest table that it indexes.
    pub table_rows: Option<u64>,
    /// Whether a root or a logarithm is taken of it.
    pub is_positive: bool,
}

fn type_of(info: &ValueInfoProto) -> Option<TensorType> {
    match info.r#type.as_ref()?.value.as_ref()? {
        type_proto::Value::TensorType(tensor) => TensorType::from_proto(tensor).ok(),
        _ => None,
    }
}

struct Inference<'a> {
    flow: &'a Flow,
    protos: &'a Protos<'a>,
    uses: Vec<Vec<Use>>,
}

impl Inference<'_> {
    /// Of the constant at an input of a node, which may be dequantized or cast on its way there.
    fn constant_shape(&self, node: usize, input: usize) -> Option<&[u64]> {
        let before = |&value: &ValueId| {
            self.flow.producer(value).filter(|node| node.is(&["DequantizeLinear", "Cast", "Mul"]))?.input(0)
        };
        let mut path = std::iter::successors(self.flow.nodes[node].input(input), before).take(MOST_STEPS);
        path.find_map(|value| Some(&self.protos.constants[value].as_ref()?.shape[..]))
    }

    fn constant_size(&self, node: usize, input: usize, axis: i64) -> Option<u64> {
        let shape = self.constant_shape(node, input)?;
        Some(shape[resolve_axis(axis, shape.len())?])
    }

    fn integer(&self, node: usize, name: &str) -> Option<u64> {
        attribute(self.protos.nodes[node], name)?.i().try_into().ok()
    }

    fn table_rows(&self, ids: ValueId, steps: usize) -> Option<u64> {
        let rows = self.uses[ids].iter().filter_map(|&Use { node, input }| {
            let axis = |name| attribute(self.protos.nodes[node], name).map_or(0, |axis| axis.i());
            match (&self.flow.nodes[node].op_type[..], input) {
                ("Gather", 1) => self.constant_size(node, 0, axis("axis")),
                ("GatherBlockQuantized", 1) => self.constant_size(node, 0, axis("gather_axis")),
                ("EmbedLayerNormalization", 0 | 1) => self.constant_size(node, 2 + input, 0),
                (operator, 0) if steps > 0 && ID_MOVERS.contains(&operator) => {
                    self.table_rows(self.flow.nodes[node].output()?, steps - 1)
                }
                _ => None,
            }
        });
        rows.min()
    }

    /// onnxruntime-genai leaves it out of the type of a cache.
    fn head_size(&self, attention: usize) -> Option<u64> {
        let output = self.protos.nodes[attention].output.first()?;
        let declared = self.protos.graph.value_info.iter().find(|info| info.name() == output);
        let width = declared.and_then(|info| type_of(info)?.shape.0?.last()?.size);
        match width {
            Some(width) => (width as u64).checked_div(self.integer(attention, "num_heads")?),
            // The table of cosines has one for each pair of channels.
            None => self.constant_size(attention, 7, 1)?.checked_mul(2),
        }
    }

    fn fixed_size(&self, Use { node, input }: Use, axis: usize, rank: usize) -> Option<u64> {
        match (&self.flow.nodes[node].op_type[..], input, axis) {
            ("Conv", 0, 1) => {
                self.constant_size(node, 1, 1)?.checked_mul(self.integer(node, "group").unwrap_or(1))
            }
            ("MatMul", 0, _) if axis + 1 == rank && self.constant_size(node, 1, 2).is_none() => {
                self.constant_size(node, 1, 0)
            }
            ("GroupQueryAttention", 3 | 4, 3) => self.head_size(node),
            _ => None,
        }
    }

    fn input(&self, value: ValueId, info: &ValueInfoProto) -> Input {
        let (mut r#type, uses) = (type_of(info), &self.uses[value]);
        if let Some(dims) = r#type.as_mut().and_then(|r#type| r#type.shape.0.as_mut()) {
            let rank = dims.len();
            for (axis, Dim { size, .. }) in dims.iter_mut().enumerate() {
                let fixed = || uses.iter().find_map(|&used| self.fixed_size(used, axis, rank));
                *size = size.or_else(|| Some(fixed()? as f64));
            }
        }
        Input {
            name: self.flow.values[value].name.clone(),
            r#type,
            table_rows: self.table_rows(value, MOST_STEPS),
            is_positive: uses.iter().any(|used| self.flow.nodes[used.node].is(&["Log", "Sqrt"])),
        }
    }
}

/// The values before `first_input` are initializers, which need no feed.
pub fn inputs(flow: &Flow, protos: &Protos, first_input: ValueId) -> Vec<Input> {
    let inference = Inference { flow, protos, uses: flow.uses() };
    let fed = protos.graph.input.iter().filter_map(|info| {
        let value = protos.names.get(info.name()).filter(|&value| value >= first_input)?;
        Some(inference.input(value, info))
    });
    fed.collect()
}
