// What is requested and when, and what concurrent calls share. Round trips are counted, not timed.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setImmediate, setTimeout } from "node:timers/promises";
import { compareModels, openModel } from "onnx-tensors";
import { collect, sameValues } from "../support/assertions.mjs";
import { entry, external, floats, model, node, tensor } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { sliceOf } from "../support/reference.mjs";
import { recordingSource } from "../support/sources.mjs";

const random = new Random("scheduling");

/** A `fetch` that answers all the requests under way together, once the caller waits. That is one round trip. */
function network(files) {
  const waiting = [];
  let traffic = { trips: 0, requests: 0, bytes: 0 };
  async function answerAll() {
    for (let count = 0; count < waiting.length;) [count] = [waiting.length, await setTimeout(2), await setImmediate()];
    traffic.trips++;
    for (const answer of waiting.splice(0)) answer();
  }
  async function fetch(url, { headers }) {
    const bytes = files[new URL(url).pathname.slice(1)];
    const [start, last] = headers.get("range").match(/\d+/g).map(Number);
    const body = bytes.subarray(start, last + 1);
    traffic.requests++;
    traffic.bytes += body.length;
    await new Promise((resolve) => waiting.push(resolve) === 1 && answerAll());
    const range = `bytes ${start}-${start + body.length - 1}/${bytes.length}`;
    return new Response(body, { status: 206, headers: { "content-range": range } });
  }
  return {
    open: (name) => openModel(`http://127.0.0.1/${name}`, { fetch }),
    async measure(work) {
      traffic = { trips: 0, requests: 0, bytes: 0 };
      return { result: await work(), ...traffic };
    },
  };
}

const LAYER = [150_000, 150_000, 150_000, 600_000];
const WEIGHTS = random.list(48, (i) => new Float32Array(LAYER[i % 4]).fill(i + 1));
const LAYERED = model({
  tensors: WEIGHTS.flatMap((values, i) => [
    tensor(`w${i}`, "float32", [values.length], values),
    floats(`b${i}`, [200], new Array(200).fill(-i)),
  ]),
});

test("repeated layers open in a few round trips and 5% of the bytes, and their biases cost no more", async () => {
  const { open, measure } = network({ m: LAYERED });
  const { result: opened, trips, bytes } = await measure(() => open("m"));
  assert.deepEqual(opened.tensors, (await openModel(LAYERED)).tensors);
  assert.ok(trips <= 20 && bytes < 0.05 * LAYERED.length, `${trips} round trips, ${bytes} bytes`);
  const biases = await measure(() => Promise.all(WEIGHTS.map((_, i) => opened.stats(`b${i}`))));
  assert.deepEqual([biases.requests, biases.result.map(({ max }) => Math.abs(max))], [0, WEIGHTS.map((_, i) => i)]);
});

test("a file of under 1 MB that is all metadata opens in two requests", async () => {
  const { open, measure } = network({ m: model({}, ...random.list(9000, (i) => entry(14, `k${i}`, "v".repeat(90)))) });
  const { result, requests } = await measure(() => open("m"));
  assert.deepEqual([result.metadata.properties.length, requests], [9000, 2]);
});

for (const [name, [passes, job]] of Object.entries({
  validate: [1, async (opened) => assert.deepEqual(await opened.validate({ values: true }), [])],
  toNpz: [1, (opened) => collect(opened.toNpz())],
  compareModels: [
    2,
    async (opened, other) => assert.ok((await compareModels(opened, other)).pairs.every((pair) => !pair.maxAbsError)),
  ],
})) {
  test(`${name} fetches each byte once, in large requests, several at a time`, async () => {
    const { open, measure } = network({ m: LAYERED });
    const [opened, other] = [await open("m"), await open("m")];
    const { trips, requests, bytes } = await measure(() => job(opened, other));
    const facts = `${trips} round trips, ${requests} requests, ${bytes} bytes`;
    assert.ok(bytes <= 1.02 * passes * LAYERED.length && requests <= 25 * passes && trips <= 8 * passes, facts);
  });
}

test("chunks reads ahead, and an iterator that is left early stops", async () => {
  const values = random.floats(12e6);
  const { open, measure } = network({ m: model({ tensors: [tensor("w", "float32", [12e6], values)] }) });
  const opened = await open("m");
  const all = await measure(async () => {
    for await (const chunk of opened.chunks("w"))
      sameValues(chunk.values, values.subarray(chunk.index, chunk.index + chunk.values.length));
  });
  assert.ok(all.trips <= 6 && all.bytes <= 48e6, `${all.trips} round trips, ${all.bytes} bytes`);
  const first = await measure(async () => {
    for await (const { index } of opened.chunks("w")) return setTimeout(20, index);
  });
  assert.ok(first.bytes < 30e6, `${first.bytes} bytes`);
});

