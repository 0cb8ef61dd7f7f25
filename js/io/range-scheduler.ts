// What all the calls on one model share: the limit on reads under way, the cache, and closing.
import { TensorError } from "../base/errors.js";
import { checkSignal } from "../base/signals.js";
import type { Call } from "../base/task.js";
import { Budget } from "./budget.js";
import { blame, type OpenFile } from "./file.js";
import { cover, placeOf, type Range, type Span } from "./ranges.js";

export interface Fetched extends Span {
  readonly bytes: Uint8Array;
}

/** Six long reads at once, which is a browser's connections to one host, or 9 short ones, or 18 short requests. */
const SLOTS = 18;
export const LONG_READ_SLOTS = 3;
export const SHORT_READ_BYTES = 128 << 10;

const CACHE_BYTES = 8 << 20;
/** A source whose quickest read takes longer than this is treated as remote. */
const SLOW_READ_MS = 5;

export class RangeScheduler {
  readonly #closing = new AbortController();
  readonly #pending = new Set<Promise<unknown>>();
  readonly slots = new Budget(SLOTS);
  /** Aborts, with an IO error, when the model closes. */
  readonly closed = this.#closing.signal;
  cacheRoom = CACHE_BYTES;

  /** `opening` is the call that opens the model. */
  constructor(readonly opening: Call) {}

  /** Has `close` wait for the work. */
  track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#pending.delete(work);
    this.#pending.add(work);
    work.then(forget, forget);
    return work;
  }

  /** Stops every read, and waits for them. */
  async close(): Promise<void> {
    this.#closing.abort(new TensorError({ code: "IO", message: "The model is closed.", hint: "Open it again." }));
    await Promise.allSettled(this.#pending);
  }
}

/** A file of a model. Its reads wait their turn, and none starts once the model has closed. */
export class ScheduledFile implements OpenFile {
  readonly size: number;
  readonly isPage: boolean | undefined;
  readonly isRemote: boolean | undefined;
  readonly view: OpenFile["view"];
  readonly #cache: Fetched[] = [];
  #quickestMs: number | undefined;

  /** `location` is that of a side file. */
  constructor(
    private readonly source: OpenFile,
    readonly scheduler: RangeScheduler,
    private readonly location?: string,
  ) {
    ({ size: this.size, isPage: this.isPage, isRemote: this.isRemote, view: this.view } = source);
  }

  /** Whether a read costs so much time that it pays to keep bytes, and to fetch them on a guess. */
  get isSlow(): boolean {
    return this.isRemote ?? (this.#quickestMs ?? 0) > SLOW_READ_MS;
  }

  read(offset: number, into: Uint8Array, signal?: AbortSignal): Promise<void> {
    return this.scheduler.track(this.#read(offset, into, signal));
  }

  async #read(offset: number, into: Uint8Array, signal?: AbortSignal): Promise<void> {
    const { source, scheduler, location } = this;
    const slots = source.slots ?? scheduler.slots;
    const cost = into.length > SHORT_READ_BYTES ? LONG_READ_SLOTS : this.isRemote ? 1 : 2;
    await slots.take(cost, signal);
    try {
      checkSignal(signal);
      checkSignal(scheduler.closed);
      const start = performance.now();
      await source.read(offset, into, signal);
      this.#quickestMs = Math.min(this.#quickestMs ?? Infinity, performance.now() - start);
    } catch (error) {
      checkSignal(signal);
      checkSignal(scheduler.closed);
      if (location === undefined) throw error;
      blame(location, error, true);
    } finally {
      slots.give(cost);
    }
  }

  /** The blocks that hold all of a range, if the cache has them. */
  cached(range: Range): Fetched[] | undefined {
    const { found, holes } = cover(this.#cache, range);
    return holes.length === 0 ? found : undefined;
  }

  /** Copies what is new of a block into the cache, while that has room. */
  keep({ start: from, end: to, bytes }: Fetched): void {
    if (!this.isSlow) return;
    for (const { start, end } of cover(this.#cache, { file: this, start: from, end: to }).holes) {
      if (end - start > this.scheduler.cacheRoom) return;
      this.scheduler.cacheRoom -= end - start;
      this.#cache.splice(placeOf(this.#cache, start), 0, { start, end, bytes: bytes.slice(start - from, end - from) });
    }
  }
}
