//! What JavaScript can ask for to run a model. After a change, run `npm run generate`.

use super::protocol::requests;
use crate::base::host::{File, FileId};
use crate::catalog::Opened;
use crate::load::OpenModel;
use crate::run::additions::{self, Probed};
use crate::run::calibration::factor::{Factor, factorize};
use crate::run::calibration::gptq;
use crate::run::calibration::layers::{self, Layer, Layers};
use crate::run::calibration::moments::Moments;
use crate::run::calibration::padding;
use crate::run::calibration::trials::{self, Trial, Trials};
use crate::run::catalog::{Listing, catalog};
use crate::run::culprit::{self, Blame, Observed};
use crate::run::feeds::{self, Feed, GivenFeed, NamedSize};
use crate::run::flow::{self, Flow, FlowValue};
use crate::run::measure::{self, ArrayPair, Measured, Numbers, Tally};
use crate::run::pairing::{self, PairedFlows};
use crate::run::sizes::Input;
use crate::write::calibrated::CalibratedWeight;

pub const TABLE: u32 = 3;

requests! { task, host;
    scan_flow(model: File) -> Flow = flow::read(task, model).await?;
    make_feeds(inputs: Vec<Input>, given: Vec<GivenFeed>, sizes: Vec<NamedSize>, seed: Option<u64>) -> Vec<Feed> =
        feeds::make(host, &inputs, &given, sizes, seed)?;
    probe_values(values: Vec<FlowValue>) -> Probed = additions::probe(&values);
    expose_values(values: Vec<FlowValue>) -> Vec<u8> = additions::expose(&values);
    list_run(flow: Flow, listings: Vec<Listing>) -> Opened = catalog(host, &flow, listings)?;

    // Comparing.
    pair_flows(reference: Flow, candidate: Flow) -> PairedFlows = pairing::pair(&reference, &candidate);
    has_non_finite(numbers: Numbers, holds_mask: bool) -> bool = numbers.has_non_finite(task, holds_mask).await?;
    add_to_tally(tally: Option<Tally>, pair: ArrayPair) -> Tally = measure::add(task, tally.unwrap_or_default(), &pair).await?;
    finish_tally(tally: Tally) -> Measured = tally.measured();
    blame(reference: Flow, candidate: Flow, observed: Vec<Observed>) -> Blame = culprit::blame(&reference, &candidate, &observed);

    // Calibrating.
    find_layers(model: OpenModel) -> Layers = layers::find(task, model).await?;
    unpadded(values: Numbers, feeds: Vec<Feed>) -> Numbers = padding::unpadded(host, values, &feeds)?;
    add_moments(moments: Moments, values: Numbers) -> u64 = moments.add(task, &values).await?;
    factorize_moments(moments: Moments) -> Option<Factor> = factorize(task, &moments).await?;
    round_layer(model: File, layer: Layer, factor: Factor) -> CalibratedWeight = gptq::round(task, model, layer, &factor).await?;
    plan_trials(model: OpenModel, weights: Vec<CalibratedWeight>) -> Trials = trials::plan(task, model, &weights).await?;
    model_for_trials(model: OpenModel, batch: Vec<Trial>) -> FileId = trials::model_for(task, model, &batch).await?;
    rounded_values(model: File, trial: Trial) -> FileId = trials::rounded_values(task, model, &trial).await?;
}
