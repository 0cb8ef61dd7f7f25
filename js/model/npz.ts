// A NumPy `.npz` archive: a ZIP of `.npy` files, written as the tensors are read.
import { refuse } from "../base/arguments.js";
import { allocateBytes } from "../base/bytes.js";
import { Form } from "../engine/records.js";
import { Task, type TaskOptions } from "../base/task.js";
import { inTensor } from "../base/errors.js";
import { carriedWidth, kindOf } from "../tensor/dtypes.js";
import { npyHeader, npyPieces } from "../tensor/encode.js";
import { select } from "../tensor/slice.js";
import type { TensorInfo } from "./info.js";
import { readInChunks, readStored } from "./reads.js";
import type { Weights } from "./weights.js";

/** With a suffix and in UTF-8, this stays within the 255 bytes that file systems allow. */
const MAX_NAME_BYTES = 230;

/** A name that unpacks to one file in the current folder, on any system. */
function safeName({ name, id }: TensorInfo): string {
  const safe = name
    .replace(/[\\/:*?"<>|\p{Cc}]/gu, "_")
    .replace(/^\.|\.(?=\.)|\.(?=npy$)/g, "_")
    .replace(/^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))/i, "_");
  const { read } = new TextEncoder().encodeInto(safe, new Uint8Array(MAX_NAME_BYTES));
  return safe.slice(0, read) || `tensor_${id}`;
}

/** Unique even where case is ignored. A name that needed no change is the first to keep it. */
function entryNames(tensors: readonly TensorInfo[]): Map<TensorInfo, string> {
  const [names, copies] = [new Map<TensorInfo, string>(), new Map<string, number>()];
  const claim = (info: TensorInfo, name: string): boolean => {
    if (copies.has(name.toLowerCase())) return false;
    copies.set(name.toLowerCase(), 1);
    return Boolean(names.set(info, name));
  };
  const unchanged = tensors.filter((info) => safeName(info) === info.name);
  for (const info of unchanged.sort((a, b) => a.scope.length - b.scope.length)) claim(info, info.name);
  for (const info of tensors.filter((info) => !names.has(info))) {
    const stem = safeName(info);
    for (let name = stem; !claim(info, name);) {
      const copy = (copies.get(stem.toLowerCase()) ?? 1) + 1;
      copies.set(stem.toLowerCase(), copy);
      name = `${stem}_${copy}`;
    }
  }
  return names;
}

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

async function openArchive(
  weights: Weights,
  tensors: readonly TensorInfo[],
  stored: boolean,
  whole: Task,
): Promise<ReadableStreamDefaultReader<Uint8Array>> {
  // What is known to fail does so before the first byte, not at the end of a long download.
  for (const info of tensors) {
    try {
      if (stored) weights.storedKind(info.id);
      else weights.quantized(info.id);
    } catch (error) {
      throw inTensor(error, info.name);
    }
  }
  const names = entryNames(tensors);
  function* entries(): Generator<{ name: string; input: AsyncIterable<Uint8Array> }> {
    for (const [info, task] of whole.split(tensors, (info) => info.byteLength)) {
      yield { name: `${names.get(info)}.npy`, input: npyFile(weights, info, stored, task) };
    }
    whole.report(1);
  }
  // Evaluated only now, because it needs globals that not every host has.
  const { makeZip } = await import("client-zip");
  return makeZip(entries()).getReader();
}

export function writeNpz(
  weights: Weights,
  tensors: readonly TensorInfo[],
  stored: boolean,
  { signal, onProgress }: TaskOptions,
): ReadableStream<Uint8Array<ArrayBuffer>> {
  if (signal !== undefined && typeof signal?.addEventListener !== "function")
    refuse("signal", "an AbortSignal", signal);
  const stop = new AbortController();
  const whole = Task.start(
    { signal: stop.signal, onProgress },
    tensors.reduce((total, info) => total + info.byteLength, 0),
  );
  let archive: Promise<ReadableStreamDefaultReader<Uint8Array>> | undefined;
  const source: UnderlyingDefaultSource<Uint8Array<ArrayBuffer>> = {
    start(controller) {
      const abort = (): void => {
        stop.abort(signal?.reason);
        controller.error(signal?.reason);
      };
      if (signal?.aborted) abort();
      else signal?.addEventListener("abort", abort, { signal: stop.signal });
    },
    async pull(controller) {
      try {
        await whole.pause();
        const { done, value } = await (await (archive ??= openArchive(weights, tensors, stored, whole))).read();
        if (!done) return controller.enqueue(value as Uint8Array<ArrayBuffer>);
        controller.close();
      } catch (error) {
        controller.error(error);
      }
      stop.abort();
    },
    cancel: () => stop.abort(),
  };
  return new ReadableStream(source, { highWaterMark: 0 });
}
