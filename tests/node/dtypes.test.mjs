// Every dtype, against what Python onnx and NumPy write and read.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseTensor, Tensor } from "onnx-tensors";
import { sameValues, throwsCode } from "../support/assertions.mjs";
import { bfloat16Value, DTYPES, float16Value, pack, REAL_DTYPES } from "../support/dtypes.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { model, tensor } from "../support/onnx.mjs";
import { hex, join } from "../support/protobuf.mjs";
import { checkStats, sliceOf } from "../support/reference.mjs";

const SHAPE = [3, 37];
const CASES = fixture("dtypes");
/** Where we part from Python's helpers: a type that holds infinity keeps it, and Cast saturates it in float8e8m0. */
const INFINITIES = { float8e5m2: Infinity, float8e8m0: 2 ** 127 };

test("the fixtures hold all 27 numeric dtypes", () => {
  assert.deepEqual([...Object.keys(CASES), "string"].sort(), Object.keys(DTYPES).sort());
});

for (const [dtype, recorded] of Object.entries(CASES)) {
  const values = fromBase64(recorded.values, DTYPES[dtype].Values);
  const parse = () => parseTensor(fromBase64(recorded.raw));

  for (const form of ["raw", "typed"]) {
    test(`${dtype} is read from ${form} data, at any alignment and inside a model`, async () => {
      const bytes = fromBase64(recorded[form]);
      const shifted = [0, 1, 2, 3, 5].map((shift) => parseTensor(join(new Uint8Array(shift), bytes).subarray(shift)));
      const inBlob = await openModel(new Blob([model({ tensors: [bytes] })]));
      for (const read of [...shifted, await inBlob.read(dtype)]) {
        assert.deepEqual([read.name, read.dtype, read.shape, read.size], [dtype, dtype, SHAPE, 111]);
        assert.ok(read.values() instanceof DTYPES[dtype].Values);
        sameValues(read.values(), values);
        sameValues(read.bytes, fromBase64(recorded.bytes));
      }
    });
  }

  test(`${dtype} is built and encoded to the bytes that Python writes`, () => {
    assert.equal(hex(Tensor.from(values, SHAPE, { dtype, name: dtype }).encode()), hex(fromBase64(recorded.raw)));
  });

  test(`${dtype} becomes the .npy file that NumPy writes`, () => {
    const parts = (npy) => {
      const start = 10 + npy[8] + 256 * npy[9];
      const header = Buffer.from(npy.subarray(10, start)).toString();
      return [hex(npy.subarray(0, 8)), header.replace(/,? *} *\n$/, ""), start % 64, hex(npy.subarray(start))];
    };
    assert.deepEqual(parts(parse().toNpy()), parts(fromBase64(recorded.npy)));
  });

  test(`${dtype} survives being made sparse and dense again`, () => {
    sameValues(parse().toSparse().toDense().values(), values);
  });

  if (!REAL_DTYPES.includes(dtype)) continue;

  test(`${dtype} converts to float32, slices and indexes`, () => {
    sameValues(parse().toFloat32(), Float32Array.from(values, Number));
    const slice = [
      [1, null],
      [2, -1, 3],
    ];
    sameValues(parse().slice(slice).values(), sliceOf(values, SHAPE, slice).values);
    assert.equal(parse().at(1, -2), dtype === "bool" ? values[72] === 1 : values[72]);
  });

  test(`${dtype} has the statistics of its values`, () => {
    checkStats(
      parse()
        .slice([[1, 3]])
        .stats(),
      Float64Array.from(values.subarray(37), Number),
    );
  });

  if (!recorded.rounding) continue;

  test(`every code of ${dtype} has its value`, () => {
    const { bits } = DTYPES[dtype];
    const codes = Uint16Array.from({ length: 2 ** bits }, (_, code) => code);
    const formula = dtype === "float16" ? float16Value : bfloat16Value;
    const expected = recorded.codes ? fromBase64(recorded.codes, Float32Array) : Float32Array.from(codes, formula);
    const all = Tensor.fromBytes(pack(codes, bits), dtype, [codes.length]);
    sameValues(all.values(), expected);
    sameValues(all.toFloat32(), expected);
    sameValues(Tensor.from(expected, all.shape, { dtype }).values(), expected, "values that it holds");
  });

  test(`floats round to ${dtype} as in Python, at its ties, limits and NaN`, () => {
    const [inputs, rounded] = ["inputs", "rounded"].map((key) => fromBase64(recorded.rounding[key], Float32Array));
    const expected = rounded.map((value, i) =>
      Math.abs(inputs[i]) === Infinity && dtype in INFINITIES ? Math.sign(inputs[i]) * INFINITIES[dtype] : value,
    );
    for (const data of [inputs, Float64Array.from(inputs), [...inputs]]) {
      const actual = Tensor.from(data, [inputs.length], { dtype }).values();
      inputs.forEach((input, i) => assert.equal(actual[i], expected[i], `${input}: ${actual[i]}, not ${expected[i]}`));
    }
  });
}

test("a float64 just past a tie is rounded once, not through float32", () => {
  sameValues(Tensor.from([1 + 2 ** -11 + 2 ** -40], [1], { dtype: "float16" }).values(), [1 + 2 ** -10]);
  sameValues(Tensor.from([1 + 2 ** -8 + 2 ** -40], [1], { dtype: "bfloat16" }).values(), [1 + 2 ** -7]);
});

test("NaN is refused by the floats that have none, and a negative by float8e8m0", () => {
  for (const dtype of ["float6e2m3", "float6e3m2", "float4e2m1"])
    throwsCode(() => Tensor.from([1, NaN], [2], { dtype }), "INVALID_DATA", /data\[1\]/);
  throwsCode(() => Tensor.from([-1], [1], { dtype: "float8e8m0" }), "INVALID_DATA", /data\[0\]/);
});

test("strings keep a byte order mark, NULs and bytes that are not UTF-8", () => {
  const read = parseTensor(tensor("s", "string", [2, 2], ["\ufeffa", "b\0c", "", Uint8Array.of(0xff, 0x41)]));
  assert.deepEqual(read.values(), ["\ufeffa", "b\0c", "", "\ufffdA"]);
  assert.deepEqual(parseTensor(read.encode()).stringBytes().map(hex), ["efbbbf61", "620063", "", "ff41"]);
  assert.deepEqual(read.slice([null, 1]).values(), ["b\0c", "\ufffdA"]);
  assert.equal(read.at(0, 1), "b\0c");
  throwsCode(() => read.bytes, "UNSUPPORTED");
});

test("a complex element is its real and imaginary part", () => {
  const complex = Tensor.from([1, 2, 3, 4], [2], { dtype: "complex64" });
  assert.deepEqual(complex.at(1), [3, 4]);
  sameValues(complex.slice([[1, 2]]).values(), [3, 4]);
});

test("strings and complex numbers have no float32 values or statistics", () => {
  for (const unreal of [Tensor.from(["a"], [1]), Tensor.from([1, 2], [1], { dtype: "complex128" })]) {
    for (const method of ["toFloat32", "stats", "decoder"]) throwsCode(() => unreal[method](), "UNSUPPORTED");
  }
});
