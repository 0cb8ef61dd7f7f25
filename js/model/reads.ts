// The ways to read one tensor of a model. Each is the same decode path with another sink.
import { knownOptions, optional, TASK_OPTIONS } from "../base/arguments.js";
import { filledPart, viewOf } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { Task, type TaskOptions } from "../base/task.js";
import { arrayOf, bytesOf } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { Host } from "../engine/host.js";
import { call, run } from "../engine/jobs.js";
import {
  binsOf,
  type Overview,
  overviewOf,
  overviewSize,
  type Stats,
  statsOf,
  type StatsOptions,
} from "../tensor/analysis.js";
import { kindOf } from "../tensor/dtypes.js";
import { type Raw, rawOf } from "../tensor/raw.js";
import { encodeSlice, select, type Selection, type Slice } from "../tensor/slice.js";
import { partsOfStored, type SparseParts } from "../tensor/sparse.js";
import type { ModelHandle } from "./handle.js";
import type { TensorInfo } from "./info.js";

/** What the reads of one tensor take. */
export interface ReadOptions extends TaskOptions {
  /** Only these elements are fetched and decoded. */
  slice?: Slice;
  /**
   * The stored numbers instead of the real values, in the stored `shape`. Without it, an `unresolved` tensor is
   * UNSUPPORTED.
   */
  stored?: boolean;
}

const READ_OPTIONS = [...TASK_OPTIONS, "slice", "stored"] as const;

/** @internal */
export function isStored(options: Pick<ReadOptions, "stored"> | undefined): boolean {
  return optional("stored", options?.stored, "boolean") ?? false;
}

/** Elements in a chunk: large enough to hide the cost of a request, small enough to stay in cache. */
const CHUNK_SIZE = 1 << 20;

/** A tensor's values, ready to be decoded. `host` has all that they are read from. */
interface Loaded {
  readonly target: core.Target;
  readonly host: Host;
  readonly text?: Uint8Array;
  /** What is left of the task. */
  readonly task: Task;
}

/** @internal Throws if the tensor is broken or cannot be read in that way. It fetches nothing. */
export function checkTensor(model: ModelHandle, info: TensorInfo, stored: boolean, asNumbers: boolean): void {
  model.files.checkOpen();
  call(core.checkTensor(model.record, info.id, stored, asNumbers));
}

/** @internal */
export async function load(
  model: ModelHandle,
  info: TensorInfo,
  stored: boolean,
  isWhole: boolean,
  task: Task,
): Promise<Loaded> {
  const host = new Host();
  const request = core.load(model.record, info.id, stored, isWhole);
  const { values, text, done } = await run(request, [model.files], task, host);
  return {
    target: { kind: "loaded", value: values },
    host,
    text: text ? bytesOf(text) : undefined,
    task: task.part(done, 1),
  };
}

/** @internal Serves a request that loads the tensor itself, as numbers. That is quickest where nothing need be checked in between. */
export function runOnTensor<T>(
  model: ModelHandle,
  info: TensorInfo,
  options: Omit<ReadOptions, "slice"> | undefined,
  request: (target: core.Target) => core.Request<T>,
): Promise<T> {
  const task = Task.start(options, info.byteLength);
  return model.run(request({ kind: "tensor", model: model.record, id: info.id, stored: isStored(options) }), task);
}

/** Checks all that can be checked before anything is allocated or fetched, and gives the function that then loads. */
function begin(
  model: ModelHandle,
  info: TensorInfo,
  options: ReadOptions,
  stored = isStored(options),
  asNumbers = true,
): [Selection, () => Promise<Loaded>] {
  const task = Task.start(options, info.byteLength);
  checkTensor(model, info, stored, asNumbers);
  const selection = select(stored ? info.shape : info.logicalShape, options.slice);
  return [selection, () => load(model, info, stored, options.slice === undefined, task)];
}

/** @internal */
export async function readStored(model: ModelHandle, info: TensorInfo, given?: ReadOptions): Promise<Raw> {
  const options = knownOptions(given, READ_OPTIONS);
  if (options.stored === false)
    fail("INVALID_ARGUMENT", "read gives the stored values. Use readFloat32 for the real ones.");
  if (options.slice === undefined && !info.sparse) {
    const { values } = await model.run(core.storedTensor(model.record, info.id), Task.start(options, info.byteLength));
    return rawOf(info.name, values);
  }
  const [{ slice, shape, size }, loading] = begin(model, info, options, true, false);
  const { target, host, text, task } = await loading();
  const data = arrayOf(await model.run(core.readValues(target, slice, 0, size, "raw", null), task, host));
  return { name: info.name, kind: kindOf(info.dtype), shape, size, data, text };
}

