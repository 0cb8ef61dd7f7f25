//! Chooses one option for each weight, to lose least within a size: a knapsack problem.

/// Bounds the time and memory for all weights together.
const MAX_STATES: usize = 1 << 21;
const MAX_STATES_PER_WEIGHT: usize = 1 << 13;

#[derive(Clone, Copy)]
pub struct Cost {
    /// Beyond those of the weight's smallest option, which has 0.
    pub bytes: u64,
    pub error: f64,
}

/// The index of each weight's option, with at most `room` bytes in all.
///
/// It adds one weight at a time, and of the partial solutions of nearly one size keeps the best. Sizes stay
/// exact, so the result always fits. The largest weights go first, while few solutions have been merged.
pub fn choose(weights: &[Vec<Cost>], room: u64) -> Vec<usize> {
    let largest = |options: &[Cost]| options.iter().map(|option| option.bytes).fold(0, u64::max);
    let mut order: Vec<_> =
        (0..).zip(weights).map(|(index, options)| [!largest(options), index, 0]).collect();
    order.sort_unstable();
    let count = (MAX_STATES / weights.len().max(1)).clamp(2, MAX_STATES_PER_WEIGHT);
    let bucket_bytes = room / count as u64 + 1;

    let (mut states, mut trail) = (vec![Some(Cost { bytes: 0, error: 0.0 })], Vec::new());
    for &[_, index, _] in &order {
        let (mut next, mut came_from) = (vec![None::<Cost>; count], vec![(0u16, 0u8); count]);
        for (from, state) in (0..).zip(&states).filter_map(|(from, state)| Some((from, (*state)?))) {
            for (option, cost) in (0..).zip(&weights[index as usize]) {
                let sum = Cost { bytes: state.bytes + cost.bytes, error: state.error + cost.error };
                let bucket = (sum.bytes / bucket_bytes) as usize;
                if sum.bytes <= room && next[bucket].is_none_or(|known| sum.error < known.error) {
                    (next[bucket], came_from[bucket]) = (Some(sum), (from, option));
                }
            }
        }
        states = next;
        trail.push(came_from);
    }

    let error = |bucket: usize| states[bucket].map_or(f64::INFINITY, |state| state.error);
    let mut bucket =
        (0..states.len()).fold(0, |best, bucket| if error(bucket) < error(best) { bucket } else { best });
    let mut chosen = vec![0; weights.len()];
    for (&[_, index, _], came_from) in order.iter().zip(&trail).rev() {
        let (from, option) = came_from[bucket];
        (bucket, chosen[index as usize]) = (from.into(), option.into());
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    fn least_error(weights: &[Vec<Cost>], room: u64) -> f64 {
        let [first, rest @ ..] = weights else { return 0.0 };
        let errors = first
            .iter()
            .filter_map(|cost| Some(cost.error + least_error(rest, room.checked_sub(cost.bytes)?)));
        errors.fold(f64::INFINITY, f64::min)
    }

    #[test]
    fn loses_as_little_as_trying_every_combination() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..100 {
            let weight = |rng: &mut Rng| {
                let (size, energy) = (rng.u64(100..1_000_000), rng.f64());
                [(0, 1e-2), (3, 1e-4), (11, 4e-8), (27, 0.0)]
                    .map(|(eighths, noise)| Cost { bytes: size * eighths / 8, error: energy * noise })
                    .to_vec()
            };
            let weights: Vec<_> = (0..6).map(|_| weight(&mut rng)).collect();
            let room = rng.u64(..8_000_000);
            let chosen =
                || choose(&weights, room).into_iter().zip(&weights).map(|(option, weight)| weight[option]);
            assert!(chosen().map(|cost| cost.bytes).sum::<u64>() <= room);
            assert!(chosen().map(|cost| cost.error).sum::<f64>() <= 1.001 * least_error(&weights, room));
        }
    }
}
