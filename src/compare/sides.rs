//! One of something for each of the two models.

use std::ops::{Index, IndexMut};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    Reference,
    Candidate,
}

impl Side {
    pub const BOTH: [Self; 2] = [Self::Reference, Self::Candidate];

    pub fn both(test: impl Fn(Self) -> bool) -> bool {
        test(Self::Reference) && test(Self::Candidate)
    }

    pub fn either(test: impl Fn(Self) -> bool) -> bool {
        test(Self::Reference) || test(Self::Candidate)
    }

    pub fn other(self) -> Self {
        if self == Self::Reference { Self::Candidate } else { Self::Reference }
    }

    pub fn name(self) -> &'static str {
        if self == Self::Reference { "reference" } else { "candidate" }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sides<T> {
    pub reference: T,
    pub candidate: T,
}

impl<T> Sides<T> {
    pub fn from_fn(mut make: impl FnMut(Side) -> T) -> Self {
        Self { reference: make(Side::Reference), candidate: make(Side::Candidate) }
    }

    /// `own` on `side`, and `other` on the other side.
    pub fn with(side: Side, own: T, other: T) -> Self {
        match side {
            Side::Reference => Self { reference: own, candidate: other },
            Side::Candidate => Self { reference: other, candidate: own },
        }
    }
}

impl<T> Index<Side> for Sides<T> {
    type Output = T;

    fn index(&self, side: Side) -> &T {
        if side == Side::Reference { &self.reference } else { &self.candidate }
    }
}

impl<T> IndexMut<Side> for Sides<T> {
    fn index_mut(&mut self, side: Side) -> &mut T {
        if side == Side::Reference { &mut self.reference } else { &mut self.candidate }
    }
}
