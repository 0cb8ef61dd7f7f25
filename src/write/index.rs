//! A model whose weights are external data inside the original's own file.

use super::layout::{Description, Layout, PROPERTY, entry, external};
use super::pieces::{Chunk, Pieces};
use super::source::{self, Source};
use super::{MAX_MESSAGE_BYTES, relative_location};
use crate::base::error::{Result, ensure};
use crate::base::host::File;
use crate::base::task::Task;
use crate::base::text::Interner;
use crate::formats::onnx::proto::ModelProto;
use crate::formats::onnx::tensor::external::SIZE_KEY;
use crate::formats::onnx::tensor::header::Place;
use crate::load::files::Files;

/// Up to this size an index holds the weights of subgraphs itself, so that onnxruntime-web can load it.
const SMALL_INDEX_BYTES: u64 = 16 << 20;

/// `location` leads from the index to the original.
pub async fn index(task: Task<'_>, file: File, location: &str) -> Result<Vec<Chunk>> {
    let own = relative_location("location", location)?;
    let (model, messages) = source::decode(task, file).await?;
    let source = Source::new(file, &model, &messages)?;
    (0..source.graph.tensors.len()).try_for_each(|id| source.check(id))?;
    let mut pieces = lay_out(task, &model, &source, &own, false).await?;
    if pieces.length > SMALL_INDEX_BYTES {
        pieces = lay_out(task, &model, &source, &own, true).await?;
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
    model: &ModelProto,
    source: &Source<'_>,
    own: &str,
    moves_subgraphs: bool,
) -> Result<Pieces> {
    let file = source.file;
    let (mut layout, mut files, mut stated) =
        (Layout::new(source, None), Files::new(file), Interner::default());
    let (folder, mut sizes) = (&own[..own.rfind('/').map_or(0, |slash| slash + 1)], Pieces::default());
    layout.moves_subgraphs = moves_subgraphs;
    for id in 0..source.messages().len() {
        let Some((proto, dense)) = source.dense(id)? else { continue };
        let tensor = Description::of(proto, &dense);
        let (location, offset, size) = match &dense.place {
            Place::Inline(offset)
                if layout.may_be_external(id) && tensor.suits_side_file(dense.byte_length) =>
            {
                (own.into(), *offset, file.size)
            }
            Place::External { location, offset } => (
                format!("{folder}{location}"),
                *offset,
                files.side_file(task.part(1.0, 1.0), location).await?.size,
            ),
            _ => continue,
        };
        layout.set_data(id, tensor, external(&location, offset, dense.byte_length));
        if stated.insert(location.as_bytes()) {
            sizes.message(PROPERTY, entry(&format!("{SIZE_KEY}{location}"), &size.to_string()));
        }
    }
    layout.drop_stated_sizes(model);
    layout.splice.append(sizes);
    Ok(layout.splice.finish(file))
}
