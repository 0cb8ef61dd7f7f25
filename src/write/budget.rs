//! Chooses one option for each weight, to do least harm within a size: a knapsack problem.
//!
//! Taking the best gain per byte first is off by at most one step, which only matters where a step is large. So
//! the largest weights are searched in all their combinations, and the others fill what each of those leaves.

const SEARCHED_WEIGHTS: usize = 128;
/// Of the combinations whose sizes differ by less than this share of the room, the search keeps the best.
const BUCKETS: u64 = 1 << 13;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    /// Beyond those of the weight's smallest option, which has 0.
    pub bytes: u64,
    pub harm: f64,
}

impl Cost {
    fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, harm: self.harm + other.harm }
    }
}

/// A combination of the weights so far: an option for the last of them, and a combination of those before.
#[derive(Clone, Copy, Default)]
struct Combination {
    cost: Cost,
    option: u32,
    previous: u32,
}

/// After no weight, after the first, and so on: the best combination of each size, the smallest first.
fn search(weights: &[&[Cost]], room: u64) -> Vec<Vec<Combination>> {
    let (bucket_bytes, mut rounds) = (room / BUCKETS + 1, vec![vec![Combination::default()]]);
    for options in weights {
        let mut buckets = vec![None::<Combination>; BUCKETS as usize + 1];
        for (previous, known) in (0..).zip(&rounds[rounds.len() - 1]) {
            for (option, &cost) in (0..).zip(*options) {
                let cost = known.cost.plus(cost);
                // The smallest combination has a bucket of its own, so that one always fits.
                let bucket = cost.bytes.div_ceil(bucket_bytes) as usize;
                if cost.bytes <= room && buckets[bucket].is_none_or(|best| cost.harm < best.cost.harm) {
                    buckets[bucket] = Some(Combination { cost, option, previous });
                }
            }
        }
        let mut kept: Vec<_> = buckets.into_iter().flatten().collect();
        kept.dedup_by(|larger, smaller| larger.cost.harm >= smaller.cost.harm);
        rounds.push(kept);
    }
    rounds
}

/// A change of one weight to a larger option.
struct Upgrade {
    weight: usize,
    from: usize,
    to: usize,
    bytes: u64,
    gain: f64,
}

impl Upgrade {
    fn gain_per_byte(&self) -> f64 {
        self.gain / self.bytes as f64
    }
}

fn smallest(options: &[Cost]) -> usize {
    let order = |&a: &usize, &b: &usize| {
        options[a].bytes.cmp(&options[b].bytes).then(options[a].harm.total_cmp(&options[b].harm))
    };
    (0..options.len()).min_by(order).unwrap_or(0)
}

/// The best gain per byte first. Those of one weight stay in their order, since each gains less than the last.
fn upgrades(weights: &[&[Cost]]) -> Vec<Upgrade> {
    let mut upgrades = Vec::new();
    for (weight, options) in weights.iter().enumerate() {
        let best_from = |from: usize| {
            let now: Cost = options[from];
            let better =
                (0..options.len()).filter(|&to| options[to].bytes > now.bytes && options[to].harm < now.harm);
            let steps = better.map(|to| Upgrade {
                weight,
                from,
                to,
                bytes: options[to].bytes - now.bytes,
                gain: now.harm - options[to].harm,
            });
            steps.max_by(|a, b| a.gain_per_byte().total_cmp(&b.gain_per_byte()))
        };
        upgrades.extend(std::iter::successors(best_from(smallest(options)), |last| best_from(last.to)));
    }
    upgrades.sort_by(|a, b| b.gain_per_byte().total_cmp(&a.gain_per_byte()));
    upgrades
}

/// The index of each weight's option, with at most `room` bytes in all.
pub fn choose(weights: &[Vec<Cost>], room: u64) -> Vec<usize> {
    // A weight that is small beside a bucket can waste a bucket in the search. So try without those too.
    let is_large =
        |options: &&Vec<Cost>| options.iter().any(|cost| cost.bytes > room / SEARCHED_WEIGHTS as u64);
    let [many, few] = [weights.len(), weights.iter().filter(is_large).count()]
        .map(|count| choose_searching(weights, room, count.min(SEARCHED_WEIGHTS)));
    let harm = |chosen: &[usize]| {
        weights.iter().zip(chosen).map(|(options, &index)| options[index].harm).sum::<f64>()
    };
    if harm(&few) < harm(&many) { few } else { many }
}

