// What all the calls on one model share: the limit on reads under way, the cache, and closing.
import { TensorError } from "../base/errors.js";
import { checkSignal } from "../base/signals.js";
import type { Call } from "../base/task.js";
import { Budget } from "./budget.js";
import { blame, type OpenFile, type Piece } from "./file.js";
import { cover, indexAt, lengthOf, type Range, type Span } from "./ranges.js";

export type Fetched = Span & Piece;

/** Six long reads at once, which is a browser's connections to one host, or 9 short ones, or 18 short requests. */
const SLOTS = 18;
export const LONG_READ_SLOTS = 3;
export const SHORT_READ_BYTES = 128 << 10;

/** For what opening read, which stays, and as much again for the latest rows that were gathered. */
const CACHE_BYTES = 8 << 20;
/** What a block of the cache takes besides its bytes. */
const BLOCK_OVERHEAD_BYTES = 256;
/** A source whose quickest read takes longer than this is treated as remote. */
const SLOW_READ_MS = 5;

export class RangeScheduler {
  readonly #closing = new AbortController();
  readonly #pending = new Set<Promise<unknown>>();
  readonly slots = new Budget(SLOTS);
  /** Aborts, with an IO error, when the model closes. */
  readonly closed = this.#closing.signal;
  cacheRoom = CACHE_BYTES;
  /** The blocks that give way to newer ones, each with the cache that holds it. The least recently used is first. */
  readonly #recent = new Map<Fetched, Fetched[]>();
  #recentBytes = 0;

  /** `opening` is the call that opens the model. */
  constructor(readonly opening: Call) {}

  /** Has `close` wait for the work. */
  track<T>(work: Promise<T>): Promise<T> {
    const forget = (): boolean => this.#pending.delete(work);
    this.#pending.add(work);
    work.then(forget, forget);
    return work;
  }

  /** Takes charge of a block that has been put into a file's cache, and evicts others to make room for it. */
  addRecent(block: Fetched, cache: Fetched[]): void {
    this.#recent.set(block, cache);
    this.#recentBytes += lengthOf(block) + BLOCK_OVERHEAD_BYTES;
    for (const [oldest, holder] of this.#recent) {
      if (this.#recentBytes <= CACHE_BYTES) break;
      this.#recent.delete(oldest);
      this.#recentBytes -= lengthOf(oldest) + BLOCK_OVERHEAD_BYTES;
      holder.splice(indexAt(holder, oldest.start), 1);
    }
  }

  markUsed(block: Fetched): void {
    const cache = this.#recent.get(block);
    if (cache && this.#recent.delete(block)) this.#recent.set(block, cache);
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
    const { source, scheduler } = this;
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
      this.#fail(error);
    } finally {
      slots.give(cost);
    }
  }

  get canReadEach(): boolean {
    return this.source.readEach !== undefined && !this.isSlow;
  }

  readEach(pieces: readonly Piece[]): void {
    checkSignal(this.scheduler.closed);
    try {
      this.source.readEach?.(pieces);
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): never {
    if (this.location === undefined) throw error;
    blame(this.location, error, true);
  }

  /** The blocks that hold all of a range, if the cache has them. */
  cached(range: Range): Fetched[] | undefined {
    const { found, holes } = cover(this.#cache, range);
    if (holes.length > 0) return undefined;
    for (const block of found) this.scheduler.markUsed(block);
    return found;
  }

  /** Copies what is new of a block into the cache: for good while that has room, or until newer blocks evict it. */
  keep({ start: from, end: to, bytes }: Fetched, until: "closed" | "evicted"): void {
    if (!this.isSlow) return;
    for (const { start, end } of cover(this.#cache, { file: this, start: from, end: to }).holes) {
      if (until === "closed" && end - start > this.scheduler.cacheRoom) return;
      const block = { start, end, bytes: bytes.slice(start - from, end - from) };
      this.#cache.splice(indexAt(this.#cache, start), 0, block);
      if (until === "closed") this.scheduler.cacheRoom -= end - start;
      else this.scheduler.addRecent(block, this.#cache);
    }
  }
}
