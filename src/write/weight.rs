//! Puts a weight into the graph in a smaller format.
//!
//! float16 and int8 are undone by a Cast and a Mul, which give the weight under its old name. That needs no
//! newer opset than 7, and runtimes fold it when they load the model. A DequantizeLinear would need opset 13
//! for a scale per channel, and onnxruntime may fuse it into integer arithmetic.

use super::blocks::Matrix;
use super::consumers::Consumers;
use super::layout::{Description, Layout};
use super::pieces::{Data, Piece, Pieces, Recipe};
use super::splice::MessageId;
use super::values::Channels;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::host::FileId;
use crate::catalog::entry::Part;
use crate::formats::onnx::graph::{NodeId, TensorId};
use std::ops::Range;

pub const MICROSOFT: &[u8] = b"com.microsoft";
/// Fields of a GraphProto.
const NODE: u32 = 1;
pub const INITIALIZER: u32 = 5;

#[derive(Clone, Copy, PartialEq, Eq, Encoded)]
pub enum WeightFormat {
    Float16,
    Int8,
    Int4,
}

/// A format, as it applies to one weight.
#[derive(Clone)]
pub enum Form {
    Float16,
    /// `scales` is an array with a float32 for each index of the `axes`.
    Int8 {
        axes: Range<usize>,
        scales: FileId,
    },
    Int4(Matrix),
}

impl Form {
    pub fn format(&self) -> WeightFormat {
        match self {
            Self::Float16 => WeightFormat::Float16,
            Self::Int8 { .. } => WeightFormat::Int8,
            Self::Int4(_) => WeightFormat::Int4,
        }
    }
}

/// A float tensor that could be stored otherwise.
pub struct Weight<'a> {
    pub id: TensorId,
    /// Its initializer or Constant node.
    pub definition: MessageId,
    pub name: &'a [u8],
    pub part: Part,
    pub data: Data,
    pub consumers: Consumers,
}

/// A NodeProto's fields, in the order of their numbers.
fn node(inputs: &[&[u8]], output: &[u8], name: &[u8], op_type: &str, attributes: &[(&str, u64)]) -> Pieces {
    let mut node = Pieces::default();
    inputs.iter().fold(&mut node, |node, input| node.text(1, input)).text(2, output);
    if !name.is_empty() {
        node.text(3, name);
    }
    node.text(4, op_type.as_bytes());
    for &(name, value) in attributes {
        let mut attribute = Pieces::default();
        attribute.text(1, name.as_bytes()).integer(3, value).integer(20, 2);
        node.message(5, attribute);
    }
    node
}

fn cast(input: &[u8], output: &[u8], to: DType) -> Pieces {
    node(&[input], output, b"", "Cast", &[("to", to.id().into())])
}

/// What replaces a weight's definition, and what must run before its consumers.
struct Writer<'a, 'b> {
    weight: &'b Weight<'b>,
    layout: &'b mut Layout<'a>,
    tensors: Pieces,
    nodes: Pieces,
    data_bytes: u64,
}

impl Weight<'_> {
    pub fn count(&self) -> u64 {
        dims::count(&self.part.shape)
    }

    pub fn channels(&self, axes: &Range<usize>) -> Channels {
        let shape = &self.part.shape;
        Channels { count: dims::count(&shape[axes.clone()]), run: dims::count(&shape[axes.end..]) }
    }

    /// Returns the bytes of its new data.
    pub fn write(&self, form: &Form, layout: &mut Layout) -> u64 {
        let (tensors, nodes) = Default::default();
        let mut writer = Writer { weight: self, layout, tensors, nodes, data_bytes: 0 };
        match form {
            Form::Float16 => writer.float16(),
            Form::Int8 { axes, scales } => writer.int8(axes, *scales),
            Form::Int4(matrix) => writer.int4(*matrix),
        }
        let Writer { tensors, nodes, data_bytes, .. } = writer;
        layout.splice.insert_before(self.first_need(layout), nodes);
        layout.splice.replace(self.definition, tensors);
        data_bytes
    }

    /// The first message of its own graph that uses or defines it. Nodes must stand in the order of running.
    fn first_need(&self, layout: &Layout) -> MessageId {
        let source = layout.source;
        let depth = source.ancestry(self.definition).count();
        let outermost = |(node, _)| {
            let id = source.message_of_node(node);
            source.ancestry(id).nth(source.ancestry(id).count().checked_sub(depth)?)
        };
        source
            .graph
            .direct_uses(source.graph.tensors[self.id].value)
            .filter_map(outermost)
            .fold(self.definition, usize::min)
    }
}

impl Writer<'_, '_> {
    fn name(&self, suffix: &str) -> Vec<u8> {
        self.layout.source.fresh_name(self.weight.name, suffix)
    }

