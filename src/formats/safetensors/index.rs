//! `model.safetensors.index.json`, which names the shard of each tensor.

use super::add_properties;
use super::json::{self, Json};
use crate::base::error::{Result, ensure, error};
use crate::base::host::File;
use crate::base::limits::check_tensor_count;
use crate::base::sort;
use crate::base::task::Task;
use crate::base::text::{ByName, Interner};
use crate::catalog::entry::Entry;
use crate::catalog::location::normalize;
use crate::formats::checkpoint::Checkpoint;

/// Whether a file that starts with `head` may be an index. Its `metadata` comes first, and can be long.
pub fn may_start(head: &[u8]) -> bool {
    let has = |key: &[u8]| head.windows(key.len()).any(|window| window == key);
    without_byte_order_mark(head).trim_ascii_start().starts_with(b"{")
        && (has(b"\"weight_map\"") || has(b"\"metadata\""))
}

/// Editors on Windows put one before the text.
fn without_byte_order_mark(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}

pub struct Index {
    /// Each shard's location.
    pub shards: Vec<String>,
    /// Each tensor that has not been found yet in its shard.
    missing: ByName<Option<Listed>>,
}

struct Listed {
    name: String,
    /// An index into `shards`.
    shard: usize,
}

impl Index {
    pub async fn read(task: Task<'_>, file: File, checkpoint: &mut Checkpoint) -> Result<Self> {
        json::check_length(file.size)?;
        let json = Json::parse(without_byte_order_mark(&task.read(file.id.at(0).range(file.size)).await?))
            .map_err(|error| error.within("The safetensors index is unusable"))?;
        add_properties(checkpoint, json.get("metadata"));
        let map = json.get("weight_map").members();
        ensure!(
            !map.is_empty(),
            WrongFormat,
            "This JSON file is no safetensors index: it has no weight_map that names a tensor."
        );
        check_tensor_count(map.len())?;
        let (mut shards, mut locations, mut missing) = (Vec::new(), Interner::default(), ByName::default());
        for (name, shard) in map {
            let location =
                normalize(shard.text().unwrap_or("").as_bytes()).map_err(|error| error.in_tensor(name))?;
            let shard = locations.id(location.as_bytes());
            if shard == shards.len() {
                shards.push(location);
            }
            missing.get_or_insert(name.as_bytes(), || Some(Listed { name: name.clone(), shard }));
        }
        Ok(Self { shards, missing })
    }

    /// The indices of `shards`, by the numbers in their names.
    pub fn order(&self) -> Vec<usize> {
        let append = |number: u64, digit: u8| number.saturating_mul(10).saturating_add((digit - b'0').into());
        let number = |location: &str| location.bytes().filter(u8::is_ascii_digit).fold(0, append);
        sort::order(&self.shards, |location| (number(location), 0))
    }

    /// Drops the tensors that the index has in another shard, and lists as broken those that are not in theirs.
    pub fn check(mut self, entries: &mut Vec<Entry>) {
        entries.retain(|Entry { info, .. }| {
            let Some(missing) = self.missing.get_mut(info.name.as_bytes()) else { return true };
            missing.take_if(|listed| info.location.as_ref() == Some(&self.shards[listed.shard])).is_some()
        });
        for Listed { name, shard } in self.missing.values.into_iter().flatten() {
            let location = &self.shards[shard];
            let mut entry = Entry::named(&name, Some(location));
            let error = error!(ExternalData, "It lacks this tensor, which the index says it has.");
            entry.info.problem = Some(error.in_side_file(location));
            entries.push(entry);
        }
    }
}
