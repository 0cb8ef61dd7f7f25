// A dense tensor's data in the raw layout, and the reads that every public method comes down to.
import { allocateBytes } from "../base/bytes.js";
import { fail } from "../base/errors.js";
import { arrayOf, bytesOf } from "../engine/files.js";
import { type Form, type Given, readValues, type StoredArray, type Target } from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { carriedWidth, carrierOf, countOf, type Kind, kindOf, type Values } from "./dtypes.js";
import { select, type Selection } from "./slice.js";

export interface Raw {
  readonly name: string;
  readonly kind: Kind;
  readonly shape: readonly number[];
  readonly size: number;
  /** For strings, a handle for each element: two uint32, an offset into `text` and a length. */
  readonly data: Uint8Array;
  readonly text?: Uint8Array;
  /** Fields of a parsed message that encoding writes back. */
  readonly kept?: Uint8Array;
}

export function rawOf(name: string, { dtype, shape, data, text, kept }: StoredArray): Raw {
  return {
    name,
    kind: kindOf(dtype),
    shape: Object.freeze(shape),
    size: countOf(shape),
    data: bytesOf(data),
    text: text ? bytesOf(text) : undefined,
    kept: kept ? arrayOf(kept) : undefined,
  };
}

/** Each string becomes an object of its own, and an engine's heap holds only so many. */
const MAX_STRINGS = 2 ** 24;

export function checkStringCount(count: number): void {
  if (count > MAX_STRINGS)
    fail("TOO_LARGE", `${count} strings exceed the limit of ${MAX_STRINGS} for one array.`, {
      hint: "Take a slice.",
      option: "slice",
    });
}

/** The data, unless the caller has since transferred the buffer that it borrows. */
export function dataOf({ data, size, name }: Raw): Uint8Array {
  if (data.length > 0 || size === 0) return data;
  fail("INVALID_ARGUMENT", "The bytes that it borrows are detached: their buffer was transferred.", { tensor: name });
}

export function targetOf(raw: Raw, quantization: Given | null = null): Target {
  return { kind: "array", dtype: raw.kind.name, shape: raw.shape, data: dataOf(raw), sparse: null, quantization };
}

export function readAll(
  target: Target,
  { slice, size }: Selection,
  form: Form,
  out: Uint8Array | null = null,
): Uint8Array<ArrayBuffer> {
  return arrayOf(call(readValues(target, slice, 0, size, form, out)));
}

export function sliced(raw: Raw, selection: Selection): Raw {
  const data = readAll(targetOf(raw), selection, "raw");
  return { name: raw.name, kind: raw.kind, shape: selection.shape, size: selection.size, data, text: raw.text };
}

/** The bytes of `values()`, in a new buffer. Strings give their handles. */
export function carried(raw: Raw, selection?: Selection): ArrayBuffer {
  if (selection || carriedWidth(raw.kind) * 8 !== raw.kind.bits || raw.kind.name === "bool") {
    return readAll(targetOf(raw), selection ?? select(raw.shape), "carried").buffer;
  }
  const bytes = allocateBytes(raw.data.length);
  bytes.set(dataOf(raw));
  return bytes.buffer;
}

/** The data with each bool 0 or 1 and no stray bits in its last byte. It may be borrowed. */
export function canonical(raw: Raw): Uint8Array {
  if (raw.kind.name === "bool") return new Uint8Array(carried(raw));
  return (raw.size * raw.kind.bits) % 8 === 0 ? dataOf(raw) : sliced(raw, select(raw.shape)).data;
}

/** Calls `convert` on a view of each string's text. */
export function mapStrings<T>(raw: Raw, handles: ArrayBuffer, convert: (text: Uint8Array) => T): T[] {
  const [words, text = new Uint8Array()] = [new Uint32Array(handles), raw.text];
  const length = words.length / 2;
  checkStringCount(length);
  return Array.from({ length }, (_, i) => {
    const [start, end] = [words[2 * i] as number, (words[2 * i] as number) + (words[2 * i + 1] as number)];
    if (end > text.length) fail("INVALID_ARGUMENT", "The bytes that it borrows are detached.", { tensor: raw.name });
    return convert(text.subarray(start, end));
  });
}

export function valuesIn(raw: Raw, buffer: ArrayBuffer): Values<ArrayBuffer> {
  if (raw.kind.name !== "string") return new (carrierOf(raw.kind))(buffer);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  // Copied, since browsers refuse to decode shared memory.
  return mapStrings(raw, buffer, (text) => decoder.decode(text.slice()));
}

/** Engines make an array of up to 64 bytes several times faster if it is never asked for its buffer. */
const smallFloats = new Float32Array(16);
const smallBytes = new Uint8Array(smallFloats.buffer);

/** A copy of float32 data. */
export function copyFloats(raw: Raw): Float32Array<ArrayBuffer> {
  if (raw.size > smallFloats.length) return new Float32Array(carried(raw));
  smallBytes.set(dataOf(raw));
  return smallFloats.slice(0, raw.size);
}
