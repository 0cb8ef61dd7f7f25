//! A model whose weights are external data inside the original's own file.

use super::fields::PROPERTY;
use super::layout::{Description, Layout, entry, external, relative_location};
use super::original::{self, Original};
use super::pieces::{Chunk, MAX_MESSAGE_BYTES, Pieces};
use crate::base::dtype::DType;
use crate::base::error::{Result, ensure};
use crate::base::task::Task;
use crate::base::text::Interner;
use crate::catalog::TENSORS_PER_STEP;
use crate::catalog::info::Role;
use crate::formats::onnx::tensor::external::SIZE_KEY;
use crate::formats::onnx::tensor::header::DataLocation;
use crate::load::OpenModel;
use crate::load::files::Files;

/// Up to this size an index holds the weights of subgraphs itself, so that onnxruntime-web can load it.
const SMALL_INDEX_BYTES: u64 = 16 << 20;

/// `location` leads from the index to the original.
pub async fn index(task: Task<'_>, open: OpenModel, location: &str) -> Result<Vec<Chunk>> {
    let own = relative_location("location", location)?;
    let (model, messages) = original::decode(task, open.file, "rewritten").await?;
    let original = Original::new(open, &model, &messages)?;
    (0..original.graph.tensors.len()).try_for_each(|id| original.check(id))?;
    let mut pieces = lay_out(task, &original, &own, false).await?;
    if pieces.length > SMALL_INDEX_BYTES {
        pieces = lay_out(task, &original, &own, true).await?;
    }
    ensure!(
        pieces.length <= MAX_MESSAGE_BYTES,
        TooLarge,
        "The index would have {} bytes, past protobuf's limit of 2 GiB.",
        pieces.length
    );
    Ok(pieces.into_chunks())
}

async fn lay_out(
    task: Task<'_>,
    original: &Original<'_>,
    own: &str,
    moves_subgraphs: bool,
) -> Result<Pieces> {
    let (file, task) = (original.file, task.part(1.0, 1.0));
    let (mut layout, mut files) = (Layout::new(original, None, moves_subgraphs), Files::new(file));
    let folder = &own[..own.rfind('/').map_or(0, |slash| slash + 1)];
    let mut stated = Interner::default();
    for id in 0..original.messages().len() {
        if id % TENSORS_PER_STEP == 0 {
            task.pause().await?;
        }
        let Some((proto, dense)) = original.dense(id)? else { continue };
        let tensor = Description::of(proto, &dense);
        // However small it is, a copy of what training changes would go stale if the original were replaced.
        let listed = original.tensor_of(id).map(|id| original.catalog.entry(task.host(), id)).transpose()?;
        let is_learned = listed.is_some_and(|entry| entry.info.role != Role::Constant)
            && dense.byte_length > 0
            && dense.dtype != DType::String;
        let is_pointed_to =
            layout.may_be_external(id) && (is_learned || tensor.suits_side_file(dense.byte_length));
        let (location, offset, size) = match &dense.place {
            DataLocation::Inline(offset) if is_pointed_to => (own.into(), *offset, file.size),
            DataLocation::External { location, offset } => {
                (format!("{folder}{location}"), *offset, files.side_file(task, location).await?.size)
            }
            _ => continue,
        };
        layout.set_data(id, tensor, external(&location, offset, dense.byte_length));
        if stated.insert(location.as_bytes()) {
            layout.splice.append(entry(PROPERTY, &format!("{SIZE_KEY}{location}"), &size.to_string()));
        }
    }
    layout.drop_stated_sizes();
    Ok(layout.splice.finish(file))
}
