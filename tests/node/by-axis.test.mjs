import assert from "node:assert/strict";
import { test } from "node:test";
import { errorByAxis, openModel } from "onnx-tensors";
import { near, rejectsCode, sameValues } from "../support/assertions.mjs";
import { floats, model, sparseFloats, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { checkErrorByAxis, take, transpose } from "../support/reference.mjs";
import { recordingSource } from "../support/sources.mjs";
import { linear, nbits, plain, scattered, scatteredCodes } from "../support/weights.mjs";

const open = (...tensors) => openModel(model({ tensors }));
const PAIR = { reference: "w", candidate: "w" };

const WEIGHTS = {
  "float32 with NaN and infinity": (random) => plain(random, "float32", [150, 577]),
  "a convolution": (random) => linear(random, "int8", [64, 31, 3, 3], { axis: 0 }),
  pixels: (random) => plain(random, "uint8", [130, 131, 3]),
  "rows longer than a window": (random) => plain(random, "int8", [5, 17_001]),
  float64: (random) => plain(random, "float64", [40, 130]),
  int32: (random) => plain(random, "int32", [3, 200]),
  MatMulNBits: (random) => nbits(random, [90, 300], { bits: 4, blockSize: 32 }),
  "a sparse tensor": (random) => scattered(random, [40, 300], 0.02),
  "sparse codes": (random) => scatteredCodes(random, [40, 300], 1),
};

for (const [name, make] of Object.entries(WEIGHTS)) {
  test(`statistics on every axis: ${name}`, async () => {
    const { graph, shape, real } = make(new Random(name));
    const opened = await openModel(recordingSource(model(graph)));
    for (let axis = -1; axis < shape.length; axis++) {
      const stats = await opened.statsByAxis("w", axis);
      assert.equal(stats.std.length, shape.at(axis));
      for (let i = 0; i < shape.at(axis); i++) {
        const values = take(real, shape, [i], axis).filter(Number.isFinite);
        const mean = values.reduce((sum, value) => sum + value, 0) / values.length;
        const std = Math.sqrt(values.reduce((sum, value) => sum + (value - mean) ** 2, 0) / values.length);
        values.sort();
        sameValues([stats.min[i] + 0, stats.max[i] + 0], [values[0] + 0, values.at(-1) + 0], `${i} on axis ${axis}`);
        near(stats.mean[i], mean, 1e-10 * (std + Math.abs(mean)), "mean");
        near(stats.std[i], std, 1e-9 * std, "std");
      }
    }
  });

  test(`errors on every axis, straight and transposed: ${name}`, async () => {
    const random = new Random(name);
    const { graph, shape, real } = make(random);
    const noisy = Float32Array.from(real, (value) => value + random.float() - 0.5);
    const turned = [...shape.slice(0, -2), ...shape.slice(-2).reverse()];
    const reference = await openModel(recordingSource(model(graph)));
    const candidate = await open(floats("w", shape, noisy), floats("t", turned, transpose(noisy, shape)));
    for (let axis = 0; axis < shape.length; axis++) {
      for (const pair of [PAIR, { reference: "w", candidate: "t", transposed: true }]) {
        checkErrorByAxis(await errorByAxis(reference, candidate, pair, axis), real, noisy, shape, axis);
      }
    }
  });
}

test("a channel without finite values, or without any, has NaN", async () => {
  const opened = await open(floats("w", [2, 2], [NaN, 1, Infinity, 3]), floats("e", [2, 0], []));
  const lists = async (...call) => Object.values(await opened.statsByAxis(...call)).map((values) => [...values]);
  assert.deepEqual(
    await lists("w", 1),
    [1, 3, 2, 1].map((figure) => [NaN, figure]),
  );
  assert.deepEqual(await lists("e", 0), Array(4).fill([NaN, NaN]));
  assert.deepEqual(await lists("e", 1), Array(4).fill([]));
});

test("values far from zero, and float64 near its limit, lose nothing", async () => {
  const offset = Float32Array.from({ length: 4096 }, (_, i) => 2 ** 23 + ((i >> 2) % 2));
  const opened = await open(floats("w", [1024, 4], offset), tensor("d", "float64", [2, 1], [1e308, -1e308]));
  for (const std of (await opened.statsByAxis("w", 1)).std) near(std, 0.5, 1e-9);
  near((await opened.statsByAxis("d", 1)).std[0], 1e308, 1e293);
});

test("huge sparse tensors are visited by their entries", async () => {
  const [reference, candidate] = await Promise.all(
    [8, 10].map((value) => openModel(model({ sparse: [sparseFloats("w", [2 ** 40, 2], [2 ** 40 + 1], [value])] }))),
  );
  const { max, mean } = await reference.statsByAxis("w", 1);
  sameValues([...max, ...mean], [0, 8, 0, 2 ** -37]);
  const { sqnrDb, maxAbsError } = await errorByAxis(reference, candidate, PAIR, 1);
  sameValues([sqnrDb[0], ...maxAbsError], [Infinity, 0, 2]);
  near(sqnrDb[1], 20 * Math.log10(4), 1e-9);
  await rejectsCode(reference.statsByAxis("w", 0), "TOO_LARGE", /1048576/);
  await rejectsCode(errorByAxis(reference, candidate, PAIR, 0), "TOO_LARGE", /1048576/);
});

test("a channel that differs only where it is not finite is not rated equal", async () => {
  const sides = [await open(floats("w", [3], [1, NaN, 1])), await open(floats("w", [3], [1, NaN, Infinity]))];
  const { sqnrDb, maxAbsError } = await errorByAxis(...sides, PAIR, 0);
  sameValues([...sqnrDb, ...maxAbsError], [Infinity, Infinity, NaN, 0, 0, NaN]);
});

test("a wrong axis is refused", async () => {
  const opened = await open(floats("w", [2], [1, 2]), floats("scalar", [], [1]));
  for (const axis of [1, -2, 0.5, "0", undefined]) {
    await rejectsCode(opened.statsByAxis("w", axis), "INVALID_ARGUMENT", /axis/);
    await rejectsCode(errorByAxis(opened, opened, PAIR, axis), "INVALID_ARGUMENT", /axis/);
  }
  await rejectsCode(opened.statsByAxis("scalar", 0), "INVALID_ARGUMENT", /0 axes/);
});
