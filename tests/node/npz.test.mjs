import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { openModel, parseTensor } from "onnx-tensors";
import { collect, rejectsCode, sameValues } from "../support/assertions.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { external, floats, model, sparseFloats, tensor } from "../support/onnx.mjs";
import { hex } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { SAMPLE } from "../support/sample.mjs";
import { recordingSource } from "../support/sources.mjs";
import { nbits, plain } from "../support/weights.mjs";
import { unzip } from "../support/zip.mjs";

const archive = async (graph, options) => unzip((await openModel(recordingSource(model(graph)))).toNpz(options));
const entryNames = async (names, options) =>
  (await archive({ tensors: names.map((name) => floats(name, [], [1])) }, options)).map(({ name }) => name);

test("every dtype is archived as its .npy file", async () => {
  const tensors = Object.values(fixture("dtypes")).map(({ raw }) => fromBase64(raw));
  tensors.push(tensor("words", "string", [2], ["é😀", ""]), floats("empty", [0, 2], []), floats("scalar", [], [1]));
  const expected = tensors.map(parseTensor).map((read) => [`${read.name}.npy`, hex(read.toNpy())]);
  assert.deepEqual(
    (await archive({ tensors })).map(({ name, bytes }) => [name, hex(bytes)]),
    expected,
  );
});

test("a quantized weight is archived as real values in its logical shape, unless stored is asked for", async () => {
  const { graph, real, stored } = nbits(new Random("npz"), [1100, 1001], { bits: 4, blockSize: 32 });
  const [[values], [codes]] = [
    await archive(graph, { tensors: ["w"] }),
    await archive(graph, { tensors: [0], stored: true }),
  ];
  assert.match(values.header, /'<f4'.*\(1100, 1001\)/);
  sameValues(new Float32Array(values.data.buffer), real);
  assert.match(codes.header, /'\|u1'.*\(1100, 32, 16\)/);
  sameValues(codes.data, stored);
});

test("a packed tensor of several chunks is widened, and a sparse one made dense", async () => {
  const { graph, stored } = plain(new Random("npz"), "int4", [1_100_001]);
  const [packed, thin] = await archive({ ...graph, sparse: [sparseFloats("s", [3], [1], [5])] });
  sameValues(new Int8Array(packed.data.buffer), stored);
  sameValues(new Float32Array(thin.data.buffer), [0, 5, 0]);
});

test("entry names cannot leave the folder they are unpacked in", async () => {
  for (const name of await entryNames(["../../up", "a/../../up", "/root", "C:\\x", "a\0b", ""]))
    assert.match(name, /^[^./\\:\0][^/\\:\0]*\.npy$/);
});

test("a tensor that is listed twice is archived once", async () => {
  assert.equal((await archive({ tensors: [floats("w", [], [1])] }, { tensors: ["w", 0] })).length, 1);
});

test("a model without tensors gives an empty archive", async () => {
  assert.equal(hex(await collect((await openModel(model({}))).toNpz())), `504b0506${"00".repeat(18)}`);
});

test("a broken tensor fails the stream before its first byte, and a missing side file when it is reached", async () => {
  const tensors = [
    floats("good", [], [1]),
    floats("short", [2], [1]),
    external("away", "int8", [1], { location: "w.bin" }),
  ];
  const opened = await openModel(model({ tensors }));
  await rejectsCode(opened.toNpz().getReader().read(), "SIZE_MISMATCH", { tensor: "short" });
  await rejectsCode(opened.toNpy("short").getReader().read(), "SIZE_MISMATCH", { tensor: "short" });
  await rejectsCode(collect(opened.toNpz({ tensors: ["good", "away"] })), "EXTERNAL_DATA", { tensor: "away" });
});

test("tensors are read only as the stream is, and no further once it is cancelled", async () => {
  const source = recordingSource(SAMPLE);
  const opened = await openModel(source);
  source.reads.length = 0;
  const reader = opened.toNpz().getReader();
  await reader.read();
  await new Promise((resolve) => setTimeout(resolve, 20));
  await reader.cancel();
  assert.ok(source.fetched <= 400_000, `${source.fetched} bytes`);
});

test("an entry keeps its name, unless that repeats or leads out of the folder", async () => {
  const kept = ["onnx::MatMul_1", "a/b", "w", "W", "v..2", "é".repeat(300)];
  const changed = { w: "w_2", "w.npy": "w.npy_2", "/root": "_root", "a/../../up": "a__.__._up", "C:x": "C_x" };
  const names = await entryNames([...kept, ...Object.keys(changed)]);
  assert.deepEqual(
    names,
    [...kept, ...Object.values(changed)].map((name) => `${name}.npy`),
  );
});

test("an archive of more than 65,535 entries has a ZIP64 record", async () => {
  const tensors = Array.from({ length: 65_540 }, (_, i) => floats(`t${i}`, [0], []));
  const zip = Buffer.concat(await collect((await openModel(model({ tensors }))).toNpz()));
  const locator = zip.length - 22 - 20;
  const record = Number(zip.readBigUInt64LE(locator + 8));
  const directory = Number(zip.readBigUInt64LE(record + 48));
  assert.deepEqual(
    [locator, record, directory].map((at) => zip.readUInt32LE(at)),
    [0x07064b50, 0x06064b50, 0x02014b50],
  );
  assert.equal(zip.readBigUInt64LE(record + 32), 65_540n);
});

test("a stream that ends, fails or is cancelled lets go of its signal", async () => {
  const { signal } = new AbortController();
  const opened = await openModel(model({ tensors: [floats("good", [], [1]), floats("short", [2], [1])] }));
  await collect(opened.toNpz({ signal, tensors: ["good"] }));
  await assert.rejects(collect(opened.toNpz({ signal })));
  await opened.toNpz({ signal }).cancel();
  assert.equal(getEventListeners(signal, "abort").length, 0);
});

test("toNpy gives the file that the archive has, of real or of stored values", async () => {
  const { graph } = nbits(new Random("npy"), [1100, 1001], { bits: 4, blockSize: 32 });
  const opened = await openModel(
    model({ ...graph, tensors: [...graph.tensors, tensor("words", "string", [1], ["é"])] }),
  );
  for (const [name, stored] of [
    ["w", false],
    ["w", true],
    ["words", false],
  ]) {
    const [{ bytes }] = await unzip(opened.toNpz({ tensors: [name], stored }));
    assert.ok(bytes.equals(Buffer.concat(await collect(opened.toNpy(name, { stored })))), name);
  }
});

test("the stream tells each tensor's key before it is read", async () => {
  const opened = await openModel(model({ tensors: ["a", "a", "/outside"].map((name) => floats(name, [], [1])) }));
  const stream = opened.toNpz();
  const keys = opened.tensors.map((info) => stream.keys.get(info));
  assert.deepEqual(keys, ["a", "a_2", "_outside"]);
  assert.deepEqual(
    (await unzip(stream)).map(({ name }) => name),
    keys.map((key) => `${key}.npy`),
  );
});
