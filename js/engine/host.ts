// The arrays that the core reads from and writes to while it runs.
import { allocateBytes } from "../base/bytes.js";
import { type Facts, knownFacts, TensorError } from "../base/errors.js";
import type { OpenFile } from "../io/file.js";
import type { Piece } from "../io/scheduler.js";
import { FileTable } from "./files.js";
import * as core from "./generated.js";
import { encode } from "./write.js";

/** Up to this length a loop beats making a view. */
const SHORT_COPY = 16;

/** Nearly every reply fits, and is decoded before the next comes. A new array would cost more than a short call. */
const reusedReply = new Uint8Array(1 << 10);

const DETACHED: Facts = {
  code: "INVALID_ARGUMENT",
  message: "The bytes or the out array were detached or shrunk while in use.",
};
const UNPLANNED: Facts = { code: "INTERNAL", message: "A step read bytes that it had not asked for." };

/** `| 0` keeps the engine in 32-bit integers, which the numbers from WebAssembly do not start as. */
function gatherWords(source: DataView, stride: number, target: Int32Array, start: number, count: number): void {
  const [step, end] = [stride | 0, (start + count) | 0];
  let [at, from] = [start | 0, 0];
  // Four at a time, since V8 does not unroll this loop.
  for (; at + 3 < end; at = (at + 4) | 0, from = (from + 4 * step) | 0) {
    target[at] = source.getInt32(from, true);
    target[at + 1] = source.getInt32((from + step) | 0, true);
    target[at + 2] = source.getInt32((from + 2 * step) | 0, true);
    target[at + 3] = source.getInt32((from + 3 * step) | 0, true);
  }
  for (; at < end; at++, from += step) target[at] = source.getInt32(from, true);
}

/** An error as the core takes it. */
export function recordOf(facts: Facts): core.Facts {
  const unknown = {
    byteOffset: null,
    expected: null,
    found: null,
    location: null,
    hint: null,
    option: null,
    status: null,
  };
  return { ...unknown, ...knownFacts(facts), code: facts.code, message: facts.message, tensor: facts.tensor ?? null };
}

/** No method throws. One that fails returns false, and `failure` then says why. */
export class Host extends FileTable {
  /** What was fetched for the next step. */
  fetched: ReadonlyMap<OpenFile, readonly Piece[]> | undefined;
  reply: Uint8Array = reusedReply;
  #created: number[] | undefined;
  #failure = DETACHED;
  /** Where the array that `#source` last gave starts in its file. */
  #start = 0;
  /** The last target of `copyWords`, and a view of it. */
  #words: [Uint8Array, Int32Array] | undefined;

  read(file: number, offset: number, into: Uint8Array): boolean {
    return this.#transfer(file, offset, into.length, into, 0);
  }

  write(file: number, offset: number, bytes: Uint8Array): boolean {
    const target = this.#target(file, offset + bytes.length);
    if (bytes.length > 0) target?.set(bytes, offset);
    return target !== undefined;
  }

  copy(file: number, offset: number, length: number, to: number, at: number): boolean {
    const target = this.#target(to, at + length);
    return target !== undefined && this.#transfer(file, offset, length, target, at);
  }

  copyWords(file: number, offset: number, stride: number, count: number, to: number, at: number): boolean {
    const target = this.#target(to, at + 4 * count);
    while (count > 0) {
      const source = this.#source(file, offset);
      if (!target || !source) return false;
      const from = offset - this.#start;
      let taken = Math.min(count, Math.floor((source.length - from - 4) / stride) + 1);
      if (taken > 0) {
        // A caller's `out` and our own arrays are aligned. The source may not be.
        if (this.#words?.[0] !== target)
          this.#words = [target, new Int32Array(target.buffer, target.byteOffset, target.length >>> 2)];
        gatherWords(new DataView(source.buffer, source.byteOffset + from), stride, this.#words[1], at / 4, taken);
      } else if (this.#transfer(file, offset, 4, target, at)) taken = 1;
      else return false;
      offset += taken * stride;
      at += 4 * taken;
      count -= taken;
    }
    return true;
  }

  create(length: number): number {
    try {
      const id = this.add(allocateBytes(length));
      (this.#created ??= []).push(id);
      return id;
    } catch (error) {
      this.#failure = TensorError.factsOf(error as TensorError);
      return -1;
    }
  }

  freeArrays(): void {
    for (const id of this.#created?.splice(0) ?? []) this.files[id] = this.resident[id] = undefined;
  }

  isResident(file: number): boolean {
    return this.resident[file] !== undefined;
  }

  takeReply(bytes: Uint8Array): void {
    this.reply = bytes.length > reusedReply.length ? new Uint8Array(bytes.length) : reusedReply;
    this.reply.set(bytes);
  }

  failure(): Uint8Array {
    return encode(this, (to) => core.writeFacts(to, recordOf(this.#failure)));
  }

  #target(file: number, end: number): Uint8Array | undefined {
    const target = this.resident[file];
    if (target && end <= target.length) return target;
    this.#failure = DETACHED;
    return undefined;
  }

  /** The array that holds a byte of a file. */
  #source(file: number, offset: number): Uint8Array | undefined {
    let bytes = this.resident[file];
    this.#start = 0;
    this.#failure = bytes ? DETACHED : UNPLANNED;
    if (!bytes) {
      const pieces = this.fetched?.get(this.files[file] as OpenFile) ?? [];
      let [low, high] = [0, pieces.length];
      while (high - low > 1) {
        const middle = (low + high) >>> 1;
        if ((pieces[middle] as Piece).start <= offset) low = middle;
        else high = middle;
      }
      [bytes, this.#start] = [pieces[low]?.bytes, pieces[low]?.start ?? 0];
    }
    return bytes && offset >= this.#start && offset - this.#start < bytes.length ? bytes : undefined;
  }

  #transfer(file: number, offset: number, length: number, target: Uint8Array, at: number): boolean {
    while (length > 0) {
      const source = this.#source(file, offset);
      if (!source) return false;
      const from = offset - this.#start;
      const taken = Math.min(length, source.length - from);
      if (taken <= SHORT_COPY) for (let i = 0; i < taken; i++) target[at + i] = source[from + i] as number;
      else target.set(taken === source.length ? source : source.subarray(from, from + taken), at);
      offset += taken;
      at += taken;
      length -= taken;
    }
    return true;
  }
}
