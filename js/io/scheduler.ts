// Decides what one call reads, and when.
import { checkSignal, Stopper } from "../base/signals.js";
import type { Task } from "../base/task.js";
import { type OpenFile, type Piece, UNNEEDED } from "./file.js";
import { Forecast } from "./forecast.js";
import { borrow, giveBack, MIN_POOLED_BYTES, pool } from "./pool.js";
import { type Fetched, ScheduledFile, SHORT_READ_BYTES } from "./range-scheduler.js";
import { BLOCK_BYTES, cover, indexAt, lengthOf, merge, overlap, type Range, split } from "./ranges.js";

export { isOutage } from "./file.js";
export type { Piece, Range };

/** One request and its buffer. */
interface Block extends Fetched {
  /** Until the bytes have come, and for good if they have failed to. */
  pending?: Promise<void>;
  /** How many of its bytes the job has yet to read, by the forecast. */
  unread: number;
  isReadToEnd: boolean;
  /** The last step that read it, and how many bytes the job had read by then. */
  step?: number;
  usedAt: number;
}

const AHEAD_BYTES = 4 * BLOCK_BYTES;
const MAX_AHEAD_BLOCKS = 64;
/** A block is given up when the job has read this much else instead. */
const STALE_BYTES = 2 * AHEAD_BYTES;
/** A remote file up to this size is fetched whole, and kept. */
const SMALL_FILE_BYTES = 64 << 10;

/** Narrower rows are better read along with the gaps between them. */
const LEAST_STRIP_WIDTH = 2 << 10;
const LEAST_STRIP_ROWS = 16;
const MOST_STRIP_BYTES = 4 << 20;

const isSmall = (file: OpenFile): boolean => Boolean(file.isRemote) && file.size <= SMALL_FILE_BYTES;
const wholeOf = (file: OpenFile): Range => ({ file, start: 0, end: file.size });
const scheduled = (file: OpenFile): ScheduledFile | undefined => (file instanceof ScheduledFile ? file : undefined);

function cached(range: Range): Fetched[] | undefined {
  const { file, start, end } = range;
  return file.view ? [{ start, end, bytes: file.view(start, end - start) }] : scheduled(file)?.cached(range);
}

/** One job's reads, over the files of any models. */
export class Reads {
  readonly #forecast = new Forecast();
  /** For each file, in ascending order and without overlap. */
  readonly #blocks = new Map<OpenFile, Block[]>();
  #guesses: readonly Range[] = [];
  #stopper: Stopper | undefined;
  #strip = new Uint8Array();
  #pending = 0;
  #step = 0;
  #bytesRead = 0;

  constructor(private readonly task: Task) {}

