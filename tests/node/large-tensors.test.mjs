// Tensors that span many windows (16K elements) and steps (2M), read in every way, against plain JavaScript.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, errorOverview, openModel } from "onnx-tensors";
import { sameValues } from "../support/assertions.mjs";
import { floats, model, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { checkFigures, checkOverview, checkStats, sliceOf, transpose } from "../support/reference.mjs";
import { recordingSource } from "../support/sources.mjs";
import { blockedTable, linear, nbits, plain, scattered, scatteredCodes, twoLevel, typed } from "../support/weights.mjs";

/** Random slices of each tensor from each source. */
const SLICES = Number(process.env.SLICES ?? 2);

const CASES = {
  "float32 with NaN and infinity": (r) => plain(r, "float32", [401, 701]),
  "float16 in rows longer than a window": (r) => plain(r, "float16", [3, 70_001]),
  "float64 of rank 4": (r) => plain(r, "float64", [3, 5, 67, 131]),
  "int2 in short rows": (r) => plain(r, "int2", [70_001, 3]),
  "6-bit floats": (r) => plain(r, "float6e3m2", [7, 131, 257]),
  "int8 per row, with more than 65,536 short rows": (r) => linear(r, "int8", [720_001, 3], { axis: 0 }),
  "uint8 per column, with more than 65,536 columns": (r) => linear(r, "uint8", [5, 70_001], { axis: 1 }),
  "int4 along a middle axis": (r) => linear(r, "int4", [9, 2003, 11], { axis: 1 }),
  "int32 per tensor": (r) => linear(r, "int32", [301, 401], {}),
  "uint4 in odd blocks of a row longer than a step": (r) =>
    linear(r, "uint4", [1, 2_200_003], { axis: 1, blockSize: 37 }),
  "int4 in odd blocks of rows": (r) => linear(r, "int4", [1031, 257], { axis: 0, blockSize: 7 }),
  "uint2 in blocks of a middle axis": (r) => linear(r, "uint2", [3, 5, 20_011], { axis: 1, blockSize: 2 }),
  "int16 in blocks of one": (r) => linear(r, "int16", [311, 409], { axis: -1, blockSize: 1 }),
  "int8 in blocks longer than a window": (r) => linear(r, "int8", [3, 50_001], { axis: 1, blockSize: 20_001 }),
  "float8 in blocks of 32": (r) => linear(r, "float8e4m3fn", [257, 1000], { axis: 1, blockSize: 32 }),
  "MatMulNBits at 4 bits with padded rows": (r) => nbits(r, [1103, 2001], { bits: 4, blockSize: 32, zeros: "packed" }),
  "MatMulNBits at 2 bits with short rows": (r) => nbits(r, [20_001, 7], { bits: 2, blockSize: 16, zeros: "packed" }),
  "MatMulNBits at 8 bits with long rows": (r) => nbits(r, [3, 70_001], { bits: 8, blockSize: 128, zeros: "float" }),
  "MatMulNBits with g_idx": (r) => nbits(r, [211, 1001], { bits: 4, blockSize: 16, zeros: "packed", isIndexed: true }),
  "MatMulNBits with g_idx and long rows": (r) => nbits(r, [3, 70_001], { bits: 4, blockSize: 32, isIndexed: true }),
  "MatMulBnb4 with blocks across rows": (r) => blockedTable(r, [1001, 333], 64),
  "int32_data of mixed lengths": (r) => typed(r, "int16", [701, 601]),
  "int32_data that holds packed int4": (r) => typed(r, "int4", [301, 333]),
  "float_data in several runs": (r) => typed(r, "float32", [1499, 1451]),
  "a sparse tensor with linear indices": (r) => scattered(r, [1301, 1709], 0.03, false),
  "a nearly full sparse tensor with coordinates": (r) => scattered(r, [7, 11, 1009], 0.9, true),
  "sparse codes per row": (r) => scatteredCodes(r, [401, 503], 0),
  "sparse codes per column": (r) => scatteredCodes(r, [5, 40_001], 1),
  "two levels of scales": (r) => twoLevel(r, [307, 1001], 16),
};

async function checkReads(opened, weight, slice, random, what) {
  const { values, shape } = sliceOf(weight.real, weight.shape, slice);
  const narrow = new Float32Array(values);
  sameValues(await opened.readFloat32("w", { slice }), narrow, `${what}: readFloat32`);
  const joined = new Float32Array(values.length);
  let filled = 0;
  for await (const chunk of opened.chunks("w", { slice })) {
    assert.equal(chunk.index, filled);
    joined.set(chunk.values, filled);
    filled += chunk.values.length;
  }
  sameValues(joined.subarray(0, filled), narrow, `${what}: chunks`);
  checkStats(await opened.stats("w", { slice, bins: random.int(1, 50) }), values, what);
  const cells = { rows: random.pick([1, 13, 200]), columns: random.pick([1, 17, 300]) };
  if (values.length > 0) checkOverview(await opened.overview("w", { slice, ...cells }), values, shape, cells, what);
}

async function checkStoredRead(opened, { stored, storedShape }, slice, what) {
  const [read, expected] = [await opened.read("w", { slice }), sliceOf(stored, storedShape, slice)];
  assert.deepEqual(read.shape, expected.shape, what);
  sameValues(read.values(), expected.values, `${what}: read ${JSON.stringify(slice)}`);
}

/** A noisy float32 original, transposed where the weight is a matrix. */
async function checkComparison(opened, weight, sourceOf, random) {
  const transposed = weight.shape.length === 2;
  const shape = transposed ? weight.shape.toReversed() : weight.shape;
  const candidate = transposed ? transpose(weight.real, weight.shape) : weight.real;
  const original = random.floats(candidate.length, -0.1, 0.1);
  for (let i = 0; i < original.length; i++) original[i] += Number.isFinite(candidate[i]) ? candidate[i] : 0;
  const reference = await openModel(sourceOf(model({ tensors: [floats("w", shape, original)] })));
  const { pairs } = await compareModels(reference, opened);
  assert.deepEqual(
    pairs.map((pair) => pair.transposed),
    [transposed],
  );
  checkFigures(pairs[0], original, candidate);
  for (let i = 0; i < original.length; i++) original[i] = candidate[i] - original[i];
  for (const slice of [undefined, random.slice(shape)]) {
    const [errors, cells] = [sliceOf(original, shape, slice), { rows: 19, columns: 23 }];
    if (errors.values.length === 0) continue;
    const overview = await errorOverview(reference, opened, pairs[0], { slice, ...cells });
    checkOverview(overview, errors.values, errors.shape, cells, `errors of ${JSON.stringify(slice)}`);
  }
}

for (const [name, make] of Object.entries(CASES)) {
  test(`every read agrees with the reference on ${name}`, async () => {
    const random = new Random(name);
    const weight = make(random);
    const bytes = model(weight.graph);
    for (const [from, sourceOf] of Object.entries({ bytes: (given) => given, source: recordingSource })) {
      const opened = await openModel(sourceOf(bytes));
      assert.deepEqual(opened.tensor("w").logicalShape, weight.shape);
      for (let round = 0; round <= SLICES; round++) {
        const [slice, storedSlice] = round === 0 ? [] : [random.slice(weight.shape), random.slice(weight.storedShape)];
        await checkReads(opened, weight, slice, random, `${JSON.stringify(slice)} from ${from}`);
        await checkStoredRead(opened, weight, storedSlice, from);
      }
      await checkComparison(opened, weight, sourceOf, random);
    }
  });
}

test("every read agrees with the reference on small tensors in random layouts", async () => {
  const random = new Random("small");
  for (let round = 0; round < 100 * SLICES; round++) {
    const shape = random.list(random.int(1, 4), () => random.pick([1, 2, 3, 5, 16, 17]));
    const [axis, matrix] = [random.int(0, shape.length - 1), [random.int(1, 9), random.int(10, 70)]];
    const dtype = random.pick(["int2", "uint4", "int8", "uint16", "int32", "float6e2m3"]);
    const packing = { bits: random.pick([2, 4, 8]), zeros: random.pick(["packed", "float", undefined]) };
    const weight = random.pick([
      () => linear(random, dtype, shape, { axis, blockSize: random.int(0, 18) }),
      () => nbits(random, matrix, { ...packing, blockSize: 16, isIndexed: random.float() < 0.3 }),
      () => scattered(random, shape, random.float(), random.float() < 0.5),
      () => scatteredCodes(random, shape, axis),
      () => blockedTable(random, matrix, 16),
      () => twoLevel(random, matrix, random.int(1, 18)),
    ])();
    const [opened, slice] = [await openModel(recordingSource(model(weight.graph))), random.slice(weight.shape)];
    await checkReads(opened, weight, slice, random, `round ${round}, ${JSON.stringify(slice)} of [${weight.shape}]`);
    await checkStoredRead(opened, weight, random.slice(weight.storedShape), `round ${round}`);
  }
});

test("many strings are read and sliced, from bytes and from a source", async () => {
  const words = Array.from({ length: 60_000 }, (_, i) => "é".repeat(i % 7) + (i % 5 || ""));
  const [bytes, slice] = [
    model({ tensors: [tensor("w", "string", [200, 300], words)] }),
    [
      [3, null, 7],
      [1, -1],
    ],
  ];
  for (const source of [bytes, recordingSource(bytes)]) {
    const opened = await openModel(source);
    sameValues((await opened.read("w")).values(), words);
    sameValues((await opened.read("w", { slice })).values(), sliceOf(words, [200, 300], slice).values);
  }
});
