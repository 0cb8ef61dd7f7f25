// Decodes the values that `src/base/encoding.rs` writes.
import type { FileTable, HostFile } from "./files.js";

export interface Reader {
  readonly bytes: Uint8Array;
  readonly files?: FileTable;
  at: number;
}

const number = new Float64Array(1);
const numberBytes = new Uint8Array(number.buffer);
/** Up to this length a loop is quicker than a call to the decoder, and V8 keeps what it joins in one piece. */
const SHORT_TEXT = 12;
let decoder: TextDecoder | undefined;

export function unsigned(from: Reader): number {
  for (let value = 0, unit = 1; ; unit *= 128) {
    const byte = from.bytes[from.at++] as number;
    value += (byte & 127) * unit;
    if (!(byte > 127)) return value;
  }
}

export function flag(from: Reader): boolean {
  return unsigned(from) > 0;
}

export function signed(from: Reader): number {
  return flag(from) ? -unsigned(from) : unsigned(from);
}

export function float(from: Reader): number {
  for (let i = 0; i < 8; i++) numberBytes[i] = from.bytes[from.at++] as number;
  return number[0] as number;
}

export function bytes(from: Reader): Uint8Array {
  const length = unsigned(from);
  return from.bytes.slice(from.at, (from.at += length));
}

export function text(from: Reader): string {
  const length = unsigned(from);
  const { bytes, at: start } = from;
  const end = (from.at += length);
  if (length <= SHORT_TEXT) {
    let [ascii, at] = ["", start];
    while (at < end && (bytes[at] as number) < 128) ascii += String.fromCharCode(bytes[at++] as number);
    if (at === end) return ascii;
  }
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return decoder.decode(bytes.subarray(start, end));
}

export const nothing: (from: Reader) => undefined = () => undefined;

export function file(from: Reader): HostFile {
  return from.files?.get(unsigned(from)) as HostFile;
}

export function list<T>(from: Reader, item: (from: Reader) => T): T[] {
  // Made at its length, since an array that grows keeps room to spare.
  const items = new Array<T>(unsigned(from));
  for (let i = 0; i < items.length; i++) items[i] = item(from);
  return items;
}

export function optional<T>(from: Reader, item: (from: Reader) => T): T | null {
  return flag(from) ? item(from) : null;
}

export function pair<A, B>(from: Reader, first: (from: Reader) => A, second: (from: Reader) => B): [A, B] {
  return [first(from), second(from)];
}
