//! int4 in blocks: MatMulNBits for a product, and standard operators for a table.

use super::nodes::{MICROSOFT, Name, NewNode};
use super::substitute::Substitute;
use super::writer::Writer;
use crate::base::dtype::DType;
use crate::formats::onnx::quant::nibble_pairs;
use crate::kernels::quantize::BLOCK;
use crate::write::blocks::Matrix;
use crate::write::candidate::Rounded;
use crate::write::pieces::{Piece, Recipe};

/// Lets MatMulNBits round its input to 8 bits in blocks, which makes it several times as fast natively.
const ACCURACY_LEVEL: u64 = 4;
/// From these opsets on, the operators take as inputs what they took as attributes.
const SLICE_INPUTS_OPSET: i64 = 10;
const SQUEEZE_INPUTS_OPSET: i64 = 13;

/// What the lookups in a 4-bit table share.
struct Int4Table {
    codes: Name,
    /// The two numbers that each byte stands for.
    pairs: Name,
    /// In float32, and in a shape that broadcasts against the pairs of a block.
    scales: Name,
}

impl Writer<'_, '_> {
    pub fn int4(&mut self, matrix: Matrix, rounded: Option<Rounded>) {
        let (mut inputs, mut table) = (self.int4_tensors(matrix, rounded), None);
        if matrix.scale_dtype != matrix.dtype {
            inputs[1] = self.prepare("_wide", |output| NewNode::cast(&inputs[1], output, matrix.dtype));
        }
        self.substitute_all(
            |_, _| true,
            |writer, substitute, _| {
                if substitute.old.is("Gather") {
                    let table =
                        table.get_or_insert_with(|| writer.int4_table(matrix, &inputs[0], &inputs[1]));
                    writer.int4_lookup(substitute, matrix, table);
                } else {
                    writer.int4_product(substitute, matrix, &inputs);
                }
            },
        );
    }

    /// Adds the codes, the scales and any zero points.
    fn int4_tensors(&mut self, matrix: Matrix, rounded: Option<Rounded>) -> Vec<Name> {
        let (from, lines) = (self.candidate.first().part.dtype, matrix.lines);
        let shape = [lines, matrix.blocks_per_line(), BLOCK as u64 / 2];
        let Some(Rounded { codes, scales, zero_points }) = rounded else {
            return vec![
                self.made("_Q4", DType::Uint8, &shape, Recipe::Int4Codes { from, matrix }, lines),
                self.made(
                    "_scales",
                    matrix.scale_dtype,
                    &shape[..2],
                    Recipe::Int4Scales { from, matrix },
                    lines,
                ),
            ];
        };
        let mut names = vec![
            self.copied("_Q4", DType::Uint8, &shape, codes),
            self.copied("_scales", matrix.scale_dtype, &shape[..2], scales),
        ];
        // On WebGPU, onnxruntime-web's plain build takes two axes only if the last has whole words.
        let shape = [lines * matrix.zero_point_bytes_per_line()];
        names.extend(zero_points.map(|array| self.copied("_zero_points", DType::Uint8, &shape, array)));
        names
    }

    fn int4_table(&mut self, matrix: Matrix, codes: &[u8], scales: &[u8]) -> Int4Table {
        let pairs = Piece::Bytes(bytemuck::cast_slice(&nibble_pairs()).to_vec());
        let pairs = self.initializer("_nibbles", DType::Float32, &[256, 2], pairs);
        let shape = self.constant("_shape", &[matrix.lines as i64, matrix.blocks_per_line() as i64, 1, 1]);
        let mut scales = self.prepare("_column", |output| NewNode::new("Reshape", &[scales, &shape], output));
        if matrix.dtype != DType::Float32 {
            scales = self.prepare("_float", |output| NewNode::cast(&scales, output, DType::Float32));
        }
        Int4Table { codes: codes.to_vec(), pairs, scales }
    }

    fn int4_lookup(&mut self, substitute: &mut Substitute, matrix: Matrix, table: &Int4Table) {
        let bytes = substitute.gather_codes(&table.codes);
        let indices = substitute.add("_bytes", |output| NewNode::cast(&bytes, output, DType::Int32));
        let steps =
            substitute.add("_steps", |output| NewNode::new("Gather", &[&table.pairs, &indices], output));
        let factors = substitute.gather_scales(&table.scales);
        let blocks = substitute.add("_blocks", |output| NewNode::new("Mul", &[&steps, &factors], output));

        let (ids, padded_length) = (substitute.input(1), matrix.blocks_per_line() * BLOCK as u64);
        let outer = substitute.add("_outer", |output| NewNode::new("Shape", &[ids], output));
        let length = self.constant("_length", &[padded_length as i64]);
        let shape = substitute
            .add("_sizes", |output| NewNode::new("Concat", &[&outer, &length], output).integer("axis", 0));
        let reshape = |output: &[u8]| NewNode::new("Reshape", &[&blocks, &shape], output);
        if padded_length == matrix.length {
            return substitute.finish_as(matrix.dtype, reshape);
        }
        let (padded, end) = (substitute.add("_padded", reshape), [matrix.length as i64]);
        substitute.finish_as(matrix.dtype, |output| {
            if self.original.opset < SLICE_INPUTS_OPSET {
                let slice = NewNode::new("Slice", &[&padded], output);
                return slice.integers("starts", &[0]).integers("ends", &end).integers("axes", &[-1]);
            }
            let (start, end) = (self.constant("_first", &[0]), self.constant("_end", &end));
            NewNode::new("Slice", &[&padded, &start, &end, &self.constant("_last", &[-1])], output)
        });
    }

    /// An Unsqueeze or a Squeeze.
    fn on_first_axis(&mut self, op_type: &str, input: &[u8], output: &[u8]) -> NewNode {
        if self.original.opset < SQUEEZE_INPUTS_OPSET {
            return NewNode::new(op_type, &[input], output).integers("axes", &[0]);
        }
        NewNode::new(op_type, &[input, &self.constant("_first", &[0])], output)
    }

    fn int4_product(&mut self, substitute: &mut Substitute, matrix: Matrix, tensors: &[Name]) {
        let old = substitute.old;
        let bias = old.proto.input.get(2).filter(|bias| !bias.is_empty() && old.is("Gemm"));
        // On WebGPU, onnxruntime-web's plain build gives a wrong result for a vector.
        let may_be_vector =
            old.is("MatMul") && old.input(0).is_some_and(|value| self.original.least_ranks[value] < 2);
        let mut input = substitute.input(0).to_vec();
        if may_be_vector {
            input = substitute.add("_batch", |output| self.on_first_axis("Unsqueeze", &input, output));
        }
        let product = substitute.step("_product", bias.is_none() && !may_be_vector);
        let inputs: Vec<&[u8]> = [&input].into_iter().chain(tensors).map(Vec::as_slice).collect();
        let node = NewNode::new("MatMulNBits", &inputs, &product)
            .integer("K", matrix.length)
            .integer("N", matrix.lines)
            .integer("bits", 4)
            .integer("block_size", BLOCK as u64)
            .integer("accuracy_level", ACCURACY_LEVEL);
        substitute.add_heir(node.in_domain(MICROSOFT));
        self.layout.uses_microsoft_domain = true;
        if let Some(bias) = bias {
            substitute.nodes.add(NewNode::new("Add", &[&product, bias], substitute.output()));
        } else if may_be_vector {
            substitute.nodes.add(self.on_first_axis("Squeeze", &product, substitute.output()));
        }
    }
}
