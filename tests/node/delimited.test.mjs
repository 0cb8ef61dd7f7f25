// Streams of sparse tensors, each after its length.
import assert from "node:assert/strict";
import { Readable } from "node:stream";
import { test } from "node:test";
import { parseDelimitedSparseTensors, parseSparseTensor } from "onnx-tensors";
import { collect, rejectsCode } from "../support/assertions.mjs";
import { sparseFloats } from "../support/onnx.mjs";
import { hex, join, varint } from "../support/protobuf.mjs";

const MESSAGES = [1, 300, 0, 2].map((nnz, i) => {
  const positions = Array.from({ length: nnz }, (_, position) => position);
  return sparseFloats(`s${i}`, [400], positions, positions);
});
const RECORDS = MESSAGES.map((message) => join(varint(message.length), message));
const STREAM = join(RECORDS);

/** It reuses its buffer, as a reader of a file may. */
async function* inChunks(bytes, size) {
  const buffer = Buffer.alloc(size);
  for (let at = 0; at < bytes.length; at += size) yield buffer.subarray(0, Buffer.from(bytes).copy(buffer, 0, at));
}

const INPUTS = {
  bytes: (bytes) => bytes,
  "a web stream": (bytes) => new Blob([bytes]).stream(),
  "a Node stream": (bytes) => Readable.from([Buffer.from(bytes)]),
  "single bytes": (bytes) => inChunks(bytes, 1),
  "chunks that straddle records": (bytes) => inChunks(bytes, 1000),
};

test("a delimited message starts with its length", () => {
  assert.equal(hex(MESSAGES.map((message) => parseSparseTensor(message).encode({ delimited: true }))), hex(STREAM));
});

for (const [name, inputOf] of Object.entries(INPUTS)) {
  const read = (...parts) => collect(parseDelimitedSparseTensors(inputOf(join(parts))));

  test(`every message is read from ${name}`, async () => {
    assert.deepEqual(
      (await read(STREAM)).map((thin) => hex(thin.encode())),
      MESSAGES.map(hex),
    );
    assert.deepEqual(await read(), []);
  });

  test(`a short, forged or empty record in ${name} is refused at its offset`, async () => {
    const byteOffset = RECORDS[0].length;
    for (const rest of [RECORDS[1].subarray(0, 1), RECORDS[3].subarray(0, -3), varint(2 ** 50)])
      await rejectsCode(read(RECORDS[0], rest), "TRUNCATED", { byteOffset });
    await rejectsCode(read(RECORDS[0], Array(11).fill(0x80)), "MALFORMED", { byteOffset });
    await rejectsCode(read(RECORDS[0], 0), "INVALID_SPARSE", { byteOffset: byteOffset + 1 });
  });
}

test("a stream is read no further than needed, and is cancelled when the loop is left", async () => {
  let [pulls, isCancelled] = [0, false];
  const source = { pull: (controller) => controller.enqueue(RECORDS[pulls++]), cancel: () => (isCancelled = true) };
  for await (const thin of parseDelimitedSparseTensors(new ReadableStream(source, { highWaterMark: 0 }))) {
    if (thin.name === "s1") break;
  }
  assert.deepEqual([pulls, isCancelled], [2, true]);
});

test("a stream that fails is IO, and one of text is refused", async () => {
  const failing = new ReadableStream({ pull: (controller) => controller.error(new Error("cable cut")) });
  await rejectsCode(collect(parseDelimitedSparseTensors(failing)), "IO", /cable cut/);
  await rejectsCode(collect(parseDelimitedSparseTensors(Readable.from(["text"]))), "INVALID_ARGUMENT", /chunk/);
});
