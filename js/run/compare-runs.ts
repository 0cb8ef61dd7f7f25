import { knownOptions, optional } from "../base/arguments.js";
import { Task } from "../base/task.js";
import { call } from "../engine/jobs.js";
import { Model } from "../model/model.js";
import { samplesOf } from "./feeds.js";
import * as core from "./generated.js";
import { graphOf, valueOf } from "./graph.js";
import { compareOutputs, type Side } from "./outputs.js";
import { backendOf, budgetOf, type Computed, RUN_OPTIONS, Runnable, type Sample, sizeOf } from "./session.js";
import { batchesOf, byteLengthOf, survey, withExposed } from "./survey.js";
import { Tally } from "./tally.js";
import type { ActivationDistance, Feeds, RunComparison, RunOptions } from "./types.js";

type Traced = Pick<RunComparison, "activations" | "unmeasuredActivations" | "culprit">;

/** An activation that both models have. */
interface Shared {
  readonly pair: core.ValuePair;
  readonly tally: Tally;
  readonly outcomes: readonly core.Outcome[];
}

const NOT_TRACED: Traced = { activations: [], unmeasuredActivations: [], culprit: null };

/** Sizes are those of the sample with the most input values. */
function surveyLargest({ model, samples }: Side, ids: readonly number[], task: Task): ReturnType<typeof survey> {
  return survey(
    model,
    ids,
    samples.reduce((most, sample) => (sizeOf(sample) > sizeOf(most) ? sample : most)),
    task,
  );
}

async function sharedActivations(
  reference: Side,
  candidate: Side,
  pairs: readonly core.ValuePair[],
  task: Task,
): Promise<Shared[]> {
  const left = await surveyLargest(
    reference,
    pairs.map((pair) => pair.reference),
    task.part(0, 0.5),
  );
  const right = await surveyLargest(
    candidate,
    pairs.map((pair) => pair.candidate),
    task.part(0.5, 1),
  );
  return pairs.map((pair) => {
    const values = [
      valueOf(reference.model.flow, pair.reference),
      valueOf(candidate.model.flow, pair.candidate),
    ] as const;
    const tally = new Tally(
      values[0].name,
      values.some(({ holdsMask }) => holdsMask),
      false,
    );
    const outcomes = [left.get(pair.reference), right.get(pair.candidate)] as core.Outcome[];
    if (values[0].isRandom) tally.giveUp("random", "It depends on random numbers.");
    for (const outcome of outcomes) if (outcome.kind === "unavailable") tally.giveUp("type", outcome.reason);
    return { pair, tally, outcomes };
  });
}

function measureBatch(reference: Side, candidate: Side, batch: readonly Shared[], task: Task): Promise<void> {
  const [leftIds, rightIds] = [batch.map(({ pair }) => pair.reference), batch.map(({ pair }) => pair.candidate)];
  return withExposed(reference.model, leftIds, task, (computeLeft) =>
    withExposed(candidate.model, rightIds, task, async (computeRight) => {
      for (const [index, sample] of reference.samples.entries()) {
        const [left, right] = [await computeLeft(sample), await computeRight(candidate.samples[index] as Sample)];
        for (const [position, { tally }] of batch.entries())
          await tally.add(left[position] as Computed, right[position] as Computed, task);
        task.report((index + 1) / reference.samples.length);
      }
    }),
  );
}

function judged({ flow }: Runnable, candidate: Runnable, shared: readonly Shared[]): Traced {
  const seen = shared.filter(({ tally }) => !tally.unmeasured || tally.unmeasured.cause === "shape");
  const distances = seen.map(({ tally }) => (tally.unmeasured ? undefined : tally.distance()));
  const observed = seen.map(({ pair, outcomes, tally }, index) => ({
    pair,
    dtypes: outcomes.flatMap((outcome) => (outcome.kind === "tensor" ? outcome.dtype : [])),
    sqnrDb: distances[index]?.sqnrDb ?? null,
    hasMismatches: (distances[index]?.nonFiniteMismatches ?? 0) > 0,
    normRatio: tally.normRatio,
  }));
  const { losses, hasComparedInputs, culprit } = call(core.blame(flow, candidate.flow, observed));
  const activations = seen.map(({ pair }, index): ActivationDistance | undefined => {
    if (!distances[index]) return undefined;
    const { name, sqnrDb, cosine, maxAbsError, nonFiniteMismatches } = distances[index];
    const figures = { sqnrDb, cosine, maxAbsError, nonFiniteMismatches };
    const { name: node, opType } = flow.nodes[valueOf(flow, pair.reference).node as number] as core.FlowNode;
    const [candidateName, lossDb] = [valueOf(candidate.flow, pair.candidate).name, losses[index] as number];
    return {
      name,
      node,
      opType,
      candidateName,
      ...figures,
      lossDb,
      hasComparedInputs: hasComparedInputs[index] === true,
    };
  });
  return {
    activations: activations.filter((activation) => activation !== undefined),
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
  const batches = batchesOf(
    shared.filter(({ tally }) => !tally.unmeasured),
    bytesOf,
    budget,
  );
  for (const [batch, share] of task.part(0.3, 1).split(batches, () => 0))
    await measureBatch(reference, candidate, batch, share);
  return judged(reference.model, candidate.model, shared);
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
  const [leftSamples, rightSamples] = [
    samplesOf(leftGraph, samples, candidate),
    samplesOf(rightGraph, samples, reference),
  ];
  const leftModel = await Runnable.load(leftGraph, backend, task.part(0.02, 0.06));
  const rightModel =
    reference === candidate
      ? leftModel.on(candidateBackend, "candidate")
      : await Runnable.load(rightGraph, candidateBackend, task.part(0.06, 0.1));
  const [left, right] = [
    { model: leftModel, samples: leftSamples },
    { model: rightModel, samples: rightSamples },
  ];

  const { outputs, activations, precision } = call(core.pairFlows(leftGraph.flow, rightGraph.flow));
  const measured = await compareOutputs(left, right, outputs, task.part(0.1, traces ? 0.3 : 1));
  const traced = traces ? await trace(left, right, activations, budget, task.part(0.3, 1)) : NOT_TRACED;
  task.report(1);
  return { ...measured, precision, ...traced };
}
