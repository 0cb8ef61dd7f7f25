// Decodes the values that `src/base/encoding.rs` writes.
import type { FileTable, HostFile } from "./files.js";

export interface Reader {
  readonly bytes: Uint8Array;
  readonly files?: FileTable;
  at: number;
}

const number = new Float64Array(1);
const numberBytes = new Uint8Array(number.buffer);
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
  decoder ??= new TextDecoder("utf-8", { ignoreBOM: true });
  return length > 0 ? decoder.decode(from.bytes.subarray(from.at, (from.at += length))) : "";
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
