// Measures the outputs of a model as it is, against another's or against expected ones.
import { knownOptions, refuse } from "../base/arguments.js";
import { fail, quote } from "../base/errors.js";
import { Task } from "../base/task.js";
import { run } from "../engine/jobs.js";
import { Model } from "../model/model.js";
import { samplesOf, tensorsIn } from "./feeds.js";
import * as core from "./generated.js";
import { graphOf, namesOf, returnableOutputs, valueOf } from "./graph.js";
import { backendOf, type Computed, RUN_OPTIONS, Runnable, type Sample } from "./session.js";
import { numbersOf, Tally } from "./tally.js";
import type { Feeds, OutputComparison, RunOptions } from "./types.js";

type Measured = Omit<OutputComparison, "precision">;

/** @internal A model with its samples. */
export interface Side {
  readonly model: Runnable;
  readonly samples: readonly Sample[];
}

/** An output of the reference, and the candidate's id for it. */
interface Wanted {
  readonly tally: Tally;
  readonly candidate: number | undefined;
}

/** `expectedOf` gives the reference's values for a sample, in the order of `wanted`. */
function measure(
  { model, samples }: Side,
  wanted: readonly Wanted[],
  expectedOf: (sample: number) => Promise<readonly (Computed | undefined)[]>,
  task: Task,
): Promise<Measured> {
  const ids = returnableOutputs(model.flow);
  for (const { tally, candidate } of wanted) {
    const obstacle = candidate === undefined ? null : valueOf(model.flow, candidate).obstacle;
    if (candidate === undefined) tally.giveUp("missing", "The candidate has no such output.");
    if (obstacle !== null) tally.giveUp("type", obstacle);
  }
  return model.withSession(null, task, async (session) => {
    const nonFinite = new Map<string, number>();
    for (const [index, sample] of samples.entries()) {
      const [expected, values] = [await expectedOf(index), await session(sample, namesOf(model.flow, ids))];
      for (const [position, value] of values.entries()) {
        const { name, holdsMask } = valueOf(model.flow, ids[position] as number);
        if (!nonFinite.has(name) && (await run(core.hasNonFinite(numbersOf(value), holdsMask), [], task.part(0, 0))))
          nonFinite.set(name, index);
      }
      for (const [position, { tally, candidate }] of wanted.entries()) {
        const [reference, value] = [expected[position], values[ids.indexOf(candidate ?? -1)]];
        if (reference && value) await tally.add(reference, value, task);
      }
      task.report((index + 1) / samples.length);
    }
    return {
      outputs: wanted.flatMap(({ tally }) => (tally.unmeasured ? [] : tally.distance())),
      unmeasuredOutputs: wanted.flatMap(({ tally }) => tally.unmeasured ?? []),
      nonFiniteOutputs: Array.from(nonFinite, ([name, sample]) => ({ name, sample })),
    };
  });
}

/** @internal */
export function compareOutputs(
  reference: Side,
  candidate: Side,
  pairs: readonly core.OutputPair[],
  task: Task,
): Promise<Measured> {
  const { flow } = reference.model;
  const wanted = pairs.map((pair) => {
    const { name, holdsMask, obstacle } = valueOf(flow, pair.reference);
    const tally = new Tally(name, holdsMask, true);
    if (obstacle !== null) tally.giveUp("type", obstacle);
    return { tally, candidate: pair.candidate ?? undefined };
  });
  const names = namesOf(flow, returnableOutputs(flow));
  const hasRandom = flow.values.some(({ isRandom }) => isRandom);
  return reference.model.withSession(null, task, (session) => {
    async function outputsOf(index: number): Promise<(Computed | undefined)[]> {
      const values = await session(reference.samples[index] as Sample, names);
      return wanted.map(({ tally }) => values[names.indexOf(tally.name)]);
    }
    async function repeatable(index: number): Promise<(Computed | undefined)[]> {
      const first = await outputsOf(index);
      const second = index === 0 || hasRandom ? await outputsOf(index) : [];
      for (const [position, { tally }] of wanted.entries()) {
        const [one, other, repeat] = [first[position], second[position], new Tally("", false, false)];
        if (!one || !other || one.dtype === "string") continue;
        await repeat.add(one, other, task);
        if (repeat.unmeasured || repeat.distance().maxAbsError > 0 || repeat.distance().nonFiniteMismatches > 0)
          tally.giveUp("random", "It differs between two runs of the reference.");
      }
      return first;
    }
    return measure(candidate, wanted, repeatable, task);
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
  const expected = (given.expected ?? []).map((outputs) => new Map(Object.entries(tensorsIn(outputs, "expected"))));
  const wanted = [...new Set(expected.flatMap((outputs) => [...outputs.keys()]))].map((name) => {
    const id =
      flow.outputs.find((id) => valueOf(flow, id).name === name) ??
      fail("NOT_FOUND", `The model has no output ${quote(name)}, which is expected.`);
    const tally = new Tally(name, valueOf(flow, id).holdsMask, true);
    if (valueOf(flow, id).isRandom) tally.giveUp("random", "It depends on random numbers.");
    return { tally, candidate: id };
  });
  const expectedOf = async (index: number): Promise<(Computed | undefined)[]> =>
    wanted.map(({ tally }) => {
      const tensor = expected[index]?.get(tally.name);
      const bytes = !tensor || tensor.dtype === "string" ? new Uint8Array() : tensor.bytes;
      return tensor && { dtype: tensor.dtype, shape: tensor.shape, bytes };
    });
  const side = { model: await Runnable.load(graph, backend, task.part(0.02, 0.1)), samples: checked };
  return { ...(await measure(side, wanted, expectedOf, task.part(0.1, 1))), precision: flow.precision };
}
