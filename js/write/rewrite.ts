// The core decides a file as a list of chunks, and makes each when a stream asks for it.
import { knownOptions, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { allocateBytes, concat } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { taskStream } from "../base/streams.js";
import { Task, type TaskOptions } from "../base/task.js";
import { Level, ready } from "../engine/engine.js";
import { run } from "../engine/jobs.js";
import type { ModelHandle } from "../model/handle.js";
import { Model } from "../model/model.js";
import { findingsFor } from "./calibration.js";
import * as core from "./generated.js";
import { recordOf } from "./options.js";
import type { Draft, RewriteOptions } from "./types.js";

/** A stream gives short copies of one buffer. An array that outlived a job would wait for a full garbage collection. */
const COPY_BYTES = 1 << 20;
/** Of the time that deciding takes, where it runs the model. */
const TRIAL_SHARE = 0.95;

function handleOf(model: Model): ModelHandle {
  const handle = Model.handleOf(model, "model");
  if (model.metadata.format === "onnx") return handle;
  return fail("UNSUPPORTED", `A ${model.metadata.format} file has no graph. Only an ONNX model can be rewritten.`);
}

async function serve<T>(request: core.Request<T>, { files }: ModelHandle, task: Task): Promise<T> {
  await ready(Level.writing);
  const result = await run(request, [files], task);
  task.report(1);
  return result;
}

async function* produce(model: ModelHandle, chunks: readonly core.Chunk[], whole: Task): AsyncGenerator<Uint8Array> {
  const buffer = allocateBytes(chunks.reduce((most, { byteLength }) => Math.max(most, byteLength), 0));
  for (const [chunk, task] of whole.split(chunks, ({ byteLength }) => byteLength)) {
    await serve(core.produce(model.record.file, chunk, buffer), model, task);
    for (let start = 0; start < chunk.byteLength; start += COPY_BYTES)
      yield buffer.slice(start, Math.min(start + COPY_BYTES, chunk.byteLength));
  }
}

/**
 * Decides a changed copy of a model: smaller weights, other values, or another split into files. All else is kept
 * byte for byte. It reads the weights that would change, and the draft's streams read them again.
 */
export async function rewrite(model: Model, options?: RewriteOptions): Promise<Draft> {
  const handle = handleOf(model);
  const task = Task.start(options, handle.byteLength);
  const record = recordOf(model, options);
  const found = options?.calibration === undefined ? undefined : findingsFor(model, options.calibration);
  const trialShare = found && record.maxBytes !== null ? TRIAL_SHARE : 0;
  const calibration = found && {
    weights: found.weights,
    sensitivities: trialShare > 0 ? await found.sensitivities(model, task.part(0, trialShare)) : [],
  };
  const request = core.rewrite(handle.record, { ...record, calibration: calibration ?? null });
  const { files, changed, skipped } = await serve(request, handle, task.part(trialShare, 1));
  return {
    files: files.map(({ name, chunks }) => {
      const byteLength = chunks.reduce((sum, chunk) => sum + chunk.byteLength, 0);
      const stream = (options?: TaskOptions): ReadableStream<Uint8Array<ArrayBuffer>> =>
        taskStream(knownOptions(options, TASK_OPTIONS), byteLength, (task) => produce(handle, chunks, task));
      return { name, byteLength, stream };
    }),
    changed: changed.map(({ id, format, byteLength, isCalibrated }) => ({
      tensor: model.tensor(id),
      format,
      byteLength,
      ...(found && { isCalibrated }),
    })),
    skipped: skipped.map(({ id, reason }) => ({ tensor: model.tensor(id), reason })),
  };
}

/**
 * A small, standard ONNX model whose weights are external data inside the original file, which lies at `location`
 * beside it. It opens by URL in one round trip. Reads through it fail if that file has another size.
 */
export async function writeIndex(
  model: Model,
  location: string,
  options?: TaskOptions,
): Promise<Uint8Array<ArrayBuffer>> {
  const handle = handleOf(model);
  if (typeof location !== "string") refuse("location", "a string", location);
  const [task, bytes] = [Task.start(knownOptions(options, TASK_OPTIONS), handle.record.file.size), [] as Uint8Array[]];
  const chunks = await serve(core.index(handle.record, location), handle, task.part(0, 0.5));
  for await (const chunk of produce(handle, chunks, task.part(0.5, 1))) bytes.push(chunk);
  return concat(bytes);
}
