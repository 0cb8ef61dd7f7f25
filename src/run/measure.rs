//! Measures how far two arrays are apart, over any number of samples.

use super::masks::is_same_mask;
use crate::analysis::alignment::Alignment;
use crate::analysis::distance::{Distance, Figures};
use crate::analysis::non_finite;
use crate::analysis::pair::{PairSink, sweep_pair};
use crate::base::dims;
use crate::base::dtype::DType;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::host::FileId;
use crate::base::task::Task;
use crate::decode::samples::Samples;
use crate::decode::weight::{Origin, Weight};

/// What has been summed up so far. The caller keeps it between samples.
#[derive(Default, Encoded)]
pub struct Tally {
    distance: Distance,
    rows: u64,
    agreeing_rows: u64,
    divergence: f64,
}

#[derive(Encoded)]
pub struct Measured {
    pub figures: Figures,
    pub norm_ratio: f64,
    /// These two are NaN without any rows.
    pub top1_agreement: f64,
    pub kl_divergence: f64,
}

impl Tally {
    pub fn measured(self) -> Measured {
        let (norm_ratio, mut figures) = (self.distance.norm_ratio(), self.distance.finish());
        // The finite rest of an output that is NaN must not pass for a good result.
        if figures.non_finite_mismatches > 0 {
            (figures.sqnr_db, figures.cosine, figures.max_abs_error) =
                (f64::NEG_INFINITY, f64::NAN, f64::INFINITY);
        }
        Measured {
            figures,
            norm_ratio,
            top1_agreement: self.agreeing_rows as f64 / self.rows as f64,
            kl_divergence: self.divergence / self.rows as f64,
        }
    }
}

/// A tensor that a run takes or gives, in the raw layout.
#[derive(Encoded)]
pub struct Numbers {
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub data: FileId,
}

impl Numbers {
    pub fn count(&self) -> u64 {
        dims::count(&self.shape)
    }

    fn weight(&self) -> Weight {
        Weight::plain(self.dtype, Origin::Dense(self.data.at(0)))
    }

    pub async fn has_non_finite(&self, task: Task<'_>, holds_mask: bool) -> Result<bool> {
        Ok(non_finite::scan(task, &self.weight(), self.count(), holds_mask).await?.non_finite.count > 0)
    }
}

#[derive(Encoded)]
pub struct ArrayPair {
    pub reference: Numbers,
    pub candidate: Numbers,
    /// Positions that both sides mask out are then left out.
    pub holds_mask: bool,
    /// Whether the rows of the last axis are taken for logits.
    pub has_logits: bool,
}

/// One row of logits, as far as it has been seen.
struct Row {
    largest: f64,
    best_class: u64,
    /// Of `exp(logit - largest)`.
    sum: f64,
}

impl Default for Row {
    fn default() -> Self {
        Self { largest: f64::MIN, best_class: 0, sum: 0.0 }
    }
}

impl Row {
    /// Returns the factor by which earlier terms shrank, and the new term.
    fn add(&mut self, class: u64, logit: f64) -> (f64, f64) {
        let (shrinkage, term) = if logit > self.largest {
            self.best_class = class;
            ((std::mem::replace(&mut self.largest, logit) - logit).exp(), 1.0)
        } else {
            (1.0, (logit - self.largest).exp())
        };
        self.sum = self.sum * shrinkage + term;
        (shrinkage, term)
    }
}

#[derive(Default)]
struct RowPair {
    reference: Row,
    candidate: Row,
    /// Of each term of the reference times the difference of the two logits.
    weighted_difference: f64,
    seen: u64,
}

impl RowPair {
    fn add(&mut self, reference: f64, candidate: f64) {
        let (shrinkage, term) = self.reference.add(self.seen, reference);
        self.candidate.add(self.seen, candidate);
        self.weighted_difference *= shrinkage;
        // A class without probability adds nothing, even at minus infinity.
        if term != 0.0 {
            self.weighted_difference += term * (reference - candidate);
        }
        self.seen += 1;
    }

    fn divergence(&self) -> f64 {
        let Self { reference, candidate, weighted_difference, .. } = self;
        let normalizers = candidate.largest - reference.largest + (candidate.sum / reference.sum).ln();
        let divergence = weighted_difference / reference.sum + normalizers;
        if divergence < 0.0 { 0.0 } else { divergence }
    }
}

struct Sink {
    tally: Tally,
    holds_mask: bool,
    /// The length of a row of logits.
    classes: Option<u64>,
    row: RowPair,
}

impl PairSink for Sink {
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples) {
        let (count, tally) = (reference.count(), &mut self.tally);
        let checked = if self.holds_mask { count } else { 0 };
        let is_masked = |at| is_same_mask(reference.get(at), candidate.get(at));
        let mut start = 0;
        for end in (0..checked).filter(|&at| is_masked(at)).chain([count]) {
            if end > start {
                let part = |samples| Samples::part(samples, start, end - start);
                tally.distance.take(position, part(reference), part(candidate));
            }
            start = end + 1;
        }
        let Some(classes) = self.classes else { return };
        for (reference, candidate) in reference.iter().zip(candidate.iter()) {
            self.row.add(reference, candidate);
            if self.row.seen == classes {
                let row = std::mem::take(&mut self.row);
                let has_nan = row.reference.sum.is_nan() != row.candidate.sum.is_nan();
                tally.rows += 1;
                tally.agreeing_rows +=
                    u64::from(row.reference.best_class == row.candidate.best_class && !has_nan);
                tally.divergence += row.divergence();
            }
        }
    }

    fn fill_zeros(&mut self, count: u64) {
        self.tally.distance.fill_zeros(count);
    }
}

pub async fn add(task: Task<'_>, tally: Tally, pair: &ArrayPair) -> Result<Tally> {
    let ArrayPair { ref reference, ref candidate, holds_mask, has_logits } = *pair;
    let classes = has_logits.then(|| reference.shape.last().copied().unwrap_or(1));
    let mut sink = Sink { tally, holds_mask, classes, row: RowPair::default() };
    let weights = [&reference.weight(), &candidate.weight()];
    sweep_pair(task, weights, Alignment::flat(reference.count()), &mut sink).await?;
    Ok(sink.tally)
}
