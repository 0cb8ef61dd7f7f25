//! Eight floats that are computed with together.

use super::Row;
use crate::kernels::lanes::{greater, lesser};
use std::array::from_fn;
use std::ops::{Add, Div, Mul, Sub};

pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    fn of(row: &Row) -> Self;
    fn splat(value: f32) -> Self;
    fn row(self) -> Row;
    /// A tie goes to the even number.
    fn nearest(self) -> Self;
    /// These two never pick an `other` that is NaN.
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn if_greater(left: Self, right: Self, then: Self, otherwise: Self) -> Self;
}

#[cfg(not(target_feature = "simd128"))]
pub type Chosen = Scalar;
#[cfg(target_feature = "simd128")]
pub type Chosen = simd::Simd;

#[derive(Clone, Copy)]
#[cfg_attr(target_feature = "simd128", allow(dead_code, reason = "it only stands in for its SIMD twin"))]
pub struct Scalar(Row);

macro_rules! scalar_operators {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Scalar {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                Self(from_fn(|i| self.0[i].$method(other.0[i])))
            }
        }
    )*};
}
scalar_operators!(Add add, Sub sub, Mul mul, Div div);

impl Lanes for Scalar {
    fn of(row: &Row) -> Self {
        Self(*row)
    }

    fn splat(value: f32) -> Self {
        Self(from_fn(|_| value))
    }

    fn row(self) -> Row {
        self.0
    }

    fn nearest(self) -> Self {
        Self(self.0.map(f32::round_ties_even))
    }

    fn min(self, other: Self) -> Self {
        Self(from_fn(|i| lesser(self.0[i], other.0[i])))
    }

    fn max(self, other: Self) -> Self {
        Self(from_fn(|i| greater(self.0[i], other.0[i])))
    }

    fn if_greater(left: Self, right: Self, then: Self, otherwise: Self) -> Self {
        Self(from_fn(|i| if left.0[i] > right.0[i] { then.0[i] } else { otherwise.0[i] }))
    }
}

#[cfg(target_feature = "simd128")]
mod simd {
    use super::{Add, Div, Lanes, Mul, Row, Sub};
    use bytemuck::cast;
    use core::arch::wasm32::*;

    #[derive(Clone, Copy)]
    pub struct Simd(v128, v128);

    macro_rules! on_both_halves {
        ($method:ident $instruction:ident) => {
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self($instruction(self.0, other.0), $instruction(self.1, other.1))
            }
        };
    }

    macro_rules! operators {
        ($($name:ident $method:ident $instruction:ident),*) => {$(
            impl $name for Simd {
                type Output = Self;
                on_both_halves!($method $instruction);
            }
        )*};
    }
    operators!(Add add f32x4_add, Sub sub f32x4_sub, Mul mul f32x4_mul, Div div f32x4_div);

    impl Lanes for Simd {
        on_both_halves!(min f32x4_pmin);
        on_both_halves!(max f32x4_pmax);

        #[inline(always)]
        fn of(row: &Row) -> Self {
            let [low, high] = cast(*row);
            Self(low, high)
        }

        #[inline(always)]
        fn splat(value: f32) -> Self {
            Self(f32x4_splat(value), f32x4_splat(value))
        }

        #[inline(always)]
        fn row(self) -> Row {
            cast([self.0, self.1])
        }

        #[inline(always)]
        fn nearest(self) -> Self {
            Self(f32x4_nearest(self.0), f32x4_nearest(self.1))
        }

        #[inline(always)]
        fn if_greater(left: Self, right: Self, then: Self, otherwise: Self) -> Self {
            Self(
                v128_bitselect(then.0, otherwise.0, f32x4_gt(left.0, right.0)),
                v128_bitselect(then.1, otherwise.1, f32x4_gt(left.1, right.1)),
            )
        }
    }
}
