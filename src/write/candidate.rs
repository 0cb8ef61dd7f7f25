//! A float tensor that could be stored in a smaller format.

use super::blocks::Matrix;
use super::consumers::{Consumer, Consumers, Reason, unfit_for_int4};
use super::layers::LayerKind;
use super::original::Original;
use super::pieces::Data;
use super::splice::MessageId;
use super::values::Channels;
use crate::base::dims;
use crate::base::encoding::Encoded;
use crate::base::host::FileId;
use crate::catalog::entry::Part;
use crate::formats::onnx::graph::{Node, TensorId};

const UNUSED: &str = "No operator computes with it.";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
pub enum WeightFormat {
    Float16,
    Int8,
    Int4,
}

/// What the caller wants for one weight.
#[derive(Clone, Copy, PartialEq, Encoded)]
pub enum Goal {
    /// This format or none.
    Exactly(WeightFormat),
    /// This format where it suits. int8 takes the place of int4 where that does not.
    Preferably(WeightFormat),
    /// Whichever serves the size limit best.
    Budget,
}

/// A format, as it applies to one weight.
#[derive(Clone, Copy, Encoded)]
pub enum Packing {
    Float16,
    /// `scales` is an array with a float32 for each channel.
    Int8 {
        channels: Channels,
        scales: FileId,
    },
    /// Without `rounded`, each value gets its nearest code as the file is written.
    Int4 {
        matrix: Matrix,
        rounded: Option<Rounded>,
    },
}

/// Arrays with a matrix in 4 bits, as MatMulNBits takes it.
#[derive(Clone, Copy, Encoded)]
pub struct Rounded {
    pub codes: FileId,
    pub scales: FileId,
    pub zero_points: Option<FileId>,
}

impl Packing {
    pub fn format(&self) -> WeightFormat {
        match self {
            Self::Float16 => WeightFormat::Float16,
            Self::Int8 { .. } => WeightFormat::Int8,
            Self::Int4 { .. } => WeightFormat::Int4,
        }
    }
}

/// A tensor of the original that holds a candidate's values.
pub struct Holder<'a> {
    pub id: TensorId,
    /// Its initializer or Constant node.
    pub definition: MessageId,
    pub name: &'a [u8],
    pub part: Part,
    /// Whether it is the transpose of the candidate's first holder.
    pub is_transposed: bool,
    /// Their arrivals start from the first holder's layout, since only that one is written.
    pub consumers: Consumers,
}

pub struct Candidate<'a> {
    /// More than one where an exporter wrote a tied weight twice.
    pub holders: Vec<Holder<'a>>,
    /// That of the first holder.
    pub data: Data,
    pub goal: Goal,
    /// Whether a larger table has rows of the same length. `tables.rs` says why that matters.
    pub is_small_table: bool,
}

impl<'a> Candidate<'a> {
    pub fn first(&self) -> &Holder<'a> {
        &self.holders[0]
    }

    pub fn ids(&self) -> Vec<TensorId> {
        self.holders.iter().map(|holder| holder.id).collect()
    }

    pub fn count(&self) -> u64 {
        dims::count(&self.first().part.shape)
    }

    /// Each with its node.
    pub fn consumers<'b>(
        &'b self,
        original: &'b Original,
    ) -> impl Iterator<Item = (&'b Consumer, &'b Node<'b>)> {
        let all = self.holders.iter().flat_map(|holder| &holder.consumers.all);
        all.map(|consumer| (consumer, &original.graph.nodes[consumer.node]))
    }

    /// Whether any consumer is this operator.
    pub fn feeds(&self, original: &Original, operator: &str) -> bool {
        self.consumers(original).any(|(_, node)| node.is(operator))
    }

    /// The most sensitive of the layers that multiply by it. A table and a bias have none.
    pub fn layer_kind(&self, original: &Original) -> Option<LayerKind> {
        let products = self
            .consumers(original)
            .filter(|(consumer, node)| !node.is("Gather") && consumer.channels(node).is_ok());
        products.map(|(consumer, _)| original.layer_kinds[consumer.node]).max()
    }

    /// Its output channels. If consumers differ, the first decides: they all get the same floats, so any
    /// choice is right.
    pub fn channels(&self, original: &Original) -> Result<Channels, Reason> {
        let mut first = None;
        for (consumer, node) in self.consumers(original) {
            first.get_or_insert(consumer.channels(node)?);
        }
        first.ok_or_else(|| UNUSED.into())
    }

    /// The blocks that every consumer can take in its place.
    pub fn matrix(&self, original: &Original) -> Result<Matrix, Reason> {
        let mut first = None;
        for (consumer, node) in self.consumers(original) {
            let matrix = consumer.matrix(node, &self.first().part.shape)?;
            if *first.get_or_insert(matrix) != matrix {
                return Err(unfit_for_int4("is shared in two layouts or types"));
            }
        }
        let pinned = self.holders.iter().find_map(|holder| holder.consumers.pinned.clone());
        pinned.map_or_else(|| first.ok_or_else(|| UNUSED.into()), Err)
    }
}
