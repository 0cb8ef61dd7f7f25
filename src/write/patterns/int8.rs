//! int8 with a scale for each channel, and a Cast and a Mul.

use super::writer::Writer;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::host::FileId;
use crate::formats::onnx::graph::Node;
use crate::write::consumers::Consumer;
use crate::write::fields::NewNode;
use crate::write::pieces::Recipe;
use crate::write::values::Channels;

/// The shape in which scales broadcast against the weight, if its channels are whole axes of it.
fn scales_shape(shape: &[u64], channels: Channels) -> Option<Vec<u64>> {
    let end = (0..=shape.len()).rfind(|&end| dims::count(&shape[end..]) == channels.run)?;
    let start = (0..=end).rfind(|&start| dims::count(&shape[start..end]) == channels.count)?;
    Some((start..shape.len()).map(|axis| if axis < end { shape[axis] } else { 1 }).collect())
}

impl Writer<'_, '_> {
    pub fn int8(&mut self, channels: Channels, scales: FileId) {
        let (part, count) = (&self.candidate.first().part, self.candidate.count());
        let recipe = Recipe::Int8 { from: part.dtype, channels, scales };
        let codes = self.made("_quantized", DType::Int8, &part.shape, recipe, count);
        let is_small_table = self.candidate.is_small_table;
        let suits = |consumer: &Consumer, node: &Node| {
            let arrival = &consumer.arrival;
            !is_small_table
                && consumer.is_lookup(node)
                && consumer.channels(node) == Ok(channels)
                && arrival.shape == part.shape
                && (arrival.shape.len() == 2 || !arrival.is_transposed())
        };
        let broadcast = scales_shape(&part.shape, channels);
        let mut shape = broadcast.clone().unwrap_or(vec![channels.count, 1]);
        if self.candidate.consumers(self.original).any(|(consumer, node)| suits(consumer, node)) {
            shape.splice(..0, vec![1; part.shape.len() - shape.len()]);
        }
        let scales = self.copied("_scale", DType::Float32, &shape, scales);

        let remaining = self.substitute_all(suits, |writer, steps, consumer, old| {
            let rows = steps.gather_codes(old, &writer.in_order(&codes, consumer, "_turned"));
            let floats = steps.add("_steps", NewNode::cast(&rows, DType::Float32));
            let factors = steps.gather_scales(old, &writer.in_order(&scales, consumer, "_column"));
            steps.end_as(consumer.arrival.dtype, "_rows", NewNode::new("Mul", &[&floats, &factors]));
        });
        if !remaining.is_empty() {
            self.restore_int8(&codes, &scales, broadcast.is_none().then_some(channels));
            self.restore_copies(&remaining);
        }
    }

    /// `hidden` are the channels, if they are no axes of the stored shape and take a Reshape to reach.
    fn restore_int8(&mut self, codes: &[u8], scales: &[u8], hidden: Option<Channels>) {
        let part = &self.candidate.first().part;
        // Not every runtime multiplies the other float types.
        let floats = self.setup.add("_float", NewNode::cast(codes, DType::Float32));
        let scaled = if let Some(Channels { count, run }) = hidden {
            let grouped = self.constant("_grouping", &[-1, count as i64, run as i64]);
            let stored = self.constant("_shape", bytemuck::cast_slice(&part.shape));
            let floats = self.setup.add("_grouped", NewNode::new("Reshape", &[&floats, &grouped]));
            let product = self.setup.add("_channels", NewNode::new("Mul", &[&floats, scales]));
            NewNode::new("Reshape", &[&product, &stored])
        } else {
            NewNode::new("Mul", &[&floats, scales])
        };
        self.setup.end_as(part.dtype, "_scaled", scaled);
    }
}
