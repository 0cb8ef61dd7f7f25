//! What a comparison comes to.

use crate::base::encoding::Encoded;

/// From the best to the gravest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Encoded)]
#[non_exhaustive]
pub enum Outcome {
    /// In its place, with equal values.
    #[default]
    Identical,
    /// In its place, and no further off than the two formats explain.
    Rounded,
    /// Too little could be measured to tell.
    Unknown,
    /// Further off, in the wrong place, turned, lost, or of no origin.
    Different,
}

/// What a finding is about, the gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Encoded)]
#[non_exhaustive]
pub enum FindingKind {
    /// A weight holds another's values.
    Misplaced,
    /// A weight is transposed against its graph or its siblings.
    Turned,
    /// A value is NaN or infinite on one side only.
    NonFinite,
    /// A weight is further off than its formats explain, or than the caller allows.
    Error,
    /// A learned weight comes from nothing in the original.
    NoOrigin,
    /// A weight is missing from a layer that was kept.
    Lost,
    /// A constant has another value.
    Constant,
    /// A pair has no figures.
    Unmeasured,
    /// Too little of the reference was measured.
    Coverage,
    /// A whole module is in the original only.
    LeftOut,
}

/// One reason for a verdict.
#[derive(Clone, Debug, Encoded)]
#[non_exhaustive]
pub struct Finding {
    /// What it is about.
    pub kind: FindingKind,
    /// `None` for a note, which does not change the verdict.
    pub result: Option<Outcome>,
    /// A sentence that names its tensors.
    pub message: String,
    /// The id of the reference's tensor, if it is about one.
    pub reference: Option<usize>,
    /// The same for the candidate.
    pub candidate: Option<usize>,
}

/// Whether a candidate is a right copy of its reference.
#[derive(Clone, Debug, Default, Encoded)]
#[non_exhaustive]
pub struct Verdict {
    /// The gravest of the pairs and the findings.
    pub result: Outcome,
    /// The gravest first.
    pub findings: Vec<Finding>,
}
