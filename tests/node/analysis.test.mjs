// Statistics, overviews and validation.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, Tensor } from "onnx-tensors";
import { collect, near, rejectsCode, sameValues } from "../support/assertions.mjs";
import { external, floats, model, node, sparse, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { checkOverview, checkStats } from "../support/reference.mjs";
import { SAMPLE } from "../support/sample.mjs";
import { modelPrefix, recordingSource } from "../support/sources.mjs";

const statsOf = (values, options) => Tensor.from(values, [values.length]).stats(options);
const open = (...tensors) => openModel(model({ tensors }));

test("statistics count NaN and infinity, and leave them out of the rest", () => {
  assert.deepEqual(statsOf([NaN, -Infinity, -0, 0, 4, 4], { bins: 2 }), {
    count: 6,
    zeros: 2,
    nans: 1,
    infinities: 1,
    min: -0,
    max: 4,
    mean: 2,
    std: 2,
    minIndex: 2,
    maxIndex: 4,
    histogram: Float64Array.of(2, 2),
  });
  for (const values of [[], [NaN, Infinity]]) checkStats(statsOf(values), values);
});

test("the last bin includes the maximum, and equal values fill the first", () => {
  sameValues(statsOf([0, 1, 2, 3, 4], { bins: 4 }).histogram, [1, 1, 1, 2]);
  sameValues(statsOf([5, 5], { bins: 3 }).histogram, [2, 0, 0]);
  sameValues(statsOf([NaN], { bins: 2 }).histogram, [0, 0]);
});

const random = new Random("analysis");
const HARD = {
  "float32 far from zero": random.floats(300_000, 1e6, 1e6 + 1),
  "float32 near its largest": random.floats(50_000, -3e38, 3.4e38),
  "float32 subnormals": random.floats(50_000, 0, 1e-40),
  "float32 with one huge value first": random.floats(50_000).with(0, 1e30),
  "float32 that jumps": random.floats(50_000).map((value, i) => value + (i > 20_000 ? 1e5 : 0)),
  "float64 far from zero": Float64Array.from(random.floats(50_000), (value) => 1e9 + value),
  "int32 past float32's precision": random.ints(Int32Array, 50_000, 2 ** 30, 2 ** 30 + 5),
};

for (const [name, values] of Object.entries(HARD)) {
  test(`statistics are accurate for ${name}`, () => checkStats(statsOf(values, { bins: 7 }), values));
}

test("float64 values near 1e308 are finite, and so are their statistics", () => {
  const { infinities, mean, std, histogram } = statsOf(Float64Array.of(1.5e308, 1.5e308, -0.5e308, -0.5e308), {
    bins: 2,
  });
  assert.deepEqual([infinities, [...histogram]], [0, [2, 2]]);
  near(mean / 1e308, 0.5, 1e-12);
  near(std / 1e308, 1, 1e-12);
});

test("statistics are accurate for more than 2^32 values", async () => {
  const length = 2 ** 30 + 2 ** 20;
  const prefix = modelPrefix(tensor("w", "uint2", [4 * length]), length);
  const read = (offset, count) => {
    const bytes = new Uint8Array(count).fill(0b11_10_01_00);
    bytes.set(prefix.subarray(offset, offset + count));
    return bytes;
  };
  const { count, zeros, mean, std } = await (await openModel({ size: prefix.length + length, read })).stats("w");
  assert.deepEqual([count, zeros], [4 * length, length]);
  near(mean, 1.5, 1e-9);
  near(std, Math.sqrt(1.25), 1e-7);
});

test("one outlier and one NaN among millions show in their cells", async () => {
  const values = new Float32Array(3e6).with(1_999_999, 50).with(2_000_000, NaN);
  const { max, nans } = await (await open(floats("w", [3000, 1000], values))).overview("w", { rows: 3, columns: 2 });
  assert.deepEqual(
    [[...max], [...nans]],
    [
      [0, 0, 0, 50, 0, 0],
      [0, 0, 0, 0, 1, 0],
    ],
  );
});

test("scalars, vectors and small matrices have an overview of their own size", async () => {
  for (const [shape, values] of [
    [[], [3]],
    [[3], [1, NaN, 2]],
    [
      [2, 1, 2],
      [1, 2, Infinity, 4],
    ],
  ]) {
    const most = { rows: 9, columns: 9 };
    checkOverview(await (await open(floats("w", shape, values))).overview("w", most), values, shape, most);
  }
});

test("an overview of narrow cells counts every value, wherever rows, windows and NaNs fall", async () => {
  const random = new Random("narrow cells");
  for (const width of [32, 33, 35, 384, 1001]) {
    const shape = [Math.ceil(70_000 / width), width];
    const values = random.floats(shape[0] * width, 5, 6).with(random.int(0, 60_000), NaN);
    const opened = await open(floats("w", shape, values));
    for (const columns of [Math.ceil(width / 7), width - 3, width]) {
      const most = { rows: 11, columns };
      checkOverview(await opened.overview("w", most), values, shape, most, `${columns} cells for ${width}`);
    }
  }
});

test("values far from zero keep their spread, with or without one of the other sign", () => {
  const values = new Random("far").floats(40_000, 1e6, 1e6 + 1);
  for (const each of [values, values.with(3, -1), values.map((value) => -value)]) checkStats(statsOf(each), each);
});

test("an empty tensor or slice has no cells, chunks or values", async () => {
  const opened = await open(floats("none", [0, 3], []), floats("some", [2, 2], [1, 2, 3, 4]));
  for (const [name, slice] of [["none"], ["some", [null, [1, 1]]]]) {
    assert.equal((await opened.overview(name, { slice, rows: 2, columns: 2 })).mean.length, 0);
    assert.deepEqual(await collect(opened.chunks(name, { slice })), []);
    checkStats(await opened.stats(name, { slice }), []);
  }
});

test("stored chooses a quantized weight's codes over its real values", async () => {
  const tensors = [tensor("w", "int8", [2], [2, 4]), floats("s", [], [10])];
  const opened = await openModel(model({ tensors, nodes: [node("DequantizeLinear", ["w", "s"], ["y"])] }));
  for (const [stored, mean] of [
    [false, 30],
    [true, 3],
  ]) {
    assert.equal((await opened.stats("w", { stored })).mean, mean);
    sameValues((await opened.overview("w", { stored, rows: 1, columns: 1 })).mean, [mean]);
  }
});

test("a chunk may be transferred to another thread", async () => {
  const values = random.floats(2_500_000);
  const kept = [];
  for await (const chunk of (await open(floats("w", [values.length], values))).chunks("w"))
    kept.push(structuredClone(chunk, { transfer: [chunk.values.buffer] }));
  assert.ok(kept.length > 1);
  for (const { index, values: part } of kept) sameValues(part, values.subarray(index, index + part.length));
});

const summary = (diagnostics) =>
  diagnostics.map(({ severity, code, tensor, index }) => [severity, code, tensor, index]);

test("validate lists every structural problem, and reads no values unless asked", async () => {
  const tensors = [
    floats("short", [2], [1]),
    floats("nan", [1], [NaN]),
    external("away", "int8", [1], { location: "w.bin" }),
  ];
  const thin = (name, dtype, positions) => sparse(floats(name, [2], [1, 2]), tensor("", dtype, [2], positions), [4]);
  const opened = await openModel(
    model({ tensors, sparse: [thin("narrow", "int16", [0, 1]), thin("unordered", "int64", [1, 0])] }),
  );
  assert.deepEqual(summary(await opened.validate()), [
    ["error", "SIZE_MISMATCH", "short", undefined],
    ["error", "EXTERNAL_DATA", "away", undefined],
    ["warning", "NARROW_INDICES", "narrow", undefined],
    ["error", "INVALID_SPARSE", "unordered", undefined],
  ]);
  const source = recordingSource(SAMPLE);
  const sound = await openModel(source);
  source.reads.length = 0;
  assert.deepEqual([await sound.validate(), source.reads], [[], []]);
});

test("with values, validate finds the first NaN or infinity and what float16 cannot hold", async () => {
  const tensors = [
    floats("late", [50_000], new Float32Array(50_000).with(40_001, -Infinity).with(45_000, NaN)),
    floats("large", [3], [65504, 65519, -65520]),
    tensor("half", "float16", [2], Uint16Array.of(0x7bff, 0x7c00)),
    tensor("complex", "complex64", [2], [0, 0, 0, NaN]),
    tensor("integers", "int64", [1], [2 ** 40]),
    tensor("words", "string", [1], ["a"]),
    tensor("codes", "int8", [2], [1, 100]),
    floats("scale", [], [1000]),
  ];
  const opened = await openModel(model({ tensors, nodes: [node("DequantizeLinear", ["codes", "scale"], ["y"])] }));
  assert.deepEqual(summary(await opened.validate({ values: true })), [
    ["warning", "NON_FINITE", "late", 40_001],
    ["warning", "FLOAT16_OVERFLOW", "large", 2],
    ["warning", "NON_FINITE", "half", 1],
    ["warning", "NON_FINITE", "complex", 1],
    ["warning", "FLOAT16_OVERFLOW", "codes", 1],
  ]);
});

test("a source that fails is not blamed on a tensor", async () => {
  const source = recordingSource(SAMPLE);
  const opened = await openModel(source);
  source.read = () => Promise.reject(new Error("unplugged"));
  await rejectsCode(opened.validate({ values: true }), "IO", /unplugged/);
});

test("minIndex and maxIndex are the first of their values, exactly, in every dtype", async () => {
  const indices = ({ minIndex, maxIndex }) => [minIndex, maxIndex];
  const long = new Float32Array(100_000).fill(1).fill(-1, 40_001, 90_000).fill(2, 99_998);
  for (const [values, expected] of [
    [Int32Array.of(16777216, 16777217), [0, 1]],
    [Uint32Array.of(2 ** 32 - 1, 2 ** 32 - 2, 2 ** 32 - 1), [1, 0]],
    [BigInt64Array.of(2n ** 63n - 2n, 2n ** 63n - 1n, 2n ** 63n - 3n), [2, 1]],
    [BigInt64Array.of(1n - 2n ** 62n, -(2n ** 62n), 2n - 2n ** 62n), [1, 2]],
    [BigUint64Array.of(2n ** 64n - 2n, 2n ** 64n - 1n, 2n ** 64n - 2n), [0, 1]],
    [Float64Array.of(1, 1 + 2 ** -52, 1 - 2 ** -53, Infinity), [2, 1]],
    [long, [40_001, 99_998]],
    [Float32Array.of(NaN, -Infinity), [null, null]],
  ]) {
    assert.deepEqual(indices(statsOf(values)), expected, String(values.subarray(0, 3)));
  }
  const opened = await openModel(
    model({
      tensors: [floats("w", [2, 3], [9, 0, 5, 1, 7, 2])],
      sparse: [sparse(floats("s", [2], [3, 0]), tensor("", "int64", [2], [0, 2]), [4])],
    }),
  );
  assert.deepEqual(indices(await opened.stats("w", { slice: [1] })), [0, 1]);
  assert.deepEqual(indices(await opened.stats("s")), [1, 0]);
});
