//! Lays out the files of a model whose formats are chosen.

use super::candidate::{Packing, WeightFormat};
use super::choices::{Assessed, Choice};
use super::fields::{INITIALIZER, TENSOR, attribute, integer, message, text};
use super::layout::{Description, FileNames, Layout};
use super::original::Original;
use super::patterns::{self, MICROSOFT};
use super::pieces::{Data, MAX_MESSAGE_BYTES, Piece, Pieces, Recipe};
use super::splice::MessageId;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::{Result, error};
use crate::base::host::FileRange;
use crate::base::task::Task;
use crate::base::text::list;
use crate::catalog::TENSORS_PER_STEP;
use crate::formats::onnx::graph::{TensorId, TensorOrigin};
use crate::formats::onnx::tensor::header::{DataLocation, Dense};
use crate::formats::onnx::tensor::standalone::Body;
use crate::formats::onnx::wire::fragment::Notes;
use crate::formats::onnx::wire::schema::data;
use crate::load::files::Files;

/// onnxruntime-web holds a single file twice over while it loads it, in a memory that ends at 4 GiB.
const LARGE_MODEL_BYTES: u64 = 512 << 20;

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

/// The new data of each tensor, if any. Fails if that does not fit, or if a broken tensor has none.
pub fn replaced_data(original: &Original, replacements: &[Replacement]) -> Result<Vec<Option<Data>>> {
    let mut replaced = vec![None; original.graph.tensors.len()];
    for Replacement { id, dtype, shape, data } in replacements {
        let declared = &original.graph.tensors[*id].declared;
        let error = match declared.claimed() {
            (None, _) => error!(InvalidDtype, "Its data type is unknown, so it cannot be replaced."),
            (Some(old), _) if old != *dtype => {
                error!(InvalidDtype, "It is {old}, but its replacement is {dtype}.")
            }
            (_, old) if *old != **shape => {
                error!(InvalidShape, "Its shape is {}, but its replacement's is {}.", list(&old), list(shape))
            }
            _ => {
                replaced[*id] = Some(Data::Range(*data));
                continue;
            }
        };
        return Err(error.in_tensor(&declared.name));
    }
    (0..replaced.len()).filter(|&id| replaced[id].is_none()).try_for_each(|id| original.check(id))?;
    Ok(replaced)
}

/// Every TensorProto that is not `replaced`. Fails if a side file is missing.
pub async fn movables(
    task: Task<'_>,
    original: &Original<'_>,
    files: &mut Files,
    replaced: &[Option<Data>],
) -> Result<Vec<Movable>> {
    let mut movables = Vec::new();
    for id in 0..original.messages().len() {
        if id % TENSORS_PER_STEP == 0 {
            task.pause().await?;
        }
        let owner = original.ancestry(id).take(2).find_map(|id| original.tensor_of(id));
        if owner.is_some_and(|owner| replaced[owner].is_some()) {
            continue;
        }
        let Some((_, dense)) = original.dense(id)? else { continue };
        // Only the catalog knows the size that an index states.
        let listed = original.tensor_of(id).map(|id| original.catalog.entry(task.host(), id)).transpose()?;
        let storage =
            listed.and_then(|entry| entry.storage.filter(|storage| storage.values.location().is_some()));
        let part = storage.unwrap_or_else(|| Body::Dense(dense.clone()).into_storage(false)).values;
        movables.push(Movable { id, data: Data::of(task, files, &part).await?, dense });
    }
    Ok(movables)
}

/// All that is settled before formats are.
pub struct Plan<'a> {
    pub original: &'a Original<'a>,
    pub weights: &'a [Assessed<'a>],
    pub movables: Vec<Movable>,
    pub replacements: &'a [Replacement],
    /// `None` if there must be no side files.
    pub target: Option<&'a FileNames>,
    /// Whether only a large model gets side files.
    pub prefers_one_file: bool,
}

#[derive(Encoded)]
pub struct Changed {
    pub id: TensorId,
    pub format: WeightFormat,
    /// Of its new codes and scales. 0 for the second copy of a tied weight.
    pub byte_length: u64,
    pub is_calibrated: bool,
}

pub struct Output {
    pub model: Pieces,
    pub side_files: Vec<Pieces>,
    pub changed: Vec<Changed>,
}

impl Output {
    pub fn length(&self) -> u64 {
        self.model.length + self.side_files.iter().map(|file| file.length).sum::<u64>()
    }
}

