// The file behind a run: all activations one after another, of which only a part is in memory.
import { allocateBytes } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { Task } from "../base/task.js";
import type { ByteSource } from "../io/source.js";
import type * as core from "./generated.js";
import { valueOf } from "./graph.js";
import type { Computed, Runnable, Sample } from "./session.js";
import { batchesOf, byteLengthOf, withExposed } from "./survey.js";

interface Extent {
  readonly id: number;
  readonly shape: readonly number[];
  readonly start: number;
  readonly end: number;
}

/** @internal */
export class Activations implements ByteSource {
  readonly size: number;
  readonly #extents: Extent[] = [];
  readonly #batches = new Map<number, readonly Extent[]>();
  /** What a batch is computed from, while there is one that is not held. */
  #origin: { model: Runnable; sample: Sample } | undefined;
  #held = new Map<number, Computed>();
  #lastRead: Promise<unknown> = Promise.resolve();

  /** `outputs` are always held. */
  constructor(
    model: Runnable,
    sample: Sample,
    listings: readonly core.Listing[],
    private readonly outputs: Map<number, Computed>,
    budget: number,
  ) {
    let end = 0;
    for (const { value: id, outcome } of listings) {
      if (outcome.kind === "tensor" && byteLengthOf(outcome) > 0)
        this.#extents.push({ id, shape: outcome.shape, start: end, end: (end += byteLengthOf(outcome)) });
    }
    this.size = end;
    const hidden = this.#extents.filter(({ id }) => !outputs.has(id));
    for (const batch of batchesOf(hidden, ({ start, end }) => end - start, budget))
      for (const { id } of batch) this.#batches.set(id, batch);
    this.#origin = hidden.length > 0 ? { model, sample } : undefined;
  }

  async computeFirstBatch(task: Task): Promise<void> {
    for (const batch of this.#batches.values()) return this.#compute(batch, task);
  }

  async #compute(batch: readonly Extent[], task: Task): Promise<void> {
    const { model, sample } = this.#origin ?? fail("IO", "The run is closed.");
    const ids = batch.map(({ id }) => id);
    this.#held = new Map();
    const values = await withExposed(model, ids, task, (compute) => compute(sample));
    const entries = batch.map(({ id, shape }, index): [number, Computed] => {
      const value = values[index] as Computed;
      if (value.shape.join() === shape.join()) return [id, value];
      return fail(
        "UNSUPPORTED",
        `Its shape was [${shape.join(", ")}] in one run and [${value.shape.join(", ")}] in the next.`,
        {
          tensor: valueOf(model.flow, id).name,
          hint: "With `activations: false`, a run has only the outputs.",
        },
      );
    });
    this.#held = new Map(entries);
    if (batch.length === this.#batches.size) this.#origin = undefined;
  }

  async #bytesOf({ id }: Extent, signal?: AbortSignal): Promise<Uint8Array> {
    if (!this.outputs.has(id) && !this.#held.has(id))
      await this.#compute(this.#batches.get(id) ?? [], Task.start({ signal }, 0));
    return ((this.outputs.get(id) ?? this.#held.get(id)) as Computed).bytes;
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
