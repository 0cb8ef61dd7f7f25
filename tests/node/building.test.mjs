// Tensors from a caller's data.
import assert from "node:assert/strict";
import { test } from "node:test";
import vm from "node:vm";
import { parseTensor, Tensor } from "onnx-tensors";
import { sameValues, throwsCode } from "../support/assertions.mjs";
import { sizeOf } from "../support/dtypes.mjs";
import { floats } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { sliceOf, transpose } from "../support/reference.mjs";
import { randomValues } from "../support/weights.mjs";

test("the dtype defaults to the array's own, and unsigned bytes stay unsigned", () => {
  const cases = [
    [Uint8Array.of(200), "uint8", 200],
    [Uint8ClampedArray.of(200), "uint8", 200],
    [Buffer.from([200]), "uint8", 200],
    [Int8Array.of(-56), "int8", -56],
    [Float64Array.of(0.1), "float64", 0.1],
    [BigUint64Array.of(2n ** 64n - 1n), "uint64", 2n ** 64n - 1n],
    [[0.1], "float32", Math.fround(0.1)],
    [[-(2n ** 63n)], "int64", -(2n ** 63n)],
    [[true], "bool", true],
    [["😀"], "string", "😀"],
  ];
  for (const [data, dtype, value] of cases) {
    const built = Tensor.from(data, []);
    assert.deepEqual([built.dtype, built.size, built.at()], [dtype, 1, value]);
  }
});

test("from copies its data and shape, and fromBytes shares", () => {
  const [data, shape] = [Uint8Array.of(0, 1, 0, 2, 0), [2]];
  const [copy, shared] = [Tensor.from(data.subarray(1, 3), shape), Tensor.fromBytes(data.subarray(1), "int16", shape)];
  data[1] = shape[0] = 9;
  assert.deepEqual([[...copy.values()], [...shared.values()], copy.shape], [[1, 0], [9, 2], [2]]);
});

test("the count must equal the shape's product, which does not wrap", () => {
  throwsCode(() => Tensor.from([1, 2, 3], [2, 2]), "SIZE_MISMATCH", { expected: 4, found: 3 });
  throwsCode(() => Tensor.fromBytes(new Uint8Array(5), "int16", [2]), "SIZE_MISMATCH", { expected: 4, found: 5 });
  throwsCode(() => Tensor.from([], [65536, 65536]), "SIZE_MISMATCH");
  throwsCode(() => Tensor.from([], [2 ** 32, 2 ** 32]), "INVALID_SHAPE");
  assert.equal(Tensor.from([], [2 ** 40, 0]).size, 0);
});

test("an integer dtype refuses what it cannot hold, and says which element", () => {
  const misfits = {
    uint8: [256, -1, 1.5, NaN, Infinity, 256n],
    int4: [8, -9],
    uint2: [4],
    int32: [2 ** 31],
    int64: [2 ** 63, 2n ** 63n, 2n ** 70n],
    uint64: [-1n, 2 ** 64],
    bool: [2],
  };
  for (const [dtype, values] of Object.entries(misfits)) {
    for (const value of values) throwsCode(() => Tensor.from([0, value], [2], { dtype }), "INVALID_DATA", /data\[1\]/);
  }
});

test("elements of another kind are not coerced", () => {
  for (const data of [
    [1, "2"],
    [1, null],
    [1, undefined],
    [1, true],
    [1n, {}],
    ["a", 1],
    ["a", "\ud800"],
  ])
    throwsCode(() => Tensor.from(data, [2]), "INVALID_DATA", /data\[1\]/);
});

test("numbers and bigints may be mixed without loss", () => {
  sameValues(Tensor.from([-1, 2n ** 62n + 1n], [2], { dtype: "int64" }).values(), [-1n, 2n ** 62n + 1n]);
  sameValues(Tensor.from([0.5, 3n], [2], { dtype: "float64" }).values(), [0.5, 3]);
});

test("a float dtype keeps -0 beside a bigint, and rounds a bigint past 64 bits", () => {
  sameValues(Tensor.from([-0, 1n], [2], { dtype: "float32" }).values(), [-0, 1]);
  sameValues(Tensor.from([2n ** 70n, -1n], [2], { dtype: "float32" }).values(), [2 ** 70, -1]);
});

test("an ImageData's pixels become NCHW in one call", () => {
  const pixels = Uint8ClampedArray.of(1, 2, 3, 255, 4, 5, 6, 254);
  const image = Tensor.from(pixels, [1, 4, 1, 2], { memoryFormat: "channelsLast", dtype: "float32" });
  sameValues(image.values(), [1, 4, 2, 5, 3, 6, 255, 254]);
});

