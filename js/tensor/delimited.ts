// Streams of messages, each after its length as a varint, as Java's `writeDelimitedTo` makes them.
import { refuse } from "../base/arguments.js";
import { allocateBytes, type Bytes, isBytes, MAX_RESULT_BYTES, viewOf } from "../base/bytes.js";
import { readLengthPrefix } from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { fail, reasonOf, TensorError } from "../base/errors.js";
import { chunksOf } from "../base/streams.js";
import { parseSparseTensor, type SparseTensor } from "./tensor.js";

const MAX_VARINT_BYTES = 10;

/** Adds the offset of a record to that of an error within it. */
function atOffset<T>(offset: number, action: () => T): T {
  try {
    return action();
  } catch (error) {
    throw TensorError.amend(error, ({ byteOffset }) => ({ byteOffset: offset + (byteOffset ?? 0) }));
  }
}

/** Where the message of the record that starts `bytes` lies. Its end may be past theirs. */
function frame(bytes: Uint8Array, offset: number): { start: number; end: number } {
  const prefix = atOffset(offset, () => call(readLengthPrefix(bytes.subarray(0, MAX_VARINT_BYTES))));
  return prefix ? { start: prefix[1], end: prefix[1] + prefix[0] } : { start: 0, end: bytes.length + 1 };
}

function cutShort(rest: Uint8Array, byteOffset: number): never {
  const [expected, found] = [frame(rest, byteOffset).end, rest.length];
  fail("TRUNCATED", `The stream ends ${found} bytes into a record that needs at least ${expected}.`, {
    byteOffset,
    expected,
    found,
  });
}

/** Yields the whole records in `bytes`, which start at `offset` of the stream. Returns their length. */
function* records(bytes: Uint8Array, offset: number, copies: boolean): Generator<SparseTensor, number> {
  for (let used = 0; ;) {
    const { start, end } = frame(bytes.subarray(used), offset + used);
    if (used + end > bytes.length) return used;
    const message = bytes.subarray(used + start, used + end);
    yield atOffset(offset + used + start, () => parseSparseTensor(copies ? message.slice() : message));
    used += end;
  }
}

function* fromBytes(bytes: Uint8Array): Generator<SparseTensor> {
  const used = yield* records(bytes, 0, false);
  if (used < bytes.length) cutShort(bytes.subarray(used), used);
}

async function* fromStream(chunks: AsyncIterable<unknown>): AsyncGenerator<SparseTensor> {
  let [buffer, filled, offset] = [new Uint8Array(), 0, 0];
  for await (const given of chunks) {
    const chunk = viewOf(given, "A chunk of the stream");
    // The buffer grows with what arrives, never with what a length claims.
    if (filled + chunk.length > buffer.length) {
      const larger = allocateBytes(Math.max(filled + chunk.length, Math.min(2 * buffer.length, MAX_RESULT_BYTES)));
      larger.set(buffer.subarray(0, filled));
      buffer = larger;
    }
    buffer.set(chunk, filled);
    filled += chunk.length;
    const used = yield* records(buffer.subarray(0, filled), offset, true);
    if (used > 0) buffer.copyWithin(0, used, filled);
    [filled, offset] = [filled - used, offset + used];
  }
  if (filled > 0) cutShort(buffer.subarray(0, filled), offset);
}

/** A stream of SparseTensorProto messages, each after its length as a varint. Borrows `bytes`. */
export function parseDelimitedSparseTensors(bytes: Bytes): Iterable<SparseTensor>;
/** The same from a stream, holding one message at a time. */
export function parseDelimitedSparseTensors(
  stream: ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>,
): AsyncIterable<SparseTensor>;
export function parseDelimitedSparseTensors(
  input: Bytes | ReadableStream<Uint8Array> | AsyncIterable<Uint8Array>,
): Iterable<SparseTensor> | AsyncIterable<SparseTensor> {
  if (isBytes(input)) {
    const bytes = viewOf(input);
    return { [Symbol.iterator]: () => fromBytes(bytes) };
  }
  if ("getReader" in Object(input)) return fromStream(failingAsIo(chunksOf(input as ReadableStream<Uint8Array>)));
  return Symbol.asyncIterator in Object(input)
    ? fromStream(failingAsIo(input as AsyncIterable<Uint8Array>))
    : refuse("bytes", "bytes or a stream", input);
}

async function* failingAsIo(chunks: AsyncIterable<unknown>): AsyncGenerator<unknown> {
  try {
    yield* chunks;
  } catch (cause) {
    fail("IO", `The stream failed: ${reasonOf(cause)}`, { cause });
  }
}
