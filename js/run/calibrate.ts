// Shows a model's layers real inputs, and rounds each so that its result on them changes least.
import { knownOptions } from "../base/arguments.js";
import { allocateBytes } from "../base/bytes.js";
import { Task } from "../base/task.js";
import { run } from "../engine/jobs.js";
import { Model } from "../model/model.js";
import { countOf } from "../tensor/dtypes.js";
import { type Calibration, findings } from "../write/calibration.js";
import { samplesOf, unpadded } from "./feeds.js";
import * as core from "./generated.js";
import { type Graph, graphOf } from "./graph.js";
import { measureSensitivities } from "./sensitivities.js";
import { backendOf, budgetOf, largestOf, load, RUN_OPTIONS, sizeOf, withSession } from "./session.js";
import type { Computed, Runnable, Sample } from "./session.js";
import { batchesOf, byteLengthOf, survey, withExposed } from "./survey.js";
import type { Feeds, RunOptions } from "./types.js";

type Method = Omit<Calibration["weights"][number], "tensor">;

/** Rounding a value takes as long as this many operations of a matrix product, apart from the feedback. */
const ROUNDING_WORK = 400;

/** An input of some layers, with what a run gives for it. */
interface Observed {
  readonly input: core.SharedInput;
  readonly values: readonly core.FlowValue[];
  /** Of those values, in the largest sample. */
  readonly byteLength: number;
  /** An estimate, over all samples. */
  readonly rows: number;
}

const total = <T>(items: readonly T[], amount: (item: T) => number): number =>
  items.reduce((sum, item) => sum + amount(item), 0);

// Progress counts operations, so that it tells the time that is left.
const pairCount = ({ channels, limit }: core.SharedInput): number => (limit === null ? channels ** 2 : channels);
const summingWork = ({ input, rows }: Observed): number => rows * pairCount(input);
const factoringWork = (input: core.SharedInput): number => pairCount(input) * (input.channels / 3 + ROUNDING_WORK / 4);
const layerWork = (input: core.SharedInput, { matrix }: core.Layer): number =>
  matrix.lines * (pairCount(input) + ROUNDING_WORK * input.channels);
const roundingWork = ({ input }: Observed): number =>
  factoringWork(input) + total(input.layers, (layer) => layerWork(input, layer));

class Calibrator {
  readonly methods = new Map<number, Method>();
  readonly weights: core.CalibratedWeight[] = [];

  constructor(
    private readonly graph: Graph,
    private readonly model: Runnable,
    private readonly samples: readonly Sample[],
  ) {}