/// With a search over the `count` largest weights.
fn choose_searching(weights: &[Vec<Cost>], room: u64, count: usize) -> Vec<usize> {
    let mut order: Vec<usize> = (0..weights.len()).collect();
    order.sort_by_key(|&index| std::cmp::Reverse(weights[index].iter().map(|option| option.bytes).max()));
    let sorted: Vec<&[Cost]> = order.iter().map(|&index| &weights[index][..]).collect();
    let (large, small) = sorted.split_at(count);
    let (rounds, upgrades) = (search(large, room), upgrades(small));

    let mut totals = vec![Cost::default()];
    for upgrade in &upgrades {
        totals.push(totals[totals.len() - 1].plus(Cost { bytes: upgrade.bytes, harm: -upgrade.gain }));
    }
    let last = &rounds[large.len()];
    let harm = |index: usize| {
        let Cost { bytes, harm } = last[index].cost;
        harm + totals[totals.partition_point(|total| total.bytes <= room - bytes) - 1].harm
    };
    let mut index = (0..last.len()).min_by(|&a, &b| harm(a).total_cmp(&harm(b))).unwrap_or(0);

    let (mut left, mut chosen) =
        (room - last[index].cost.bytes, weights.iter().map(|options| smallest(options)).collect::<Vec<_>>());
    for (&weight, round) in order.iter().zip(&rounds[1..]).rev() {
        (chosen[weight], index) = (round[index].option as usize, round[index].previous as usize);
    }
    for upgrade in upgrades {
        let option = &mut chosen[order[large.len() + upgrade.weight]];
        if *option == upgrade.from && upgrade.bytes <= left {
            (*option, left) = (upgrade.to, left - upgrade.bytes);
        }
    }
    chosen
}

#[cfg(test)]
mod tests {
    use super::*;
    use fastrand::Rng;

    /// In int4, int8, float16 and float32.
    fn weight(size: u64, importance: f64) -> Vec<Cost> {
        [(0, 1e-2), (3, 1e-4), (11, 4e-8), (27, 0.0)]
            .map(|(eighths, noise)| Cost { bytes: size * eighths / 8, harm: importance * noise })
            .to_vec()
    }

    fn total(weights: &[Vec<Cost>], chosen: impl IntoIterator<Item = usize>) -> Cost {
        chosen
            .into_iter()
            .zip(weights)
            .map(|(option, weight)| weight[option])
            .fold(Cost::default(), Cost::plus)
    }

    fn least_harm(weights: &[Vec<Cost>], room: u64) -> f64 {
        let [first, rest @ ..] = weights else { return 0.0 };
        let harms =
            first.iter().filter_map(|cost| Some(cost.harm + least_harm(rest, room.checked_sub(cost.bytes)?)));
        harms.fold(f64::INFINITY, f64::min)
    }

    #[test]
    fn does_as_little_harm_as_trying_every_combination() {
        let mut rng = Rng::with_seed(1);
        for _ in 0..100 {
            let weights: Vec<_> = (0..6).map(|_| weight(rng.u64(100..1_000_000), rng.f64())).collect();
            let room = rng.u64(..8_000_000);
            let cost = total(&weights, choose(&weights, room));
            assert!(cost.bytes <= room && cost.harm <= 1.001 * least_harm(&weights, room));
        }
    }

    #[test]
    fn does_no_worse_than_one_format_for_very_many_weights() {
        let mut rng = Rng::with_seed(2);
        let mut weights: Vec<_> = (0..20_000).map(|_| weight(rng.u64(1000..2000), 1.0 + rng.f64())).collect();
        weights.push(weight(30_000_000, 100.0));
        for option in 0..4 {
            let uniform = total(&weights, std::iter::repeat(option));
            let room = uniform.bytes + uniform.bytes / 1000;
            let cost = total(&weights, choose(&weights, room));
            assert!(cost.bytes <= room && cost.harm <= 1.001 * uniform.harm + 1e-6, "option {option}");
        }
    }
}
