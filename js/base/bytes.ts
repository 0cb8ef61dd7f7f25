import { classOf, refuse } from "./arguments.js";
import { fail } from "./errors.js";

/** A buffer, or any view of one: a typed array, a `DataView` or Node's `Buffer`. */
export type Bytes = ArrayBufferLike | ArrayBufferView;

/** @internal Chrome's largest buffer. It is the limit everywhere, so that code behaves alike on all hosts. */
export const MAX_RESULT_BYTES = 2_145_386_496;

/** @internal */
export function isBytes(value: unknown): value is Bytes {
  return ArrayBuffer.isView(value) || classOf(value) === "ArrayBuffer" || classOf(value) === "SharedArrayBuffer";
}

/** @internal A plain view of the same memory. */
export function viewOf(bytes: unknown, argument = "bytes"): Uint8Array {
  if (!isBytes(bytes)) refuse(argument, "an ArrayBuffer or a view of one", bytes);
  try {
    return ArrayBuffer.isView(bytes)
      ? new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.byteLength)
      : new Uint8Array(bytes, 0, bytes.byteLength);
  } catch {
    fail("INVALID_ARGUMENT", `${argument} is detached: its buffer was transferred.`);
  }
}

function refuseSize(byteLength: number, why: string): never {
  fail("TOO_LARGE", `The result needs ${byteLength} bytes, ${why}.`, {
    hint: "Take it in parts, with slice or chunks.",
    option: "slice",
    found: byteLength,
  });
}

/** @internal */
export function checkResultSize(byteLength: number): void {
  if (byteLength > MAX_RESULT_BYTES) refuseSize(byteLength, `past the limit of ${MAX_RESULT_BYTES} for one array`);
}

/** @internal A zeroed buffer for a result. */
export function allocate(byteLength: number): ArrayBuffer {
  checkResultSize(byteLength);
  try {
    return new ArrayBuffer(byteLength);
  } catch {
    refuseSize(byteLength, "which this host cannot allocate");
  }
}

/** @internal */
export function allocateBytes(byteLength: number): Uint8Array<ArrayBuffer> {
  return new Uint8Array(allocate(byteLength));
}

/** @internal */
export function totalLength(pieces: readonly Uint8Array[]): number {
  return pieces.reduce((total, piece) => total + piece.length, 0);
}

/** @internal */
export function concat(pieces: readonly Uint8Array[]): Uint8Array<ArrayBuffer> {
  const joined = allocateBytes(totalLength(pieces));
  let offset = 0;
  for (const piece of pieces) {
    joined.set(piece, offset);
    offset += piece.length;
  }
  return joined;
}

/** @internal */
export function equalBytes(a: Uint8Array, b: Uint8Array): boolean {
  if (a.length !== b.length) return false;
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false;
  return true;
}

/** @internal The first `size` elements of a caller's `out`, which may share no memory with `inputs`. */
export function filledPart(out: unknown, size: number, inputs: Iterable<unknown>): Float32Array {
  if (classOf(out) !== "Float32Array") refuse("out", "a Float32Array", out);
  const floats = out as Float32Array;
  const start = viewOf(floats, "out").byteOffset;
  if (floats.length < size) {
    fail("INVALID_ARGUMENT", `out holds ${floats.length} elements, but ${size} are needed.`, {
      expected: size,
      found: floats.length,
    });
  }
  for (const input of inputs) {
    if (!ArrayBuffer.isView(input) || input.buffer !== floats.buffer) continue;
    if (Math.max(input.byteOffset, start) < Math.min(input.byteOffset + input.byteLength, start + 4 * size)) {
      fail("INVALID_ARGUMENT", "out overlaps the bytes that are being read. Give it memory of its own.");
    }
  }
  return floats.length === size ? floats : floats.subarray(0, size);
}
