//! Says which way round each square pair is. A square weight that is turned is a fault to be found, so its own
//! values are asked last.
//!
//! Two graphs state it. A checkpoint has no graph, but its oblong weights show whether it stores `[out, in]`, as
//! PyTorch's Linear does, or `[in, out]`, as GPT-2's Conv1D does. The square ones beside them must follow.

use super::{Match, Orientation, Pairing};
use crate::base::error::Result;
use crate::base::task::Task;
use crate::base::text::mix;
use crate::catalog::clues::Usage;
use crate::compare::fingerprint::{Wanted, probe};
use crate::compare::groups::{Groups, indices};
use crate::compare::names::{Path, key_of};
use crate::compare::profile::Profile;
use crate::compare::shapes::{is_matrix, squeezed};
use crate::compare::sides::{Side, Sides};
use crate::load::values::Loader;

/// Whether its consumer takes its last two axes as `[out, in]`, or else as the other way round from how they lie.
fn is_flipped(tensor: &Profile) -> bool {
    let is_out_first = |usage| matches!(usage, Usage::Kernel | Usage::Lstm | Usage::Gru);
    tensor.clues.consumer.is_some_and(|consumer| consumer.is_transposed != is_out_first(consumer.usage))
}

/// One pair, as its siblings are compared with it.
struct Sibling<'a> {
    usages: Sides<Option<Usage>>,
    /// Of the side without a graph.
    path: Path<'a>,
    /// The same for the pairs that one convention covers.
    key: u64,
    /// Whether the pair is transposed if a checkpoint stores `[in, out]`, or two graphs agree.
    by_consumers: bool,
}

impl Sibling<'_> {
    /// What the graphs say, if both do.
    fn stated(&self) -> Option<bool> {
        let (mine, theirs) = self.usages.reference.zip(self.usages.candidate)?;
        (mine == theirs || mine.is_matrix() && theirs.is_matrix()).then_some(self.by_consumers)
    }

    /// Whether it is a checkpoint's `weight` against a matrix product, where `[out, in]` is by far the most common.
    fn is_pytorch_linear(&self) -> bool {
        matches!(
            self.usages,
            Sides { reference: None, candidate: Some(Usage::Linear) }
                | Sides { reference: Some(Usage::Linear), candidate: None }
        ) && self.path.leaf() == "weight"
            && !self.path.module_word().starts_with("c_")
    }
}