impl Plan<'_> {
    /// `chosen` has the index of a choice for each weight. One past its choices leaves it as it is.
    /// Moves no more to side files than was asked for, unless the model's file would be too large.
    pub fn output(&self, chosen: &[usize]) -> Result<Output> {
        if self.prefers_one_file {
            let output = self.lay_out(chosen, None, false)?;
            if output.model.length <= LARGE_MODEL_BYTES {
                return Ok(output);
            }
        }
        let output = self.lay_out(chosen, self.target, false)?;
        if output.model.length <= MAX_MESSAGE_BYTES {
            return Ok(output);
        }
        self.lay_out(chosen, self.target, true)
    }

    fn lay_out(&self, chosen: &[usize], target: Option<&FileNames>, moves_subgraphs: bool) -> Result<Output> {
        let (original, mut layout) = (self.original, Layout::new(self.original, target, moves_subgraphs));
        let (mut is_done, mut changed) = (vec![false; original.messages().len()], Vec::new());
        for (Assessed { candidate, choices, .. }, &index) in self.weights.iter().zip(chosen) {
            let Some(Choice { packing, .. }) = choices.get(index) else { continue };
            let mut bytes = patterns::write(&mut layout, candidate, packing);
            for holder in &candidate.holders {
                changed.push(Changed {
                    id: holder.id,
                    format: packing.format(),
                    byte_length: std::mem::take(&mut bytes),
                    is_calibrated: matches!(packing, Packing::Int4 { rounded: Some(_), .. }),
                });
                is_done[original.message_of(holder.id)] = true;
            }
        }
        changed.sort_by_key(|changed| changed.id);
        for replacement in self.replacements {
            if !std::mem::replace(&mut is_done[original.message_of(replacement.id)], true) {
                replace(&mut layout, replacement)?;
            }
        }
        let left =
            self.movables.iter().filter(|movable| !original.ancestry(movable.id).any(|id| is_done[id]));
        left.for_each(|movable| relocate(&mut layout, movable));
        layout.drop_stated_sizes();
        import_microsoft_domain(&mut layout);
        if !changed.is_empty() {
            original.upgrade_to_ir_4(&mut layout.splice);
        }
        Ok(Output { model: layout.splice.finish(original.file), side_files: layout.side_files, changed })
    }
}

/// Moves a tensor's data if it is in a side file, or belongs in one.
fn relocate(layout: &mut Layout, Movable { id, dense, data }: &Movable) {
    let Some(proto) = layout.original.tensors[*id] else { return };
    let (tensor, may_be_external) = (Description::of(proto, dense), layout.may_be_external(*id));
    let belongs_outside =
        may_be_external && layout.target.is_some() && tensor.suits_side_file(dense.byte_length);
    if belongs_outside || matches!(dense.place, DataLocation::External { .. }) {
        let fields =
            layout.place(tensor, Piece::whole(data, Recipe::Copy, dense.byte_length), may_be_external);
        layout.set_data(*id, tensor, fields);
    }
}

fn import_microsoft_domain(layout: &mut Layout) {
    let is_imported = layout.original.model.opset_import.iter().any(|opset| opset.domain() == MICROSOFT);
    if layout.uses_microsoft_domain && !is_imported {
        layout.splice.append(message(8, [text(1, MICROSOFT), integer(2, 1)]));
    }
}

fn replace(layout: &mut Layout, &Replacement { id, dtype, ref shape, data }: &Replacement) -> Result<()> {
    let (original, data) = (layout.original, Piece::copy(data));
    let (message, mut tensor) =
        (original.message_of(id), Description { name: None, dtype, shape, kept: &[] });
    let may_be_external = layout.may_be_external(message);
    if let Some(proto) = original.tensors[message] {
        let kept: Vec<_> = Notes { all: original.messages(), indices: &proto.fragment }.kept().collect();
        let tensor = Description { name: proto.name.as_deref(), kept: &kept, ..tensor };
        let fields = layout.place(tensor, data, may_be_external);
        layout.set_data(message, tensor, fields);
        return Ok(());
    }
    // A sparse tensor, and a Constant such as `value_floats`, become a dense TensorProto.
    let listed = &original.graph.tensors[id];
    let (definition, name) = original.definition(id).ok_or_else(|| {
        error!(Unsupported, "An attribute can be replaced only if it is a dense tensor.")
            .in_tensor(&listed.declared.name)
    })?;
    let fields = layout.place(tensor, data, may_be_external);
    if listed.origin == TensorOrigin::Initializer {
        tensor.name = Some(name);
        layout.splice.replace(definition, layout.tensor(INITIALIZER, tensor, fields));
    } else {
        let field = attribute("value", TENSOR, layout.tensor(data::ATTRIBUTE_TENSOR, tensor, fields));
        let old = original.ancestry(message).take_while(|&id| id != definition).last().unwrap_or(message);
        layout.splice.replace(old, field);
    }
    Ok(())
}
