//! Judges the weights without a partner, and those that have one for only a part of their values.
//!
//! The original is the reference, unless only the candidate is a checkpoint. An export may leave out whole modules
//! of it, but may neither add learned weights nor drop part of a layer.

use super::{Judge, about};
use crate::analysis::stats::Stats;
use crate::base::error::{Result, survivable};
use crate::base::text::{find_last, hash, list, shortened};
use crate::catalog::clues::{Usage, WEIGHT_WORDS};
use crate::compare::conversion::stats_of;
use crate::compare::fingerprint::probe_whole;
use crate::compare::groups::{Groups, indices};
use crate::compare::names::key_of;
use crate::compare::pairing::renaming::family_of;
use crate::compare::piece::Piece;
use crate::compare::profile::{Profile, has_graph, holds_mask};
use crate::compare::sides::{Side, Sides};
use crate::compare::verdict::{FindingKind, Outcome};

/// With [`WEIGHT_WORDS`], what the tensors of a standard layer are called.
const LAYER_WORDS: &[&str] =
    &["bias", "beta", "running_mean", "running_var", "moving_mean", "moving_variance"];
const ADAPTER_WORDS: &[&str] = &["lora", "adapter", "ia3"];
/// Fewer values without a name are a setting, such as the mean colour of images.
const FEWEST_LEARNED: u64 = 8;

/// How much of a tensor is in pairs.
#[derive(Clone, Copy, Default)]
struct Cover {
    count: u64,
    /// The sum of those values' squares.
    energy: f64,
}

/// The parts of the original that the other model has.
#[derive(Default)]
struct Kept {
    layers: Groups,
    modules: Groups,
    families: Groups,
    /// The layers that have a matrix, kept or not.
    with_matrix: Groups,
}

fn is_named_as_learned(tensor: &Profile) -> bool {
    let leaf = tensor.path().leaf();
    tensor.clues.has_name
        && (WEIGHT_WORDS.contains(&leaf) || LAYER_WORDS.contains(&leaf) || leaf.starts_with("bias_"))
}

fn is_learned(tensor: &Profile) -> bool {
    tensor.usage().is_some_and(Usage::is_learned) || is_named_as_learned(tensor)
}

/// Whether the model is the same without it: a bias of zeros, or a gain of ones.
fn changes_nothing(tensor: &Profile, stats: &Stats) -> bool {
    let is_gain = tensor.usage().filter(|usage| usage.is_learned()).map_or_else(
        || WEIGHT_WORDS.contains(&tensor.path().leaf()) && tensor.clues.has_name,
        |usage| !matches!(usage, Usage::Bias | Usage::Mean | Usage::Lstm | Usage::Gru),
    );
    let is_all = |value: f64| {
        stats.min == Some(value) && stats.max == Some(value) && stats.nans + stats.infinities == 0
    };
    stats.count == 0 || !is_gain && is_all(0.0) || (is_gain || !is_learned(tensor)) && is_all(1.0)
}

impl Kept {
    fn of(tensors: &[Profile], covers: &[Cover]) -> Self {
        let mut kept = Self::default();
        for (id, tensor) in tensors.iter().enumerate().filter(|(_, tensor)| tensor.is_weight()) {
            if !tensor.is_vector() {
                kept.with_matrix.add(tensor.layer(), id);
            }
            if covers[id].count > 0 {
                kept.layers.add(tensor.layer(), id);
                family_of(tensor).into_iter().for_each(|family| kept.families.add(family, id));
                tensor.path().ancestors().into_iter().for_each(|module| kept.modules.add(module, id));
            }
        }
        kept
    }

    /// Whether a layer that was kept needs this tensor.
    fn needs(&self, tensor: &Profile) -> bool {
        let path = tensor.path();
        let is_adapter = |word: &&str| ADAPTER_WORDS.iter().any(|adapter| find_last(word, adapter).is_some());
        if let Some(at) = path.words.iter().position(is_adapter) {
            return self.modules.has(key_of(&path.words[..at]));
        }
        // An optimizer may do without a block's unnamed tables and factors.
        let is_in_kept_block = (tensor.clues.has_name || is_learned(tensor))
            && tensor.clues.has_label
            && path.block().is_some_and(|block| self.modules.has(key_of(block)));
        // A decoder's export may do without its cross-attention, but not in just one block, and not without a norm.
        let is_usual = !self.with_matrix.has(tensor.layer())
            || family_of(tensor).is_some_and(|family| self.families.has(family));
        is_learned(tensor) && self.layers.has(tensor.layer()) || is_in_kept_block && is_usual
    }
}

