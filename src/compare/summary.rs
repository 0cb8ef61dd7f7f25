//! A comparison's totals, over weights.

use super::measure::Measurement;
use super::profile::{Kind, Profile, Profiles};
use crate::analysis::distance::Sums;
use crate::base::encoding::Encoded;
use crate::catalog::info::Role;
use crate::kernels::lanes::lesser;

/// A comparison's totals, over the tensors that are weights. No SQNR is given if a value is NaN or infinite on one
/// side only.
#[derive(Clone, Debug, Default, Encoded)]
#[non_exhaustive]
pub struct Summary {
    /// Of all measured values together. `None` if none was measured.
    pub sqnr_db: Option<f64>,
    /// The same over the pairs that are not identical.
    pub changed_sqnr_db: Option<f64>,
    /// The lowest of those pairs.
    pub worst_sqnr_db: Option<f64>,
    /// The share of the reference's weight values that was measured. 1 if it has none.
    pub coverage: f64,
    /// Of its weights, with their scales and zero points.
    pub reference_bytes: u64,
    /// The same for the candidate.
    pub candidate_bytes: u64,
    /// The candidate's bytes, in bits for each of its weight values.
    pub bits_per_weight: f64,
}

/// The number of values of the weights that are included, and their bytes with those of their parameters.
fn weight_totals(tensors: &[Profile]) -> (f64, u64) {
    let (mut counts, mut values) = (vec![false; tensors.len()], 0.0);
    for (id, tensor) in
        tensors.iter().enumerate().filter(|(_, tensor)| tensor.is_included && tensor.kind != Kind::Parameter)
    {
        if tensor.is_weight() {
            values += tensor.count() as f64;
            tensor.parameters.iter().for_each(|&parameter| counts[parameter] = true);
        }
        // The scales of codes that we cannot explain belong to no weight. An activation's is a single number.
        counts[id] =
            tensor.is_weight() || matches!(tensor.role, Role::Scale | Role::ZeroPoint) && tensor.count() > 1;
    }
    let counted = tensors.iter().zip(counts).filter(|&(_, counts)| counts);
    (values, counted.fold(0, |bytes, (tensor, _)| bytes.saturating_add(tensor.byte_length)))
}

impl Summary {
    /// `idle` are the reference's weights that were read and need no partner.
    pub(super) fn of(profiles: &Profiles, measured: &[Measurement], idle: &[usize]) -> Self {
        let (mut all, mut changed, mut worst) = (None::<Sums>, None::<Sums>, None::<f64>);
        let (mut counts, mut is_finite) = (vec![0u64; profiles.reference.len()], true);
        for Measurement { found, figures, .. } in
            measured.iter().filter(|each| each.found.profiles(profiles).reference.is_weight())
        {
            let piece = found.pieces.reference;
            counts[piece.tensor] = counts[piece.tensor].saturating_add(piece.count(&profiles.reference));
            all.get_or_insert_default().add(figures.sums);
            is_finite &= figures.non_finite_mismatches == 0;
            if !figures.is_identical() {
                changed.get_or_insert_default().add(figures.sums);
                worst = Some(lesser(figures.sqnr_db, worst.unwrap_or(f64::INFINITY)));
            }
        }
        idle.iter().for_each(|&id| counts[id] = u64::MAX);
        // A tensor with several partners counts once.
        let covered: f64 = profiles
            .reference
            .iter()
            .zip(counts)
            .map(|(tensor, count)| tensor.count().min(count) as f64)
            .sum();
        let ((values, reference_bytes), (candidate_values, candidate_bytes)) =
            (weight_totals(&profiles.reference), weight_totals(&profiles.candidate));
        let sqnr_db = |sums: Option<Sums>| sums.filter(|_| is_finite).map(|sums| sums.sqnr_db());
        Self {
            sqnr_db: sqnr_db(all),
            changed_sqnr_db: sqnr_db(changed),
            worst_sqnr_db: worst.filter(|_| is_finite),
            coverage: if covered < values { covered / values } else { 1.0 },
            reference_bytes,
            candidate_bytes,
            bits_per_weight: if candidate_values > 0.0 {
                8.0 * candidate_bytes as f64 / candidate_values
            } else {
                0.0
            },
        }
    }
}
