//! What llama.cpp's converter does to the weights of each architecture, beyond naming, transposing and stacking them.

use super::header::Header;
use crate::catalog::clues::Change;
use crate::catalog::entry::Entry;

/// Mistral, Mixtral and SmolLM2 count as `llama`.
const INTERLEAVED: &[&str] = &["llama", "smollm3", "granite", "granitemoe", "olmo", "minicpm"];
const PLUS_ONE: &[&str] = &["gemma", "gemma2", "gemma3", "nemotron"];
const UNCHANGED: &[&str] =
    &["bert", "gpt2", "olmo2", "phi2", "phi3", "qwen2", "qwen2moe", "qwen3", "qwen3moe"];

pub fn note_changes(header: &Header, entries: &mut [Entry]) {
    let has_imatrix = header.text("quantize.imatrix.file").is_some();
    entries.iter_mut().for_each(|entry| entry.clues.has_imatrix = has_imatrix);
    let Some(architecture) = header.text("general.architecture") else { return };
    let count = |key: &str| header.number(&format!("{architecture}.attention.{key}"));
    let (query_heads, key_heads) = (count("head_count"), count("head_count_kv"));
    let interleaved =
        |heads: Option<u64>| heads.map_or(Change::Unknown, |heads| Change::Interleaved { heads });
    for Entry { info, clues, .. } in entries {
        let module = info.name.rsplit('.').nth(1).unwrap_or_default();
        clues.change = if INTERLEAVED.contains(&architecture) {
            match module {
                "attn_q" => Some(interleaved(query_heads)),
                "attn_k" => Some(interleaved(key_heads.or(query_heads))),
                _ => None,
            }
        } else if PLUS_ONE.contains(&architecture) {
            info.name.ends_with("norm.weight").then_some(Change::PlusOne)
        } else {
            (!UNCHANGED.contains(&architecture)).then_some(Change::Unknown)
        };
    }
}
