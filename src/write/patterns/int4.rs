//! int4 in blocks: MatMulNBits for a product, and standard operators for a table.

use super::MICROSOFT;
use super::steps::{Name, Steps};
use super::writer::Writer;
use crate::base::dtype::DType;
use crate::formats::onnx::graph::Node;
use crate::formats::onnx::quant::nibble_pairs;
use crate::kernels::quantize::BLOCK;
use crate::write::blocks::Matrix;
use crate::write::candidate::Rounded;
use crate::write::fields::{NewNode, text};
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
            inputs[1] = self.setup.add("_wide", NewNode::cast(&inputs[1], matrix.dtype));
        }
        // Every consumer suits, or the weight would have no `matrix`.
        let suits = |_: &_, _: &Node| true;
        self.substitute_all(suits, |writer, steps, _, old| {
            if old.is("Gather") {
                let table = table.get_or_insert_with(|| writer.int4_table(matrix, &inputs[0], &inputs[1]));
                writer.int4_lookup(steps, old, matrix, table);
            } else {
                writer.int4_product(steps, old, matrix, &inputs);
            }
        });
    }

    /// Adds the codes, the scales and any zero points.
    fn int4_tensors(&mut self, matrix: Matrix, rounded: Option<Rounded>) -> Vec<Name> {
        let (from, lines) = (self.candidate.first().part.dtype, matrix.lines);
        let shape = [lines, matrix.blocks_per_line(), BLOCK as u64 / 2];
        let Some(Rounded { codes, scales, zero_points }) = rounded else {
            let (codes, scales) = (Recipe::Int4Codes { from, matrix }, Recipe::Int4Scales { from, matrix });
            let codes = self.made("_Q4", DType::Uint8, &shape, codes, lines);
            return vec![codes, self.made("_scales", matrix.scale_dtype, &shape[..2], scales, lines)];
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
        let mut scales = self.setup.add("_column", NewNode::new("Reshape", &[scales, &shape]));
        if matrix.dtype != DType::Float32 {
            scales = self.setup.add("_float", NewNode::cast(&scales, DType::Float32));
        }
        Int4Table { codes: codes.to_vec(), pairs, scales }
    }

    fn int4_lookup(&mut self, steps: &mut Steps, old: &Node, matrix: Matrix, table: &Int4Table) {
        let bytes = steps.gather_codes(old, &table.codes);
        let indices = steps.add("_bytes", NewNode::cast(&bytes, DType::Int32));
        let pairs = steps.add("_steps", NewNode::new("Gather", &[&table.pairs, &indices]));
        let factors = steps.gather_scales(old, &table.scales);
        let blocks = steps.add("_blocks", NewNode::new("Mul", &[&pairs, &factors]));

        let padded_length = matrix.blocks_per_line() * BLOCK as u64;
        let outer = steps.add("_outer", NewNode::new("Shape", &[&old.proto.input[1]]));
        let length = self.constant("_length", &[padded_length as i64]);
        let shape = steps.add("_sizes", NewNode::new("Concat", &[&outer, &length]).integer("axis", 0));
        let mut rows = NewNode::new("Reshape", &[&blocks, &shape]);
        if padded_length != matrix.length {
            rows = self.slice_last_axis(&steps.add("_padded", rows), matrix.length as i64);
        }
        steps.end_as(matrix.dtype, "_rows", rows);
    }

    fn slice_last_axis(&mut self, input: &[u8], end: i64) -> NewNode {
        if self.original.opset < SLICE_INPUTS_OPSET {
            let slice = NewNode::new("Slice", &[input]);
            return slice.integers("starts", &[0]).integers("ends", &[end]).integers("axes", &[-1]);
        }
        let (start, end) = (self.constant("_first", &[0]), self.constant("_end", &[end]));
        NewNode::new("Slice", &[input, &start, &end, &self.constant("_last", &[-1])])
    }

    /// An Unsqueeze or a Squeeze.
    fn on_first_axis(&mut self, op_type: &str, input: &[u8]) -> NewNode {
        if self.original.opset < SQUEEZE_INPUTS_OPSET {
            return NewNode::new(op_type, &[input]).integers("axes", &[0]);
        }
        NewNode::new(op_type, &[input, &self.constant("_first", &[0])])
    }

    fn int4_product(&mut self, steps: &mut Steps, old: &Node, matrix: Matrix, tensors: &[Name]) {
        // On WebGPU, onnxruntime-web's plain build gives a wrong result for a vector.
        let may_be_vector =
            old.is("MatMul") && old.input(0).is_some_and(|value| self.original.least_ranks[value] < 2);
        let mut input = old.proto.input[0].to_vec();
        if may_be_vector {
            input = steps.add("_batch", self.on_first_axis("Unsqueeze", &input));
        }
        let inputs: Vec<&[u8]> = [&input].into_iter().chain(tensors).map(Vec::as_slice).collect();
        let product = NewNode::new("MatMulNBits", &inputs)
            .integer("K", matrix.length)
            .integer("N", matrix.lines)
            .integer("bits", 4)
            .integer("block_size", BLOCK as u64)
            .integer("accuracy_level", ACCURACY_LEVEL);
        let product = steps.heir(old, product.with(text(7, MICROSOFT)));
        self.layout.uses_microsoft_domain = true;
        let last = match old.proto.input.get(2).filter(|bias| !bias.is_empty() && old.is("Gemm")) {
            Some(bias) => NewNode::new("Add", &[&steps.add("_product", product), bias]),
            None if may_be_vector => self.on_first_axis("Squeeze", &steps.add("_product", product)),
            None => product,
        };
        steps.end(last);
    }
}
