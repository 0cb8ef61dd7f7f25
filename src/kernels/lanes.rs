//! Running sums, kept in four lanes: element `i` goes to lane `i % 4`. The order of additions is
//! then the same with and without SIMD, and so is every rounding.

#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub min: [f32; 4],
    pub max: [f32; 4],
    pub zeros: [u32; 4],
    /// Of the distances from a pivot. Not finite if any value is not.
    pub sum: [f64; 4],
    pub squares: [f64; 4],
}

impl Summary {
    pub const EMPTY: Self = Self {
        min: [f32::INFINITY; 4],
        max: [f32::NEG_INFINITY; 4],
        zeros: [0; 4],
        sum: [0.0; 4],
        squares: [0.0; 4],
    };

    pub fn add(mut self, values: &[f32], pivot: f32) -> Self {
        for (i, &value) in values.iter().enumerate() {
            let (lane, distance) = (i % 4, f64::from(value) - f64::from(pivot));
            self.min[lane] = lesser(self.min[lane], value);
            self.max[lane] = greater(self.max[lane], value);
            self.zeros[lane] += u32::from(value == 0.0);
            self.sum[lane] += distance;
            self.squares[lane] += distance * distance;
        }
        self
    }

    pub fn extremes(&self) -> (f32, f32) {
        (
            self.min.into_iter().fold(f32::INFINITY, lesser),
            self.max.into_iter().fold(f32::NEG_INFINITY, greater),
        )
    }
}

/// Sums of products over a reference and a candidate.
#[derive(Clone, Copy, Debug, Default)]
pub struct Products {
    pub reference: [f64; 4],
    pub candidate: [f64; 4],
    pub mixed: [f64; 4],
    /// Not finite if any value is not.
    pub error: [f64; 4],
    pub largest_error: [f64; 4],
    pub candidate_peak: [f64; 4],
}

impl Products {
    #[inline]
    pub fn add_pair(&mut self, lane: usize, reference: f64, candidate: f64) {
        let error = reference - candidate;
        self.reference[lane] += reference * reference;
        self.candidate[lane] += candidate * candidate;
        self.mixed[lane] += reference * candidate;
        self.error[lane] += error * error;
        self.largest_error[lane] = greater(self.largest_error[lane], error.abs());
        self.candidate_peak[lane] = greater(self.candidate_peak[lane], candidate.abs());
    }

    pub fn add(mut self, reference: &[f32], candidate: &[f32]) -> Self {
        for (i, (&reference, &candidate)) in reference.iter().zip(candidate).enumerate() {
            self.add_pair(i % 4, reference.into(), candidate.into());
        }
        self
    }
}

/// Of four neighbouring columns, one to a lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColumnSummary {
    pub rows: u64,
    /// The first row.
    pub pivot: [f32; 4],
    pub min: [f32; 4],
    pub max: [f32; 4],
    /// Of the distances from the pivot.
    pub sum: [f64; 4],
    pub squares: [f64; 4],
}

impl ColumnSummary {
    #[inline(always)]
    pub fn begin_row(&mut self, values: [f32; 4]) {
        if self.rows == 0 {
            (self.pivot, self.min, self.max) = (values, values, values);
        }
        self.rows += 1;
    }
}

/// Of four neighbouring columns of a reference and a candidate, one to a lane.
#[derive(Clone, Copy, Debug, Default)]
pub struct ColumnErrors {
    /// Sums of squares.
    pub reference: [f64; 4],
    pub error: [f64; 4],
    pub largest_error: [f64; 4],
}

/// `kept`, unless `other` is less. Like SIMD's pseudo-minimum, it never picks a NaN `other`.
#[inline]
pub fn lesser<T: PartialOrd>(kept: T, other: T) -> T {
    if other < kept { other } else { kept }
}

#[inline]
pub fn greater<T: PartialOrd>(kept: T, other: T) -> T {
    if kept < other { other } else { kept }
}

pub fn total(lanes: [f64; 4]) -> f64 {
    (lanes[0] + lanes[1]) + (lanes[2] + lanes[3])
}
