//! Sets a GGUF file against the model that llama.cpp's converter made it from.

use super::compute;
use crate::analysis::alignment::Rearrangement;
use crate::base::collect::CollectVec;
use crate::base::text::mix;
use crate::catalog::clues::Change;
use crate::catalog::header::FileFormat;
use crate::compare::MatchedBy;
use crate::compare::conversion::Arithmetic;
use crate::compare::groups::Groups;
use crate::compare::names::{Path, key_of};
use crate::compare::pairing::Match;
use crate::compare::piece::{Cut, Piece};
use crate::compare::profile::{Profile, Profiles};
use crate::compare::sides::{Side, Sides};

/// Each of llama.cpp's modules, and what a checkpoint may call it. The first that the checkpoint has counts.
/// Any other name is paired by values.
const MODULES: &[(&str, &[&str])] = &[
    ("token_embd", &["embed_tokens", "wte"]),
    ("position_embd", &["wpe"]),
    ("output_norm", &["norm", "ln_f"]),
    ("output", &["lm_head"]),
    ("attn_norm", &["input_layernorm", "ln_1"]),
    ("attn_q", &["q_proj"]),
    ("attn_k", &["k_proj"]),
    ("attn_v", &["v_proj"]),
    ("attn_q_norm", &["q_norm"]),
    ("attn_k_norm", &["k_norm"]),
    ("attn_qkv", &["qkv_proj", "c_attn"]),
    ("attn_output", &["o_proj", "attn.c_proj"]),
    ("post_attention_norm", &["post_attention_layernorm"]),
    ("ffn_norm", &["pre_feedforward_layernorm", "post_attention_layernorm", "ln_2"]),
    ("post_ffw_norm", &["post_feedforward_layernorm"]),
    ("ffn_gate", &["gate_proj"]),
    ("ffn_up", &["up_proj", "c_fc"]),
    ("ffn_down", &["down_proj", "mlp.c_proj"]),
    ("ffn_gate_exps", &["gate_proj", "w1"]),
    ("ffn_up_exps", &["up_proj", "w3"]),
    ("ffn_down_exps", &["down_proj", "w2"]),
];

fn is_gguf(tensors: &[Profile]) -> bool {
    tensors.first().is_some_and(|tensor| tensor.clues.format == FileFormat::Gguf)
}

/// Puts each head's rows back: the even ones, and then the odd ones.
fn deinterleaved(shape: &[u64], heads: u64) -> Option<Rearrangement> {
    let (&rows, rest) = shape.split_first()?;
    let half = rows.checked_div(heads.checked_mul(2)?).filter(|half| half * heads * 2 == rows)?;
    let split = [&[heads, half, 2], rest].concat();
    let order = [0, 2, 1].into_iter().chain(3..split.len()).collect_vec();
    Some(Rearrangement { stored: shape.to_vec(), split, order, shape: shape.to_vec() })
}

/// The tensors of the original, under their numbers and the last two and three words of their names.
struct Endings(Groups);

impl Endings {
    fn of(tensors: &[Profile]) -> Self {
        let mut endings = Groups::default();
        for (id, tensor) in tensors.iter().enumerate().filter(|(_, tensor)| tensor.is_weight()) {
            let path = tensor.path();
            for start in [2, 3].into_iter().filter_map(|length| path.words.len().checked_sub(length)) {
                endings.add(mix(path.indices(), key_of(&path.words[start..])), id);
            }
        }
        Self(endings)
    }

    fn find(&self, indices: u64, modules: &[&str], leaf: &str) -> Option<usize> {
        let named = |module| self.0.get(mix(indices, key_of(&Path::of(&format!("{module}.{leaf}")).words)));
        if let &[id] = modules.iter().map(named).find(|ids| !ids.is_empty())? { Some(id) } else { None }
    }

    /// The pieces of a GGUF tensor, each with the tensor that it was made from.
    fn origins(&self, id: usize, tensor: &Profile) -> Vec<(Piece, usize)> {
        let path = tensor.path();
        let modules = MODULES.iter().find(|row| row.0 == path.module_word()).map_or(&[][..], |row| row.1);
        if let ([experts, _, _], [_, block, module, _]) = (&tensor.shape[..], &path.words[..])
            && module.ends_with("_exps")
        {
            let expert = |index: u64| {
                let origin = self.find(key_of(&[block, &index.to_string()]), modules, path.leaf())?;
                Some((Piece { tensor: id, cut: Some(Cut::along(0, index, 1)) }, origin))
            };
            return (0..*experts).map_while(expert).collect_vec();
        }
        let origin = self.find(path.indices(), modules, path.leaf());
        origin.into_iter().map(|origin| (Piece::whole(id), origin)).collect_vec()
    }
}

/// Does nothing unless `side` alone is a GGUF file.
pub fn undo(profiles: &mut Profiles, side: Side) -> Vec<Match> {
    if !is_gguf(&profiles[side]) || is_gguf(&profiles[side.other()]) {
        return Vec::new();
    }
    let (endings, mut matches) = (Endings::of(&profiles[side.other()]), Vec::new());
    for id in 0..profiles[side].len() {
        let tensor = &mut profiles[side][id];
        let change = tensor.clues.change;
        if let Some(Change::Interleaved { heads }) = change
            && let Some(rows) = deinterleaved(&tensor.shape, heads)
        {
            tensor.rearrange("rows interleaved by llama.cpp", rows);
        }
        for (piece, origin) in endings.origins(id, tensor) {
            if change == Some(Change::PlusOne) {
                compute(&mut profiles[side.other()], origin, "1 added by llama.cpp", Arithmetic::AddOne);
            }
            let pieces = Sides::with(side, piece, Piece::whole(origin));
            matches.extend(Match::new(profiles, pieces, MatchedBy::Name));
        }
    }
    matches
}
