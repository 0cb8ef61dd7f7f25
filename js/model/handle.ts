// An open model, as the core takes it: its files and its catalog.
import { abortable } from "../base/signals.js";
import type { Task } from "../base/task.js";
import { Level, ready } from "../engine/engine.js";
import * as core from "../engine/generated.js";
import type { Host } from "../engine/host.js";
import { call, fileRecord, run, shareReads } from "../engine/jobs.js";
import { ModelFiles, type OpenOptions } from "../io/model-files.js";
import { fileNameOf, type Source } from "../io/source.js";
import { infosOf, type TensorInfo } from "./info.js";

export class ModelHandle {
  private constructor(
    readonly files: ModelFiles,
    readonly record: core.OpenModel,
    readonly header: Pick<core.Header, "metadata" | "inputs" | "outputs">,
    readonly tensors: readonly TensorInfo[],
  ) {}

  /** `list` makes the catalog of a source that is no file. */
  static async open(source: Source, options?: OpenOptions, list = core.open): Promise<ModelHandle> {
    const normalize = (key: string): string | undefined => call(core.normalizeLocation(key)) ?? undefined;
    // The module compiles while the first request is under way.
    const [opening, compiling] = [ModelFiles.open(source, options, normalize), ready(Level.models)];
    compiling.catch(() => undefined);
    const { files, task } = await opening;
    try {
      await abortable(compiling, task.signal);
      const file = fileRecord(files.main);
      const { header, catalog, locations } = await run(list(file, fileNameOf(source)), [files], task);
      files.locations = () => locations;
      const [tensors, { metadata, inputs, outputs }] = [await infosOf(header, catalog, task), header];
      task.report(1);
      return new ModelHandle(files, { file, catalog }, { metadata, inputs, outputs }, tensors);
    } catch (error) {
      await abortable(files.close(), task.signal).catch(() => undefined);
      throw error;
    }
  }

  get byteLength(): number {
    return this.tensors.reduce((total, info) => total + info.byteLength, 0);
  }

  /** Yields what `work` does. That reads the tensors whole and in order, in many jobs, so they are fetched ahead of it. */
  async *readingAhead<T>(
    tensors: readonly TensorInfo[],
    stored: boolean,
    task: Task,
    work: AsyncIterable<T>,
  ): AsyncGenerator<T> {
    const end = shareReads(task);
    try {
      const ids = tensors.map(({ id }) => id);
      await run(core.expectTensors(this.record, ids, stored), [this.files], task.part(0, 0));
      yield* work;
    } finally {
      end();
    }
  }

  /** Serves a request to the end of the task. It may also name the files of an `other` model. */
  async run<T>(request: core.Request<T>, task: Task, host?: Host, other: ModelHandle = this): Promise<T> {
    const result = await run(request, [this.files, other.files], task, host);
    task.report(1);
    return result;
  }
}
