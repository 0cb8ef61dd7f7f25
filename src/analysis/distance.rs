//! Measures how far a candidate is from its reference: in all, and place by place.

use super::overview::{Overview, narrow};
use super::pair::{PairSink, sweep_pair};
use super::sweep::Sink;
use crate::base::dims;
use crate::base::encoding::encoded;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::decode::samples::Samples;
use crate::decode::selection::Selection;
use crate::decode::weight::Weight;
use crate::kernels;
use crate::kernels::lanes::{Products, greater, lesser, total};

/// Sums of squares over the positions where both sides are finite.
#[derive(Default)]
struct Distance {
    reference: f64,
    candidate: f64,
    mixed: f64,
    error: f64,
    largest_error: f64,
    count: u64,
    mismatches: u64,
    /// The sums are of values times 2^-shrink, since the square of a float64 can overflow.
    shrink: u64,
}

/// How far a candidate is from its reference, over the positions where both are finite.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Figures {
    /// The largest difference.
    pub max_abs_error: f64,
    /// The root of the mean squared difference.
    pub rmse: f64,
    /// `10 log10(sum(reference^2) / sum(error^2))`, and infinite when the two are equal.
    pub sqnr_db: f64,
    /// 1 when both are all zero, and 0 when only one is.
    pub cosine: f64,
    /// The positions that differ where either side is NaN or infinite.
    pub non_finite_mismatches: u64,
}

encoded!(struct Figures { max_abs_error, rmse, sqnr_db, cosine, non_finite_mismatches });

/// Enough to bring the largest float64 down to where sums of squares are safe.
const SHRINK: u64 = 560;
const NEEDS_SHRINKING: f64 = 1e140;

fn is_same(reference: f64, candidate: f64) -> bool {
    reference == candidate || reference.is_nan() && candidate.is_nan()
}

/// `shape` is the reference's. Complex weights are measured over their real and imaginary parts alike.
pub async fn distance(
    task: Task<'_>,
    weights: [&Weight; 2],
    shape: &[u64],
    transposed: bool,
) -> Result<Figures> {
    let (mut sink, parts) = (Distance::default(), weights.map(Weight::split_complex));
    let (weights, selection) = match &parts {
        [(reference, 2), (candidate, 2)] if !transposed => {
            ([reference, candidate], Selection::whole(&[dims::count(shape).saturating_mul(2)]))
        }
        _ => (weights, Selection::whole(shape)),
    };
    sweep_pair(task, weights, &selection, transposed, &mut sink).await.map(|()| sink.finish())
}

impl Distance {
    fn factor(&self) -> f64 {
        f64::from_bits((1023 - self.shrink) << 52)
    }

    fn add(&mut self, products: Products, count: usize) {
        self.reference += total(products.reference);
        self.candidate += total(products.candidate);
        self.mixed += total(products.mixed);
        self.error += total(products.error);
        self.count += count as u64;
    }

    fn take_one_by_one(&mut self, reference: Samples, candidate: Samples) {
        let is_huge = |value: f64| value.is_finite() && value.abs() > NEEDS_SHRINKING;
        if self.shrink == 0 && reference.iter().chain(candidate.iter()).any(is_huge) {
            self.shrink = SHRINK;
            let factor = self.factor();
            for sum in [&mut self.reference, &mut self.candidate, &mut self.mixed, &mut self.error] {
                *sum = *sum * factor * factor;
            }
        }
        let (mut products, mut count, factor) = (Products::default(), 0, self.factor());
        for (reference, candidate) in reference.iter().zip(candidate.iter()) {
            if reference.is_finite() && candidate.is_finite() {
                products.add_pair(count % 4, reference * factor, candidate * factor);
                self.largest_error = greater(self.largest_error, (reference - candidate).abs());
                count += 1;
            } else {
                self.mismatches += u64::from(!is_same(reference, candidate));
            }
        }
        self.add(products, count);
    }
}

impl PairSink for Distance {
    fn take(&mut self, _: u64, reference: Samples, candidate: Samples) {
        if let (Samples::Narrow(reference), Samples::Narrow(candidate)) = (reference, candidate) {
            let products = kernels::accumulate(reference, candidate);
            if total(products.error).is_finite() {
                self.largest_error = products.largest_error.into_iter().fold(self.largest_error, greater);
                return self.add(products, reference.len());
            }
        }
        self.take_one_by_one(reference, candidate);
    }

    fn fill_zeros(&mut self, count: u64) {
        self.count += count;
    }
}

impl Distance {
    fn finish(self) -> Figures {
        let is_equal = self.error == 0.0;
        let lengths = self.reference.sqrt() * self.candidate.sqrt();
        Figures {
            max_abs_error: self.largest_error,
            rmse: if is_equal { 0.0 } else { (self.error / self.count as f64).sqrt() / self.factor() },
            sqnr_db: if is_equal { f64::INFINITY } else { 10.0 * (self.reference / self.error).log10() },
            cosine: match (is_equal, lengths) {
                (true, _) => 1.0,
                (false, 0.0) => 0.0,
                _ => greater(-1.0, lesser(1.0, self.mixed / lengths)),
            },
            non_finite_mismatches: self.mismatches,
        }
    }
}

/// An overview of `candidate - reference`. Equal infinities, and two NaNs, are no error.
pub struct ErrorOverview {
    pub overview: Overview,
    errors: Vec<f32>,
}

impl ErrorOverview {
    pub fn new(overview: Overview) -> Self {
        Self { overview, errors: Vec::new() }
    }
}

impl PairSink for ErrorOverview {
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples) {
        let error = |(r, c): (f64, f64)| if is_same(r, c) { 0.0 } else { narrow(c - r) };
        self.errors.clear();
        self.errors.extend(reference.iter().zip(candidate.iter()).map(error));
        self.overview.add(position, &self.errors);
    }

    fn fill_zeros(&mut self, count: u64) {
        self.overview.fill(0, 0.0, count);
    }
}
