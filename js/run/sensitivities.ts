// Measures how much the outputs depend on each weight, by running the model with that one alone rounded.
import type { Task } from "../base/task.js";
import { arrayOf } from "../engine/files.js";
import type { Model } from "../model/model.js";
import { countOf } from "../tensor/dtypes.js";
import { Tensor } from "../tensor/tensor.js";
import type { Findings } from "../write/calibration.js";
import type { Sensitivity } from "../write/generated.js";
import { unpadded } from "./feeds.js";
import * as core from "./generated.js";
import { type Graph, graphOf, namesOf, outputsOf } from "./graph.js";
import { type Backend, type Computed, load, type Sample, type Session, sizeOf, withSession } from "./session.js";
import { batchesOf } from "./survey.js";
import { Tally } from "./tally.js";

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
  const outputs = outputsOf(flow);
  const results = outputs.filter(({ name }) => !/^(present|past)/.test(name));
  return (results.length > 0 ? results : outputs).filter(({ isRandom }) => !isRandom);
}

/** The KL divergence of logits, and the relative squared error of other outputs. NaN if none has a figure. */
function harmOf(tallies: readonly Tally[]): number {
  const harms = tallies.flatMap((tally) => {
    const measured = tally.measured();
    if (!measured) return [];
    // A single logit has no distribution.
    const { klDivergence, figures } = measured;
    return isLogits(tally.name) && klDivergence > 0 ? klDivergence : 10 ** (-figures.sqnrDb / 10);
  });
  return harms.length > 0 ? harms.reduce((sum, harm) => sum + (harm < RUINED ? harm : RUINED), 0) : NaN;
}

async function tryBatch(
  graph: Graph,
  session: Session,
  batch: readonly core.Trial[],
  samples: readonly Sample[],
  task: Task,
): Promise<Sensitivity[]> {
  const [{ model, handle }, outputs] = [graph, judgedOutputs(graph)];
  const originals: Record<string, Tensor> = {};
  for (const { ids, input, shape } of batch) {
    const values = await model.readFloat32(ids[0] as number, { signal: task.signal });
    originals[input] = Tensor.fromBytes(values, "float32", shape);
  }
  async function resultsOf(sample: Sample, changed: Sample = {}): Promise<Computed[]> {
    const results = await session({ ...sample, ...originals, ...changed }, namesOf(outputs));
    return Array.from(results.values(), (value) => unpadded(value, sample));
  }
  const expected: Computed[][] = [];
  for (const sample of samples) expected.push(await resultsOf(sample));

  const sensitivities = [];
  for (const [trial, share] of task.split(batch, () => 0)) {
    const rounded = arrayOf(await handle.run(core.roundedValues(handle.record.file, trial), share.part(0, 0)));
    const changed = { [trial.input]: Tensor.fromBytes(rounded, "float32", trial.shape) };
    const tallies = outputs.map(({ name, holdsMask }) => new Tally(name, holdsMask, isLogits(name)));
    for (const [index, sample] of samples.entries()) {
      for (const [output, value] of (await resultsOf(sample, changed)).entries())
        await tallies[output]?.add(expected[index]?.[output] as Computed, value, share);
    }
    const harmPerError = harmOf(tallies) / trial.error;
    if (Number.isFinite(harmPerError)) sensitivities.push({ ids: trial.ids, harmPerError });
    share.report(1);
  }
  return sensitivities;
}

async function measure(model: Model, setup: Setup, task: Task): Promise<Sensitivity[]> {
  const { weights, samples, backend, budget } = setup;
  const graph = await graphOf(model, "model", task.part(0, 0));
  const { handle } = graph;
  if (judgedOutputs(graph).length === 0) return [];
  const { trials, sampleCount } = await handle.run(core.planTrials(handle.record, weights), task.part(0, 0.03));
  const largest = [...samples].sort((a, b) => sizeOf(b) - sizeOf(a)).slice(0, sampleCount);
  const runnable = await load(graph, backend, task.part(0.03, 0.04));
  const batches = batchesOf(trials, ({ shape }) => 4 * countOf(shape), WEIGHTS_SHARE * budget);
  const sensitivities = [];
  for (const [batch, share] of task.part(0.04, 1).split(batches, ({ length }) => length)) {
    const bytes = arrayOf(await handle.run(core.modelForTrials(handle.record, batch), share.part(0, 0)));
    const work = (session: Session): Promise<Sensitivity[]> => tryBatch(graph, session, batch, largest, share);
    sensitivities.push(...(await withSession({ ...runnable, bytes }, new Uint8Array(), share, work)));
  }
  return sensitivities;
}

/** Only a size budget needs them, and they take a run for each weight. So they wait until one asks. */
export function measureSensitivities(setup: Setup): Findings["sensitivities"] {
  let known: Sensitivity[] | undefined;
  return async (model, task) => (known ??= await measure(model, setup, task));
}
