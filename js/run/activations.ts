// The file behind a run: all activations one after another, of which only a part is in memory.
import { allocateBytes } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { Task } from "../base/task.js";
import type { ByteSource } from "../io/source.js";
import type * as core from "./generated.js";
import { valueOf } from "./graph.js";
import type { Computed, Results, Runnable, Sample } from "./session.js";
import { batchesOf, byteLengthOf, withExposed } from "./survey.js";

interface Extent {
  readonly value: core.FlowValue;
  readonly shape: readonly number[];
  readonly start: number;
  readonly end: number;
}

export class Activations implements ByteSource {
  readonly size: number;
  readonly #extents: Extent[] = [];
  readonly #batches = new Map<Extent, readonly Extent[]>();
  /** What a batch is computed from, while there is one that is not held. */
  #origin: { model: Runnable; sample: Sample } | undefined;
  #held: Results = new Map();
  #lastRead: Promise<unknown> = Promise.resolve();

  /** `outputs` are always held. */
  constructor(
    model: Runnable,
    sample: Sample,
    listings: readonly core.Listing[],
    private readonly outputs: Results,
    budget: number,
  ) {
    let end = 0;
    for (const { value: id, outcome } of listings) {
      const [value, start] = [valueOf(model.flow, id), end];
      end += byteLengthOf(outcome);
      if (outcome.kind === "tensor" && end > start) this.#extents.push({ value, shape: outcome.shape, start, end });
    }
    this.size = end;
    const hidden = this.#extents.filter(({ value }) => !outputs.has(value.name));
    for (const batch of batchesOf(hidden, ({ start, end }) => end - start, budget))
      for (const extent of batch) this.#batches.set(extent, batch);
    this.#origin = hidden.length > 0 ? { model, sample } : undefined;
  }

  async computeFirstBatch(task: Task): Promise<void> {
    for (const batch of this.#batches.values()) return this.#compute(batch, task);
  }

  async #compute(batch: readonly Extent[], task: Task): Promise<void> {
    const { model, sample } = this.#origin ?? fail("IO", "The run is closed.");
    const values = batch.map(({ value }) => value);
    this.#held = new Map();
    const results = await withExposed(model, values, task, (session) => session(sample));
    for (const { value, shape } of batch) {
      const [first, next] = [shape.join(", "), results.get(value.name)?.shape.join(", ")];
      const facts = { tensor: value.name, hint: "With `activations: false`, a run has only the outputs." };
      if (first !== next) fail("UNSUPPORTED", `Its shape was [${first}] in one run and [${next}] in the next.`, facts);
    }
    this.#held = results;
    if (batch.length === this.#batches.size) this.#origin = undefined;
  }

  async #bytesOf(extent: Extent, signal?: AbortSignal): Promise<Uint8Array> {
    const held = (): Computed | undefined => this.outputs.get(extent.value.name) ?? this.#held.get(extent.value.name);
    if (!held()) await this.#compute(this.#batches.get(extent) ?? [], Task.start({ signal }, 0));
    return (held() as Computed).data;
  }

  async #read(start: number, end: number, signal?: AbortSignal): Promise<Uint8Array> {
    const extents = this.#extents.filter((extent) => extent.start < end && extent.end > start);
    const partOf = async (extent: Extent): Promise<Uint8Array> =>
      (await this.#bytesOf(extent, signal)).subarray(Math.max(0, start - extent.start), end - extent.start);
    if (extents.length === 1) return partOf(extents[0] as Extent);
    const bytes = allocateBytes(end - start);
    for (const extent of extents) bytes.set(await partOf(extent), Math.max(0, extent.start - start));
    return bytes;
  }

  /** Reads take turns, so that one does not replace the batch that an earlier one still needs. */
  read(byteOffset: number, byteLength: number, signal?: AbortSignal): Promise<Uint8Array> {
    const read = this.#lastRead.then(() => this.#read(byteOffset, byteOffset + byteLength, signal));
    const ignore = (): void => undefined;
    this.#lastRead = read.then(ignore, ignore);
    return read;
  }

  async close(): Promise<void> {
    await this.#lastRead;
    this.#origin = undefined;
    this.#held.clear();
    this.outputs.clear();
  }
}
