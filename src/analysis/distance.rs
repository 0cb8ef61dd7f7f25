//! Measures how far a candidate is from its reference: in all, and place by place.

use super::alignment::Alignment;
use super::mask::MASKED;
use super::overview::{Overview, narrow};
use super::pair::{PairSink, sweep_pair};
use super::product_sum::ProductSum;
use super::sweep::Sink;
use crate::base::dims;
use crate::base::encoding::Encoded;
use crate::base::error::Result;
use crate::base::task::Task;
use crate::decode::samples::{Exact, Samples};
use crate::decode::weight::Weight;
use crate::kernels;
use crate::kernels::lanes::{Products, greater, lesser, total};

/// Sums over the positions where both sides are finite. Those of several pairs can be added up.
#[derive(Clone, Copy, Debug, Default, Encoded)]
pub struct Sums {
    /// Of the reference's squares.
    pub reference: ProductSum,
    /// Of the squared differences. Zero only if all of those are.
    pub error: ProductSum,
    pub count: u64,
}

impl Sums {
    pub fn add(&mut self, other: Self) {
        self.reference.add(other.reference);
        self.error.add(other.error);
        self.count = self.count.saturating_add(other.count);
    }

    pub fn sqnr_db(&self) -> f64 {
        self.reference.decibels_over(self.error)
    }
}

/// A bound of this or more stands for none at all.
const UNBOUNDED: f64 = 1e18;

/// How far rounding to a float type can move a value.
#[derive(Clone, Copy, Default)]
pub struct Tolerance {
    /// A share of the value.
    pub relative: f32,
    pub absolute: f32,
    /// Whether a mask or a bound may be clamped to a smaller type's range, as converters do.
    pub allows_clamping: bool,
}

impl Tolerance {
    fn allows(self, reference: f64, candidate: f64, error: f64) -> bool {
        let (low, high) = (lesser(reference, candidate), greater(reference, candidate));
        error <= f64::from(self.relative) * greater(-low, high) + f64::from(self.absolute)
            || self.allows_clamping && (high <= MASKED || low >= -MASKED && high >= UNBOUNDED)
    }

    fn allows_finite(self, reference: f64, candidate: f64) -> bool {
        self.allows_clamping
            && reference.is_infinite()
            && candidate.is_finite()
            && candidate * reference.signum() >= -MASKED
    }
}

#[derive(Clone, Default, Encoded)]
pub struct Distance {
    pub sums: Sums,
    candidate: ProductSum,
    mixed: ProductSum,
    pub largest_error: f64,
    pub mismatches: u64,
    #[encoded(skip)]
    candidate_peak: f64,
    /// It is dropped once a value is beyond it.
    #[encoded(skip)]
    tolerance: Option<Tolerance>,
}

/// How far a candidate is from its reference, over the positions where both are finite.
#[derive(Clone, Debug, Encoded)]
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
    #[encoded(skip)]
    pub(crate) sums: Sums,
    /// The root of the mean square of the candidate's values.
    #[encoded(skip)]
    pub(crate) candidate_rms: f64,
    /// The largest magnitude among them.
    #[encoded(skip)]
    pub(crate) candidate_peak: f64,
    /// Whether a tolerance was given, and every value is within it.
    #[encoded(skip)]
    pub(crate) is_within_tolerance: bool,
}

impl Figures {
    pub(crate) fn is_identical(&self) -> bool {
        self.sums.error.is_zero() && self.non_finite_mismatches == 0
    }

    pub(crate) fn reference_rms(&self) -> f64 {
        self.sums.reference.root_mean(self.sums.count)
    }
}

/// `candidate - reference`, which is 0 only for equal numbers and for two NaNs.
#[inline]
fn difference(reference: Exact, candidate: Exact) -> f64 {
    let is_same = reference == candidate || reference.value.is_nan() && candidate.value.is_nan();
    if is_same { 0.0 } else { (candidate.value - reference.value) + (candidate.rest - reference.rest) }
}

/// Complex weights are measured over their real and imaginary parts alike.
pub async fn distance(task: Task<'_>, weights: [&Weight; 2], alignment: Alignment) -> Result<Figures> {
    distance_within(task, weights, alignment, None).await
}

/// The same, and it also holds each value against a tolerance.
pub async fn distance_within(
    task: Task<'_>,
    weights: [&Weight; 2],
    alignment: Alignment,
    tolerance: Option<Tolerance>,
) -> Result<Figures> {
    let (mut sink, parts) =
        (Distance { tolerance, ..Distance::default() }, weights.map(Weight::split_complex));
    let (weights, alignment) = match &parts {
        [(reference, 2), (candidate, 2)]
            if alignment.is_whole && alignment.strides[0] == alignment.strides[1] =>
        {
            ([reference, candidate], Alignment::flat(dims::count(&alignment.shape).saturating_mul(2)))
        }
        _ => (weights, alignment),
    };
    sweep_pair(task, weights, alignment, &mut sink).await.map(|()| sink.finish())
}