  /**
   * Ascending pieces that cover the ranges, valid until the next `fetch` or `end`. A range may span adjacent pieces.
   * The ranges of each file ascend, and lie within it.
   */
  async fetch(ranges: readonly Range[]): Promise<Map<OpenFile, Piece[]>> {
    const strip = this.#readStrip(ranges);
    if (strip) return strip;
    this.#step++;
    // Taken now, since another call may evict them while this one waits.
    const inMemory = ranges.map(cached);
    const [wanted, holes] = this.#want(ranges, this.#step);
    if (wanted.length > 0) this.#sweep(wanted[0]);
    const missing = merge(holes.map((hole) => (isSmall(hole.file) ? wholeOf(hole.file) : hole)));
    const bytes = missing.reduce((total, range) => total + lengthOf(range), 0);
    // A call that holds buffers never waits for more, so that two cannot wait for each other.
    if (bytes >= MIN_POOLED_BYTES && this.#blocks.size === 0 && !pool.hasRoom) {
      await pool.take(bytes, this.#signalFor(missing));
      pool.give(bytes);
    }
    this.#request(missing, true);
    this.#readAhead(this.#forecast.follow(wanted, bytes > 0, pool.hasRoom));

    const pending = new Set<Promise<void>>();
    const parts: (Range & { block: Fetched; end: number })[] = [];
    for (const [i, range] of ranges.entries()) {
      for (const block of (inMemory[i] ?? this.#cover(range).found) as Block[]) {
        const [last, end] = [parts.at(-1), Math.min(range.end, block.end)];
        if (last?.block === block) last.end = end;
        else parts.push({ file: range.file, start: Math.max(range.start, block.start), end, block });
        if (block.pending) pending.add(block.pending);
        block.step = this.#step;
      }
    }
    if (pending.size > 0) await Promise.all(pending);
    checkSignal(this.#stopper?.signal);
    const pieces = new Map<OpenFile, Piece[]>();
    for (const { file, start, end, block } of parts) {
      const piece = { start, bytes: block.bytes.subarray(start - block.start, end - block.start) };
      if (!pieces.get(file)?.push(piece)) pieces.set(file, [piece]);
    }
    if (this.task.call.keepsReads) for (const range of wanted) this.#keep(range);
    return pieces;
  }

  /** A part of each of many rows, straight from a disk. Scheduling each would take longer than reading it. */
  #readStrip(ranges: readonly Range[]): Map<OpenFile, Piece[]> | undefined {
    const [file, length] = ranges[0] ? [scheduled(ranges[0].file), lengthOf(ranges[0])] : [undefined, 0];
    const isStrip =
      ranges.length >= LEAST_STRIP_ROWS &&
      length >= LEAST_STRIP_WIDTH &&
      length <= SHORT_READ_BYTES &&
      length * ranges.length <= MOST_STRIP_BYTES &&
      ranges.every((range) => range.file === file && lengthOf(range) === length);
    if (!isStrip || !file?.canReadEach || this.#blocks.has(file)) return undefined;
    this.task.check();
    if (this.#strip.length < length * ranges.length) this.#strip = new Uint8Array(length * ranges.length);
    const pieces = ranges.map(({ start }, row) => ({
      start,
      bytes: this.#strip.subarray(row * length, (row + 1) * length),
    }));
    file.readEach(pieces);
    return new Map([[file, pieces]]);
  }

  /** Only the range itself is kept, without the gaps that were fetched along with it. */
  #keep(range: Range): void {
    if (isSmall(range.file)) return;
    for (const block of this.#cover(range).found) {
      const [start, end] = [Math.max(range.start, block.start), Math.min(range.end, block.end)];
      scheduled(range.file)?.keep({ start, end, bytes: block.bytes.subarray(start - block.start) }, "evicted");
    }
  }

  /** Copies a large range straight into a result. Nothing is written to it after a failure. */
  async readInto(file: OpenFile, offset: number, into: Uint8Array): Promise<void> {
    const range = { file, start: offset, end: offset + into.length };
    const [wanted, holes] = this.#want([range]);
    if (isSmall(file) && holes.length > 0) this.#request([wholeOf(file)], true);
    const { found, holes: missing } =
      wanted.length > 0 ? this.#cover(range) : { found: cached(range) ?? [], holes: [] };
    const copy = async (block: Fetched & Partial<Block>): Promise<void> => {
      await block.pending;
      const [start, end] = [Math.max(offset, block.start), Math.min(range.end, block.end)];
      into.set(block.bytes.subarray(start - block.start, end - block.start), start - offset);
    };
    const work = missing
      .flatMap((hole) => [...split(hole)])
      .map(({ start, end }) => file.read(start, into.subarray(start - offset, end - offset), this.#signalFor([range])))
      .concat(found.map(copy));
    this.#forecast.follow(wanted, holes.length > 0, false);
    // The rest of a large tensor is better read straight into its place too.
    if (into.length <= BLOCK_BYTES) this.#readAhead([]);
    try {
      await Promise.all(work);
    } catch (error) {
      this.#stopper?.abort(error);
      await Promise.allSettled(work);
      throw error;
    }
    this.#sweep();
  }

  /** Adds to what the job will read later, in order of need. Reading ahead starts with its next read. */
  expect(ranges: readonly Range[]): void {
    this.#forecast.add(ranges);
  }

  /** Guesses at what the job will read after its next `fetch`. They are fetched only where reads are slow. */
  probe(ranges: readonly Range[]): void {
    this.#guesses = ranges;
  }

  end(): void {
    if (this.#pending > 0) this.#stopper?.abort(UNNEEDED);
    this.#stopper?.release();
    for (const [file, blocks] of this.#blocks) for (const block of blocks) this.#drop(file, block);
    this.#blocks.clear();
  }

  #cover(range: Range): { found: Block[]; holes: Range[] } {
    return cover(this.#blocks.get(range.file), range);
  }

  #isOpening(file: OpenFile): boolean {
    return scheduled(file)?.scheduler.opening === this.task.call;
  }

  /** Aborts with the call, at its end, and when the model of any file that it has read closes. */
  #signalFor(ranges: readonly Range[]): AbortSignal {
    this.#stopper ??= new Stopper().follow(this.task.signal);
    for (const { file } of ranges) this.#stopper.follow(scheduled(file)?.scheduler.closed);
    return this.#stopper.signal;
  }

  /** Notes that the ranges are being read. Gives those that are not in memory, and what no block holds of them. */
  #want(ranges: readonly Range[], step?: number): [wanted: Range[], holes: Range[]] {
    this.task.check();
    for (const { file } of ranges) checkSignal(scheduled(file)?.scheduler.closed);
    const wanted = ranges.filter((range) => !cached(range));
    const holes = wanted.flatMap((range) => {
      const { found, holes } = this.#cover(range);
      this.#bytesRead += lengthOf(range);
      for (const block of found) {
        block.unread -= overlap(block, range);
        block.isReadToEnd ||= range.end >= block.end;
        block.usedAt = this.#bytesRead;
        block.step = step ?? block.step;
      }
      return holes;
    });
    return [wanted, holes];
  }

  /** Drops the blocks that have served. A scan only moves forward, so it is done with all before its `window`. */
  #sweep(window?: Range): void {
    for (const [file, blocks] of this.#blocks) {
      const isScan = window && this.#isOpening(file);
      const hasServed = ({ end, unread, isReadToEnd, usedAt }: Block): boolean =>
        isScan ? end <= window.start : (unread <= 0 && isReadToEnd) || this.#bytesRead - usedAt > STALE_BYTES;
      const kept = blocks.filter((block) => block.step === this.#step || !hasServed(block) || this.#drop(file, block));
      if (kept.length > 0) this.#blocks.set(file, kept);
      else this.#blocks.delete(file);
    }
  }

  #drop(file: OpenFile, block: Block): undefined {
    const { pending, bytes, step } = block;
    const release = (): void => giveBack(bytes);
    // Its buffer is being written to until the read settles.
    if (pending) return void pending.then(release, release);
    if (isSmall(file) || (step !== undefined && this.#isOpening(file))) scheduled(file)?.keep(block, "closed");
    release();
  }

  /** Starts to fetch what no block holds of the ranges. */
  #request(ranges: readonly Range[], isNeeded: boolean): void {
    for (const range of ranges) {
      const { file } = range;
      const blocks = this.#blocks.get(file) ?? [];
      // Nothing can close a model that is still opening, so its source is given the caller's own signal.
      const signal = isNeeded && this.#isOpening(file) ? this.task.signal : this.#signalFor([range]);
      for (const { start, end } of cover(blocks, range).holes.flatMap((hole) => [...split(hole)])) {
        const bytes = borrow(end - start);
        const block: Block = { start, end, bytes, unread: 0, isReadToEnd: isNeeded, usedAt: this.#bytesRead };
        this.#pending++;
        block.pending = file.read(start, bytes, signal).then(() => {
          this.#pending--;
          block.pending = undefined;
        });
        // A failure matters only to the step that needs the block.
        block.pending.catch(() => undefined);
        blocks.splice(indexAt(blocks, start), 0, block);
        this.#blocks.set(file, blocks);
      }
    }
  }

  #readAhead(following: Range[]): void {
    const guesses = this.#guesses.filter((range) => scheduled(range.file)?.isSlow && !cached(range));
    this.#guesses = [];
    this.#request(guesses, false);
    let [count, room] = [0, AHEAD_BYTES];
    for (const blocks of this.#blocks.values()) {
      count += blocks.length;
      for (const { unread } of blocks) room -= Math.max(0, unread);
    }
    // Topped up in large portions, so that near ranges still meet in one request.
    const hasRoom = pool.hasRoom && count < MAX_AHEAD_BLOCKS && room >= AHEAD_BYTES / 2;
    const ahead = following
      .concat(hasRoom ? this.#forecast.take(room) : [])
      .filter((range) => lengthOf(range) > 0 && !cached(range));
    if (ahead.length === 0) return;
    this.#request(merge(ahead), false);
    for (const range of ahead) for (const block of this.#cover(range).found) block.unread += overlap(block, range);
  }
}
