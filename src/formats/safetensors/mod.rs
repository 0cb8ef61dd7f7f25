//! safetensors: the length of a JSON header, that header, and then the data that it describes.

pub mod header;
pub mod index;
mod json;
mod roles;

use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::Interner;
use crate::catalog::entry::Entry;
use crate::catalog::header::{FileFormat, Header, Metadata, Property, Scope};
use crate::catalog::{CatalogWriter, Opened};

/// What one file or all the shards hold.
#[derive(Default)]
pub struct Checkpoint {
    pub entries: Vec<Entry>,
    properties: Vec<Property>,
    keys: Interner,
}

impl Checkpoint {
    /// Every shard repeats its metadata, so only a key's first value is kept.
    fn add_properties(&mut self, metadata: &json::Json) {
        for (key, value) in metadata.members() {
            let value = value.text().map(String::from).or_else(|| Some(value.size()?.to_string()));
            if let Some(value) = value.filter(|_| self.keys.insert(key.as_bytes())) {
                self.properties.push(Property { key: key.clone(), value });
            }
        }
    }

    pub async fn finish(mut self, task: Task<'_>) -> Result<Opened> {
        roles::assign(&mut self.entries);
        let mut writer = CatalogWriter::default();
        for mut entry in self.entries {
            (entry.clues.has_name, entry.clues.has_label) = (true, true);
            if writer.push(&entry) {
                task.pause().await?;
            }
        }
        let metadata =
            Metadata { format: FileFormat::Safetensors, properties: self.properties, ..Metadata::default() };
        writer.finish(task.host(), Header { metadata, scopes: vec![Scope::default()], ..Header::default() })
    }
}
