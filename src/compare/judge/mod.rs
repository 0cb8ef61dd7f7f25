//! Turns measurements into a verdict.

mod orphans;
mod pairs;

use super::Options;
use super::groups::sorted;
use super::measure::Measurements;
use super::piece::Piece;
use super::profile::Profiles;
use super::sides::{Side, Sides};
use super::summary::Summary;
use super::verdict::{Finding, FindingKind, Outcome, Verdict};
use crate::base::collect::CollectVec;
use crate::base::error::{Code, Result};
use crate::base::task::Task;
use crate::base::text::shortened;
use crate::catalog::clues::Change;
use crate::load::values::Loader;

/// Below this share of the reference's weight values, a verdict says too little.
const LEAST_COVERAGE: f64 = 0.99;

/// The ids of the tensors that a finding is about.
type About = Sides<Option<usize>>;

fn about(side: Side, id: usize) -> About {
    Sides::with(side, Some(id), None)
}

struct Judge<'a> {
    task: Task<'a>,
    loaders: &'a mut Sides<Loader>,
    profiles: &'a Profiles,
    measurements: &'a Measurements,
    /// What a weight that cannot be read comes to. A caller who sets the coverage has said how many may be.
    unreadable: Option<Outcome>,
    findings: Vec<Finding>,
    /// The reference's weights that need no partner, such as a bias of zeros.
    idle: Vec<usize>,
}

pub struct Judgement {
    pub verdict: Verdict,
    /// Of each measurement.
    pub outcomes: Vec<Outcome>,
    pub summary: Summary,
}

/// Rust's own code for printing floats would add 10 KB to the download.
fn one_decimal(value: f64) -> String {
    let tenths = (10.0 * value).round() as i64;
    let (sign, tenths) = (if tenths < 0 { "-" } else { "" }, tenths.unsigned_abs());
    format!("{sign}{}.{}", tenths / 10, tenths % 10)
}

impl Judge<'_> {
    /// As the user knows it, with its range if it is part of a tensor.
    fn title(&self, side: Side, piece: Piece) -> Result<String> {
        let info = self.loaders[side].catalog.entry(self.task.host(), piece.tensor)?.info;
        let name = shortened(info.label.unwrap_or(info.name).as_bytes());
        let Some(cut) = piece.cut else { return Ok(format!("\"{name}\"")) };
        let before = cut.matrix.map(|matrix| format!("{matrix}, ")).unwrap_or_default();
        let whole_axes = ":, ".repeat(cut.axis - usize::from(cut.matrix.is_some()));
        Ok(format!("\"{name}\"[{before}{whole_axes}{}:{}]", cut.start, cut.start + cut.length))
    }

    /// `result` is `None` for a note.
    fn report(&mut self, kind: FindingKind, result: Option<Outcome>, about: About, message: String) {
        let Sides { reference, candidate } = about;
        self.findings.push(Finding { kind, result, message, reference, candidate });
    }

    fn report_unmeasured(&mut self, about: About, message: String) {
        self.report(FindingKind::Unmeasured, self.unreadable, about, message);
    }

    /// Whether one side alone is a GGUF file of an architecture whose conversion we do not know.
    fn has_unknown_converter(&self) -> bool {
        let clues =
            Sides::from_fn(|side| self.profiles[side].first().map(|tensor| tensor.clues).unwrap_or_default());
        clues.reference.format != clues.candidate.format
            && Side::either(|side| clues[side].change == Some(Change::Unknown))
    }

    /// Reports a difference that such a converter may have meant.
    fn report_unless_converted(&mut self, kind: FindingKind, about: About, message: String) {
        if self.has_unknown_converter() {
            let message = message + " llama.cpp may do that to this architecture.";
            self.report(kind, Some(Outcome::Unknown), about, message);
        } else {
            self.report(kind, Some(Outcome::Different), about, message);
        }
    }

    fn judge_failures(&mut self) -> Result<()> {
        for (pair, error) in &self.measurements.failed {
            // Strings have no figures, and need none.
            if self.profiles.reference[pair.reference].is_weight() || error.code != Code::Unsupported {
                let title = self.title(Side::Reference, Piece::whole(pair.reference))?;
                let ids = Sides { reference: Some(pair.reference), candidate: Some(pair.candidate) };
                self.report_unmeasured(ids, format!("{title} was not measured. {}", error.message));
            }
        }
        Ok(())
    }

    fn judge_coverage(&mut self, summary: &Summary, least: f64) {
        let has_weights = Side::either(|side| {
            self.profiles[side].iter().any(|tensor| tensor.is_weight() && tensor.is_included)
        });
        let mut measured = self.measurements.measured.iter();
        let message = if !measured
            .any(|each| !has_weights || each.found.profiles(self.profiles).reference.is_weight())
        {
            "No weights could be measured.".into()
        } else if summary.coverage < least {
            let percent = one_decimal((1000.0 * summary.coverage).floor() / 10.0);
            format!("Only {percent}% of the reference's weight values were measured.")
        } else {
            return;
        };
        self.report(FindingKind::Coverage, Some(Outcome::Unknown), Sides::default(), message);
    }
}

/// The measurements must be in order, worst first.
pub async fn judge(
    task: Task<'_>,
    loaders: &mut Sides<Loader>,
    profiles: &Profiles,
    measurements: &Measurements,
    options: &Options,
) -> Result<Judgement> {
    let unreadable = options.min_coverage.is_none().then_some(Outcome::Unknown);
    let mut judge =
        Judge { task, loaders, profiles, measurements, unreadable, findings: Vec::new(), idle: Vec::new() };
    let outcomes = judge.judge_pairs(options.min_sqnr_db).await?;
    judge.judge_orphans().await?;
    judge.judge_failures()?;
    let summary = Summary::of(profiles, &measurements.measured, &judge.idle);
    judge.judge_coverage(&summary, options.min_coverage.unwrap_or(LEAST_COVERAGE));
    let findings = judge.findings;
    let order = sorted(findings.len(), &|a, b| {
        (findings[b].result, findings[a].kind).cmp(&(findings[a].result, findings[b].kind))
    });
    // A pair that differs has a finding, which may be less sure than that.
    let of_pairs = outcomes.iter().map(|&outcome| outcome.min(Outcome::Rounded));
    let result =
        of_pairs.chain(findings.iter().filter_map(|finding| finding.result)).max().unwrap_or_default();
    let verdict =
        Verdict { result, findings: order.into_iter().map(|index| findings[index].clone()).collect_vec() };
    Ok(Judgement { verdict, outcomes, summary })
}
