//! float16, and a Cast.

use super::writer::Writer;
use crate::base::dtype::DType;
use crate::formats::onnx::graph::Node;
use crate::write::consumers::Consumer;
use crate::write::fields::NewNode;
use crate::write::pieces::Recipe;

/// onnxruntime folds no larger constant, and would compute it again in every run.
const MAX_FOLDED_BYTES: u64 = 1 << 30;

impl Writer<'_, '_> {
    pub fn float16(&mut self) {
        let (part, count) = (&self.candidate.first().part, self.candidate.count());
        let halves =
            self.made("_fp16", DType::Float16, &part.shape, Recipe::Float16 { from: part.dtype }, count);
        // A GPU without float16 gathers them wrongly, so that is only for a table that cannot be folded.
        let is_gathered = part.byte_length() > MAX_FOLDED_BYTES && part.shape.len() == 2;
        let suits = |consumer: &Consumer, node: &Node| {
            is_gathered && consumer.is_lookup(node) && consumer.arrival.shape == part.shape
        };
        let remaining = self.substitute_all(suits, |writer, steps, consumer, old| {
            let rows = steps.gather_codes(old, &writer.in_order(&halves, consumer, "_turned"));
            steps.end(NewNode::cast(&rows, consumer.arrival.dtype));
        });
        if !remaining.is_empty() {
            self.setup.end(NewNode::cast(&halves, part.dtype));
            self.restore_copies(&remaining);
        }
    }
}