impl Judge<'_> {
    /// A partner that no node takes does not count.
    fn covers(&self, has_graph: Sides<bool>) -> Sides<Vec<Cover>> {
        let mut covers = Sides::from_fn(|side| vec![Cover::default(); self.profiles[side].len()]);
        for each in &self.measurements.measured {
            let both = each.found.profiles(self.profiles);
            let rms =
                Sides { reference: each.figures.reference_rms(), candidate: each.figures.candidate_rms };
            let is_idle = |side: Side| has_graph[side] && !both[side].is_used;
            for side in Side::BOTH.into_iter().filter(|&side| is_idle(side) || !is_idle(side.other())) {
                let (piece, rms) = (each.found.pieces[side], rms[side]);
                let cover = &mut covers[side][piece.tensor];
                cover.count = cover.count.saturating_add(piece.count(&self.profiles[side]).max(1));
                cover.energy += rms * rms * each.figures.sums.count as f64;
            }
        }
        for (pair, _) in &self.measurements.failed {
            covers.reference[pair.reference].count = u64::MAX;
            covers.candidate[pair.candidate].count = u64::MAX;
        }
        covers
    }

    /// The statistics of a tensor, unless what it has beyond its cover is harmless or cannot be read.
    async fn stats_if_it_matters(&mut self, side: Side, id: usize, cover: Cover) -> Result<Option<Stats>> {
        let (task, tensor, loader) = (self.task, &self.profiles[side][id], &mut self.loaders[side]);
        let entry = loader.catalog.entry(task.host(), id)?;
        let stats = survivable(stats_of(task, loader, id, tensor.conversion.as_deref()).await)?;
        let is_mask = holds_mask(task, loader, id, &entry).await?;
        Ok(match stats {
            Ok(stats) => {
                let is_rest_zero = cover.count > 0
                    && stats.mean_square() * stats.count as f64 <= cover.energy * (1.0 + 1e-9);
                let is_idle = is_rest_zero || is_mask || changes_nothing(tensor, &stats);
                self.idle.extend((is_idle && side == Side::Reference).then_some(id));
                (!is_idle).then_some(stats)
            }
            Err(error) => {
                let message = format!(
                    "The {}'s {} has no partner, and cannot be read. {}",
                    side.name(),
                    self.title(side, Piece::whole(id))?,
                    error.message
                );
                self.report_unmeasured(about(side, id), message);
                None
            }
        })
    }

    /// Exporters work out sines, frequencies and grids of positions, which no checkpoint holds.
    async fn is_computed(&mut self, side: Side, id: usize, stats: &Stats, is_learned: bool) -> Result<bool> {
        let tensors = &self.profiles[side];
        if is_named_as_learned(&tensors[id]) || tensors[id].clues.consumer.is_none() {
            return Ok(false);
        }
        let probes = probe_whole(self.task, &mut self.loaders[side], tensors, &[id]).await?;
        let is_plain_number = stats.min == stats.max
            || stats.count < FEWEST_LEARNED
            || probes.iter().any(|probe| probe.print.is_grid());
        Ok(stats.max == Some(1.0) && stats.peak() == 1.0 && !tensors[id].is_quantized
            || is_plain_number && !is_learned)
    }

    async fn judge_added(
        &mut self,
        side: Side,
        id: usize,
        cover: Cover,
        namesakes: &Groups,
        products: &Groups,
    ) -> Result<()> {
        let (tensor, original) = (&self.profiles[side][id], side.other().name());
        let Some(stats) = self.stats_if_it_matters(side, id, cover).await? else { return Ok(()) };
        let subject = format!("The {}'s {}", side.name(), self.title(side, Piece::whole(id))?);
        let ids = about(side, id);
        let namesake =
            namesakes.get(hash(tensor.label.as_bytes())).first().map(|&id| &self.profiles[side.other()][id]);
        // What a layer's own matrix is multiplied with is its input, even where that is constant.
        let is_learned = is_named_as_learned(tensor)
            || is_learned(tensor) && !(tensor.usage() == Some(Usage::Linear) && products.has(tensor.layer()));
        let namesake = namesake
            .filter(|namesake| namesake.class != tensor.class && (tensor.clues.has_name || is_learned));
        if namesake.is_none() && self.is_computed(side, id, &stats, is_learned).await? {
            return Ok(());
        }
        let message = match namesake {
            Some(namesake) => format!(
                "{subject} has the shape {}, and the {original}'s has {}.",
                list(&tensor.shape),
                list(&namesake.shape)
            ),
            None if cover.count > 0 && is_learned => {
                format!("{subject} has more values than the {original} gives it.")
            }
            None if is_learned || tensor.clues.consumer.is_none() => {
                format!("{subject} comes from nothing in the {original}.")
            }
            None => {
                let message = format!(
                    "{subject} is not in the {original}. It may be learned, or worked out by the exporter."
                );
                self.report(FindingKind::NoOrigin, Some(Outcome::Unknown), ids, message);
                return Ok(());
            }
        };
        self.report_unless_converted(FindingKind::NoOrigin, ids, message);
        Ok(())
    }

    /// One note for each outermost module that is left out whole.
    fn note_left_out(&mut self, side: Side, ids: &[usize], kept: &Kept) -> Result<()> {
        let (tensors, mut modules) = (&self.profiles[side], Groups::default());
        let depth =
            |id: usize| tensors[id].path().ancestors().iter().position(|&module| !kept.modules.has(module));
        for &id in ids {
            modules.add(depth(id).map_or(id as u64, |depth| key_of(&tensors[id].path().words[..depth])), id);
        }
        for members in modules.all() {
            let (first, count) = (members[0], members.len());
            let what = match depth(first) {
                Some(depth) if count > 1 => format!(
                    "The {count} weights of \"{}\" are",
                    shortened(tensors[first].path().words[..depth].join(".").as_bytes())
                ),
                _ => self.title(side, Piece::whole(first))? + " is",
            };
            let message = format!("{what} only in the {}.", side.name());
            self.report(FindingKind::LeftOut, None, about(side, first), message);
        }
        Ok(())
    }

    /// Every saved array should be in a run, but not every activation was saved.
    #[cfg(feature = "run")]
    fn judge_unsaved(&mut self, run: Side) -> Result<()> {
        let (saved, profiles) = (run.other(), self.profiles);
        if run == Side::Reference {
            self.idle.extend((0..profiles[run].len()).filter(|&id| profiles[run][id].is_included));
        }
        for id in crate::compare::without_partner(profiles, self.measurements, saved) {
            if profiles[saved][id].is_weight() && !profiles[saved][id].is_activation() {
                let message =
                    format!("{} resembles no activation of the run.", self.title(saved, Piece::whole(id))?);
                self.report_unmeasured(about(saved, id), message);
            }
        }
        Ok(())
    }

    pub(super) async fn judge_orphans(&mut self) -> Result<()> {
        #[cfg(feature = "run")]
        if let Some(run) = crate::compare::runs::side_of_run(self.profiles) {
            return self.judge_unsaved(run);
        }
        let (profiles, has_graph) = (self.profiles, Sides::from_fn(|side| has_graph(&self.profiles[side])));
        let original =
            if has_graph.reference && !has_graph.candidate { Side::Candidate } else { Side::Reference };
        let (covers, copy) = (self.covers(has_graph), original.other());
        let orphans = Sides::from_fn(|side| {
            indices(&profiles[side], |id, tensor| {
                let matters =
                    tensor.is_weight() && tensor.is_included && (tensor.is_used || !has_graph[side]);
                matters && covers[side][id].count < tensor.count()
            })
        });
        let mut namesakes = Groups::default();
        for &id in &orphans[original] {
            namesakes.add(hash(profiles[original][id].label.as_bytes()), id);
        }
        let products = Groups::of(&profiles[copy], |id, tensor| {
            (tensor.usage() == Some(Usage::Linear) && covers[copy][id].count > 0).then(|| tensor.layer())
        });
        for &id in &orphans[copy] {
            self.judge_added(copy, id, covers[copy][id], &namesakes, &products).await?;
        }
        if orphans[original].is_empty() {
            return Ok(());
        }
        let (kept, mut left_out) = (Kept::of(&profiles[original], &covers[original]), Vec::new());
        for &id in &orphans[original] {
            let (tensor, cover) = (&profiles[original][id], covers[original][id]);
            // A table of positions is often cut short. That counts against the coverage alone.
            let is_needed = if cover.count > 0 { tensor.is_vector() } else { kept.needs(tensor) };
            if !is_needed {
                left_out.extend((cover.count == 0 && kept.modules.has(0)).then_some(id));
            } else if self.stats_if_it_matters(original, id, cover).await?.is_some() {
                let (part, title) =
                    (if cover.count > 0 { "Part of " } else { "" }, self.title(original, Piece::whole(id))?);
                let message = format!(
                    "{part}{title} is lost: the {} has the layer, but not these values.",
                    copy.name()
                );
                self.report_unless_converted(FindingKind::Lost, about(original, id), message);
            }
        }
        self.note_left_out(original, &left_out, &kept)
    }
}
