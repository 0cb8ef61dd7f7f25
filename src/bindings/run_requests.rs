//! What JavaScript can ask for to run a model. After a change, run `npm run generate`.

use super::protocol::requests;
use crate::base::host::File;
use crate::catalog::Opened;
use crate::run::additions::{self, Probed};
use crate::run::catalog::{Listing, catalog};
use crate::run::culprit::{self, Blame, Observed};
use crate::run::feeds::{self, GivenFeed, MadeFeed, NamedSize};
use crate::run::flow::{self, Flow};
use crate::run::measure::{self, ArrayPair, Measured, Numbers, Tally};
use crate::run::pairing::{self, PairedFlows};
use crate::run::sizes::Input;

pub const TABLE: u32 = 3;

requests! { task, host;
    scan_flow(model: File) -> Flow = flow::read(task, model).await?;
    make_feeds(inputs: Vec<Input>, given: Vec<GivenFeed>, sizes: Vec<NamedSize>, seed: Option<u64>) -> Vec<MadeFeed> =
        feeds::make(host, &inputs, &given, sizes, seed)?;
    probe_values(names: Vec<String>) -> Probed = additions::probe(&names);
    expose_values(names: Vec<String>) -> Vec<u8> = additions::expose(&names);
    list_run(flow: Flow, listings: Vec<Listing>) -> Opened = catalog(host, &flow, listings)?;

    // Comparing.
    pair_flows(reference: Flow, candidate: Flow) -> PairedFlows = pairing::pair(&reference, &candidate);
    has_non_finite(numbers: Numbers, holds_mask: bool) -> bool = numbers.has_non_finite(task, holds_mask).await?;
    add_to_tally(tally: Option<Tally>, pair: ArrayPair) -> Tally = measure::add(task, tally.unwrap_or_default(), &pair).await?;
    finish_tally(tally: Tally) -> Measured = tally.measured();
    blame(reference: Flow, candidate: Flow, observed: Vec<Observed>) -> Blame = culprit::blame(&reference, &candidate, &observed);
}
