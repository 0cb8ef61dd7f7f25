//! Finds each tensor's partner.
//!
//! Names and places say which tensor this should be, and values say which it is. Where the two disagree, names
//! and places decide: the pair then measures badly, and the judge finds out whose values it holds. Values alone
//! decide only where nothing else speaks.

mod by_names;
mod by_values;
mod fused;
mod leftovers;
mod orientation;
pub mod renaming;

use super::MatchedBy;
use super::piece::Piece;
use super::profile::{Kind, Profile, Profiles};
use super::shapes::{Fit, fit};
use super::sides::{Side, Sides};
use crate::base::error::Result;
use crate::base::task::Task;
use crate::load::values::Loader;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Orientation {
    /// It is square, and nothing has said yet which way round.
    Open,
    Straight,
    Transposed,
    /// Only its values say which way round it is, and that is not what its name leads one to expect.
    Doubtful {
        is_transposed: bool,
    },
}

impl Orientation {
    pub fn known(is_transposed: bool) -> Self {
        if is_transposed { Self::Transposed } else { Self::Straight }
    }

    pub fn is_transposed(self) -> bool {
        matches!(self, Self::Transposed | Self::Doubtful { is_transposed: true })
    }
}

/// A pair, before it is measured.
#[derive(Clone, Copy)]
pub struct Match {
    pub pieces: Sides<Piece>,
    pub orientation: Orientation,
    pub by: MatchedBy,
    /// The evidence is weak, so it is no pair unless the two turn out to agree.
    pub is_tentative: bool,
    /// What the exporter did, where the choice of the pieces undoes it.
    pub conversion: Option<&'static str>,
}

impl Match {
    /// `None` if their shapes do not fit.
    pub fn new(profiles: &Profiles, pieces: Sides<Piece>, by: MatchedBy) -> Option<Self> {
        let shapes = Sides::from_fn(|side| pieces[side].shape(&profiles[side]));
        let orientation = match fit(&shapes.reference, &shapes.candidate)? {
            Fit::Straight => Orientation::Straight,
            Fit::Transposed => Orientation::Transposed,
            Fit::Square => Orientation::Open,
        };
        Some(Self { pieces, orientation, by, is_tentative: false, conversion: None })
    }

    pub fn of_whole(profiles: &Profiles, ids: Sides<usize>, by: MatchedBy) -> Option<Self> {
        Self::new(profiles, Sides::from_fn(|side| Piece::whole(ids[side])), by)
    }

    pub fn ids(&self) -> Sides<usize> {
        Sides::from_fn(|side| self.pieces[side].tensor)
    }

    pub fn profiles<'a>(&self, profiles: &'a Profiles) -> Sides<&'a Profile> {
        Sides::from_fn(|side| &profiles[side][self.pieces[side].tensor])
    }

    pub fn is_whole(&self) -> bool {
        self.pieces.reference.cut.is_none() && self.pieces.candidate.cut.is_none()
    }
}

pub struct Pairing<'a> {
    profiles: &'a Profiles,
    matches: Vec<Match>,
    /// The first partner of each tensor.
    partners: Sides<Vec<Option<usize>>>,
}

impl<'a> Pairing<'a> {
    pub fn new(profiles: &'a Profiles, matches: Vec<Match>) -> Self {
        let partners = Sides::from_fn(|side| vec![None; profiles[side].len()]);
        let mut pairing = Self { profiles, matches: Vec::new(), partners };
        matches.into_iter().for_each(|found| pairing.add(found));
        pairing
    }

    /// Adds every pair that can be found, from the strongest evidence down.
    pub async fn complete(mut self, task: Task<'_>, loaders: &mut Sides<Loader>) -> Result<Vec<Match>> {
        self.match_names();
        let ties = self.match_values(task, loaders).await?;
        self.match_parts(task, loaders).await?;
        self.follow_names();
        self.match_ties(ties);
        self.match_leftovers();
        self.orient(task, loaders).await?;
        Ok(self.matches)
    }

    fn add(&mut self, found: Match) {
        for side in Side::BOTH {
            self.partners[side][found.pieces[side].tensor].get_or_insert(found.pieces[side.other()].tensor);
        }
        self.matches.push(found);
    }

    fn is_free(&self, side: Side, id: usize) -> bool {
        self.partners[side][id].is_none() && self.profiles[side][id].kind != Kind::Parameter
    }

    fn are_free(&self, ids: Sides<usize>) -> bool {
        Side::both(|side| self.is_free(side, ids[side]))
    }

    fn free_weights(&self, side: Side) -> impl Iterator<Item = usize> {
        (0..self.profiles[side].len())
            .filter(move |&id| self.is_free(side, id) && self.profiles[side][id].is_weight())
    }
}
