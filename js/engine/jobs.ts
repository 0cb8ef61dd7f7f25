// Runs the core's jobs: at once over bytes in memory, or step by step, fetching what each step reads.
import type { Core } from "../../build/wasm/core.js";
import { allocateBytes } from "../base/bytes.js";
import type { OpenFile } from "../io/file.js";
import { acquire, call, dropIfLarge, type Engine } from "./engine.js";
import { Host, type Output, type Piece, type Resident } from "./host.js";
import type { Task } from "../base/task.js";
import { Reads } from "../io/scheduler.js";

/** Part of a file that is not in memory. */
export interface Region {
  readonly file: OpenFile;
  readonly offset: number;
  readonly length: number;
}

export type Input = Resident | Region;

/** Starts a job and returns its handle, or 0 if there is nothing to do. */
export type Start = (core: Core) => number;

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

/** `plan` holds a slot, a start and an end for each range, in ascending order. */
async function fetchPlan(
  plan: Float64Array,
  regions: Map<number, Region>,
  into: Map<number, Resident>,
  reads: Reads,
): Promise<void> {
  const ranges = Array.from({ length: plan.length / 3 }, (_, i) => plan.subarray(3 * i, 3 * i + 3)).flatMap(
    ([slot = 0, start = 0, end = 0]) => {
      const region = regions.get(slot);
      return region ? [{ slot, start, length: end - start, region }] : [];
    },
  );
  for (const slot of regions.keys()) into.set(slot, []);
  for (const { slot, start, length, region } of ranges) {
    const bytes = new Uint8Array(length);
    const from = region.offset + start;
    const pieces = await reads.fetch([{ file: region.file, start: from, end: from + length }]);
    for (const piece of pieces.get(region.file) ?? []) bytes.set(piece.bytes, piece.start - from);
    (into.get(slot) as Piece[]).push({ start, bytes });
  }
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
  const [job, reads] = [new Running(start), new Reads(task)];
  try {
    let steps = 0;
    for (let share = 0; share < 1 && !job.isIdle; steps++) {
      if (regions.size > 0) await fetchPlan(job.plan(), regions, resident, reads);
      for (let turn; (turn = task.pause());) await turn;
      share = job.step(host);
      task.report(share);
    }
    if (steps > 1) await task.pause();
    const result = job.end(host);
    if (steps > 1 || result !== undefined) job.dropEngineIfLarge();
    return result;
  } finally {
    reads.end();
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
    const reads = new Reads(task);
    await reads.readInto(input.file, input.offset + done, piece).finally(() => reads.end());
    task.report((done + piece.length) / bytes.length);
  }
  return bytes;
}
