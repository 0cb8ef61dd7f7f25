// A NumPy `.npz` archive: a ZIP of `.npy` files, written as the tensors are read.
import { allocateBytes } from "../base/bytes.js";
import { Form } from "../engine/records.js";
import { taskStream } from "../base/streams.js";
import type { Task, TaskOptions } from "../base/task.js";
import { inTensor } from "../base/errors.js";
import { carriedWidth, kindOf } from "../tensor/dtypes.js";
import { npyHeader, npyPieces } from "../tensor/encode.js";
import { select } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";
import { entryNames, zip } from "./zip.js";
import { readInChunks, readStored } from "./reads.js";
import type { Weights } from "./weights.js";

async function* npyFile(weights: Weights, info: TensorInfo, stored: boolean, task: Task): AsyncGenerator<Uint8Array> {
  try {
    if (info.dtype === "string") {
      for (const piece of npyPieces(await readStored(weights, info, { signal: task.signal }))) {
        await task.pause();
        if (piece.length > 0) yield piece;
      }
      return task.report(1);
    }
    const isReal = !stored && info.quantization !== null;
    const [kind, shape] = isReal ? [kindOf("float32"), info.logicalShape] : [weights.storedKind(info.id), info.shape];
    const mounted = await (isReal ? weights.real(info.id, task, true) : weights.stored(info.id, task));
    const isRaw = kind.numpy === kind.id && kind.name !== "bool";
    const [form, width] = isRaw
      ? [isReal ? Form.float32 : Form.raw, kind.bits / 8]
      : [Form.carried, carriedWidth(kind)];
    yield npyHeader(kind, shape);
    for await (const { bytes } of readInChunks(weights, mounted, select(shape), form, (count) =>
      allocateBytes(count * width),
    ))
      yield bytes;
  } catch (error) {
    throw inTensor(error, info.name);
  }
}

async function* archiveOf(
  weights: Weights,
  tensors: readonly TensorInfo[],
  stored: boolean,
  exactNames: boolean,
  whole: Task,
): AsyncGenerator<Uint8Array> {
  // What is known to fail does so before the first byte, not at the end of a long download.
  for (const info of tensors) {
    try {
      if (stored) weights.storedKind(info.id);
      else weights.quantized(info.id);
    } catch (error) {
      throw inTensor(error, info.name);
    }
  }
  const names = entryNames(tensors, exactNames);
  function* entries(): Generator<{ name: string; input: AsyncIterable<Uint8Array> }> {
    for (const [info, task] of whole.split(tensors, (info) => info.byteLength)) {
      yield { name: `${names.get(info)}.npy`, input: npyFile(weights, info, stored, task) };
    }
    whole.report(1);
  }
  yield* zip(entries(), tensors.length);
}

export function writeNpz(
  weights: Weights,
  tensors: readonly TensorInfo[],
  stored: boolean,
  exactNames: boolean,
  options: TaskOptions,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  const total = tensors.reduce((sum, info) => sum + info.byteLength, 0);
  return taskStream(options, total, (task) => archiveOf(weights, tensors, stored, exactNames, task));
}
