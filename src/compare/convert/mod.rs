//! What exporters legitimately do to weights, and the evidence that allows each. The same is done here before a
//! pair is measured.
//!
//! | Conversion | Evidence | File |
//! | --- | --- | --- |
//! | Transposed | The consumers, or a checkpoint's oblong weights | `pairing/orientation.rs` |
//! | Fused, split or cut short | The values of the parts, in the order that their names give | `pairing/fused.rs` |
//! | Channels-last kernels | Shapes that fit in no other way | `layout.rs` |
//! | Axes joined | The same | `layout.rs` |
//! | llama.cpp's names, rows and gains | A GGUF file's architecture | `llama_cpp.rs` |
//! | Gates reordered | An LSTM or GRU node, against a framework's names | `recurrent.rs` |
//! | Batch norm folded in | Its variance has no partner | `batch_norm.rs` |
//! | Weight normalization folded in | Its lengths have no partner | `weight_norm.rs` |

mod batch_norm;
mod layout;
mod llama_cpp;
mod recurrent;
mod weight_norm;

use super::conversion::Arithmetic;
use super::pairing::Match;
use super::profile::{Kind, Profile, Profiles};
use super::sides::{Side, Sides};
use crate::base::collect::CollectVec;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::load::values::Loader;

/// Wider than any real layer. It bounds the memory for a norm's vectors.
const MOST_CHANNELS: u64 = 1 << 20;

/// The conversions that names and shapes show. Returns the pairs that follow from them.
pub async fn before_pairing(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &mut Profiles,
) -> Result<Vec<Match>> {
    let mut matches = Vec::new();
    for side in Side::BOTH {
        layout::put_channels_first(profiles, side);
        matches.extend(llama_cpp::undo(profiles, side));
        matches.extend(recurrent::match_gates(task, loaders, profiles, side).await?);
    }
    Ok(matches)
}

/// The conversions that show in what is left without a partner. Returns whether there were any.
pub async fn after_pairing(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &mut Profiles,
    matches: &[Match],
) -> Result<bool> {
    let mut is_free = Sides::from_fn(|side| profiles[side].iter().map(Profile::is_weight).collect_vec());
    for found in matches.iter().filter(|found| !found.is_tentative) {
        Side::BOTH.into_iter().for_each(|side| is_free[side][found.pieces[side].tensor] = false);
    }
    let mut has_changed = false;
    for side in Side::BOTH {
        has_changed |= weight_norm::fold(&mut profiles[side], &is_free[side]);
        has_changed |= batch_norm::fold(task, loaders, profiles, side, &is_free[side]).await?;
        has_changed |= layout::join_axes(profiles, side, &is_free);
    }
    Ok(has_changed)
}

/// Gives a tensor its arithmetic. What goes into that is then measured as part of it.
fn compute(tensors: &mut [Profile], id: usize, name: &str, arithmetic: Arithmetic) {
    tensors[id].convert(name).arithmetic = Some(arithmetic);
    for input in arithmetic.inputs().into_iter().filter(|&input| input != id) {
        tensors[input].kind = Kind::Parameter;
        tensors[id].parameters.push(input);
    }
}
