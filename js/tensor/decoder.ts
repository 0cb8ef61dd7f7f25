import { integer } from "../base/arguments.js";
import { type Bytes, filledPart, viewOf } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { checkTarget, type Given, readValues } from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { givenOf, type LinearQuantization } from "./quantization.js";
import { dataOf, type Raw, targetOf } from "./raw.js";

/**
 * A cursor over a tensor's float32 values that never decodes more than is asked for. Iterating
 * starts at the cursor and moves it.
 */
export interface Decoder extends Iterable<number> {
  /** The row-major position, from 0 to `size`. Assign to it to move. */
  index: number;
  readonly size: number;
  /** The value at the cursor, which stays where it is. */
  get(): number;
  /** Fills `out` from the cursor on, moves past what it read and returns how many that was. */
  read(out: Float32Array): number;
  /** Goes back to 0, over other bytes of the same length if given. */
  reset(bytes?: Bytes): void;
}

/** Values that an iterator decodes at a time. */
const BATCH = 2048;

/** @internal */
export class Cursor implements Decoder {
  readonly size: number;
  readonly #byteLength: number;
  readonly #quantization: Given | null;
  #raw: Raw;
  #index = 0;
  /** Counts resets, after which an iterator's batch is stale. */
  #generation = 0;

  constructor(raw: Raw, quantization: Partial<LinearQuantization>) {
    this.size = raw.size;
    this.#raw = raw;
    this.#byteLength = dataOf(raw).length;
    this.#quantization = givenOf(quantization);
    call(checkTarget(targetOf(raw, this.#quantization)));
  }

  get index(): number {
    return this.#index;
  }

  set index(index: number) {
    this.#index = integer("index", index, 0, this.size);
  }

  #decode(out: Float32Array): Float32Array {
    call(readValues(targetOf(this.#raw, this.#quantization), [], this.#index, out.length, "float32", viewOf(out)));
    return out;
  }

  get(): number {
    if (this.#index === this.size) fail("INVALID_ARGUMENT", `index is ${this.size}, past the last value.`);
    return this.#decode(new Float32Array(1))[0] as number;
  }

  read(out: Float32Array): number {
    const count = Math.min(out?.length, this.size - this.#index);
    this.#index += this.#decode(filledPart(out, count, [this.#raw.data])).length;
    return count;
  }

  reset(bytes?: Bytes): void {
    if (bytes !== undefined) {
      const view = viewOf(bytes);
      const [expected, found] = [this.#byteLength, view.length];
      if (found !== expected)
        fail("SIZE_MISMATCH", `bytes has ${found} bytes, but the tensor needs ${expected}.`, { expected, found });
      this.#raw = { ...this.#raw, data: view };
    }
    this.#index = 0;
    this.#generation++;
  }

  [Symbol.iterator](): IterableIterator<number> {
    const batch = new Float32Array(Math.min(BATCH, this.size));
    let [start, end, generation] = [0, 0, this.#generation];
    // Not a generator, which would be several times slower.
    const iterator: IterableIterator<number> = {
      [Symbol.iterator]: () => iterator,
      next: () => {
        if (this.#index === this.size) return { done: true, value: undefined };
        if (this.#index < start || this.#index >= end || generation !== this.#generation) {
          [start, end, generation] = [this.#index, Math.min(this.#index + BATCH, this.size), this.#generation];
          this.#decode(batch.subarray(0, end - start));
        }
        return { done: false, value: batch[this.#index++ - start] as number };
      },
    };
    return iterator;
  }
}
