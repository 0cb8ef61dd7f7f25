//! Lays out the files of a model whose formats are chosen.

use super::MAX_MESSAGE_BYTES;
use super::layout::{Description, Layout};
use super::pieces::{Data, Piece, Pieces, Recipe};
use super::source::Source;
use super::splice::MessageId;
use super::weight::{Form, INITIALIZER, MICROSOFT, Weight};
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::host::FileRange;
use crate::formats::onnx::graph::{TensorId, TensorOrigin};
use crate::formats::onnx::proto::ModelProto;
use crate::formats::onnx::tensor::header::{Dense, Place};
use crate::formats::onnx::wire::schema::data;

/// New values for a tensor: in the raw layout or, for strings, as the fields that hold them.
#[derive(Encoded)]
pub struct Replacement {
    pub id: TensorId,
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub data: FileRange,
}

/// A TensorProto whose data may have to move.
pub struct Movable {
    pub id: MessageId,
    pub dense: Dense,
    pub data: Data,
}

/// All that is settled before formats are.
pub struct Plan<'a> {
    pub model: &'a ModelProto,
    pub source: &'a Source<'a>,
    pub movables: Vec<Movable>,
    pub replacements: &'a [Replacement],
    /// That of the side file, and whether there is one only where a single file would be too large.
    pub side_file: Option<(&'a str, bool)>,
}

pub struct Files {
    pub model: Pieces,
    pub side_file: Pieces,
    /// The bytes of each changed weight's new data.
    pub weight_bytes: Vec<u64>,
}

impl Files {
    pub fn length(&self) -> u64 {
        self.model.length + self.side_file.length
    }
}

impl Plan<'_> {
    /// Moves no more to a side file than was asked for, unless the model's file would be too large.
    pub fn files(&self, changes: &[(&Weight, &Form)]) -> Result<Files> {
        let (location, is_fallback) = self.side_file.unzip();
        for location in (is_fallback == Some(true)).then_some(None).into_iter().chain([location]) {
            let files = self.lay_out(changes, location, false)?;
            if files.model.length <= MAX_MESSAGE_BYTES {
                return Ok(files);
            }
        }
        self.lay_out(changes, location, true)
    }

    fn lay_out(
        &self,
        changes: &[(&Weight, &Form)],
        location: Option<&str>,
        moves_subgraphs: bool,
    ) -> Result<Files> {
        let (source, mut layout) = (self.source, Layout::new(self.source, location));
        layout.moves_subgraphs = moves_subgraphs;
        let (mut is_done, mut weight_bytes) = (vec![false; source.messages().len()], Vec::new());
        for (weight, form) in changes {
            weight_bytes.push(weight.write(form, &mut layout));
            is_done[source.message_of(weight.id)] = true;
        }
        for replacement in self.replacements {
            if !std::mem::replace(&mut is_done[source.message_of(replacement.id)], true) {
                replace(&mut layout, replacement)?;
            }
        }
        for Movable { id, dense, data } in &self.movables {
            let Some(proto) = source.tensors[*id].filter(|_| !source.ancestry(*id).any(|id| is_done[id]))
            else {
                continue;
            };
            let (tensor, may_be_external) = (Description::of(proto, dense), layout.may_be_external(*id));
            if matches!(dense.place, Place::External { .. })
                || may_be_external && layout.goes_to_side_file(tensor, dense.byte_length)
            {
                let fields = layout.place(
                    tensor,
                    Piece::whole(data, Recipe::Copy, dense.byte_length),
                    may_be_external,
                );
                layout.set_data(*id, tensor, fields);
            }
        }
        layout.drop_stated_sizes(self.model);
        if changes.iter().any(|(_, form)| matches!(form, Form::Int4(_)))
            && !self.model.opset_import.iter().any(|opset| opset.domain() == MICROSOFT)
        {
            let (mut opset, mut field) = (Pieces::default(), Pieces::default());
            opset.text(1, MICROSOFT).integer(2, 1);
            field.message(8, opset);
            layout.splice.append(field);
        }
        Ok(Files { model: layout.splice.finish(source.file), side_file: layout.side_file, weight_bytes })
    }
}

fn replace(layout: &mut Layout, &Replacement { id, dtype, ref shape, data }: &Replacement) -> Result<()> {
    let (source, data) = (layout.source, Piece::copy(data));
    let (message, mut tensor) = (source.message_of(id), Description { name: None, dtype, shape, kept: &[] });
    let may_be_external = layout.may_be_external(message);
    if let Some(proto) = source.tensors[message] {
        let kept: Vec<_> = source.notes(proto).kept().collect();
        let tensor = Description { name: proto.name.as_deref(), kept: &kept, ..tensor };
        let fields = layout.place(tensor, data, may_be_external);
        layout.set_data(message, tensor, fields);
        return Ok(());
    }
    // A sparse tensor, and a Constant such as `value_floats`, become a dense TensorProto.
    let listed = &source.graph.tensors[id];
    let (definition, name) = source.definition(id).ok_or_else(|| {
        error!(Unsupported, "An attribute can be replaced only if it is a dense tensor.")
            .in_tensor(&listed.declared.name)
    })?;
    let fields = layout.place(tensor, data, may_be_external);
    if listed.origin == TensorOrigin::Initializer {
        tensor.name = Some(name);
        layout.splice.replace(definition, layout.tensor(INITIALIZER, tensor, fields));
    } else {
        let (mut attribute, mut field) = (Pieces::default(), Pieces::default());
        attribute
            .text(1, b"value")
            .append(layout.tensor(data::ATTRIBUTE_TENSOR, tensor, fields))
            .integer(20, 4);
        field.message(5, attribute);
        let old = source.ancestry(message).take_while(|&id| id != definition).last().unwrap_or(message);
        layout.splice.replace(old, field);
    }
    Ok(())
}