impl Distance {
    /// Of `count` finite float32 values on each side.
    pub fn add(&mut self, products: &Products, count: usize) {
        let sum = |lanes| ProductSum::moderate(total(lanes));
        self.sums.add(Sums {
            reference: sum(products.reference),
            error: sum(products.error),
            count: count as u64,
        });
        self.candidate.add(sum(products.candidate));
        self.mixed.add(sum(products.mixed));
        self.largest_error = products.largest_error.into_iter().fold(self.largest_error, greater);
        self.candidate_peak = products.candidate_peak.into_iter().fold(self.candidate_peak, greater);
    }

    pub fn add_pair(&mut self, reference: Exact, candidate: Exact) {
        let (error, r, c) = (difference(reference, candidate), reference.value, candidate.value);
        if !(r.is_finite() && c.is_finite()) {
            self.mismatches += u64::from(error != 0.0);
            self.tolerance = self.tolerance.filter(|tolerance| error == 0.0 || tolerance.allows_finite(r, c));
            return;
        }
        self.largest_error = greater(self.largest_error, error.abs());
        self.candidate_peak = greater(self.candidate_peak, c.abs());
        self.tolerance = self.tolerance.filter(|tolerance| tolerance.allows(r, c, error.abs()));
        let error =
            if error.is_finite() { ProductSum::factor(error) } else { ProductSum::huge_difference(c, r) };
        let (r, c) = (ProductSum::factor(r), ProductSum::factor(c));
        self.sums.reference.add_product(r, r);
        self.sums.error.add_product(error, error);
        self.sums.count += 1;
        self.candidate.add_product(c, c);
        self.mixed.add_product(r, c);
    }

    /// The candidate's norm over the reference's.
    #[cfg(feature = "run")]
    pub fn norm_ratio(&self) -> f64 {
        let is_equal = self.sums.error.is_zero();
        if is_equal { 1.0 } else { 10f64.powf(self.candidate.decibels_over(self.sums.reference) / 20.0) }
    }

    pub fn finish(self) -> Figures {
        let Sums { reference, error, count } = self.sums;
        // Where no position is finite on both sides, nothing is equal.
        let is_all_lost = count == 0 && self.mismatches > 0;
        Figures {
            max_abs_error: self.largest_error,
            rmse: if error.is_zero() { 0.0 } else { greater(f64::from_bits(1), error.root_mean(count)) },
            sqnr_db: if is_all_lost { f64::NEG_INFINITY } else { self.sums.sqnr_db() },
            cosine: match (error.is_zero(), reference.is_zero() || self.candidate.is_zero()) {
                _ if is_all_lost => 0.0,
                (true, _) => 1.0,
                (false, true) => 0.0,
                _ => greater(-1.0, lesser(1.0, self.mixed.over_roots(reference, self.candidate))),
            },
            non_finite_mismatches: self.mismatches,
            sums: self.sums,
            candidate_rms: self.candidate.root_mean(count),
            candidate_peak: self.candidate_peak,
            is_within_tolerance: self.tolerance.is_some(),
        }
    }
}

impl PairSink for Distance {
    fn take(&mut self, _: u64, reference: Samples, candidate: Samples) {
        if let (Samples::Narrow(reference), Samples::Narrow(candidate)) = (reference, candidate) {
            let products = kernels::accumulate(reference, candidate);
            let error = total(products.error);
            let is_within = |tolerance: Tolerance| {
                error == 0.0
                    || kernels::tolerance::is_within(
                        reference,
                        candidate,
                        tolerance.relative,
                        tolerance.absolute,
                    )
            };
            if error.is_finite() && self.tolerance.is_none_or(is_within) {
                return self.add(&products, reference.len());
            }
        }
        (0..reference.count()).for_each(|i| self.add_pair(reference.exact(i), candidate.exact(i)));
    }

    fn fill_zeros(&mut self, count: u64) {
        self.sums.count += count;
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

/// The difference in float32, where it is neither lost to rounding nor infinite between finite values.
#[inline]
fn narrow_difference(reference: Exact, candidate: Exact) -> f32 {
    let (error, least) = (difference(reference, candidate), f64::from(f32::from_bits(1)));
    if error == 0.0 || !(reference.value.is_finite() && candidate.value.is_finite()) {
        return error as f32;
    }
    narrow(greater(least, lesser(f64::MAX, error.abs())).copysign(error))
}

impl PairSink for ErrorOverview {
    fn take(&mut self, position: u64, reference: Samples, candidate: Samples) {
        self.errors.clear();
        self.errors.extend(
            (0..reference.count()).map(|i| narrow_difference(reference.exact(i), candidate.exact(i))),
        );
        self.overview.add(position, &self.errors);
    }

    fn fill_zeros(&mut self, count: u64) {
        self.overview.fill(0, 0.0, count);
    }
}
