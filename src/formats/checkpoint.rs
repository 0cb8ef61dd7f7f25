//! A model that is a list of named tensors, without a graph.

use crate::base::error::Result;
use crate::base::limits::check_tensor_count;
use crate::base::task::Task;
use crate::base::text::ByName;
use crate::catalog::clues::Clues;
use crate::catalog::entry::Entry;
use crate::catalog::header::{FileFormat, Header, Metadata, Property, Scope};
use crate::catalog::{CatalogWriter, Opened, TENSORS_PER_STEP};

/// What one file or all the shards hold.
#[derive(Default)]
pub struct Checkpoint {
    pub entries: Vec<Entry>,
    properties: ByName<Property>,
}

impl Checkpoint {
    pub async fn add(&mut self, task: Task<'_>, entry: Entry) -> Result<()> {
        self.entries.push(entry);
        check_tensor_count(self.entries.len())?;
        if self.entries.len().is_multiple_of(TENSORS_PER_STEP) { task.pause().await } else { Ok(()) }
    }

    /// Every shard repeats its metadata, so only a key's first value is kept.
    pub fn add_property(&mut self, key: &str, value: String) {
        self.properties.get_or_insert(key.as_bytes(), || Property { key: key.into(), value });
    }

    pub async fn finish(self, task: Task<'_>, format: FileFormat) -> Result<Opened> {
        let mut writer = CatalogWriter::default();
        for mut entry in self.entries {
            entry.clues = Clues { has_name: true, has_label: true, format, ..entry.clues };
            if writer.push(&entry) {
                task.pause().await?;
            }
        }
        let metadata = Metadata { format, properties: self.properties.values, ..Metadata::default() };
        writer.finish(task.host(), Header { metadata, scopes: vec![Scope::default()], ..Header::default() })
    }
}
