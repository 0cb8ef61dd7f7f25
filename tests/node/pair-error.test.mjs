// How two tensors are set against each other: in parts, transposed, and exactly.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, errorByAxis, errorOverview, openModel } from "onnx-tensors";
import { near, rejectsCode, sameValues } from "../support/assertions.mjs";
import { sizeOf } from "../support/dtypes.mjs";
import { floats, model, tensor } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { checkErrorByAxis, checkOverview, sliceOf, transpose } from "../support/reference.mjs";
import { framed } from "../support/safetensors.mjs";
import { recordingSource } from "../support/sources.mjs";
import { linear, nbits } from "../support/weights.mjs";

const open = (...tensors) => openModel(recordingSource(model({ tensors })));
const PAIR = { reference: "w", candidate: "w" };
const CELLS = { rows: 7, columns: 9 };

/** The two shapes, each with its slice, and whether the candidate is transposed. */
const PARTS = {
  "columns of a fused matrix": [[70, 300], undefined, [70, 900], [null, [300, 600]]],
  "rows against columns": [[700, 900], [null, [100, 700]], [1000, 700], [[400, null]], true],
  "a part of a bias": [[30], [[10, 20]], [10, 1, 1], undefined],
  "one of stacked experts": [[3, 40, 50], [1], [50, 40], undefined, true],
  "stacks of small matrices": [[2000, 3, 2], undefined, [2, 2000, 2, 3], [-1], true],
  "a 1x1 convolution against a MatMul": [[40, 30, 1, 1], undefined, [30, 40], undefined, true],
  "a MatMul against a 1x1 convolution": [[30, 40], undefined, [40, 30, 1, 1], [null, null, 0, 0], true],
  "interleaved columns": [
    [90, 600],
    [null, [0, null, 2]],
    [90, 900],
    [null, [1, null, 3]],
  ],
};

for (const [name, [shape, referenceSlice, otherShape, candidateSlice, transposed]] of Object.entries(PARTS)) {
  test(`parts are set against each other: ${name}`, async () => {
    const random = new Random(name);
    const [left, right] = [shape, otherShape].map((sizes) => random.floats(sizeOf(sizes)));
    const models = [await open(floats("w", shape, left)), await open(floats("w", otherShape, right))];
    const pair = { ...PAIR, transposed, referenceSlice, candidateSlice };
    const [part, other] = [sliceOf(left, shape, referenceSlice), sliceOf(right, otherShape, candidateSlice)];
    const partner = transposed ? transpose(other.values, other.shape) : other.values;
    for (const axis of part.shape.keys()) {
      checkErrorByAxis(await errorByAxis(...models, pair, axis), part.values, partner, part.shape, axis);
    }
    const errors = partner.map((value, i) => value - part.values[i]);
    for (const slice of [undefined, ...random.list(6, () => random.slice(part.shape))]) {
      const seen = sliceOf(errors, part.shape, slice);
      checkOverview(await errorOverview(...models, pair, { ...CELLS, slice }), seen.values, seen.shape, CELLS);
    }
  });
}

test("shapes that differ in more than axes of size 1 are refused", async () => {
  for (const [shape, other, transposed] of [
    [
      [2, 3, 4],
      [3, 4, 2],
    ],
    [[2, 3, 4], [2, 3, 4], true],
    [[2, 3], [6]],
    [[2], [2, 2]],
    [[2], [2], true],
  ]) {
    const models = await Promise.all([shape, other].map((dims) => open(floats("w", dims, Array(sizeOf(dims))))));
    await rejectsCode(errorOverview(...models, { ...PAIR, transposed }, CELLS), "INVALID_ARGUMENT");
    await rejectsCode(errorByAxis(...models, { ...PAIR, transposed }, 0), "INVALID_ARGUMENT");
  }
});

test("a packed side is held while the other is streamed in strips and bands", async () => {
  const random = new Random("strips");
  for (const { graph, shape, real } of [
    nbits(random, [1700, 1301], { bits: 4, blockSize: 32, zeros: "packed" }),
    linear(random, "int4", [66_001, 131], { axis: 0 }),
  ]) {
    const [turned, values] = [shape.toReversed(), random.floats(real.length)];
    const models = [await open(floats("w", turned, values)), await openModel(recordingSource(model(graph)))];
    const pair = { ...PAIR, transposed: true };
    checkErrorByAxis(await errorByAxis(...models, pair, 1), values, transpose(real, shape), turned, 1);
    checkErrorByAxis(await errorByAxis(...models.toReversed(), pair, 1), real, transpose(values, turned), shape, 1);
  }
});

