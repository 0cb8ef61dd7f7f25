//! Pairs the tensors of two models, through quantizers' renaming and transposing.

use crate::base::error::Result;
use crate::base::host::Host;
use crate::base::text::Interner;
use crate::catalog::Catalog;
use crate::catalog::entry::Layout;

/// What pairing needs to know of a tensor.
pub struct Member {
    name: String,
    scope: u64,
    /// That of the real values.
    shape: Vec<u64>,
    layout: Layout,
    is_gemm_transposed: bool,
    /// Whether it is a scale, zero point or group index of some weight.
    is_parameter: bool,
}

#[derive(Default)]
pub struct Pairing {
    /// A reference id, a candidate id, and whether the candidate is transposed.
    pub pairs: Vec<(usize, usize, bool)>,
    pub only_in_reference: Vec<usize>,
    pub only_in_candidate: Vec<usize>,
}

pub fn members(host: &dyn Host, catalog: Catalog) -> Result<Vec<Member>> {
    let (mut members, mut parameters) = (Vec::new(), Vec::new());
    for id in 0..catalog.count {
        let entry = catalog.entry(host, id)?;
        if let Some(quantized) = &entry.quantized {
            let sides = quantized.checks.iter().flat_map(|check| [&check.sides.0, &check.sides.1]);
            parameters.extend(
                sides
                    .chain([&quantized.weight])
                    .flat_map(|weight| weight.tensors())
                    .filter(|&other| other != id),
            );
        }
        members.push(Member {
            shape: entry.info.real_shape(),
            name: if entry.info.name.is_empty() {
                format!("\0{}", entry.clues.holder)
            } else {
                entry.info.name
            },
            scope: entry.clues.path,
            layout: entry.clues.layout,
            is_gemm_transposed: entry.clues.is_gemm_transposed,
            is_parameter: false,
        });
    }
    parameters.into_iter().for_each(|id| members[id].is_parameter = true);
    Ok(members)
}

fn without_digits(name: &str) -> Option<&str> {
    Some(name.trim_end_matches(|c: char| c.is_ascii_digit())).filter(|stem| stem.len() < name.len())
}

/// Removes `_quantized`, `_Bnb4`, `_DQ_Q4`, `_Q4`, `_Q4G32` and the like.
fn without_quantizer_suffix(name: &str) -> Option<&str> {
    name.strip_suffix("_quantized").or_else(|| name.strip_suffix("_Bnb4")).or_else(|| {
        let stem = without_digits(name)?;
        let stem = stem.strip_suffix('G').map_or(Some(stem), without_digits)?.strip_suffix("_Q")?;
        Some(stem.strip_suffix("_DQ").unwrap_or(stem))
    })
}

/// The names that a tensor's original may have had, most likely first.
fn aliases(name: &str) -> [Option<&str>; 3] {
    let stem = without_quantizer_suffix(name);
    let root =
        stem.unwrap_or(name).strip_suffix("_Transposed").or_else(|| without_digits(stem?)?.strip_suffix('_'));
    [Some(name), stem, root]
}

impl Member {
    /// Whether its last two axes are swapped against those of the float model it came from.
    fn is_turned(&self, other: &Member) -> bool {
        let is_renamed = aliases(&self.name).iter().flatten().any(|name| name.ends_with("_Transposed"));
        match self.layout {
            Layout::Original => is_renamed,
            Layout::MatMul => is_renamed || other.is_gemm_transposed,
            Layout::OutputsFirst => !other.is_gemm_transposed,
            Layout::Swapped => true,
        }
    }

    /// Whether `candidate` is this tensor transposed; `None` if its shape fits neither way.
    fn transposition(&self, candidate: &Member) -> Option<bool> {
        let is_packed = [self, candidate].iter().any(|member| member.layout == Layout::OutputsFirst);
        let [mine, theirs] = [self, candidate].map(|member| {
            let leading = &member.shape[..member.shape.len().saturating_sub(2)];
            if is_packed && leading.iter().all(|&size| size == 1) {
                &member.shape[leading.len()..]
            } else {
                &member.shape[..]
            }
        });
        let fits_swapped = match (mine, theirs) {
            ([lead @ .., a, b], [other_lead @ .., c, d]) => lead == other_lead && a == d && b == c,
            _ => false,
        };
        match (mine == theirs, fits_swapped, self.is_turned(candidate) != candidate.is_turned(self)) {
            (_, true, true) => Some(true),
            (true, _, _) => Some(false),
            (false, true, false) if mine.len() == 2 => Some(true),
            _ => None,
        }
    }
}

/// The reference's tensors by key. Where a key repeats, they are handed out in order.
#[derive(Default)]
struct Index {
    keys: Interner,
    queues: Vec<(Vec<usize>, usize)>,
}

/// A key in one scope and the same key in any, for a name as it stands or for one of its stems.
fn keys(name: &str, path: u64, is_stem: bool) -> [String; 2] {
    [format!("{is_stem}/{path}/{name}"), format!("{is_stem}//{name}")]
}

impl Index {
    fn add(&mut self, key: &str, id: usize) {
        let queue = self.keys.id(key.as_bytes());
        self.queues.resize_with(self.queues.len().max(queue + 1), Default::default);
        self.queues[queue].0.push(id);
    }

    /// The last one serves again, since a quantizer may make several copies of one weight.
    fn take(&mut self, key: &str) -> Option<usize> {
        let (ids, taken) = &mut self.queues[self.keys.get(key.as_bytes())?];
        *taken += 1;
        Some(ids[ids.len().min(*taken) - 1])
    }
}

pub fn pair(reference: &[Member], candidate: &[Member]) -> Pairing {
    let mut index = Index::default();
    for (id, member) in reference.iter().enumerate() {
        for (i, name) in aliases(&member.name).into_iter().flatten().enumerate() {
            keys(name, member.scope, i > 0).iter().for_each(|key| index.add(key, id));
        }
    }

    let (mut pairing, mut is_paired) = (Pairing::default(), vec![false; reference.len()]);
    for (id, member) in candidate.iter().enumerate() {
        let mut find = |is_stem| {
            let names = aliases(&member.name).into_iter().flatten();
            names.flat_map(|name| keys(name, member.scope, is_stem)).find_map(|key| index.take(&key))
        };
        // A scale or zero point is measured as part of its weight.
        let partner = find(false)
            .or_else(|| find(true))
            .filter(|&i| !(member.is_parameter && reference[i].is_parameter));
        match partner.and_then(|i| Some((i, reference[i].transposition(member)?))) {
            Some((partner, transposed)) => {
                is_paired[partner] = true;
                pairing.pairs.push((partner, id, transposed));
            }
            None if member.is_parameter => {}
            None => pairing.only_in_candidate.push(id),
        }
    }
    pairing.only_in_reference =
        (0..is_paired.len()).filter(|&i| !is_paired[i] && !reference[i].is_parameter).collect();
    pairing
}
