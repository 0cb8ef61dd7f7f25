//! A comparison's totals, over weights.

use super::member::Member;
use crate::analysis::distance::{Figures, Sums};
use crate::base::encoding::Encoded;
use crate::catalog::info::Role;

/// A comparison's totals, over the tensors that are weights.
#[derive(Clone, Debug, Default, Encoded)]
#[non_exhaustive]
pub struct Summary {
    /// Of all measured values together. `None` if none was measured.
    pub sqnr_db: Option<f64>,
    /// The share of the reference's weight values that was measured. 1 if it has none.
    pub coverage: f64,
    /// Of its weights, with their scales and zero points.
    pub reference_bytes: u64,
    /// The same for the candidate.
    pub candidate_bytes: u64,
    /// The candidate's bytes, in bits for each of its weight values.
    pub bits_per_weight: f64,
}

/// The number of values of the weights that are `included`, and their bytes with those of their parameters.
fn weight_totals(members: &[Member], included: &[bool]) -> (f64, u64) {
    let (mut counts, mut values, mut bytes) = (vec![false; members.len()], 0.0, 0u64);
    for (id, member) in
        members.iter().enumerate().filter(|&(id, member)| included[id] && !member.is_parameter)
    {
        if member.is_weight() {
            values += member.count() as f64;
            member.parameters.iter().for_each(|&parameter| counts[parameter] = true);
        }
        // The scales of codes that we cannot explain belong to no weight. An activation's is a single number.
        counts[id] = member.is_weight() || member.role != Role::Constant && member.count() > 1;
    }
    for (member, _) in members.iter().zip(counts).filter(|&(_, counts)| counts) {
        bytes = bytes.saturating_add(member.byte_length);
    }
    (values, bytes)
}

/// Adds up the pairs of weights, as they are measured.
pub struct Totals {
    sums: Option<Sums>,
    /// How many values of each of the reference's tensors. One with several partners counts more than it has.
    measured: Vec<u64>,
}

impl Totals {
    pub fn new(tensors: usize) -> Self {
        Self { sums: None, measured: vec![0; tensors] }
    }

    pub fn add(&mut self, reference: usize, count: u64, figures: &Figures) {
        self.sums.get_or_insert_default().add(figures.sums);
        self.measured[reference] = self.measured[reference].saturating_add(count);
    }

    pub fn summary(&self, members: &[Vec<Member>; 2], included: &[Vec<bool>; 2]) -> Summary {
        let [(values, reference_bytes), (candidate_values, candidate_bytes)] =
            [0, 1].map(|side| weight_totals(&members[side], &included[side]));
        let measured: f64 = members[0]
            .iter()
            .zip(&self.measured)
            .map(|(member, &count)| member.count().min(count) as f64)
            .sum();
        Summary {
            sqnr_db: self.sums.map(|sums| sums.sqnr_db()),
            coverage: if measured < values { measured / values } else { 1.0 },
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