impl<'a> Pairing<'a> {
    fn sibling(&self, found: &Match) -> Sibling<'a> {
        let both = found.profiles(self.profiles);
        let usages = Sides::from_fn(|side| both[side].usage());
        let path = if usages.reference.is_some() && usages.candidate.is_none() {
            both.candidate
        } else {
            both.reference
        }
        .path();
        let rank = squeezed(&found.pieces.reference.shape(&self.profiles.reference)).len();
        let kinds = Side::BOTH.map(|side| usages[side].map_or(0, |usage| usage as u64 + 1));
        // The parts of one tensor all lie the same way.
        let is_fused = found.pieces.candidate.cut.is_some() && usages.candidate.is_none();
        let leaf = if is_fused { both.candidate.path().leaf() } else { path.leaf() };
        let key = mix(mix(kinds[0], kinds[1]), mix(rank as u64, key_of(&[leaf])));
        Sibling { usages, path, key, by_consumers: is_flipped(both.reference) != is_flipped(both.candidate) }
    }

    /// Whether an oriented pair goes against its consumers: for a checkpoint, whether that stores `[out, in]`.
    fn convention(&self, found: &Match) -> bool {
        found.orientation.is_transposed() != self.sibling(found).by_consumers
    }

    /// For each module, an oblong pair in it of each convention that occurs there.
    fn oblong_examples(&self) -> Groups {
        let (mut examples, mut seen) = (Groups::default(), Groups::default());
        for (index, found) in self.matches.iter().enumerate() {
            let is_oblong = |side: Side| is_matrix(&found.pieces[side].shape(&self.profiles[side]));
            if found.orientation != Orientation::Open && !found.is_tentative && Side::both(is_oblong) {
                let (sibling, convention) = (self.sibling(found), self.convention(found));
                for key in sibling.path.ancestors().into_iter().map(|module| mix(sibling.key, module)) {
                    if !seen.has(mix(key, convention.into())) {
                        seen.add(mix(key, convention.into()), index);
                        examples.add(key, index);
                    }
                }
            }
        }
        examples
    }

    /// What graphs, siblings or the kind of a pair say. `None` leaves it to values.
    fn without_values(&self, found: &Match, examples: &Groups) -> Option<bool> {
        let sibling = self.sibling(found);
        if let Some(stated) = sibling.stated() {
            return Some(stated);
        }
        let nearest =
            sibling.path.ancestors().into_iter().rev().map(|module| examples.get(mix(sibling.key, module)));
        match nearest.into_iter().find(|examples| !examples.is_empty()) {
            Some(&[example]) => {
                let (example, convention) = (&self.matches[example], self.convention(&self.matches[example]));
                // A head on top of GPT-2's blocks is a Linear, although theirs are not.
                let is_head = sibling.is_pytorch_linear()
                    && sibling.path.block().is_none()
                    && self.sibling(example).path.block().is_some();
                (convention || !is_head).then_some(convention != sibling.by_consumers)
            }
            Some(_) => None,
            None => {
                let used = sibling.usages.reference.xor(sibling.usages.candidate);
                let is_one_kind =
                    sibling.usages.reference.or(sibling.usages.candidate).is_none() && found.is_whole();
                // Kernels and tables are stored as they are used.
                let is_as_used = used.is_some_and(|usage| !matches!(usage, Usage::Linear | Usage::Other));
                let both = found.profiles(self.profiles);
                let is_turned_on_the_way =
                    |side| both[side].clues.consumer.is_some_and(|consumer| consumer.is_transposed);
                (is_one_kind || is_as_used).then(|| Side::either(is_turned_on_the_way))
            }
        }
    }

    /// Whether the values say that a pair is transposed.
    async fn ask_values(
        &self,
        task: Task<'_>,
        loaders: &mut Sides<Loader>,
        found: &Match,
    ) -> Result<Option<bool>> {
        let mut probes = Vec::new();
        for side in Side::BOTH {
            let wanted = Wanted::piece(&found.pieces[side], &self.profiles[side]);
            probes.extend(probe(task, &mut loaders[side], &[wanted]).await?);
        }
        Ok(if let [mine, theirs] = &probes[..] { mine.print.is_turned(&theirs.print) } else { None })
    }

    pub(super) async fn orient(&mut self, task: Task<'_>, loaders: &mut Sides<Loader>) -> Result<()> {
        let open = indices(&self.matches, |_, found| {
            found.orientation == Orientation::Open && found.profiles(self.profiles).reference.is_included
        });
        let examples = if open.is_empty() { Groups::default() } else { self.oblong_examples() };
        let mut undecided = Groups::default();
        for index in open {
            let (found, sibling) = (&self.matches[index], self.sibling(&self.matches[index]));
            match self.without_values(found, &examples) {
                Some(is_transposed) => self.matches[index].orientation = Orientation::known(is_transposed),
                // In a model of two conventions, only the same layer of each block must agree.
                None if examples.has(mix(sibling.key, 0)) => {
                    undecided.add(mix(sibling.key, sibling.path.template()), index)
                }
                None => undecided.add(sibling.key, index),
            }
        }
        for siblings in undecided.all() {
            let mut votes = 0i64;
            for found in siblings.iter().map(|&index| &self.matches[index]) {
                let is_transposed = self.ask_values(task, loaders, found).await?;
                votes += is_transposed.map_or(0, |is_transposed| {
                    if is_transposed != self.sibling(found).by_consumers { 1 } else { -1 }
                });
            }
            for &index in siblings {
                let sibling = self.sibling(&self.matches[index]);
                let convention = votes > 0 || votes == 0 && sibling.is_pytorch_linear();
                let is_transposed = convention != sibling.by_consumers;
                let is_doubtful =
                    !convention && sibling.is_pytorch_linear() && !examples.has(mix(sibling.key, 0));
                self.matches[index].orientation = if is_doubtful {
                    Orientation::Doubtful { is_transposed }
                } else {
                    Orientation::known(is_transposed)
                };
            }
        }
        Ok(())
    }
}
