import { BLOCK_BYTES, FEW_RANGES, lengthOf, MAX_GAP_BYTES, type Range } from "./ranges.js";

interface Entry extends Range {
  /** What lies before this has been asked for. */
  next: number;
}

/** How far down the list a step's ranges are looked for: those that were read ahead, and those that were not. */
const NEAR_ENTRIES = 16;
const FAR_ENTRIES = 4096;
/** What a range that needs a request of its own counts as, at the least. */
const REQUEST_BYTES = 64 << 10;

function advance(entry: Entry, bytes: number): Range {
  const { file, next: start } = entry;
  return { file, start, end: (entry.next = Math.min(entry.end, start + bytes)) };
}

/** What a job has said that it will read, and has not been asked for yet. */
export class Forecast {
  readonly #entries: Entry[] = [];
  #first = 0;

  add(ranges: readonly Range[]): void {
    for (const { file, start, end } of ranges) if (!file.view) this.#entries.push({ file, start, end, next: start });
  }

  /**
   * Strikes out what a step reads. With `continues`, gives what follows in the same tensors, so that each of
   * two that are read side by side is read ahead.
   */
  follow(ranges: readonly Range[], isMiss: boolean, continues: boolean): Range[] {
    const following: Range[] = [];
    const last = Math.min(this.#entries.length, this.#first + (isMiss ? FAR_ENTRIES : NEAR_ENTRIES));
    for (const { file, start, end } of ranges.length > FEW_RANGES ? [] : ranges) {
      for (let index = this.#first; index < last; index++) {
        const entry = this.#entries[index] as Entry;
        if (entry.file !== file || end <= entry.start || start > entry.next || entry.next >= entry.end) continue;
        entry.next = Math.max(entry.next, Math.min(end, entry.end));
        if (end >= entry.end) continue;
        if (continues && entry.next - end < BLOCK_BYTES) following.push(advance(entry, BLOCK_BYTES));
        break;
      }
    }
    return following;
  }

  /** The next ranges, up to about this many bytes. */
  take(bytes: number): Range[] {
    const taken: Range[] = [];
    for (let entry; bytes > 0 && (entry = this.#entries[this.#first]);) {
      const [last, range] = [taken.at(-1), advance(entry, bytes)];
      if (entry.next >= entry.end) this.#first++;
      if (lengthOf(range) <= 0) continue;
      const gap = last?.file === range.file ? Math.abs(range.start - last.end) : Infinity;
      bytes -= gap <= MAX_GAP_BYTES ? gap + lengthOf(range) : Math.max(REQUEST_BYTES, lengthOf(range));
      taken.push(range);
    }
    return taken;
  }
}
