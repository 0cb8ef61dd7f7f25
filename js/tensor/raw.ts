// A dense tensor's data in the raw layout, and the reads that every public method comes down to.
import { allocate, allocateBytes } from "../base/bytes.js";
import { Host } from "../engine/host.js";
import { runNow, type Start } from "../engine/jobs.js";
import { Form } from "../engine/records.js";
import { fail } from "../base/errors.js";
import { carriedWidth, carrierOf, type Kind, rawLength, storedWeight, type Values } from "./dtypes.js";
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
  readonly kept?: readonly Uint8Array[];
}

/** Each string becomes an object of its own, and an engine's heap holds only so many. */
const MAX_STRINGS = 2 ** 24;

export function checkStringCount(count: number): void {
  if (count > MAX_STRINGS)
    fail("TOO_LARGE", `${count} strings exceed the limit of ${MAX_STRINGS} for one array. Take a slice.`);
}

/** The data, unless the caller has since transferred the buffer that it borrows. */
export function dataOf({ data, kind, size, name }: Raw): Uint8Array {
  if (data.length === rawLength(kind, size)) return data;
  fail("INVALID_ARGUMENT", "The bytes that it borrows are detached: their buffer was transferred.", { tensor: name });
}

/** Reads `count` of the selected elements, from `first` on. */
export function reading(
  weight: Uint8Array,
  { from, slice, size }: Selection,
  form: Form,
  first = 0,
  count = size,
): Start {
  return (core) => core.startRead(weight, from, slice, first, count, form);
}

export function readBytes(raw: Raw, selection: Selection, form: Form, into: Uint8Array): void {
  runNow(reading(storedWeight(raw.kind), selection, form), Host.of(dataOf(raw), into));
}

export function sliced(raw: Raw, selection: Selection): Raw {
  const data = allocateBytes(rawLength(raw.kind, selection.size));
  readBytes(raw, selection, Form.raw, data);
  return { name: raw.name, kind: raw.kind, shape: selection.shape, size: selection.size, data, text: raw.text };
}

/** The bytes of `values()`, in a new buffer. Strings give their handles. */
export function carried(raw: Raw, selection?: Selection): ArrayBuffer {
  const width = carriedWidth(raw.kind);
  const bytes = allocateBytes((selection ?? raw).size * width);
  if (!selection && width * 8 === raw.kind.bits && raw.kind.name !== "bool") bytes.set(dataOf(raw));
  else readBytes(raw, selection ?? select(raw.shape), Form.carried, bytes);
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

export function allocateFloats(size: number): Float32Array<ArrayBuffer> {
  return new Float32Array(allocate(4 * size));
}
