// NumPy's `.npy` files, and the `.npz` archive that is a ZIP of them, written as the tensors are read.
import { taskStream } from "../base/streams.js";
import type { Task, TaskOptions } from "../base/task.js";
import { inTensor } from "../base/errors.js";
import { kindOf } from "../tensor/dtypes.js";
import { npyHeader, npyPieces } from "../tensor/encode.js";
import { select } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";
import { npzKeys } from "./npz-keys.js";
import { zip } from "./zip.js";
import { checkTensor, isStored, load, readInChunks, readStored } from "./reads.js";
import type { ModelHandle } from "./handle.js";

type NpyOptions = TaskOptions & { stored?: boolean };

/** What is known to fail does so before the first byte, not at the end of a long download. */
function check(model: ModelHandle, info: TensorInfo, stored: boolean): void {
  try {
    checkTensor(model, info, stored, false);
  } catch (error) {
    throw inTensor(error, info.name);
  }
}

async function* npyFile(model: ModelHandle, info: TensorInfo, stored: boolean, task: Task): AsyncGenerator<Uint8Array> {
  try {
    if (info.dtype === "string") {
      for (const piece of npyPieces(await readStored(model, info, { signal: task.signal }))) {
        await task.pause();
        if (piece.length > 0) yield piece;
      }
      return task.report(1);
    }
    const isReal = !stored && info.quantization !== null;
    const [kind, shape] = isReal ? [kindOf("float32"), info.logicalShape] : [kindOf(info.dtype), info.shape];
    const loaded = await load(model, info, !isReal, true, task);
    const form = isReal ? "float32" : kind.isNumpy && kind.name !== "bool" ? "raw" : "carried";
    yield npyHeader(kind, shape);
    for await (const { bytes } of readInChunks(model, loaded, select(shape), form)) yield bytes;
  } catch (error) {
    throw inTensor(error, info.name);
  }
}

async function* archiveOf(
  model: ModelHandle,
  tensors: readonly TensorInfo[],
  keys: ReadonlyMap<TensorInfo, string>,
  stored: boolean,
  whole: Task,
): AsyncGenerator<Uint8Array> {
  for (const info of tensors) check(model, info, stored);
  function* entries(): Generator<{ name: string; content: AsyncIterable<Uint8Array> }> {
    for (const [info, task] of whole.split(tensors, (info) => info.byteLength)) {
      yield { name: `${keys.get(info)}.npy`, content: npyFile(model, info, stored, task) };
    }
    whole.report(1);
  }
  // Strings are read by calls of their own.
  const numeric = tensors.filter(({ dtype }) => dtype !== "string");
  yield* model.readingAhead(numeric, stored, whole, zip(entries()));
}

export function writeNpz(
  model: ModelHandle,
  tensors: readonly TensorInfo[],
  options: NpyOptions,
): ReadableStream<Uint8Array<ArrayBuffer>> & { readonly keys: ReadonlyMap<TensorInfo, string> } {
  const total = tensors.reduce((sum, info) => sum + info.byteLength, 0);
  const [keys, stored] = [npzKeys(tensors), isStored(options)];
  const stream = taskStream(options, total, (task) => archiveOf(model, tensors, keys, stored, task));
  return Object.assign(stream, { keys: new Map(keys) });
}

export function writeNpy(
  model: ModelHandle,
  info: TensorInfo,
  options: NpyOptions,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  const stored = isStored(options);
  return taskStream(options, info.byteLength, async function* (task) {
    check(model, info, stored);
    yield* model.readingAhead(info.dtype === "string" ? [] : [info], stored, task, npyFile(model, info, stored, task));
    task.report(1);
  });
}
