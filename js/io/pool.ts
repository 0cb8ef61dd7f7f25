// The buffers that all calls fetch into. A new one costs more in page faults than filling it does.
import { Budget } from "./budget.js";

const POOL_BYTES = 64 << 20;
const MAX_IDLE_BYTES = 32 << 20;
/** A stream that nobody reads, or a server that hangs, must not hold up every other call. */
const PATIENCE_MS = 1000;

/** Anything shorter is not worth reusing, or waiting for. */
export const MIN_POOLED_BYTES = 64 << 10;

export const pool = new Budget(POOL_BYTES, PATIENCE_MS);

/** The most recently used come last. */
const idle: ArrayBufferLike[] = [];
let idleBytes = 0;

/** Its contents are arbitrary. */
export function borrow(length: number): Uint8Array {
  const capacity = length < MIN_POOLED_BYTES ? length : 2 ** Math.ceil(Math.log2(length));
  const index = length < MIN_POOLED_BYTES ? -1 : idle.findLastIndex((buffer) => buffer.byteLength === capacity);
  const [reused] = index < 0 ? [] : idle.splice(index, 1);
  const bytes = new Uint8Array(reused ?? new ArrayBuffer(capacity), 0, length);
  if (reused) idleBytes -= capacity;
  pool.takeNow(capacity);
  return bytes;
}

export function giveBack({ buffer, length }: Uint8Array): void {
  pool.give(buffer.byteLength);
  if (length < MIN_POOLED_BYTES) return;
  idle.push(buffer);
  idleBytes += buffer.byteLength;
  while (idleBytes > MAX_IDLE_BYTES) idleBytes -= idle.shift()?.byteLength ?? 0;
}
