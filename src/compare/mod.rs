//! Compares two models: finds each tensor's partner, and measures the pair.

mod by_values;
mod fingerprint;
mod fused;
mod groups;
mod member;
pub mod names;
mod nearest;
pub mod pair;
mod pairing;
pub mod summary;

use crate::analysis::alignment::Alignment;
use crate::analysis::distance::Figures;
use crate::base::encoding::Encoded;
use crate::base::error::{Error, Result, survivable};
use crate::base::task::Task;
use crate::catalog::TENSORS_PER_STEP;
use crate::decode::selection::{Selection, SlicePart};
use crate::load::OpenModel;
use crate::load::values::Loader;
use by_values::orient;
use fingerprint::Cut;
use groups::Keyed;
use member::members;
use pair::Pair;
use pairing::{Doubt, Match, Pairing};
use summary::{Summary, Totals};

/// A square pair that measures worse than this may be the wrong way round.
const SUSPECT_DB: f64 = 12.0;

/// What showed that two tensors belong together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Encoded)]
#[non_exhaustive]
pub enum MatchedBy {
    /// Their names.
    Name,
    /// Their places in the graph.
    Graph,
    /// Their values.
    Values,
    /// The caller said so.
    Caller,
}

/// A pair, and how far apart its two sides are.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Measured {
    /// The two tensors.
    pub pair: Pair,
    /// How they were found.
    pub matched_by: MatchedBy,
    /// How far apart they are.
    pub figures: Figures,
}

/// What comparing two models found.
#[derive(Debug, Default, Encoded)]
#[non_exhaustive]
pub struct Comparison {
    /// Whole and partial ones, worst first: by non-finite mismatches, most first, then by SQNR, lowest first.
    pub pairs: Vec<Measured>,
    /// Pairs without figures, and why.
    pub unmeasured: Vec<(Pair, Error)>,
    /// The ids of the reference's tensors without a partner.
    pub only_in_reference: Vec<usize>,
    /// The same for the candidate.
    pub only_in_candidate: Vec<usize>,
    /// The totals.
    pub summary: Summary,
}

#[derive(Default, Encoded)]
pub struct Options {
    /// The tensors of the reference to leave out.
    pub excluded: Vec<usize>,
    pub pairs: Vec<GivenPair>,
}

#[derive(Encoded)]
pub struct GivenPair {
    pub reference: usize,
    pub candidate: usize,
    /// `None` leaves it to the shapes and the values.
    pub transposed: Option<bool>,
}

async fn find_pairs(task: Task<'_>, loaders: &mut [Loader; 2], given: &[GivenPair]) -> Result<Pairing> {
    let mut pairing =
        Pairing::new([members(task, loaders[0].catalog).await?, members(task, loaders[1].catalog).await?]);
    for &GivenPair { reference, candidate, transposed } in given {
        let (ids, by) = ([reference, candidate], MatchedBy::Caller);
        let pair = match (transposed, pairing.whole(ids, by)) {
            (None, Some(pair)) => pair,
            _ => {
                let [mine, theirs] =
                    [0, 1].map(|side| Selection::whole(&pairing.members[side][ids[side]].shape));
                let transposed = transposed.unwrap_or(false);
                Alignment::new([&mine, &theirs], transposed)?;
                Match { ids, cuts: [None; 2], transposed, by, doubt: Doubt::None }
            }
        };
        pairing.add(pair);
    }
    pairing.match_names();
    pairing.match_values(task, loaders).await?;
    pairing.accept_hints(false);
    pairing.match_leftovers();
    Ok(pairing)
}

impl Match {
    fn pair(&self) -> Pair {
        let range =
            |start: u64, stop: u64| SlicePart::Range { start: start as i64, stop: stop as i64, step: 1 };
        let slice = |cut: Option<Cut>| {
            let Some(Cut { axis, start, length }) = cut else { return Vec::new() };
            let mut slice = vec![range(0, i64::MAX as u64); axis + 1];
            slice[axis] = range(start, start + length);
            slice
        };
        let slices =
            self.cuts.iter().any(Option::is_some).then(|| (slice(self.cuts[0]), slice(self.cuts[1])));
        Pair { reference: self.ids[0], candidate: self.ids[1], transposed: self.transposed, slices }
    }

