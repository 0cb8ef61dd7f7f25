//! int8 with a scale for each channel, and a Cast and a Mul.

use super::nodes::NewNode;
use super::writer::Writer;
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::host::FileId;
use crate::formats::onnx::graph::Node;
use crate::write::candidate::Holder;
use crate::write::consumers::Consumer;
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

        let (mut turned_codes, mut turned_scales) = (None, None);
        let remaining = self.substitute_all(suits, |writer, substitute, consumer| {
            let rows =
                substitute.gather_codes(&writer.in_order(&codes, consumer, "_turned", &mut turned_codes));
            let floats = substitute.add("_steps", |output| NewNode::cast(&rows, output, DType::Float32));
            let factors =
                substitute.gather_scales(&writer.in_order(&scales, consumer, "_column", &mut turned_scales));
            substitute.finish_as(consumer.arrival.dtype, |output| {
                NewNode::new("Mul", &[&floats, &factors], output)
            });
        });
        if !remaining.is_empty() {
            self.restore_int8(&codes, &scales, broadcast.is_none().then_some(channels));
            self.restore_copies(&remaining);
        }
    }

    /// `hidden` are the channels, if they are no axes of the stored shape and take a Reshape to reach.
    fn restore_int8(&mut self, codes: &[u8], scales: &[u8], hidden: Option<Channels>) {
        let Holder { name, part, .. } = self.candidate.first();
        let floats = self.prepare("_float", |output| NewNode::cast(codes, output, DType::Float32));
        // Not every runtime multiplies the other float types.
        let scaled = if part.dtype == DType::Float32 { name.to_vec() } else { self.name("_scaled") };
        if let Some(Channels { count, run }) = hidden {
            let grouped = self.constant("_grouping", &[-1, count as i64, run as i64]);
            let stored = self.constant("_shape", bytemuck::cast_slice(&part.shape));
            let floats =
                self.prepare("_grouped", |output| NewNode::new("Reshape", &[&floats, &grouped], output));
            let product = self.prepare("_channels", |output| NewNode::new("Mul", &[&floats, scales], output));
            self.setup.add(NewNode::new("Reshape", &[&product, &stored], &scaled));
        } else {
            self.setup.add(NewNode::new("Mul", &[&floats, scales], &scaled));
        }
        if part.dtype != DType::Float32 {
            self.setup.add(NewNode::cast(&scaled, name, part.dtype));
        }
    }
}
