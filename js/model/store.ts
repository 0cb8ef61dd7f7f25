// Turns the catalog's account of where a tensor lies into inputs that a job can read.
import { type Input, isRegion, load, type Region, regionOf, run } from "../engine/jobs.js";
import type { Catalog, Entry, Part, Storage } from "../engine/records.js";
import type { Task } from "../base/task.js";
import { fail, TensorError } from "../base/errors.js";
import type { OpenFile } from "../io/file.js";
import type { ModelFiles } from "../io/model-files.js";
import { blame } from "../io/side-files.js";
import { call } from "../engine/engine.js";
import { kindById } from "../tensor/dtypes.js";
import { rawOf, spansOf, unpacking } from "../tensor/parse.js";
import type { Raw } from "../tensor/raw.js";
import { linearizing, type SparseParts } from "../tensor/sparse.js";

/** A part's data in the raw layout, wherever it is. Strings have their text beside it. */
export interface Located {
  readonly data: Uint8Array | Region;
  readonly text?: Uint8Array;
}

export type Inputs = Map<number, Input>;

/** Fields to write back that lie closer together than this are fetched as one range. */
const NEAR_BYTES = 32 << 10;

export class Store {
  readonly file: OpenFile;

  constructor(
    readonly catalog: Catalog,
    readonly sideFiles: ModelFiles,
  ) {
    this.file = sideFiles.main;
    sideFiles.locations = () =>
      new Set(
        catalog.tensors.flatMap(({ storage }) =>
          [storage?.values.location ?? [], storage?.sparse?.indices?.location ?? []].flat(),
        ),
      );
  }

  entry(id: number): Entry {
    return this.catalog.tensors[id] as Entry;
  }

  checkOpen(): void {
    this.sideFiles.checkOpen();
  }

  /** Throws what is wrong with a broken tensor. */
  storage(id: number): Storage {
    this.checkOpen();
    const { storage, broken } = this.entry(id);
    if (storage) return storage;
    throw new TensorError(broken?.error ?? { code: "MALFORMED", message: "It has no data." });
  }

  async #sideFile(location: string, offset: number, length: number, task: Task): Promise<OpenFile> {
    const file = await this.sideFiles.sideFile(location, task);
    try {
      if (file.size > 0 && (file.size < 1024 || file.isPage)) {
        const head = await load(regionOf(file, 0, Math.min(file.size, 1024)), task.part(0, 0));
        call((core) => core.refuseStandIn(head, file.isPage ?? false));
      }
      const [expected, found] = [offset + length, file.size];
      if (expected <= found) return file;
      const message = `It has ${found} bytes, but the data runs from ${offset} to ${expected}. Get the whole file.`;
      fail("EXTERNAL_DATA", message, { expected, found });
    } catch (error) {
      this.sideFiles.reject(location);
      blame(location, error);
    }
  }

  /** Reads nothing of data that is in the raw layout already. */
  async locate(part: Part, task: Task): Promise<Located> {
    const { tiny, location, offset, byteLength, packed } = part;
    if (tiny) return { data: tiny };
    if (location !== undefined) {
      return {
        data: regionOf(await this.#sideFile(location, offset, byteLength, task), offset, byteLength),
      };
    }
    if (!packed) return { data: regionOf(this.file, offset, byteLength) };
    const isText = kindById(part.dtype).name === "string";
    const text = isText ? await load(regionOf(this.file, offset, packed.length), task.part(0, 0.5)) : undefined;
    const [start, data] = unpacking(part, packed.fields);
    const fields: Input = text ? [{ start: offset, bytes: text }] : regionOf(this.file, 0, this.file.size);
    await run(start, new Map([[0, fields]]), [data], task.part(text ? 0.5 : 0, 1));
    return { data, text };
  }

  async #positions({ sparse }: Storage, indices: Input | undefined, task: Task): Promise<Uint8Array> {
    if (!sparse?.indices || !indices) return new Uint8Array();
    const [start, positions] = linearizing(sparse.shape, sparse.indices.dtype, sparse.indices.shape);
    await run(start, new Map([[0, indices]]), [positions], task);
    return positions;
  }

  /** Makes a tensor's stored values readable in `slot`. A sparse one is loaded, and its indices checked. */
  async mount(id: number, slot: number, inputs: Inputs, task: Task): Promise<Located> {
    const storage = this.storage(id);
    const indices = storage.sparse?.indices;
    const located = await this.locate(storage.values, indices ? task.part(0, 0.2) : task);
    if (!storage.sparse) {
      inputs.set(slot, located.data);
      return located;
    }
    inputs.set(slot, await load(located.data, task.part(0.2, 0.4)));
    const stored = indices && (await this.locate(indices, task.part(0.4, 0.6)));
    inputs.set(slot + 1, await this.#positions(storage, stored?.data, task.part(0.6, 1)));
    return located;
  }

  /** Whether `mount` has to read the tensor's data. */
  isLoadedOnMount(id: number): boolean {
    const { storage } = this.entry(id);
    return Boolean(storage?.sparse ?? storage?.values.packed);
  }

  async #kept(bounds: readonly number[] | undefined, task: Task): Promise<Uint8Array[]> {
    const [spans, kept] = [spansOf(bounds), [] as Uint8Array[]];
    for (let first = 0, last = 0; first < spans.length; first = ++last) {
      while ((spans[last + 1]?.[0] ?? Infinity) - (spans[last]?.[1] ?? 0) < NEAR_BYTES) last++;
      const [from = 0, to = 0] = [spans[first]?.[0], spans[last]?.[1]];
      const bytes = await load(regionOf(this.file, from, to - from), task.part(0, 0));
      for (const [start, end] of spans.slice(first, last + 1)) kept.push(bytes.slice(start - from, end - from));
    }
    return kept;
  }

  /** One part whole, with the fields that encoding writes back. */
  async raw(name: string, part: Part, task: Task): Promise<Raw> {
    const kept = part.kept && (await this.#kept(part.kept, task));
    const { data, text } = await this.locate(part, task);
    // The catalog's own copy of tiny data stays out of the caller's reach.
    return rawOf(name, part, data === part.tiny ? part.tiny.slice() : await load(data, task), text, kept);
  }

  async sparseParts(id: number, task: Task): Promise<SparseParts> {
    const storage = this.storage(id);
    const { sparse } = storage;
    if (!sparse) fail("INVALID_ARGUMENT", "It is not sparse. Use read, and then toSparse.");
    const values = await this.raw(this.entry(id).name, storage.values, task.part(0, 0.4));
    const indices = sparse.indices && (await this.raw("", sparse.indices, task.part(0.4, 0.8)));
    const kept = await this.#kept(sparse.kept, task);
    return {
      shape: sparse.shape,
      values,
      indices,
      positions: await this.#positions(storage, indices?.data, task.part(0.8, 1)),
      kept,
    };
  }

  async close(): Promise<void> {
    await this.sideFiles.close();
  }
}

/** Brings the inputs of at most `limit` bytes into memory, for a job that would fetch them repeatedly. */
export async function preload(inputs: Inputs, limit: number, task: Task): Promise<void> {
  for (const [slot, input] of inputs) {
    if (isRegion(input) && input.length <= limit) inputs.set(slot, await load(input, task.part(0, 0)));
  }
}
