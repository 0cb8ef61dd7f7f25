// Decides what is read, and when.
import { TensorError } from "../base/errors.js";
import { abortable, type Task } from "../base/task.js";
import type { OpenFile } from "./file.js";

/** Bytes of a file, up to but without `end`. */
export interface Range {
  readonly file: OpenFile;
  readonly start: number;
  readonly end: number;
}

/** Fetched bytes, and where they start in their file. */
export interface Piece {
  readonly start: number;
  readonly bytes: Uint8Array;
}

const MERGE_GAP_BYTES = 32 << 10;

/** Whether a failure says nothing about a tensor: the server is down, the file has changed, the model is closed. */
export function isOutage(error: unknown): boolean {
  return !(error instanceof TensorError) || error.code === "IO";
}

/** One job's reads, over the files of any models. */
export class Reads {
  constructor(private readonly task: Task) {}

  /**
   * Ascending pieces that cover the ranges, valid until the next `fetch` or `end`. A range may span adjacent pieces.
   * The ranges of each file ascend, and lie within it.
   */
  async fetch(ranges: readonly Range[]): Promise<Map<OpenFile, Piece[]>> {
    const merged: { file: OpenFile; start: number; end: number }[] = [];
    for (const range of ranges) {
      const last = merged.at(-1);
      if (last?.file === range.file && range.start <= last.end + MERGE_GAP_BYTES)
        last.end = Math.max(last.end, range.end);
      else merged.push({ ...range });
    }
    const pieces = new Map<OpenFile, Piece[]>();
    for (const { file, start, end } of merged) {
      const bytes = new Uint8Array(end - start);
      await this.readInto(file, start, bytes);
      if (!pieces.get(file)?.push({ start, bytes })) pieces.set(file, [{ start, bytes }]);
    }
    return pieces;
  }

  /** Copies a large range straight into a result. */
  readInto(file: OpenFile, offset: number, into: Uint8Array): Promise<void> {
    return abortable(file.read(offset, into, this.task.signal), this.task.signal);
  }

  /** Adds to what the job will read later, in order of need. */
  expect(ranges: readonly Range[]): void {
    void ranges;
  }

  /** Guesses at what the job will read next. */
  probe(ranges: readonly Range[]): void {
    void ranges;
  }

  end(): void {}
}