  #note({ layers }: core.SharedInput, method: Method["method"], reason: string | null): void {
    for (const id of layers.flatMap(({ ids }) => ids)) this.methods.set(id, { method, reason });
  }

  /** Leaves out those that the runtime cannot give. */
  async observe(inputs: readonly core.SharedInput[], task: Task): Promise<Observed[]> {
    const byName = new Map(this.model.flow.values.map((value) => [value.name, value]));
    const valuesOf = ({ names }: core.SharedInput): core.FlowValue[] => names.flatMap((name) => byName.get(name) ?? []);
    const largest = largestOf(this.samples);
    // A model that cannot run at all must fail as such, and not seem to have values that cannot be outputs.
    await withSession(this.model, null, task, (session) => session(largest));
    const outcomes = await survey(this.model, [...new Set(inputs.flatMap(valuesOf))], largest, task);
    const sampleCount = total(this.samples, sizeOf) / Math.max(1, sizeOf(largest));
    return inputs.flatMap((input) => {
      const [values, found] = [valuesOf(input), input.names.flatMap((name) => outcomes.get(name) ?? [])];
      const [reason] = found.flatMap((outcome) => (outcome.kind === "unavailable" ? outcome.reason : []));
      if (reason !== undefined) this.#note(input, "nearest", `A run cannot give its input. ${reason}`);
      const count = total(found, (outcome) => (outcome.kind === "tensor" ? countOf(outcome.shape) : 0));
      const rows = (sampleCount * count) / input.channels;
      return reason === undefined ? { input, values, byteLength: total(found, byteLengthOf), rows } : [];
    });
  }

  async sumMoments(batch: readonly Observed[], task: Task): Promise<core.Moments[]> {
    const moments = batch.map(({ input: { momentBytes, channels }, values }) => {
      return { sums: allocateBytes(momentBytes), channels, rows: 0, values };
    });
    const exposed = batch.flatMap(({ values }) => values);
    await withExposed(this.model, exposed, task, async (session) => {
      for (const [sample, share] of task.split(this.samples, sizeOf)) {
        const results = await session(sample);
        for (const each of moments) {
          for (const { name } of each.values) {
            const rows = unpadded(results.get(name) as Computed, sample);
            each.rows = await run(core.addMoments(each, rows), [], share.part(0, 0));
          }
        }
        share.report(1);
      }
    });
    return moments;
  }

  async round(observed: Observed, moments: core.Moments, task: Task): Promise<void> {
    const [{ input }, { handle }] = [observed, this.graph];
    const share = factoringWork(input) / roundingWork(observed);
    const factor = await run(core.factorizeMoments(moments), [], task.part(0, share));
    if (!factor) return this.#note(input, "nearest", "The samples give it no input but zeros, NaN or infinity.");
    if (factor.feedback) this.#note(input, "gptq", null);
    else this.#note(input, "diagonal", input.limit ?? "The statistics of its input cannot be factored.");
    for (const [layer, part] of task.part(share, 1).split(input.layers, (layer) => layerWork(input, layer)))
      this.weights.push(await handle.run(core.roundLayer(handle.record.file, layer, factor), part));
  }

  /** The model runs on all samples once for each batch. */
  async calibrate(observed: readonly Observed[], budget: number, task: Task): Promise<void> {
    const runningWork = total(
      observed,
      ({ input, rows }) => rows * input.channels * total(input.layers, ({ matrix }) => matrix.lines),
    );
    const firstWork = (batch: readonly Observed[]): number => runningWork + total(batch, summingWork);
    const workOf = (batch: readonly Observed[]): number => firstWork(batch) + total(batch, roundingWork);
    const batches = batchesOf(observed, ({ input, byteLength }) => input.momentBytes + byteLength, budget);
    for (const [batch, part] of task.split(batches, workOf)) {
      const share = firstWork(batch) / workOf(batch);
      const moments = await this.sumMoments(batch, part.part(0, share));
      for (const [each, rounding] of part.part(share, 1).split(batch, roundingWork))
        await this.round(each, moments.shift() as core.Moments, rounding);
    }
  }
}

/**
 * Runs a model on real samples, and rounds the weights of its MatMul and Gemm nodes to 4 bits so that their results
 * change least (GPTQ). Give the result to `rewrite` as `calibration`. It holds those codes, the samples and the runtime.
 * `memoryBudget` bounds the statistics and activations that are held at once, and does not change the codes.
 */
export async function calibrate(model: Model, samples: readonly Feeds[], options: RunOptions): Promise<Calibration> {
  const given = knownOptions(options, RUN_OPTIONS);
  const [backend, budget] = [backendOf(given), budgetOf(given)];
  const task = Task.start(options, Model.handleOf(model, "model").byteLength + 100);
  const graph = await graphOf(model, "model", task.part(0, 0.002));
  const checked = samplesOf(graph, samples);
  const { inputs, skipped } = await graph.handle.run(core.findLayers(graph.handle.record), task.part(0.002, 0.01));
  const runnable = await load(graph, backend, task.part(0.01, 0.02));
  const calibrator = new Calibrator(graph, runnable, checked);
  await calibrator.calibrate(await calibrator.observe(inputs, task.part(0.02, 0.04)), budget, task.part(0.04, 1));
  task.report(1);

  const { methods, weights } = calibrator;
  for (const { id, reason } of skipped) methods.set(id, { method: "nearest", reason });
  const calibration = {
    weights: [...methods].sort(([a], [b]) => a - b).map(([id, method]) => ({ tensor: model.tensor(id), ...method })),
  };
  const sensitivities = measureSensitivities({ weights, samples: checked, backend, budget });
  findings.set(calibration, { tensors: model.tensors, weights, sensitivities });
  return calibration;
}
