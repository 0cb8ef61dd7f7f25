// The ways to read one tensor of a model. Each is the same decode path with another sink.
import { optional, optionsOf } from "../base/arguments.js";
import { allocateBytes, filledPart, viewOf } from "../base/bytes.js";
import { run } from "../engine/jobs.js";
import { Form } from "../engine/records.js";
import { Task } from "../base/task.js";
import {
  binning,
  binsOf,
  blankOverview,
  type Overview,
  type Stats,
  statsOf,
  type StatsOptions,
  tallying,
} from "../tensor/analysis.js";
import { rawLength, requireReal } from "../tensor/dtypes.js";
import { allocateFloats, type Raw, reading } from "../tensor/raw.js";
import { select, type Selection } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";
import type { ReadOptions } from "./model.js";
import type { Mounted, Weights } from "./weights.js";

/** Elements in a chunk: large enough to hide the cost of a request, small enough to stay in cache. */
const CHUNK_SIZE = 1 << 20;

type AnalysisOptions = ReadOptions & { stored?: boolean };

/** Checks all that can be checked before anything is allocated or fetched. */
function begin(
  weights: Weights,
  info: TensorInfo,
  options: ReadOptions | undefined,
  stored = false,
): [Selection, () => Promise<Mounted>] {
  const { slice } = optionsOf(options);
  const task = Task.start(options, info.byteLength);
  const kind = weights.storedKind(info.id);
  if (!stored) weights.quantized(info.id);
  requireReal(kind);
  const mount = (): Promise<Mounted> =>
    stored ? weights.stored(info.id, task) : weights.real(info.id, task, slice === undefined);
  return [select(stored ? info.shape : info.logicalShape, slice), mount];
}

export async function readStored(weights: Weights, info: TensorInfo, options?: ReadOptions): Promise<Raw> {
  const [{ slice }, task] = [optionsOf(options), Task.start(options, info.byteLength)];
  const { values, sparse } = weights.store.storage(info.id);
  if (slice === undefined && !sparse) {
    await task.pause();
    const raw = await weights.store.raw(info.name, values, task);
    task.report(1);
    return raw;
  }
  const [kind, selection] = [weights.storedKind(info.id), select(info.shape, slice)];
  // Mounted first: that is what checks a shape against its side file.
  const mounted = await weights.stored(info.id, task);
  const data = allocateBytes(rawLength(kind, selection.size));
  await run(reading(mounted.weight, selection, Form.raw), mounted.inputs, [data], mounted.task);
  return { name: info.name, kind, shape: selection.shape, size: selection.size, data, text: mounted.text };
}

export async function readFloats(
  weights: Weights,
  info: TensorInfo,
  options?: ReadOptions & { out?: Float32Array },
): Promise<Float32Array> {
  const [selection, mount] = begin(weights, info, options);
  const { weight, inputs, task } = await mount();
  const { file } = weights.store;
  const out =
    options?.out === undefined
      ? allocateFloats(selection.size)
      : filledPart(options.out, selection.size, [file.view?.(0, file.size), ...inputs.values()]);
  await run(reading(weight, selection, Form.float32), inputs, [viewOf(out)], task);
  return out;
}

/** Each chunk is a job of its own, so an iterator that is abandoned holds nothing in the core. */
export async function* readInChunks(
  weights: Weights,
  { weight, inputs, task }: Mounted,
  selection: Selection,
  form: Form,
  bufferFor: (count: number) => Uint8Array,
): AsyncGenerator<{ index: number; bytes: Uint8Array }> {
  const { size } = selection;
  for (let index = 0; index < size; index += CHUNK_SIZE) {
    weights.store.checkOpen();
    const count = Math.min(CHUNK_SIZE, size - index);
    const bytes = bufferFor(count);
    await run(
      reading(weight, selection, form, index, count),
      inputs,
      [bytes],
      task.part(index / size, (index + count) / size),
    );
    yield { index, bytes };
  }
  task.report(1);
}

export async function* floatChunks(
  weights: Weights,
  info: TensorInfo,
  options?: ReadOptions,
): AsyncGenerator<{ index: number; values: Float32Array<ArrayBuffer> }> {
  const [selection, mount] = begin(weights, info, options);
  let buffer = new ArrayBuffer(0);
  // Made anew if the caller has transferred it, as to another thread.
  const reused = (count: number): Uint8Array =>
    new Uint8Array(buffer.byteLength < 4 * count ? (buffer = new ArrayBuffer(4 * count)) : buffer, 0, 4 * count);
  for await (const { index, bytes } of readInChunks(weights, await mount(), selection, Form.float32, reused)) {
    yield { index, values: new Float32Array(buffer, 0, bytes.length / 4) };
  }
}

export async function readStats(
  weights: Weights,
  info: TensorInfo,
  options?: AnalysisOptions & StatsOptions,
): Promise<Stats> {
  const bins = binsOf(options);
  const [selection, mount] = begin(weights, info, options, optional("stored", options?.stored, "boolean"));
  const { weight, inputs, task } = await mount();
  const stats = statsOf(
    await run(tallying(weight, selection), inputs, [], bins === undefined ? task : task.part(0, 0.5)),
  );
  if (bins === undefined) return stats;
  const histogram = new Float64Array(bins);
  await run(binning(weight, selection, stats, bins), inputs, [viewOf(histogram)], task.part(0.5, 1));
  return { ...stats, histogram };
}

export async function readOverview(
  weights: Weights,
  info: TensorInfo,
  options: AnalysisOptions & { rows: number; columns: number },
): Promise<Overview> {
  const given = optionsOf(options);
  const [selection, mount] = begin(weights, info, options, optional("stored", given.stored, "boolean"));
  const [overview, outputs] = blankOverview(selection, given);
  const { weight, inputs, task } = await mount();
  await run(
    (core) => core.startOverview(weight, selection.from, selection.slice, overview.rows, overview.columns),
    inputs,
    outputs,
    task,
  );
  return overview;
}