test("a few rows are one round trip, without the bytes between them", async () => {
  const [shape, slice] = [[1000, 100], [[500, 660, 20]]];
  const values = random.floats(100_000);
  const { open, measure } = network({ m: model({ tensors: [floats("w", shape, values)] }) });
  const opened = await open("m");
  const { result, trips, bytes } = await measure(() => opened.readFloat32("w", { slice }));
  sameValues(result, sliceOf(values, shape, slice).values);
  assert.equal(trips, 1);
  assert.equal(bytes, 8 * 400);
});

test("a small side file is fetched once for all of its tensors", async () => {
  const tensors = random.list(60, (i) => external(`w${i}`, "uint8", [1000], { location: "d", offset: 1000 * i }));
  const data = random.bytes(60_000);
  const { open, measure } = network({ m: model({ tensors }), d: data });
  const opened = await open("m");
  const { requests } = await measure(async () => {
    for (const { id } of opened.tensors)
      sameValues((await opened.read(id)).values(), data.subarray(1000 * id, 1000 * id + 1000));
  });
  // Its start, the model once more, and its rest.
  assert.equal(requests, 3);
});

test("weights are right where their scales lie far off, in any order, and some tensors are broken", async () => {
  const count = 40;
  const order = random.list(count, (i) => (i * 17) % count);
  const codes = random.list(count, (i) => new Int8Array(300_000).fill(i - 20));
  const part = (name, dtype, dims, offset) => external(name, dtype, dims, { location: "d", offset });
  const bytes = model({
    tensors: order.flatMap((i) => [
      part(`q${i}`, "int8", [300_000], i % 9 === 4 ? 2 ** 40 : 300_000 * i),
      part(`s${i}`, "float32", [], 300_000 * count + 4 * i),
    ]),
    nodes: order.map((i) => node("DequantizeLinear", [`q${i}`, `s${i}`], [`y${i}`])),
  });
  // Only -20 × 4000 is too large for float16.
  const scales = Float32Array.from(codes, (_, i) => (i === 0 ? 4000 : 1));
  const { open, measure } = network({ m: bytes, d: join(codes, scales) });
  const opened = await open("m");
  const { result, bytes: fetched, trips } = await measure(() => opened.validate({ values: true }));
  assert.deepEqual(result.map(({ tensor, code }) => `${tensor} ${code}`).sort(), [
    "q0 FLOAT16_OVERFLOW",
    ...["q13", "q22", "q31", "q4"].map((name) => `${name} EXTERNAL_DATA`),
  ]);
  assert.ok(fetched <= 300_000 * count && trips <= 10, `${trips} round trips, ${fetched} bytes`);
});

const LARGE = model({ tensors: [tensor("w", "float32", [4e6], new Float32Array(4e6).fill(2))] });

test("100 calls at once let a timer run between any two of their turns", async () => {
  const opened = await openModel(LARGE);
  let [most, calls] = [0, new Set()];
  const timer = setInterval(() => ([most, calls] = [Math.max(most, calls.size), new Set()]), 1);
  const onProgress =
    (i) =>
    ({ done }) =>
      done > 0 && calls.add(i);
  await Promise.all(random.list(100, (i) => opened.stats("w", { bins: 10, onProgress: onProgress(i) })));
  clearInterval(timer);
  assert.ok(Math.max(most, calls.size) <= 30, `${most} calls between two ticks`);
});

test("100 calls at once share a bounded pool of buffers", async () => {
  const opened = await openModel(recordingSource(LARGE));
  const before = process.memoryUsage().arrayBuffers;
  let most = 0;
  const onProgress = () => (most = Math.max(most, process.memoryUsage().arrayBuffers - before));
  const all = await Promise.all(random.list(100, () => opened.stats("w", { onProgress })));
  assert.ok(all.every(({ mean }) => mean === 2));
  assert.ok(most < 300e6, `${most} bytes`);
});

test("iterators that are abandoned with their buffers hold up no other call for good", async () => {
  const opened = await openModel(recordingSource(LARGE));
  const abandoned = random.list(12, () => opened.chunks("w")[Symbol.asyncIterator]());
  for (const iterator of abandoned) await iterator.next();
  assert.equal((await opened.stats("w")).mean, 2);
  for (const iterator of abandoned) await iterator.return();
});