    /// Adds an initializer, and gives its name. The first takes over the weight's notes and unknown fields.
    fn initializer(&mut self, suffix: &str, dtype: DType, shape: &[u64], data: Piece) -> Vec<u8> {
        let (name, kept) =
            (self.name(suffix), if self.tensors.length == 0 { &self.weight.part.kept[..] } else { &[] });
        let tensor = Description { name: Some(&name), dtype, shape, kept };
        self.data_bytes += data.length();
        let may_be_external =
            self.layout.moves_subgraphs || self.layout.source.graph.tensors[self.weight.id].scope == 0;
        let fields = self.layout.place(tensor, data, may_be_external);
        self.tensors.append(self.layout.tensor(INITIALIZER, tensor, fields));
        name
    }

    fn float16(&mut self) {
        let Weight { name, part, data, .. } = self.weight;
        let halves = Piece::whole(data, Recipe::Float16 { from: part.dtype }, self.weight.count());
        let halves = self.initializer("_fp16", DType::Float16, &part.shape, halves);
        self.nodes.message(NODE, cast(&halves, name, part.dtype));
    }

    fn int8(&mut self, axes: &Range<usize>, scales: FileId) {
        let (Weight { name, part, data, .. }, channels) = (self.weight, self.weight.channels(axes));
        let codes =
            Piece::whole(data, Recipe::Int8 { from: part.dtype, channels, scales }, self.weight.count());
        let codes = self.initializer("_quantized", DType::Int8, &part.shape, codes);
        let mut shape = part.shape[axes.clone()].to_vec();
        shape.resize(part.shape.len() - axes.start, 1);
        let scales = self.initializer(
            "_scale",
            DType::Float32,
            &shape,
            Piece::copy(scales.at(0).range(4 * channels.count)),
        );
        let floats = self.name("_float");
        self.nodes.message(NODE, cast(&codes, &floats, DType::Float32));
        // Not every runtime multiplies the other float types.
        let scaled = if part.dtype == DType::Float32 { name.to_vec() } else { self.name("_scaled") };
        self.nodes.message(NODE, node(&[&floats, &scales], &scaled, b"", "Mul", &[]));
        if part.dtype != DType::Float32 {
            self.nodes.message(NODE, cast(&scaled, name, part.dtype));
        }
    }

    fn int4(&mut self, matrix: Matrix) {
        let (Weight { part, data, consumers, .. }, source) = (self.weight, self.layout.source);
        let (from, lines, blocks) = (part.dtype, matrix.lines, matrix.blocks_per_line());
        let table_shape = [lines, matrix.code_bytes_per_line()];
        let shape = if matrix.is_padded { &[lines, blocks, 16][..] } else { &table_shape };
        let codes = self.initializer(
            "_Q4",
            DType::Uint8,
            shape,
            Piece::whole(data, Recipe::Int4Codes { from, matrix }, lines),
        );
        let scales = Piece::whole(data, Recipe::Int4Scales { from, matrix }, lines);
        let scales = self.initializer("_scales", matrix.dtype, &[lines, blocks], scales);
        let mut table = codes.clone();
        if matrix.is_padded
            && consumers.all.iter().any(|consumer| source.graph.nodes[consumer.node].is("Gather"))
        {
            let sizes = Piece::Bytes(bytemuck::cast_slice(&table_shape).to_vec());
            let sizes = self.initializer("_shape", DType::Int64, &[2], sizes);
            table = self.name("_table");
            self.nodes.message(NODE, node(&[&codes, &sizes], &table, b"", "Reshape", &[]));
        }
        for &id in &consumers.passed {
            self.layout.splice.remove(source.message_of_node(id));
        }
        for consumer in &consumers.all {
            self.replace_consumer(consumer.node, matrix, [&codes, &table, &scales]);
        }
    }

    fn replace_consumer(&mut self, id: NodeId, matrix: Matrix, [codes, table, scales]: [&[u8]; 3]) {
        let source = self.layout.source;
        let (old, message) = (&source.graph.nodes[id], source.message_of_node(id));
        let (inputs, output, name) = (&old.proto.input, &old.proto.output[0], old.proto.name());
        let bias = inputs.get(2).filter(|bias| !bias.is_empty());
        let product = bias.map_or_else(|| output.clone(), |_| source.fresh_name(output, "_product"));
        let mut new = if old.is("Gather") {
            let attributes = [("bits", 4), ("block_size", 32), ("gather_axis", 0), ("quantize_axis", 1)];
            node(&[table, &inputs[1], scales], &product, name, "GatherBlockQuantized", &attributes)
        } else {
            let attributes = [("K", matrix.length), ("N", matrix.lines), ("bits", 4), ("block_size", 32)];
            node(&[&inputs[0], codes, scales], &product, name, "MatMulNBits", &attributes)
        };
        self.layout.keep(&source.messages()[message].kept, new.text(7, MICROSOFT));
        let mut nodes = Pieces::default();
        nodes.message(NODE, new);
        if let Some(bias) = bias {
            nodes.message(NODE, node(&[&product, bias], output, b"", "Add", &[]));
        }
        self.layout.splice.replace(message, nodes);
    }
}
