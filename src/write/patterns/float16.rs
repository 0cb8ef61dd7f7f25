//! float16, and a Cast.

use super::nodes::NewNode;
use super::writer::Writer;
use crate::base::dtype::DType;
use crate::formats::onnx::graph::Node;
use crate::write::candidate::Holder;
use crate::write::consumers::Consumer;
use crate::write::pieces::Recipe;

/// onnxruntime folds no larger constant, and would compute it again in every run.
const MAX_FOLDED_BYTES: u64 = 1 << 30;

impl Writer<'_, '_> {
    pub fn float16(&mut self) {
        let (Holder { name, part, .. }, count) = (self.candidate.first(), self.candidate.count());
        let halves =
            self.made("_fp16", DType::Float16, &part.shape, Recipe::Float16 { from: part.dtype }, count);
        // A GPU without float16 gathers them wrongly, so that is only for a table that cannot be folded.
        let is_huge = part.byte_length() > MAX_FOLDED_BYTES;
        let suits = |consumer: &Consumer, node: &Node| {
            is_huge
                && consumer.is_lookup(node)
                && consumer.arrival.shape == part.shape
                && part.shape.len() == 2
        };
        let mut turned = None;
        let remaining = self.substitute_all(suits, |writer, substitute, consumer| {
            let table = writer.in_order(&halves, consumer, "_turned", &mut turned);
            let rows = substitute.gather_codes(&table);
            substitute.nodes.add(NewNode::cast(&rows, substitute.output(), consumer.arrival.dtype));
        });
        if !remaining.is_empty() {
            self.setup.add(NewNode::cast(&halves, name, part.dtype));
            self.restore_copies(&remaining);
        }
    }
}