for (const dtype of ["uint8", "int16", "float32", "float64", "float16", "int4", "float6e2m3"]) {
  test(`${dtype} moves from and to channels last`, () => {
    const random = new Random(dtype);
    const shapes = [
      [1, 4, 131, 257],
      [2, 3, 67, 301],
      [1, 20_001, 1, 3],
      [2, 1, 3, 3],
      [2, 0, 3, 3],
      [3, 17, 2, 5, 7],
    ];
    for (const shape of shapes) {
      const memoryFormat = shape.length === 4 ? "channelsLast" : "channelsLast3d";
      const { values, raw } = randomValues(random, dtype, sizeOf(shape));
      const contiguous = transpose(values, [sizeOf(shape.slice(2)), shape[1]]);
      const built = Tensor.from(values, shape, { dtype, memoryFormat });
      sameValues(built.values(), contiguous, `from ${shape}`);
      sameValues(Tensor.fromBytes(raw, dtype, shape, { memoryFormat }).values(), contiguous, `fromBytes ${shape}`);
      sameValues(built.values({ memoryFormat }), values, `back ${shape}`);
    }
  });
}

test("strings and complex numbers move as whole elements", () => {
  const options = { memoryFormat: "channelsLast" };
  assert.deepEqual(Tensor.from(["a", "bb", "c", ""], [1, 2, 1, 2], options).values(), ["a", "c", "bb", ""]);
  const complex = Tensor.from([1, 2, 3, 4, 5, 6, 7, 8], [1, 2, 1, 2], { ...options, dtype: "complex128" });
  sameValues(complex.values(), [1, 2, 5, 6, 3, 4, 7, 8]);
});

test("slices agree with NumPy's rules, and survive encoding", () => {
  const random = new Random("slices");
  for (let round = 0; round < 500; round++) {
    const shape = random.list(random.int(0, 4), () => random.int(0, 7));
    const dtype = random.pick(["uint2", "int4", "float6e3m2", "int8", "float16", "float64"]);
    const [{ values, raw }, slice] = [randomValues(random, dtype, sizeOf(shape)), random.slice(shape)];
    const [part, expected] = [Tensor.fromBytes(raw, dtype, shape).slice(slice), sliceOf(values, shape, slice)];
    assert.deepEqual([part.dtype, part.shape], [dtype, expected.shape]);
    sameValues(part.values(), expected.values, JSON.stringify({ dtype, shape, slice }));
    assert.ok(parseTensor(part.encode()).equals(part));
  }
});

test("equals compares dtype, shape and bits, and ignores names and padding", () => {
  const base = Tensor.from([NaN, 0], [2], { name: "a" });
  assert.ok(base.equals(Tensor.from([NaN, 0], [2], { name: "b" })));
  const others = [
    Tensor.from([NaN, -0], [2]),
    Tensor.from([NaN, 0], [1, 2]),
    Tensor.fromBytes(base.bytes, "int32", [2]),
  ];
  assert.deepEqual(
    others.map((other) => base.equals(other)),
    [false, false, false],
  );
  assert.ok(Tensor.fromBytes(Uint8Array.of(0xf1), "uint4", [1]).equals(Tensor.from([1], [1], { dtype: "uint4" })));
  assert.ok(!Tensor.from(["a", "b"], [2]).equals(Tensor.from(["ab", ""], [2])));
});

test("arrays from another realm are ordinary input", () => {
  const foreign = (code) => vm.runInNewContext(code, { bytes: [...floats("w", [2], [1, 2])] });
  sameValues(Tensor.from(foreign("Int16Array.of(1, 2)"), foreign("[2]")).toFloat32(), [1, 2]);
  sameValues(Tensor.from(foreign("[1, 2]"), [2]).slice(foreign("[[1, 2]]")).values(), [2]);
  const options = foreign("({ scale: Float32Array.of(2, 3), axis: 0, out: new Float32Array(2) })");
  assert.equal(parseTensor(foreign("Uint8Array.from(bytes).buffer")).toFloat32(options), options.out);
  sameValues(options.out, [2, 6]);
});

test("views of a SharedArrayBuffer are ordinary input and output", () => {
  const shared = new Uint8Array(new SharedArrayBuffer(64));
  const message = Tensor.from(["é"], [1], { name: "ñ" }).encode();
  shared.set(message);
  const parsed = parseTensor(shared.subarray(0, message.length));
  assert.deepEqual([parsed.name, parsed.values()], ["ñ", ["é"]]);
  const out = new Float32Array(shared.buffer, 32, 2);
  Tensor.from([1, 2], [2]).toFloat32({ out });
  sameValues(Tensor.fromBytes(out, "float32", [2]).values(), [1, 2]);
  assert.ok(Tensor.from(out, [2]).values().buffer instanceof ArrayBuffer);
});