/** @internal */
export async function readSparse(model: ModelHandle, info: TensorInfo, options?: TaskOptions): Promise<SparseParts> {
  const task = Task.start(knownOptions(options, TASK_OPTIONS), info.byteLength);
  checkTensor(model, info, true, false);
  if (!info.sparse) fail("INVALID_ARGUMENT", "It is not sparse. Use read, and then toSparse.");
  return partsOfStored(info.name, await model.run(core.storedTensor(model.record, info.id), task));
}

/** @internal */
export async function readFloats(
  model: ModelHandle,
  info: TensorInfo,
  given?: ReadOptions & { out?: Float32Array },
): Promise<Float32Array> {
  const options = knownOptions(given, [...READ_OPTIONS, "out"]);
  if (options.out === undefined) {
    const filled = await runOnTensor(model, info, options, (target) =>
      core.readValues(target, encodeSlice(options.slice), 0, Infinity, "float32", null),
    );
    return new Float32Array(arrayOf(filled).buffer);
  }
  const [{ slice, size }, loading] = begin(model, info, options);
  const { target, host, task } = await loading();
  const out = filledPart(options.out, size, host.inputs);
  await model.run(core.readValues(target, slice, 0, size, "float32", viewOf(out)), task, host);
  return out;
}

/**
 * @internal Each chunk is a job of its own, so an iterator that is abandoned holds nothing in the core. It is
 * a new array, unless `bufferFor` gives one.
 */
export async function* readInChunks(
  model: ModelHandle,
  { target, host, task }: Loaded,
  { slice, size }: Selection,
  form: core.Form,
  bufferFor?: (count: number) => Uint8Array,
): AsyncGenerator<{ index: number; bytes: Uint8Array<ArrayBuffer> }> {
  for (let index = 0; index < size; index += CHUNK_SIZE) {
    const count = Math.min(CHUNK_SIZE, size - index);
    const request = core.readValues(target, slice, index, count, form, bufferFor?.(count) ?? null);
    const share = task.part(index / size, (index + count) / size);
    yield { index, bytes: arrayOf(await model.run(request, share, new Host(host))) };
  }
  task.report(1);
}

/** @internal */
export async function* floatChunks(
  model: ModelHandle,
  info: TensorInfo,
  given?: ReadOptions,
): AsyncGenerator<{ index: number; values: Float32Array<ArrayBuffer> }> {
  const options = knownOptions(given, READ_OPTIONS);
  const [selection, loading] = begin(model, info, options);
  let buffer = new ArrayBuffer(0);
  // Made anew if the caller has transferred it, as to another thread.
  const reused = (count: number): Uint8Array =>
    new Uint8Array(buffer.byteLength < 4 * count ? (buffer = new ArrayBuffer(4 * count)) : buffer, 0, 4 * count);
  const loaded = await loading();
  const chunks = readInChunks(model, loaded, selection, "float32", reused);
  const readsAhead = options.slice === undefined && selection.size > CHUNK_SIZE;
  const source = readsAhead ? model.readingAhead([info], isStored(options), loaded.task, chunks) : chunks;
  for await (const { index, bytes } of source) yield { index, values: new Float32Array(buffer, 0, bytes.length / 4) };
}

/** @internal */
export async function readStats(
  model: ModelHandle,
  info: TensorInfo,
  given?: ReadOptions & StatsOptions,
): Promise<Stats> {
  const options = knownOptions(given, [...READ_OPTIONS, "bins"]);
  const [bins, slice] = [binsOf(options), options.slice];
  return statsOf(await runOnTensor(model, info, options, (target) => core.stats(target, encodeSlice(slice), bins)));
}

/** @internal */
export async function readOverview(
  model: ModelHandle,
  info: TensorInfo,
  given: ReadOptions & { rows?: number; columns?: number },
): Promise<Overview> {
  const options = knownOptions(given, [...READ_OPTIONS, "rows", "columns"]);
  const [{ slice, shape }, loading] = begin(model, info, options);
  const size = overviewSize(options);
  call(core.checkOverview(shape, size));
  const { target, host, task } = await loading();
  return overviewOf(await model.run(core.overview(target, slice, size), task, host));
}
