//! Partners for ruined weights, which resemble nothing, in models that are mostly paired.

use super::Pairing;
use super::by_names::Repeats;
use crate::base::collect::CollectVec;
use crate::compare::groups::{indices, sort};
use crate::compare::profile::Profile;
use crate::compare::sides::{Side, Sides};

impl Pairing<'_> {
    /// For each weight, a key for the nearest paired weight before or after it in its graph.
    fn neighbours(&self, side: Side, is_after: bool) -> Vec<Option<u64>> {
        let tensors = &self.profiles[side];
        let place = |id: usize| tensors[id].clues.consumer.map(|consumer| (consumer.node, consumer.input));
        let mut order = indices(tensors, |id, tensor| tensor.is_weight() && place(id).is_some());
        sort(&mut order, &|a, b| if is_after { place(b).cmp(&place(a)) } else { place(a).cmp(&place(b)) });
        let (mut keys, mut anchor) = (vec![None; tensors.len()], usize::MAX);
        for id in order {
            anchor = self.partners[side][id]
                .map_or(anchor, |partner| if side == Side::Reference { id } else { partner });
            keys[id] = Some(anchor as u64);
        }
        keys
    }

    /// A weight that is left may have the outline of its name, or its neighbours, in common with another.
    pub(super) fn match_leftovers(&mut self) {
        let is_mostly_paired = |side: Side| {
            2 * self.free_weights(side).count()
                <= self.profiles[side].iter().filter(|tensor| tensor.is_weight()).count()
        };
        if !Side::either(is_mostly_paired) {
            return;
        }
        let outline = |tensor: &Profile| {
            (tensor.is_weight() && tensor.clues.has_label).then(|| tensor.path().outline())
        };
        self.add_if_free(self.sharing(&self.group_both(&outline), Repeats::IfBalanced));
        for is_after in [false, true] {
            let groups = Sides::from_fn(|side| {
                let keys = self.neighbours(side, is_after);
                self.group(side, &|id, _| keys[id].into_iter().collect_vec())
            });
            let mut found = self.sharing(&groups, Repeats::IfBalanced);
            // Two that have names of their own are two layers.
            found.retain(|found| Side::either(|side| !found.profiles(self.profiles)[side].clues.has_label));
            self.add_if_free(found);
        }
    }
}
