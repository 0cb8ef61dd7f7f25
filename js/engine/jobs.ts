// Runs the core's jobs: at once over bytes in memory, or step by step, fetching what each step reads.
import type { Core } from "../../build/wasm/core.js";
import { allocateBytes } from "../base/bytes.js";
import type { OpenFile } from "../io/file.js";
import { acquire, call, dropIfLarge, type Engine } from "./engine.js";
import { Host, type Output, type Piece, type Resident } from "./host.js";
import { abortable, type Task } from "../base/task.js";

/** Part of a file that is not in memory. */
export interface Region {
  readonly file: OpenFile;
  readonly offset: number;
  readonly length: number;
}

export type Input = Resident | Region;

/** Starts a job and returns its handle, or 0 if there is nothing to do. */
export type Start = (core: Core) => number;

/** As many as a browser opens connections to one host. */
const READS_AT_ONCE = 6;
const LOAD_STEP_BYTES = 16 << 20;

export function isRegion(input: Input): input is Region {
  return "file" in input;
}

export function regionOf(file: OpenFile, offset: number, length: number): Uint8Array | Region {
  return file.view?.(offset, length) ?? { file, offset, length };
}

class Running {
  readonly #engine: Engine = acquire();
  #handle: number;

  constructor(start: Start) {
    this.#handle = call(start, this.#engine);
  }

  get isIdle(): boolean {
    return this.#handle === 0;
  }

  plan(): Float64Array {
    return call((core) => core.plan(this.#handle), this.#engine);
  }

  step(host: Host): number {
    return call((core) => core.step(this.#handle, host), this.#engine);
  }

  /** Frees the job. With a host, it first finishes the job and returns its result. */
  end(host?: Host): unknown {
    const handle = this.#handle;
    this.#handle = 0;
    return handle === 0 ? undefined : call((core) => core.end(handle, host), this.#engine);
  }

  dropEngineIfLarge(): void {
    dropIfLarge(this.#engine);
  }
}

export function runNow(start: Start, host: Host): unknown {
  const job = new Running(start);
  try {
    while (job.step(host) < 1);
    return job.end(host);
  } finally {
    job.end();
  }
}

/** Runs the reads a few at a time. After a failure it lets those under way end, since they share memory. */
async function readAll(reads: (() => Promise<void>)[]): Promise<void> {
  const queue = reads.values();
  const failures: unknown[] = [];
  const work = async (): Promise<void> => {
    for (const read of queue) if (failures.length === 0) await read().catch((error: unknown) => failures.push(error));
  };
  await Promise.all(reads.slice(0, READS_AT_ONCE).map(work));
  if (failures.length > 0) throw failures[0];
}

/** `plan` holds a slot, a start and an end for each range, in ascending order. */
async function fetchPlan(
  plan: Float64Array,
  regions: Map<number, Region>,
  into: Map<number, Resident>,
  task: Task,
): Promise<void> {
  const ranges = Array.from({ length: plan.length / 3 }, (_, i) => plan.subarray(3 * i, 3 * i + 3)).flatMap(
    ([slot = 0, start = 0, end = 0]) => {
      const region = regions.get(slot);
      return region ? [{ slot, start, length: end - start, region }] : [];
    },
  );
  const scratch = task.scratch(ranges.reduce((total, { length }) => total + length, 0));
  for (const slot of regions.keys()) into.set(slot, []);
  let used = 0;
  const reads = ranges.map(({ slot, start, length, region }) => {
    const bytes = scratch.subarray(used, (used += length));
    (into.get(slot) as Piece[]).push({ start, bytes });
    return async (): Promise<void> => {
      task.check();
      await region.file.read(region.offset + start, bytes, task.signal);
    };
  });
  await abortable(readAll(reads), task.signal);
}

export async function run(
  start: Start,
  inputs: ReadonlyMap<number, Input>,
  outputs: Output[],
  task: Task,
): Promise<unknown> {
  const [resident, regions] = [new Map<number, Resident>(), new Map<number, Region>()];
  for (const [slot, input] of inputs) {
    if (isRegion(input)) regions.set(slot, input);
    else resident.set(slot, input);
  }
  const host = new Host(resident, outputs);
  const job = new Running(start);
  try {
    let steps = 0;
    for (let share = 0; share < 1 && !job.isIdle; steps++) {
      await task.pause();
      if (regions.size > 0) await fetchPlan(job.plan(), regions, resident, task);
      share = job.step(host);
      task.report(share);
    }
    if (steps > 1) await task.pause();
    const result = job.end(host);
    if (steps > 1 || result !== undefined) job.dropEngineIfLarge();
    return result;
  } finally {
    job.end();
  }
}

/** All of an input's bytes. Those in memory are borrowed. */
export async function load(input: Uint8Array | Region, task: Task): Promise<Uint8Array> {
  if (!isRegion(input)) return input;
  const bytes = allocateBytes(input.length);
  for (let done = 0; done < bytes.length; done += LOAD_STEP_BYTES) {
    await task.pause();
    const piece = bytes.subarray(done, done + LOAD_STEP_BYTES);
    await abortable(input.file.read(input.offset + done, piece, task.signal), task.signal);
    task.report((done + piece.length) / bytes.length);
  }
  return bytes;
}
