//! Compares two models: finds each tensor's partner, and measures the pair.

pub mod pair;
mod pairing;

use crate::analysis::distance::Figures;
use crate::base::encoding::encoded;
use crate::base::error::{Error, Result, survivable};
use crate::base::task::Task;
use crate::load::OpenModel;
use crate::load::values::Loader;
use pair::Pair;

/// What comparing two models found.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// Worst first: by non-finite mismatches, most first, then by SQNR, lowest first.
    pub pairs: Vec<(Pair, Figures)>,
    /// Pairs without figures, and why.
    pub unmeasured: Vec<(Pair, Error)>,
    /// The ids of the reference's tensors without a partner.
    pub only_in_reference: Vec<usize>,
    /// The same for the candidate.
    pub only_in_candidate: Vec<usize>,
}

encoded!(struct Comparison { pairs, unmeasured, only_in_reference, only_in_candidate });

pub async fn compare(task: Task<'_>, models: [OpenModel; 2]) -> Result<Comparison> {
    let (host, mut loaders) = (task.host(), models.map(Loader::new));
    let pairing = pairing::pair(
        &pairing::members(host, models[0].catalog)?,
        &pairing::members(host, models[1].catalog)?,
    );
    let (mut sized, mut total) = (Vec::new(), 0u64);
    for (reference, candidate, transposed) in pairing.pairs {
        let mut bytes = 1u64;
        for (loader, id) in loaders.iter_mut().zip([reference, candidate]) {
            let entry = loader.catalog.entry(host, id)?;
            bytes = bytes.saturating_add(entry.info.byte_length);
            if let Ok(weight) = entry.weight(id, false) {
                loader.expect(task, &weight).await?;
            }
        }
        total = total.saturating_add(bytes);
        sized.push((Pair { reference, candidate, transposed, slices: None }, bytes));
    }
    let (mut measured, mut unmeasured, mut done) = (Vec::new(), Vec::new(), 0);
    for (pair, bytes) in sized {
        let task = task.next_part(&mut done, bytes, total);
        task.pause().await?;
        match survivable(pair.measure(task, &mut loaders).await)? {
            Ok(figures) => measured.push((pair, figures)),
            Err(error) => unmeasured.push((pair, error)),
        }
        host.free_arrays();
    }
    let (only_in_reference, only_in_candidate) = (pairing.only_in_reference, pairing.only_in_candidate);
    Ok(Comparison { pairs: worst_first(measured), unmeasured, only_in_reference, only_in_candidate })
}

fn worst_first(pairs: Vec<(Pair, Figures)>) -> Vec<(Pair, Figures)> {
    // With the bits of negative numbers flipped, floats sort as integers.
    let ascending = |value: f64| if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 };
    let keys = (0..)
        .zip(&pairs)
        .map(|(index, (_, figures))| [!figures.non_finite_mismatches, ascending(figures.sqnr_db), index]);
    let mut keys: Vec<[u64; 3]> = keys.collect();
    keys.sort_unstable();
    keys.iter().map(|&[.., index]| pairs[index as usize].clone()).collect()
}
