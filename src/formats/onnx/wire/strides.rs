//! Predicts where the records after the next weights start.
//!
//! A stride is the distance from the end of one weight to the end of the next. Layers repeat, so after the
//! strides 576, 576, 2304, 576, 576, 2304, 576, 576 the next is most likely 2304, and then 576.

/// How many strides are remembered.
const HISTORY: usize = 32;
/// Names and biases differ from layer to layer, so distances this close count as the same.
const TOLERANCE: u64 = 4 << 10;
/// How much more a stride counts for each of the two before it that match the present ones.
const MATCH_WEIGHT: f32 = 16.0;
/// How much more a stride counts than the one before it.
const RECENCY_WEIGHT: f32 = 1.2;
const LEAST_CHANCE: f32 = 0.02;

#[derive(Default)]
pub struct Strides(Vec<u64>);

/// A place where the scan may arrive, and the last two strides on the way there.
#[derive(Clone, Copy)]
struct Candidate {
    offset: u64,
    chance: f32,
    before: [u64; 2],
}

fn is_near(a: u64, b: u64) -> bool {
    a.abs_diff(b) <= TOLERANCE
}

impl Strides {
    pub fn push(&mut self, stride: u64) {
        if self.0.len() == HISTORY {
            self.0.remove(0);
        }
        self.0.push(stride);
    }

    /// The two strides before the one at `index`, the nearer one first.
    fn before(&self, index: usize) -> [u64; 2] {
        [1, 2].map(|back| self.0.get(index.wrapping_sub(back)).copied().unwrap_or(0))
    }

    /// Adds where each remembered stride would lead from a place.
    fn extend(&self, from: Candidate, candidates: &mut Vec<Candidate>) {
        let (mut weights, mut recency, mut total) = ([0.0; HISTORY], 1.0, 0.0);
        for (index, weight) in weights.iter_mut().enumerate().take(self.0.len()) {
            recency *= RECENCY_WEIGHT;
            *weight = recency;
            for (past, present) in self.before(index).into_iter().zip(from.before) {
                if !is_near(past, present) {
                    break;
                }
                *weight *= MATCH_WEIGHT;
            }
            total += *weight;
        }
        for (&stride, weight) in self.0.iter().zip(weights) {
            let (offset, chance) = (from.offset.saturating_add(stride), from.chance * weight / total);
            if chance < LEAST_CHANCE {
                continue;
            }
            match candidates.iter_mut().find(|known| is_near(known.offset, offset)) {
                Some(known) => known.chance += chance,
                None => candidates.push(Candidate { offset, chance, before: [stride, from.before[0]] }),
            }
        }
    }

    /// Where weights may end after the one that ended at `offset`, the most likely first.
    pub fn predict(&self, offset: u64) -> impl Iterator<Item = u64> {
        let mut last = Candidate { offset, chance: 1.0, before: self.before(self.0.len()) };
        let mut candidates = Vec::new();
        std::iter::from_fn(move || {
            self.extend(last, &mut candidates);
            let best = (0..candidates.len()).reduce(|best, next| {
                if candidates[next].chance > candidates[best].chance { next } else { best }
            })?;
            last = candidates.swap_remove(best);
            Some(last.offset)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn predicted(history: &[u64], count: usize) -> Vec<u64> {
        let mut strides = Strides::default();
        history.iter().for_each(|&stride| strides.push(stride << 10));
        strides.predict(0).take(count).map(|offset| offset >> 10).collect()
    }

    #[test]
    fn nothing_is_predicted_from_nothing() {
        assert!(predicted(&[], 3).is_empty());
    }

    #[test]
    fn a_pattern_is_continued_from_where_it_stands() {
        assert_eq!(predicted(&[100, 100, 900, 100, 100, 900, 100, 100], 4), [900, 1000, 1100, 2000]);
    }

    #[test]
    fn a_new_pattern_displaces_an_old_one() {
        assert_eq!(predicted(&[[500; 40].as_slice(), &[70; 3]].concat(), 2), [70, 140]);
    }
}
