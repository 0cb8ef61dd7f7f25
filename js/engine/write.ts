// Encodes values as `src/base/encoding.rs` reads them.
import type { FileTable, HostFile } from "./files.js";

export interface Writer {
  bytes: Uint8Array;
  readonly files: FileTable;
  at: number;
}

type Write<T> = (to: Writer, value: T) => void;

/** Nearly every request fits. The core copies one before the next is written. */
const reused = new Uint8Array(1 << 10);

export function encode(files: FileTable, write: (to: Writer) => void): Uint8Array {
  const to = { bytes: reused, files, at: 0 };
  write(to);
  return to.bytes.subarray(0, to.at);
}

function reserve(to: Writer, length: number): void {
  if (to.at + length <= to.bytes.length) return;
  const written = to.bytes;
  (to.bytes = new Uint8Array(2 * to.at + length)).set(written.subarray(0, to.at));
}

/** Anything larger, Infinity too, is 2^63. */
export function unsigned(to: Writer, value: number): void {
  reserve(to, 10);
  for (value = Math.min(value, 2 ** 63); value > 127; value = Math.floor(value / 128))
    to.bytes[to.at++] = (value % 128) + 128;
  to.bytes[to.at++] = value;
}

export function flag(to: Writer, value: boolean): void {
  unsigned(to, value ? 1 : 0);
}

export function signed(to: Writer, value: number): void {
  flag(to, value < 0);
  unsigned(to, Math.abs(value));
}

function append(to: Writer, value: Uint8Array): void {
  reserve(to, value.length);
  to.bytes.set(value, to.at);
  to.at += value.length;
}

export function float(to: Writer, value: number): void {
  append(to, new Uint8Array(Float64Array.of(value).buffer));
}

export function bytes(to: Writer, value: Uint8Array): void {
  unsigned(to, value.length);
  append(to, value);
}

export function text(to: Writer, value: string): void {
  bytes(to, new TextEncoder().encode(value));
}

export function file(to: Writer, value: HostFile): void {
  unsigned(to, to.files.add(value));
}

export function list<T>(to: Writer, items: readonly T[], item: Write<T>): void {
  unsigned(to, items.length);
  // Not `for of`, which is slow on a frozen array.
  for (let i = 0; i < items.length; i++) item(to, items[i] as T);
}

export function optional<T>(to: Writer, value: T | null, item: Write<T>): void {
  flag(to, value !== null);
  if (value !== null) item(to, value);
}

export function pair<A, B>(to: Writer, value: readonly [A, B], first: Write<A>, second: Write<B>): void {
  first(to, value[0]);
  second(to, value[1]);
}
