// A NumPy `.npz` archive: a ZIP of `.npy` files, written as the tensors are read.
import { taskStream } from "../base/streams.js";
import type { Task, TaskOptions } from "../base/task.js";
import { inTensor } from "../base/errors.js";
import { kindOf } from "../tensor/dtypes.js";
import { npyHeader, npyPieces } from "../tensor/encode.js";
import { select } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";
import { entryNames, zip } from "./zip.js";
import { checkTensor, load, readInChunks, readStored } from "./reads.js";
import type { ModelHandle } from "./handle.js";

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
  stored: boolean,
  whole: Task,
): AsyncGenerator<Uint8Array> {
  // What is known to fail does so before the first byte, not at the end of a long download.
  for (const info of tensors) {
    try {
      checkTensor(model, info, stored, false);
    } catch (error) {
      throw inTensor(error, info.name);
    }
  }
  const names = entryNames(tensors);
  function* entries(): Generator<{ name: string; input: AsyncIterable<Uint8Array> }> {
    for (const [info, task] of whole.split(tensors, (info) => info.byteLength)) {
      yield { name: `${names.get(info)}.npy`, input: npyFile(model, info, stored, task) };
    }
    whole.report(1);
  }
  // Strings are read by calls of their own.
  const numeric = tensors.filter(({ dtype }) => dtype !== "string");
  yield* model.readingAhead(numeric, stored, whole, zip(entries(), tensors.length));
}

export function writeNpz(
  model: ModelHandle,
  tensors: readonly TensorInfo[],
  stored: boolean,
  options: TaskOptions,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  const total = tensors.reduce((sum, info) => sum + info.byteLength, 0);
  return taskStream(options, total, (task) => archiveOf(model, tensors, stored, task));
}
