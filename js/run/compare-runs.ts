import { knownOptions, optional } from "../base/arguments.js";
import { Task } from "../base/task.js";
import { call } from "../engine/jobs.js";
import { Model } from "../model/model.js";
import { samplesOf } from "./feeds.js";
import * as core from "./generated.js";
import { graphOf, valueOf } from "./graph.js";
import { compareOutputs, type Side } from "./outputs.js";
import { backendOf, budgetOf, type Computed, largestOf, load, RUN_OPTIONS, type Sample } from "./session.js";
import { batchesOf, byteLengthOf, survey, withExposed } from "./survey.js";
import { figuresOf, Tally } from "./tally.js";
import type { Feeds, RunComparison, RunOptions } from "./types.js";

type Traced = Pick<RunComparison, "activations" | "unmeasuredActivations" | "culprit">;

/** An activation that both models have. */
interface Shared {
  readonly pair: core.ValuePair;
  readonly left: core.FlowValue;
  readonly right: core.FlowValue;
  readonly tally: Tally;
  readonly outcomes: readonly core.Outcome[];
}

const NOT_TRACED: Traced = { activations: [], unmeasuredActivations: [], culprit: null };

/** Sizes are those of the sample with the most input values. */
async function sharedActivations(
  reference: Side,
  candidate: Side,
  pairs: readonly core.ValuePair[],
  task: Task,
): Promise<Shared[]> {
  const lefts = pairs.map((pair) => valueOf(reference.model.flow, pair.reference));
  const rights = pairs.map((pair) => valueOf(candidate.model.flow, pair.candidate));
  const leftOutcomes = await survey(reference.model, lefts, largestOf(reference.samples), task.part(0, 0.5));
  const rightOutcomes = await survey(candidate.model, rights, largestOf(candidate.samples), task.part(0.5, 1));
  return pairs.map((pair, index) => {
    const [left, right] = [lefts[index], rights[index]] as [core.FlowValue, core.FlowValue];
    const tally = new Tally(left.name, left.holdsMask || right.holdsMask, false);
    const outcomes = [leftOutcomes.get(left.name), rightOutcomes.get(right.name)] as core.Outcome[];
    if (left.isRandom) tally.giveUp("random", "It depends on random numbers.");
    for (const outcome of outcomes) if (outcome.kind === "unavailable") tally.giveUp("type", outcome.reason);
    return { pair, left, right, tally, outcomes };
  });
}

function measureBatch(reference: Side, candidate: Side, batch: readonly Shared[], task: Task): Promise<void> {
  const [lefts, rights] = [batch.map(({ left }) => left), batch.map(({ right }) => right)];
  return withExposed(reference.model, lefts, task, (runLeft) =>
    withExposed(candidate.model, rights, task, async (runRight) => {
      for (const [index, sample] of reference.samples.entries()) {
        const [expected, found] = [await runLeft(sample), await runRight(candidate.samples[index] as Sample)];
        for (const { left, right, tally } of batch)
          await tally.add(expected.get(left.name) as Computed, found.get(right.name) as Computed, task);
        task.report((index + 1) / reference.samples.length);
      }
    }),
  );
}

function judged(reference: core.Flow, candidate: core.Flow, shared: readonly Shared[]): Traced {
  const seen = shared.filter(({ tally }) => !tally.unmeasured || tally.unmeasured.cause === "shape");
  const observed = seen.map(({ pair, left, right, outcomes, tally }) => {
    const dtypes = outcomes.flatMap((outcome) => (outcome.kind === "tensor" ? outcome.dtype : []));
    return { pair, left, right, dtypes, measured: tally.measured() };
  });
  const { losses, culprit } = call(core.blame(reference, candidate, observed));
  const activations = observed.map(({ left, right, measured }, index) => {
    const { name: node, opType } = reference.nodes[left.node as number] as core.FlowNode;
    const loss = losses[index] as core.Loss;
    return measured && { name: left.name, node, opType, candidateName: right.name, ...figuresOf(measured), ...loss };
  });
  return {
    activations: activations.filter((activation) => activation !== null),
    unmeasuredActivations: shared.flatMap(({ tally }) => tally.unmeasured ?? []),
    culprit: activations[culprit ?? -1] ?? null,
  };
}

async function trace(
  reference: Side,
  candidate: Side,
  pairs: readonly core.ValuePair[],
  budget: number,
  task: Task,
): Promise<Traced> {
  const shared = await sharedActivations(reference, candidate, pairs, task.part(0, 0.3));
  const bytesOf = ({ outcomes }: Shared): number => byteLengthOf(outcomes[0]) + byteLengthOf(outcomes[1]);
  const measurable = shared.filter(({ tally }) => !tally.unmeasured);
  for (const [batch, share] of task.part(0.3, 1).split(batchesOf(measurable, bytesOf, budget), () => 0))
    await measureBatch(reference, candidate, batch, share);
  return judged(reference.model.flow, candidate.model.flow, shared);
}

/**
 * Runs two models on the same samples, or one model on two backends, and measures how far the candidate's outputs are
 * from the reference's. `activations` also measures each value that both graphs have, and names the culprit. The
 * candidate runs with `candidateSessionOptions`, or else with `sessionOptions`.
 */
export async function compareRuns(
  reference: Model,
  candidate: Model,
  samples: readonly Feeds[],
  options: RunOptions & { candidateSessionOptions?: object; activations?: boolean },
): Promise<RunComparison> {
  const given = knownOptions(options, [...RUN_OPTIONS, "candidateSessionOptions", "activations"]);
  const [backend, budget] = [backendOf(given), budgetOf(given)];
  const sessionOptions = given.candidateSessionOptions ?? given.sessionOptions;
  const candidateBackend = backendOf({ ...given, sessionOptions }, "candidateSessionOptions");
  const traces = optional("activations", given.activations, "boolean") ?? false;
  const total = Model.handleOf(reference, "reference").byteLength + Model.handleOf(candidate, "candidate").byteLength;
  const task = Task.start(options, total + 100);

  const leftGraph = await graphOf(reference, "reference", task.part(0, 0.01));
  const rightGraph = await graphOf(candidate, "candidate", task.part(0.01, 0.02));
  const leftSamples = samplesOf(leftGraph, samples, candidate);
  const rightSamples = samplesOf(rightGraph, samples, reference);
  const left = { model: await load(leftGraph, backend, task.part(0.02, 0.06)), samples: leftSamples };
  const rightModel =
    reference === candidate
      ? { ...left.model, ...candidateBackend, title: rightGraph.title }
      : await load(rightGraph, candidateBackend, task.part(0.06, 0.1));
  const right = { model: rightModel, samples: rightSamples };

  const { outputs, activations, precision } = call(core.pairFlows(leftGraph.flow, rightGraph.flow));
  const measured = await compareOutputs(left, right, outputs, task.part(0.1, traces ? 0.3 : 1));
  const traced = traces ? await trace(left, right, activations, budget, task.part(0.3, 1)) : NOT_TRACED;
  task.report(1);
  return { ...measured, precision, ...traced };
}