test("two sides that are too large to hold still take few reads", async () => {
  const [rows, columns] = [8300, 8200];
  const [left, right] = [new Uint8Array(rows * columns), new Uint8Array(rows * columns)];
  for (let row = 0; row < rows; row++) left.fill(row % 251, row * columns, (row + 1) * columns);
  const line = Uint8Array.from({ length: rows }, (_, row) => row % 251);
  for (let column = 0; column < columns; column++) right.set(line, column * rows);
  const expected = new Float64Array(columns);
  for (const column of [0, 4099, 4100, columns - 1]) right[column * rows + column] += expected[column] = 3;
  const sources = [
    recordingSource(model({ tensors: [tensor("w", "uint8", [rows, columns], left)] })),
    recordingSource(model({ tensors: [tensor("w", "uint8", [columns, rows], right)] })),
  ];
  const models = await Promise.all(sources.map((source) => openModel(source)));
  sameValues((await errorByAxis(...models, { ...PAIR, transposed: true }, 1)).maxAbsError, expected);
  for (const { reads, fetched, size } of sources) {
    assert.ok(reads.length < 100 && fetched < 2.1 * size, `${reads.length} reads of ${fetched} bytes`);
  }
});

test("a thin slice of a huge transposed pair is fetched in steps", async () => {
  const [rows, columns, zeros] = [4096, 20_000, new Uint8Array(4 << 20)];
  let [pending, most] = [0, 0];
  const sourceOf = (shape) => {
    const head = framed({ w: { dtype: "F32", shape, data_offsets: [0, 4 * rows * columns] } });
    const read = async (offset, length) =>
      offset < head.length ? join(head, zeros).subarray(offset, offset + length) : zeros.subarray(0, length);
    return {
      size: head.length + 4 * rows * columns,
      read: (offset, length) => ((most = Math.max(most, (pending += length))), read(offset, length)),
    };
  };
  const models = [await openModel(sourceOf([rows, columns])), await openModel(sourceOf([columns, rows]))];
  const options = { rows: 1, columns: 1, slice: [[0, 2]], onProgress: () => (pending = 0) };
  sameValues((await errorOverview(...models, { ...PAIR, transposed: true }, options)).max, [0]);
  assert.ok(most < 128 << 20, `${most} bytes in one step`);
});

/** A dtype, the two sides, and the largest error and the SQNR. */
const UNEQUAL = [
  ["float64", [1e308, 1], [1e308, 1.5], 0.5, 20 * (308 + Math.log10(2))],
  ["float64", [1e308, 0], [1e308, 5e-324], 5e-324, 20 * (308 + 1074 * Math.log10(2))],
  ["float64", [1e308], [-1e308], Infinity, -20 * Math.log10(2)],
  ["float64", [2 ** -1000], [2 ** -999], 2 ** -1000, 0],
  ["float64", [2 ** -1074], [0], 2 ** -1074, 0],
  ["float32", [2 ** 127, 0], [2 ** 127, 2 ** -149], 2 ** -149, 20 * 276 * Math.log10(2)],
  ["int64", [2n ** 53n], [2n ** 53n + 1n], 1, 20 * 53 * Math.log10(2)],
  ["int64", [-(2n ** 63n)], [3n - 2n ** 63n], 3, 20 * Math.log10(2 ** 63 / 3)],
  ["uint64", [2n ** 64n - 1n], [2n ** 64n - 2n], 1, 20 * 64 * Math.log10(2)],
];

for (const [dtype, left, right, largest, sqnrDb] of UNEQUAL) {
  test(`${dtype} [${left}] is not rated equal to [${right}]`, async () => {
    const models = await Promise.all(
      [left, right].map((values) => open(tensor("w", dtype, [1, values.length], values))),
    );
    const [pair] = (await compareModels(...models)).pairs;
    const channels = await errorByAxis(...models, PAIR, 0);
    sameValues([pair.maxAbsError, channels.maxAbsError[0]], [largest, largest]);
    for (const found of [pair.sqnrDb, channels.sqnrDb[0]]) near(found, sqnrDb, 1e-9, "sqnrDb");
    assert.ok(pair.rmse > 0 && pair.rmse <= largest, `rmse is ${pair.rmse}`);
    const { min, max, nonFinite } = await errorOverview(...models, PAIR, { rows: 1, columns: 1 });
    assert.deepEqual([Math.sign(min[0] + max[0]), nonFinite[0]], [right.at(-1) > left.at(-1) ? 1 : -1, 0]);
  });
}

test("the cosine and RMSE hold at any magnitude", async () => {
  for (const unit of [2 ** -1000, 1e-121, 1e-120 / 3.5, 1, 1e120 / 3.5, 2 ** 1000]) {
    const side = (...values) =>
      open(
        tensor(
          "w",
          "float64",
          [2],
          Float64Array.from(values, (value) => value * unit),
        ),
      );
    const [{ cosine, rmse }] = (await compareModels(await side(3, 4), await side(4, 3))).pairs;
    near(cosine, 24 / 25, 1e-12);
    near(rmse / unit, 1, 1e-12);
  }
});

test("an integer is set against a float exactly", async () => {
  const integers = await open(tensor("w", "int64", [2], [2n ** 60n, 2n ** 60n + 1n]));
  const rounded = await open(floats("w", [2], [2 ** 60, 2 ** 60]));
  sameValues((await errorByAxis(integers, rounded, PAIR, 0)).maxAbsError, [0, 1]);
});
