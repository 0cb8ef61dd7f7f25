// Measures how much the outputs depend on each weight, by running the model with that one alone rounded.
import type { Task } from "../base/task.js";
import { arrayOf } from "../engine/files.js";
import type { Model } from "../model/model.js";
import { countOf } from "../tensor/dtypes.js";
import { Tensor } from "../tensor/tensor.js";
import type { Findings } from "../write/calibration.js";
import * as core from "./generated.js";
import { type Graph, graphOf, returnableOutputs, valueOf } from "./graph.js";
import { unpadded } from "./padding.js";
import { type Backend, type Computed, Runnable, type Sample, type Session, sizeOf } from "./session.js";
import { batchesOf } from "./survey.js";
import { Tally } from "./tally.js";

type Sensitivities = Awaited<ReturnType<Findings["sensitivities"]>>;

interface Setup {
  readonly weights: readonly core.CalibratedWeight[];
  readonly samples: readonly Sample[];
  readonly backend: Backend;
  readonly budget: number;
}

/** Every run copies the weights that are inputs, so few are at a time: this share of the budget. */
const WEIGHTS_SHARE = 0.25;
/** The harm of an output that a trial made NaN, and the most for any other. */
const RUINED = 100;

const isLogits = (name: string): boolean => /logit/i.test(name);

/** A cache of keys and values is only a means to the other outputs. */
function judgedOutputs({ flow }: Graph): core.FlowValue[] {
  const outputs = returnableOutputs(flow).map((id) => valueOf(flow, id));
  const results = outputs.filter(({ name }) => !/^(present|past)/.test(name));
  return (results.length > 0 ? results : outputs).filter(({ isRandom }) => !isRandom);
}

/** The KL divergence of logits, and the relative squared error of other outputs. NaN if none has a figure. */
function harmOf(tallies: readonly Tally[]): number {
  const distances = tallies.flatMap((tally) => (tally.unmeasured ? [] : tally.distance()));
  // A single logit has no distribution.
  const harms = distances.map(({ name, sqnrDb, klDivergence }) =>
    isLogits(name) && klDivergence > 0 ? klDivergence : 10 ** (-sqnrDb / 10),
  );
  return harms.length > 0 ? harms.reduce((sum, harm) => sum + (harm < RUINED ? harm : RUINED), 0) : NaN;
}

async function tryBatch(
  graph: Graph,
  session: Session,
  batch: readonly core.Trial[],
  samples: readonly Sample[],
  task: Task,
): Promise<Sensitivities> {
  const [{ model, handle }, outputs] = [graph, judgedOutputs(graph)];
  const originals: Record<string, Tensor> = {};
  for (const { ids, input, shape } of batch)
    originals[input] = Tensor.fromBytes(
      await model.readFloat32(ids[0] as number, { signal: task.signal }),
      "float32",
      shape,
    );
  async function outputsOf(sample: Sample, changed: Sample = {}): Promise<Computed[]> {
    const values = await session(
      { ...sample, ...originals, ...changed },
      outputs.map(({ name }) => name),
    );
    return values.map((value) => unpadded(value, sample));
  }
  const expected: Computed[][] = [];
  for (const sample of samples) expected.push(await outputsOf(sample));

  const sensitivities = [];
  for (const [trial, share] of task.split(batch, () => 0)) {
    const rounded = arrayOf(await handle.run(core.roundedValues(handle.record.file, trial), share.part(0, 0)));
    const changed = { [trial.input]: Tensor.fromBytes(rounded, "float32", trial.shape) };
    const tallies = outputs.map(({ name, holdsMask }) => new Tally(name, holdsMask, isLogits(name)));
    for (const [index, sample] of samples.entries()) {
      for (const [output, value] of (await outputsOf(sample, changed)).entries())
        await tallies[output]?.add(expected[index]?.[output] as Computed, value, share);
    }
    const harmPerError = harmOf(tallies) / trial.error;
    if (Number.isFinite(harmPerError)) sensitivities.push({ ids: trial.ids, harmPerError });
    share.report(1);
  }
  return sensitivities;
}

async function measure(model: Model, { weights, samples, backend, budget }: Setup, task: Task): Promise<Sensitivities> {
  const graph = await graphOf(model, "model", task.part(0, 0));
  const { handle } = graph;
  if (judgedOutputs(graph).length === 0) return [];
  const { trials, sampleCount } = await handle.run(core.planTrials(handle.record, weights), task.part(0, 0.03));
  const largest = [...samples].sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, sampleCount);
  const runnable = await Runnable.load(graph, backend, task.part(0.03, 0.04));
  const batches = batchesOf(trials, ({ shape }) => 4 * countOf(shape), WEIGHTS_SHARE * budget);
  const sensitivities = [];
  for (const [batch, share] of task.part(0.04, 1).split(batches, ({ length }) => length)) {
    const changed = runnable.with(
      arrayOf(await handle.run(core.modelForTrials(handle.record.file, batch), share.part(0, 0))),
    );
    const work = (session: Session): Promise<Sensitivities> => tryBatch(graph, session, batch, largest, share);
    sensitivities.push(...(await changed.withSession(new Uint8Array(), share, work)));
  }
  return sensitivities;
}

/** @internal Only a size budget needs them, and they take a run for each weight. So they wait until one asks. */
export function measureSensitivities(setup: Setup): Findings["sensitivities"] {
  let known: Sensitivities | undefined;
  return async (model, task) => (known ??= await measure(model, setup, task));
}
