//! Finds the bytes of a tensor's parts, in the model's file or in a side file.

use super::OpenModel;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, error, survivable};
use crate::base::host::{File, FileRange};
use crate::base::task::Task;
use crate::base::text::ByName;
use crate::catalog::TENSORS_PER_STEP;
use crate::catalog::entry::{Located, Part, Place};
use crate::catalog::header::FileFormat;
use crate::formats::{self, side_file};

/// The files of one model, during one call. Each side file is looked up once.
pub struct Files {
    pub main: File,
    side_files: ByName<Result<File>>,
}

impl Files {
    pub fn new(main: File) -> Self {
        Self { main, side_files: ByName::default() }
    }

    pub async fn side_file(&mut self, task: Task<'_>, location: &str) -> Result<File> {
        if let Some(known) = self.side_files.get(location.as_bytes()) {
            return known.clone();
        }
        let opened = side_file::open(task, self.main, location).await;
        self.side_files.get_or_insert(location.as_bytes(), || opened).clone()
    }

    /// The bytes of a file that hold a part, in whichever encoding. Reads none of them.
    pub async fn range(&mut self, task: Task<'_>, part: &Part) -> Result<FileRange> {
        let (start, length) = match &part.place {
            // A lone tensor is refused if it has one. This keeps side files out of the module for tensors alone.
            Place::SideFile { .. } if !cfg!(feature = "models") => unreachable!(),
            Place::SideFile { location, offset, file_size } => {
                let (file, end) = (self.side_file(task, location).await?, end_of(part));
                let size = file.size;
                let error = match *file_size {
                    Some(stated) if stated != size => error!(
                        ExternalData,
                        "It has {size} bytes, but this index was made for a file of {stated}. Make the index again."
                    )
                    .counts(stated, size),
                    _ if end <= size => return Ok(file.id.at(*offset).range(part.byte_length())),
                    _ => error!(
                        ExternalData,
                        "It has {size} bytes, but the data runs from {offset} to {end}. Get the whole file."
                    )
                    .counts(end, size),
                };
                return Err(side_file::reject(task, self.main, location, error).await);
            }
            Place::File { offset } => (*offset, part.byte_length()),
            Place::Encoded { span: (start, end), .. } => (*start, end - start),
            Place::Catalog(_) => (0, 0),
        };
        Ok(self.main.id.at(start).range(length))
    }

    /// Reads nothing of data that is in the raw layout already.
    pub async fn locate(&mut self, task: Task<'_>, part: &Part) -> Result<Located> {
        let range = self.range(task, part).await?;
        let data = match &part.place {
            Place::Catalog(bytes) => task.host().store(bytes)?.at(0).range(part.byte_length()),
            Place::Encoded { format, notes, .. } => {
                return formats::unpack(task, *format, part, notes, range).await;
            }
            _ => range,
        };
        Ok(Located { data, text: None })
    }
}

/// Where a part ends in its side file.
fn end_of(part: &Part) -> u64 {
    if let Place::SideFile { offset, .. } = part.place {
        offset.saturating_add(part.byte_length())
    } else {
        0
    }
}

/// A side file that a model names.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct SideFile {
    /// Relative to the model's folder.
    pub location: String,
    /// Why it cannot be used.
    pub problem: Option<Error>,
    /// Why it is probably not this model's, although it can be read.
    pub warning: Option<Error>,
    /// The id of the tensor that ends last in it.
    #[encoded(skip)]
    pub(crate) last_tensor: usize,
}

/// Exporters give the side files of all their variants one name, and a longer one reads without an error.
fn excess(part: &Part, size: u64) -> Option<Error> {
    let Place::SideFile { location, file_size: None, .. } = &part.place else { return None };
    let end = end_of(part);
    let is_padding = size - end <= (end / 20).max(4 << 10) || size == end.next_multiple_of(64 << 10);
    let error = error!(
        ExternalData,
        "It has {size} bytes, but the model uses only the first {end}. It is probably another variant's side file."
    );
    (!is_padding).then(|| error.counts(end, size).in_side_file(location))
}

/// Checks each side file against the tensor that ends last in it.
pub async fn side_files(task: Task<'_>, model: OpenModel) -> Result<Vec<SideFile>> {
    let (mut last, mut is_onnx) = (ByName::default(), true);
    for id in 0..model.catalog.count {
        if id % TENSORS_PER_STEP == 0 {
            task.part(0.0, 0.0).pause().await?;
        }
        let entry = model.catalog.entry(task.host(), id)?;
        // A shard says itself what it holds, so only ONNX can be given another model's file.
        is_onnx = entry.clues.format == FileFormat::Onnx;
        for part in entry.parts() {
            let Some(location) = part.location() else { continue };
            let known = last.get_or_insert(location.as_bytes(), || (id, part.clone()));
            if end_of(&known.1) < end_of(part) {
                *known = (id, part.clone());
            }
        }
    }
    let (mut files, mut checked) = (Files::new(model.file), Vec::new());
    let (total, mut done) = (last.values.len() as u64, 0);
    for (last_tensor, part) in last.values {
        let task = task.next_part(&mut done, 1, total);
        task.pause().await?;
        let problem = survivable(files.range(task, &part).await)?.err();
        let location = part.location().unwrap_or_default();
        let warning = if problem.is_none() && is_onnx {
            excess(&part, files.side_file(task, location).await?.size)
        } else {
            None
        };
        checked.push(SideFile { location: location.into(), problem, warning, last_tensor });
    }
    Ok(checked)
}