    /// How many values of each side it covers.
    fn count(&self, pairing: &Pairing) -> u64 {
        let whole = usize::from(self.cuts[0].is_some());
        pairing.members[whole][self.ids[whole]].count()
    }
}

pub async fn compare(task: Task<'_>, models: [OpenModel; 2], options: Options) -> Result<Comparison> {
    let (host, quiet, mut loaders) = (task.host(), task.part(0.0, 0.0), models.map(Loader::new));
    let mut pairing = find_pairs(quiet, &mut loaders, &options.pairs).await?;

    // A candidate's tensor is left out with its partners.
    let mut included =
        [vec![true; pairing.members[0].len()], pairing.partners[1].iter().map(Option::is_none).collect()];
    options.excluded.iter().for_each(|&id| included[0][id] = false);
    let mut order: Vec<Keyed> = Vec::new();
    for (index, pair) in (0..).zip(&pairing.matches) {
        if included[0][pair.ids[0]] {
            included[1][pair.ids[1]] = true;
            order.push([pair.ids[0] as u64, index, pair.count(&pairing)]);
        }
    }
    order.sort_unstable();

    // All that reads a little comes before the long run is announced.
    for pair in
        pairing.matches.iter_mut().filter(|pair| pair.doubt == Doubt::Unoriented && included[0][pair.ids[0]])
    {
        orient(quiet, &mut loaders, pair).await?;
    }
    let mut total = 0u64;
    for (i, &[_, index, count]) in order.iter().enumerate() {
        if i % TENSORS_PER_STEP == 0 {
            quiet.pause().await?;
        }
        total = total.saturating_add(count + 1);
        let Match { ids, cuts, .. } = pairing.matches[index as usize];
        for side in (0..2).filter(|&side| cuts[side].is_none()) {
            if let Ok(weight) = loaders[side].catalog.entry(host, ids[side])?.weight(ids[side], false) {
                loaders[side].expect(task, &weight).await?;
            }
        }
    }

    let (mut comparison, mut done) = (Comparison::default(), 0);
    let (mut totals, mut is_listed) =
        (Totals::new(pairing.members[0].len()), included.each_ref().map(|side| vec![false; side.len()]));
    for [_, index, count] in order {
        let (task, mut found) =
            (task.next_part(&mut done, count + 1, total), pairing.matches[index as usize]);
        task.pause().await?;
        let measured = loop {
            let measured = survivable(found.pair().measure(task, &mut loaders).await)?;
            host.free_arrays();
            let is_poor = measured.as_ref().is_ok_and(|figures| figures.sqnr_db < SUSPECT_DB);
            if is_poor && found.doubt == Doubt::Flat {
                break None;
            }
            if !(is_poor
                && found.doubt == Doubt::Orientation
                && orient(quiet, &mut loaders, &mut found).await?)
            {
                break Some(measured);
            }
        };
        match measured {
            None => continue,
            Some(Err(error)) => comparison.unmeasured.push((found.pair(), error)),
            Some(Ok(figures)) => {
                if pairing.members[0][found.ids[0]].is_weight() {
                    totals.add(found.ids[0], count, &figures);
                }
                comparison.pairs.push(Measured { pair: found.pair(), matched_by: found.by, figures });
            }
        }
        (is_listed[0][found.ids[0]], is_listed[1][found.ids[1]]) = (true, true);
    }
    let alone = |side: usize| {
        let is_alone = |&id: &usize| {
            included[side][id] && !is_listed[side][id] && !pairing.members[side][id].is_parameter
        };
        (0..included[side].len()).filter(is_alone).collect()
    };
    Ok(Comparison {
        pairs: worst_first(&comparison.pairs),
        only_in_reference: alone(0),
        only_in_candidate: alone(1),
        summary: totals.summary(&pairing.members, &included),
        ..comparison
    })
}

fn worst_first(pairs: &[Measured]) -> Vec<Measured> {
    // With the bits of negative numbers flipped, floats sort as integers.
    let ascending = |value: f64| if value < 0.0 { !value.to_bits() } else { value.to_bits() | 1 << 63 };
    let key = |(index, Measured { figures, .. }): (u64, &Measured)| {
        [!figures.non_finite_mismatches, ascending(figures.sqnr_db), index]
    };
    let mut keys: Vec<Keyed> = (0..).zip(pairs).map(key).collect();
    keys.sort_unstable();
    keys.iter().map(|&[.., index]| pairs[index as usize].clone()).collect()
}
