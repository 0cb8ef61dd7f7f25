// Paths, file: URLs and a caller's own ByteSource.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { floats, model } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { sliceOf } from "../support/reference.mjs";
import { checkSample, SAMPLE } from "../support/sample.mjs";
import { recordingSource, temporaryFolder } from "../support/sources.mjs";
import { linear, nbits } from "../support/weights.mjs";

test("a model opens by absolute path, relative path and file: URL", async (t) => {
  const file = path.join(temporaryFolder(t, { "a #1%20é.onnx": SAMPLE }), "a #1%20é.onnx");
  for (const source of [file, path.relative(".", file), pathToFileURL(file), pathToFileURL(file).href])
    await checkSample(await openModel(source));
});

test("a missing file or a folder is IO, and is named", async (t) => {
  const folder = temporaryFolder(t);
  await rejectsCode(openModel(path.join(folder, "absent.onnx")), "IO", /absent\.onnx.*ENOENT/);
  await rejectsCode(openModel(folder), "IO", /is a folder/);
});

test("a pipe is refused as one, and not called missing", { skip: process.platform === "win32" }, () => {
  const program = 'require("onnx-tensors").openModel("/dev/stdin").catch((error) => console.log(error.message))';
  const said = execFileSync("sh", ["-c", 'echo | "$0" -e "$1"', process.execPath, program], { encoding: "utf8" });
  assert.match(said, /is a pipe.*save it to a file/);
});

test("a file that is rewritten, cut or removed after opening is an error", async (t) => {
  const rewrite = (file) => fs.utimesSync(file, 1, 1);
  for (const change of [rewrite, (file) => fs.truncateSync(file, 500_000), fs.rmSync]) {
    const file = path.join(temporaryFolder(t, { "m.onnx": SAMPLE }), "m.onnx");
    const opened = await openModel(file);
    change(file);
    await rejectsCode(opened.read("b"), "IO", /m\.onnx/);
  }
});

test("a ByteSource may answer at once, from a buffer that it reuses", async () => {
  const buffer = new Uint8Array(SAMPLE.length);
  const read = (offset, length) => {
    buffer.set(SAMPLE.subarray(offset, offset + length));
    return buffer.subarray(0, length);
  };
  const opened = await openModel({ size: SAMPLE.length, read });
  await Promise.all([checkSample(opened), checkSample(opened)]);
});

test("a ByteSource is closed once: by the model, or when opening fails", async () => {
  const [kept, broken, stopped, unstarted] = [SAMPLE, SAMPLE.subarray(0, 99), SAMPLE, SAMPLE].map(recordingSource);
  const opened = await openModel(kept);
  assert.equal(kept.closed, 0);
  await Promise.all([opened.close(), opened.close()]);
  await rejectsCode(openModel(broken), "TRUNCATED");
  const controller = new AbortController();
  await assert.rejects(openModel(stopped, { signal: controller.signal, onProgress: () => controller.abort() }));
  await assert.rejects(openModel(unstarted, { signal: controller.signal }));
  assert.deepEqual([kept.closed, broken.closed, stopped.closed, unstarted.closed], [1, 1, 1, 1]);
});

test("a ByteSource that throws, or gives the wrong bytes, is IO", async () => {
  const cause = new Error("disk on fire");
  await rejectsCode(openModel({ size: 99, read: () => Promise.reject(cause) }), "IO", {
    cause,
    message: /disk on fire/,
  });
  await rejectsCode(openModel({ size: 99, read: () => new Uint8Array(5) }), "IO", { expected: 99, found: 5 });
  await rejectsCode(openModel({ size: 99, read: () => "text" }), "IO", /Uint8Array/);
});

test("bytes that are transferred after opening are refused", async () => {
  const bytes = SAMPLE.slice();
  const opened = await openModel(bytes);
  structuredClone(bytes.buffer, { transfer: [bytes.buffer] });
  await rejectsCode(opened.readFloat32("a"), "INVALID_ARGUMENT", /detached/);
});

const WIDE = new Random("wide").floats(40 * 100_000);
const WIDE_MODEL = model({ tensors: [floats("w", [40, 100_000], WIDE)] });

async function fetchSlice(bytes, values, shape, slice) {
  const source = recordingSource(bytes);
  const opened = await openModel(source);
  source.reads.length = 0;
  sameValues(await opened.readFloat32("w", { slice }), sliceOf(values, shape, slice).values);
  return source;
}

test("a slice fetches only its own bytes where they lie far apart", async () => {
  const row = await fetchSlice(WIDE_MODEL, WIDE, [40, 100_000], [7, [10, 20]]);
  const column = await fetchSlice(WIDE_MODEL, WIDE, [40, 100_000], [null, 5]);
  assert.deepEqual([row.reads.length, row.fetched, column.reads.length, column.fetched], [1, 40, 40, 160]);
});

test("a slice's nearby ranges are merged", async () => {
  const { reads } = await fetchSlice(WIDE_MODEL, WIDE, [40, 100_000], [7, [0, null, 100]]);
  assert.equal(reads.length, 1);
});

test("a slice of a quantized weight fetches only its share of the parameters", async () => {
  const random = new Random("share");
  for (const { graph, real, shape } of [
    linear(random, "int4", [500, 2048], { axis: 1, blockSize: 16 }),
    nbits(random, [500, 2048], { bits: 4, blockSize: 16, zeros: "packed" }),
  ]) {
    const { fetched } = await fetchSlice(model(graph), real, shape, [[100, 102]]);
    assert.equal(fetched, 2 * (1024 + 4 * 128 + 64));
  }
});

test("a strip of many rows is read from a disk, and fails once the file has changed", async (t) => {
  const [shape, slice] = [
    [96, 8192],
    [null, [1000, 2000]],
  ];
  const values = new Random("strip").floats(shape[0] * shape[1]);
  const file = path.join(
    temporaryFolder(t, { "model.onnx": model({ tensors: [floats("w", shape, values)] }) }),
    "model.onnx",
  );
  const opened = await openModel(file);
  const expected = Float32Array.from(
    { length: 96_000 },
    (_, i) => values[Math.floor(i / 1000) * 8192 + 1000 + (i % 1000)],
  );
  sameValues(await opened.readFloat32("w", { slice }), expected);
  fs.truncateSync(file, 100_000);
  await rejectsCode(opened.readFloat32("w", { slice }), "IO", /has changed/);
});
