// Arithmetic on byte ranges.
import type { OpenFile } from "./file.js";

export interface Span {
  readonly start: number;
  readonly end: number;
}

/** Bytes of a file, up to but without `end`. */
export interface Range extends Span {
  readonly file: OpenFile;
}

/** The most that one request asks for. */
export const BLOCK_BYTES = 4 << 20;
/** The widest gap that is fetched in order to save a request. */
export const MAX_GAP_BYTES = 32 << 10;
/** A gap of this size costs no more than a request's headers. */
const FREE_GAP_BYTES = 1 << 10;
/** So many small requests are under way together, and take one round trip. */
export const FEW_RANGES = 16;

export const lengthOf = ({ start, end }: Span): number => end - start;

export const overlap = (a: Span, b: Span): number => Math.min(a.end, b.end) - Math.max(a.start, b.start);

/** Where a span that starts at `offset` belongs among ascending spans. */
export function indexAt(spans: readonly Span[], offset: number): number {
  let [low, high] = [0, spans.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((spans[middle] as Span).end <= offset) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Of ascending spans that do not overlap: those that a range touches, and the parts of it that they leave out. */
export function cover<T extends Span>(spans: readonly T[] = [], range: Range): { found: T[]; holes: Range[] } {
  const [found, holes]: [T[], Range[]] = [[], []];
  for (let { start } = range, index = indexAt(spans, start); start < range.end; index++) {
    const span = spans[index];
    const end = Math.min(span?.start ?? Infinity, range.end);
    if (start < end) holes.push({ file: range.file, start, end });
    if (!span || end === range.end) break;
    found.push(span);
    start = span.end;
  }
  return { found, holes };
}

/** Joins near ranges. If they are few, only where that adds little to them. */
export function merge(ranges: readonly Range[]): Range[] {
  const byFile = new Map<OpenFile, Range[]>();
  for (const range of ranges) if (!byFile.get(range.file)?.push(range)) byFile.set(range.file, [range]);
  const merged: { file: OpenFile; start: number; end: number }[] = [];
  for (const range of [...byFile.values()].flatMap((list) => list.sort((a, b) => a.start - b.start))) {
    const last = merged.at(-1);
    const gap = ranges.length > FEW_RANGES ? Infinity : FREE_GAP_BYTES + lengthOf(range) / 8;
    if (last?.file === range.file && range.start - last.end <= Math.min(gap, MAX_GAP_BYTES))
      last.end = Math.max(last.end, range.end);
    else merged.push({ ...range });
  }
  return merged;
}

/** One range for each request. */
export function* split({ file, start, end }: Range): Generator<Range> {
  for (; start < end; start += BLOCK_BYTES) yield { file, start, end: Math.min(start + BLOCK_BYTES, end) };
}
