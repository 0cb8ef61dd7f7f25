//! Lists the activations of a run as the tensors of a model, whose file is all of them one after another.

use super::flow::{Flow, ValueId};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::host::Host;
use crate::catalog::entry::{Entry, Part, Place, Storage};
use crate::catalog::header::{FileFormat, Header, Metadata, Scope};
use crate::catalog::info::{Producer, Role, TensorInfo};
use crate::catalog::{CatalogWriter, Opened};
use crate::formats::onnx::label::is_meaningful;

/// What the runtime gives for a value.
#[derive(Encoded)]
pub enum Outcome {
    Tensor { dtype: DType, shape: Vec<u64> },
    Unavailable { reason: String },
}

#[derive(Encoded)]
pub struct Listing {
    pub value: ValueId,
    pub outcome: Outcome,
}

pub fn catalog(host: &dyn Host, flow: &Flow, listings: Vec<Listing>) -> Result<Opened> {
    let (mut writer, mut offset, uses) = (CatalogWriter::default(), 0, flow.uses());
    for Listing { value: id, outcome } in listings {
        let (value, node) = (&flow.values[id], flow.producer(id));
        let info = TensorInfo {
            name: value.name.clone(),
            role: Role::Activation,
            producer: node.map(|node| {
                Box::new(Producer {
                    node: node.name.clone(),
                    op_type: node.op_type.clone(),
                    passes_mask: value.holds_mask,
                })
            }),
            consumers: uses[id].iter().map(|used| (used.node, used.input)).collect(),
            ..TensorInfo::default()
        };
        let mut entry = Entry { info, ..Entry::default() };
        entry.clues.has_name = is_meaningful(&value.name);
        entry.clues.has_label = entry.clues.has_name;
        match outcome {
            Outcome::Unavailable { reason } => entry.info.problem = Some(error!(Unsupported, "{reason}")),
            Outcome::Tensor { dtype, shape } => {
                let info = &mut entry.info;
                (info.dtype, info.byte_length) = (Some(dtype), dtype.byte_length(dims::count(&shape)));
                info.shape = shape.iter().map(|&size| size as i64).collect();
                let values = Part { dtype, shape, place: Place::File { offset }, kept: Vec::new() };
                entry.storage = Some(Storage { values, sparse: None });
                offset += info.byte_length;
            }
        }
        writer.push(&entry);
    }
    let header = Header {
        metadata: Metadata { format: FileFormat::Run, ..Metadata::default() },
        scopes: vec![Scope::default()],
        nodes: flow.nodes.iter().map(|node| (node.name.clone(), node.op_type.clone())).collect(),
        ..Header::default()
    };
    writer.finish(host, header)
}
