//! GGUF, the format of llama.cpp: properties, a list of tensors, and then their data. A split model is several
//! such files, of which the first is opened and the others are side files.

mod converter;
mod header;
mod tensors;
mod values;

use super::checkpoint::Checkpoint;
use super::{Input, head_of, side_file};
use crate::base::error::{Result, ensure, error};
use crate::base::host::File;
use crate::base::task::Task;
use crate::catalog::Opened;
use crate::catalog::header::FileFormat;
use crate::catalog::location::normalize;
use header::Header;

pub fn recognizes(head: &[u8]) -> bool {
    head.starts_with(b"GGUF")
}

pub async fn open(task: Task<'_>, input: &Input<'_>) -> Result<Opened> {
    let (mut checkpoint, quiet) = (Checkpoint::default(), task.part(0.0, 0.0));
    let first = Header::read(quiet, input.file, &input.head).await?;
    let is_empty = first.tensors.is_empty() && first.properties.is_empty();
    ensure!(!is_empty, WrongFormat, "This GGUF file is empty: it has neither tensors nor properties."; "Write it again.");
    // A later part opens by itself, as a shard of any checkpoint does.
    let parts = first.number("split.count").filter(|_| first.number("split.no") == Some(0)).unwrap_or(1);
    tensors::list(quiet, &mut checkpoint, &first, None).await?;
    let mut done = 0;
    for part in 1..parts {
        let (task, location) = (task.next_part(&mut done, 1, parts), location_of(input.name, part, parts)?);
        let file = side_file::open(task, input.file, &location).await?;
        let added = async {
            let header = read_part(task, file, &first, part).await?;
            tensors::list(task, &mut checkpoint, &header, Some(&location)).await
        };
        added.await.map_err(|error| side_file::in_shard(error, &location))?;
    }
    converter::note_changes(&first, &mut checkpoint.entries);
    for property in first.properties {
        checkpoint.add_property(&property.key, property.value);
    }
    tensors::apply_scales(&mut checkpoint.entries);
    checkpoint.finish(task.part(0.99, 1.0), FileFormat::Gguf).await
}

/// The parts name each other only by the pattern of their file names. `part` counts from 0.
fn location_of(first_name: &str, part: u64, parts: u64) -> Result<String> {
    let ending = |part: u64| format!("-{:05}-of-{parts:05}.gguf", part + 1);
    let first = ending(0);
    let stem = first_name.strip_suffix(&first).ok_or_else(|| {
        error!(
            ExternalData,
            "This is the first of {parts} GGUF files. The others are found by its name, which must end in \"{first}\".";
            "Open it under that name, as a path, a URL or a File."
        )
    })?;
    normalize(format!("{stem}{}", ending(part)).as_bytes())
}

async fn read_part(task: Task<'_>, file: File, first: &Header, part: u64) -> Result<Header> {
    let head = head_of(task, file).await?;
    ensure!(recognizes(&head), WrongFormat, "It is not a GGUF file.");
    let header = Header::read(task.part(0.0, 0.0), file, &head).await?;
    let is_same_split =
        ["split.count", "split.tensors.count"].iter().all(|key| header.number(key) == first.number(key));
    ensure!(
        is_same_split && header.number("split.no") == Some(part),
        WrongFormat,
        "It is not part {} of this model.",
        part + 1
    );
    Ok(header)
}
