import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { floats, model, sparseFloats, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { take } from "../support/reference.mjs";
import { sendBytes, startServer } from "../support/server.mjs";
import { recordingSource } from "../support/sources.mjs";
import { blockedTable, linear, nbits, plain, scattered, twoLevel, typed } from "../support/weights.mjs";

const small = () => openModel(model({ tensors: [floats("w", [3, 2], [0, 1, 2, 3, 4, 5])] }));

const WEIGHTS = {
  "float16 of three axes": (random) => plain(random, "float16", [7, 300, 5]),
  "a float64 vector": (random) => plain(random, "float64", [50_000]),
  "rows longer than a window": (random) => plain(random, "int4", [3, 40_001]),
  "a typed field": (random) => typed(random, "float32", [90, 70]),
  "a sparse tensor": (random) => scattered(random, [200, 300], 0.05),
  "int8 per row": (random) => linear(random, "int8", [5000, 9], { axis: 0 }),
  "int4 in blocks": (random) => linear(random, "int4", [301, 67], { axis: 0, blockSize: 16 }),
  "padded MatMulNBits": (random) => nbits(random, [90, 300], { bits: 4, blockSize: 32, zeros: "packed" }),
  MatMulBnb4: (random) => blockedTable(random, [33, 333], 64),
  "two levels of scales": (random) => twoLevel(random, [40, 100], 16),
};

for (const [name, make] of Object.entries(WEIGHTS)) {
  test(`gather is NumPy's take: ${name}`, async () => {
    const random = new Random(name);
    const { graph, shape, real } = make(random);
    const opened = await openModel(recordingSource(model(graph)));
    for (let axis = -1; axis < shape.length; axis++) {
      for (const count of [0, 1, 6, Math.min(600, 3 * shape.at(axis))]) {
        const indices = random.list(count, () => random.int(-shape.at(axis), shape.at(axis) - 1));
        const expected = Float32Array.from(take(real, shape, indices, axis));
        sameValues(await opened.gather("w", indices, { axis }), expected, `${count} on axis ${axis}`);
      }
    }
  });
}

test("ids may be BigInts, and the result may go to the caller's array", async () => {
  const [opened, out] = [await small(), new Float32Array(6).fill(9)];
  sameValues(await opened.gather("w", [2n, 0n]), [4, 5, 0, 1]);
  const filled = await opened.gather("w", BigInt64Array.of(-1n, 1n), { out: out.subarray(1) });
  assert.deepEqual([filled.buffer === out.buffer, filled.length], [true, 4]);
  sameValues(out, [9, 4, 5, 2, 3, 9]);
  sameValues(await opened.gather("w", Array(1000).fill(1)), Array(1000).fill([2, 3]).flat());
});

test("a gather of several steps keeps its order", async () => {
  const values = new Float32Array(200_000).map((_, i) => i);
  const opened = await openModel(recordingSource(model({ tensors: [floats("w", [100_000, 2], values)] })));
  sameValues(await opened.gather("w", [1, 0, 1], { axis: 1 }), take(values, [100_000, 2], [1, 0, 1], 1));
});

test("each row is fetched once, with its scale, and all at the same time", async () => {
  const { graph, shape, real } = linear(new Random("rows"), "int8", [20_000, 384], { axis: 0 });
  const [source, ids] = [recordingSource(model(graph)), [19_000, 101, 7592, 101, 3000, 15_000, 101]];
  const opened = await openModel(source);
  const [read, waiting, trips] = [source.read.bind(source), [], []];
  source.reads.length = 0;
  source.read = async (...range) => {
    if (waiting.length === 0) setTimeout(() => trips.push(waiting.splice(0).map((resume) => resume())), 20);
    await new Promise((resume) => waiting.push(resume));
    return read(...range);
  };
  sameValues(await opened.gather("w", ids), take(real, shape, ids, 0));
  assert.ok(trips.length <= 2 && source.fetched <= 5 * (384 + 4 + 1), `${trips.length} trips, ${source.fetched} bytes`);
});

test("rows of a huge sparse tensor cost only themselves", async () => {
  const opened = await openModel(model({ sparse: [sparseFloats("w", [2 ** 40, 2], [2 ** 41 - 1], [7])] }));
  sameValues(await opened.gather("w", [-1, 5]), [0, 7, 0, 0]);
  await rejectsCode(opened.gather("w", [0], { axis: 1 }), "TOO_LARGE");
});

test("wrong arguments are named", async () => {
  const opened = await small();
  for (const [indices, options, message] of [
    [[0, 3], {}, /indices\[1\] is 3, outside axis 0/],
    [[-4], {}, /indices\[0\] is -4/],
    [[0.5], {}, /indices\[0\]/],
    [["1"], {}, /indices\[0\]/],
    [[2n ** 64n], {}, /18446744073709551616n/],
    [1, {}, /indices must/],
    ["01", {}, /indices must/],
    [[0], { axis: 2 }, /axis is 2/],
    [[0], { axis: "0" }, /axis must/],
    [[0, 1], { out: new Float32Array(3) }, /out holds 3/],
  ]) {
    await rejectsCode(opened.gather("w", indices, options), "INVALID_ARGUMENT", { tensor: "w", message });
  }
  await rejectsCode(opened.gather("w", { length: 2 ** 22 + 1 }), "TOO_LARGE");
  const strings = await openModel(model({ tensors: [tensor("w", "string", [1], ["a"])] }));
  await rejectsCode(strings.gather("w", [0]), "UNSUPPORTED");
});

test("a slice that looks like a list of ids points to gather", async () => {
  const opened = await small();
  for (const slice of [
    [0, 1, 2],
    [1, 2],
    [[0, 1, 2, 1]],
    [[1]],
    [Int32Array.of(0, 1)],
    [[0n, 1n]],
    Int32Array.of(0),
    [1n],
  ]) {
    await rejectsCode(opened.readFloat32("w", { slice }), "INVALID_ARGUMENT", /gather/);
  }
});

test("rows that were gathered by URL are not fetched again, until 8 MiB of others have been used", async (t) => {
  const [rows, width] = [3000, 1024];
  const table = Float32Array.from({ length: rows * width }, (_, i) => i);
  const bytes = model({ tensors: [floats("w", [rows, width], table)] });
  const { url, requests } = await startServer(t, (request, response) => sendBytes(request, response, bytes));
  const opened = await openModel(url);
  async function requestsFor(ids) {
    const before = requests.length;
    const expected = new Float32Array(ids.length * width);
    ids.forEach((id, i) => expected.set(table.subarray(id * width, (id + 1) * width), i * width));
    assert.ok(Buffer.from((await opened.gather("w", ids)).buffer).equals(Buffer.from(expected.buffer)));
    return requests.length - before;
  }
  const span = (first) => Array.from({ length: 1200 }, (_, i) => first + i);
  assert.equal(await requestsFor([100, 200, 300]), 3);
  assert.equal(await requestsFor([300, 100, 100]), 0);
  assert.equal(await requestsFor([200, 400]), 1);
  await requestsFor(span(500));
  assert.equal(await requestsFor([100]), 0);
  await Promise.all([requestsFor(span(1700)), requestsFor([100])]);
  assert.deepEqual([await requestsFor([100]), await requestsFor([200])], [0, 1]);
});
