// Measures the outputs of a model as it is, against another's or against expected ones.
import { knownOptions, refuse } from "../base/arguments.js";
import { fail, quote } from "../base/errors.js";
import { Task } from "../base/task.js";
import { run } from "../engine/jobs.js";
import { Model } from "../model/model.js";
import { computedFrom, samplesOf, tensorsIn } from "./feeds.js";
import * as core from "./generated.js";
import { graphOf, outputsOf, valueOf } from "./graph.js";
import {
  backendOf,
  type Computed,
  load,
  type Results,
  RUN_OPTIONS,
  type Runnable,
  type Sample,
  withSession,
} from "./session.js";
import { figuresOf, Tally } from "./tally.js";
import type { Feeds, OutputComparison, RunOptions } from "./types.js";

type Measured = Omit<OutputComparison, "precision">;

/** @internal A model with its samples. */
export interface Side {
  readonly model: Runnable;
  readonly samples: readonly Sample[];
}

/** An output of the reference, and the candidate's for it. */
interface Wanted {
  readonly tally: Tally;
  readonly candidate: core.FlowValue | null;
}

/** `expectedOf` gives the reference's outputs for the sample of an index. */
function measure(
  { model, samples }: Side,
  wanted: readonly Wanted[],
  expectedOf: (index: number) => Results | Promise<Results>,
  task: Task,
): Promise<Measured> {
  for (const { tally, candidate } of wanted) {
    if (!candidate) tally.giveUp("missing", "The candidate has no such output.");
    else if (candidate.obstacle) tally.giveUp("type", candidate.obstacle);
  }
  return withSession(model, null, task, async (session) => {
    const nonFinite = new Map<string, number>();
    for (const [index, sample] of samples.entries()) {
      const [expected, results] = [await expectedOf(index), await session(sample)];
      for (const { name, holdsMask } of outputsOf(model.flow)) {
        const request = core.hasNonFinite(results.get(name) as Computed, holdsMask);
        if (!nonFinite.has(name) && (await run(request, [], task.part(0, 0)))) nonFinite.set(name, index);
      }
      for (const { tally, candidate } of wanted) {
        const [reference, value] = [expected.get(tally.name), candidate && results.get(candidate.name)];
        if (reference && value) await tally.add(reference, value, task);
      }
      task.report((index + 1) / samples.length);
    }
    const outputs = wanted.flatMap(({ tally }) => {
      const measured = tally.measured();
      if (!measured) return [];
      const { top1Agreement, klDivergence } = measured;
      return { name: tally.name, ...figuresOf(measured), top1Agreement, klDivergence };
    });
    return {
      outputs,
      unmeasuredOutputs: wanted.flatMap(({ tally }) => tally.unmeasured ?? []),
      nonFiniteOutputs: Array.from(nonFinite, ([name, sample]) => ({ name, sample })),
    };
  });
}

async function differs(first: Computed | undefined, second: Computed | undefined, task: Task): Promise<boolean> {
  if (!first || !second || first.dtype === "string") return false;
  const tally = new Tally("", false, false);
  await tally.add(first, second, task);
  // A value that is finite in only one of them makes this error infinite.
  return (tally.measured()?.figures.maxAbsError ?? Infinity) > 0;
}

/** @internal */
export function compareOutputs(
  { model, samples }: Side,
  candidate: Side,
  pairs: readonly core.OutputPair[],
  task: Task,
): Promise<Measured> {
  const wanted = pairs.map((pair) => {
    const { name, holdsMask, obstacle } = valueOf(model.flow, pair.reference);
    const tally = new Tally(name, holdsMask, true);
    if (obstacle) tally.giveUp("type", obstacle);
    return { tally, candidate: pair.candidate === null ? null : valueOf(candidate.model.flow, pair.candidate) };
  });
  const hasRandom = model.flow.values.some(({ isRandom }) => isRandom);
  return withSession(model, null, task, (session) => {
    async function expectedOf(index: number): Promise<Results> {
      const first = await session(samples[index] as Sample);
      const second = index === 0 || hasRandom ? await session(samples[index] as Sample) : undefined;
      for (const { tally } of wanted) {
        if (await differs(first.get(tally.name), second?.get(tally.name), task))
          tally.giveUp("random", "It differs between two runs of the reference.");
      }
      return first;
    }
    return measure(candidate, wanted, expectedOf, task);
  });
}

/**
 * Runs a model as it is on each sample, and looks for NaN and infinity in its outputs. `expected` has outputs by name
 * for each sample, as a framework or a test gave them, and those are then the reference.
 */
export async function checkOutputs(
  model: Model,
  samples: readonly Feeds[],
  options: RunOptions & { expected?: readonly Feeds[] },
): Promise<OutputComparison> {
  const given = knownOptions(options, [...RUN_OPTIONS, "expected"]);
  const [backend, task] = [backendOf(given), Task.start(options, Model.handleOf(model, "model").byteLength + 100)];
  const graph = await graphOf(model, "model", task.part(0, 0.02));
  const [{ flow }, checked] = [graph, samplesOf(graph, samples)];
  if (given.expected !== undefined && !(Array.isArray(given.expected) && given.expected.length === samples.length))
    refuse("expected", "an array as long as samples", given.expected);
  const expected = (given.expected ?? []).map(
    (outputs) =>
      new Map(Object.entries(tensorsIn(outputs, "expected")).map(([name, each]) => [name, computedFrom(each)])),
  );
  const wanted = [...new Set(expected.flatMap((outputs) => [...outputs.keys()]))].map((name) => {
    const candidate =
      flow.outputs.map((id) => valueOf(flow, id)).find((output) => output.name === name) ??
      fail("NOT_FOUND", `The model has no output ${quote(name)}, which is expected.`);
    const tally = new Tally(name, candidate.holdsMask, true);
    if (candidate.isRandom) tally.giveUp("random", "It depends on random numbers.");
    return { tally, candidate };
  });
  const expectedOf = (index: number): Results => expected[index] ?? new Map();
  const side = { model: await load(graph, backend, task.part(0.02, 0.1)), samples: checked };
  return { ...(await measure(side, wanted, expectedOf, task.part(0.1, 1))), precision: flow.precision };
}
