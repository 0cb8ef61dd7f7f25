// Tensors that parse but make no sense. In a model, each fails alone.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseSparseTensor, parseTensor } from "onnx-tensors";
import { rejectsCode, sameValues, throwsCode } from "../support/assertions.mjs";
import { external, floats, model, sparse, tensor } from "../support/onnx.mjs";
import { field, float, int, join } from "../support/protobuf.mjs";

const GOOD = floats("good", [2], [1, 2]);
const bad = (dtype, dims, ...fields) => tensor("bad", dtype, dims, undefined, fields);
const FOUR_BYTES = field(9, new Uint8Array(4));

const DENSE = [
  ["INVALID_DTYPE", "no dtype", join(field(8, "bad"), FOUR_BYTES)],
  ["INVALID_DTYPE", "dtype 0", bad(0, [1], FOUR_BYTES)],
  ["UNSUPPORTED", "dtype 29", bad(29, [1], FOUR_BYTES), { message: /29/ }],
  ["UNSUPPORTED", "dtype 257", bad(257, [1], FOUR_BYTES), { message: /257/ }],
  ["UNSUPPORTED", "a segment", bad("float32", [1], FOUR_BYTES, field(3, int(1, 0))), { message: /segment/ }],
  ["INVALID_SHAPE", "a negative dim", bad("float32", [-5], FOUR_BYTES), { message: /-5/ }],
  ["INVALID_SHAPE", "a negative dim after a zero", bad("float32", [0, -1])],
  ["INVALID_SHAPE", "more than 2^63 elements", bad("float32", [2 ** 32, 2 ** 32])],
  ["INVALID_DATA", "data in another dtype's field", bad("int64", [1], float(4, 1)), { message: /float_data/ }],
  ["INVALID_DATA", "two data fields", bad("float32", [1], float(4, 1), FOUR_BYTES), { message: /raw_data/ }],
  ["INVALID_DATA", "strings in raw_data", bad("string", [1], FOUR_BYTES)],
  ["EXTERNAL_DATA", "no location", external("bad", "float32", [1], { offset: 0 }), { message: /location/ }],
  ["SIZE_MISMATCH", "too few bytes", bad("float32", [3], FOUR_BYTES), { expected: 12, found: 4, message: /12/ }],
  ["SIZE_MISMATCH", "too many bytes", bad("int4", [5], FOUR_BYTES), { expected: 3, found: 4 }],
  ["SIZE_MISMATCH", "too few typed values", bad("int32", [3], int(5, 1)), { expected: 3, found: 1 }],
  ["SIZE_MISMATCH", "too many strings", bad("string", [1], field(6), field(6)), { expected: 1, found: 2 }],
  ["SIZE_MISMATCH", "no data", bad("float32", [])],
  ["SIZE_MISMATCH", "a forged shape", bad("float32", [2 ** 40], FOUR_BYTES), { expected: 2 ** 42, found: 4 }],
  ["SIZE_MISMATCH", "a forged shape over typed values", bad("int64", [2 ** 40], int(7, 1))],
  ["SIZE_MISMATCH", "a byte count that wraps to its data's", bad("float32", [2n ** 62n + 1n], FOUR_BYTES)],
];

const VALUES = floats("bad", [2], [1, 2]);
const indices = (dims, positions) => tensor("", "int64", dims, positions);

const SPARSE = [
  ["INVALID_SPARSE", "values of rank 2", sparse(floats("bad", [1, 2], [1, 2]), indices([2], [0, 1]), [4])],
  ["INVALID_SPARSE", "values but no indices", sparse(VALUES, undefined, [4])],
  ["INVALID_SPARSE", "float indices", sparse(VALUES, floats("", [2], [0, 1]), [4])],
  ["INVALID_SPARSE", "too few indices", sparse(VALUES, indices([1], [0]), [4])],
  ["INVALID_SPARSE", "coordinates of the wrong rank", sparse(VALUES, indices([2, 1], [0, 1]), [2, 2])],
  ["INVALID_SPARSE", "an index past the end", sparse(VALUES, indices([2], [0, 44]), [44]), { message: /44/ }],
  ["INVALID_SPARSE", "a negative index", sparse(VALUES, indices([2], [-1, 0]), [4]), { message: /-1/ }],
  ["INVALID_SPARSE", "a repeated index", sparse(VALUES, indices([2], [1, 1]), [4])],
  ["INVALID_SPARSE", "descending indices", sparse(VALUES, indices([2], [2, 1]), [4])],
  ["INVALID_SPARSE", "a coordinate past its own axis", sparse(VALUES, indices([2, 2], [0, 0, 0, 3]), [3, 3])],
  ["INVALID_SHAPE", "a negative dim", sparse(VALUES, indices([2], [0, 1]), [-4])],
  ["SIZE_MISMATCH", "short values", sparse(floats("bad", [2], [1]), indices([2], [0, 1]), [4])],
];

async function checkInModel(parts, code, facts) {
  const opened = await openModel(model(parts));
  for (const method of ["read", "readFloat32", "stats"]) await rejectsCode(opened[method]("bad"), code, facts);
  sameValues(await opened.readFloat32("good"), [1, 2]);
  const problems = (await opened.validate()).map((found) => [found.severity, found.code, found.tensor, found.tensorId]);
  assert.deepEqual(problems, [["error", code, "bad", opened.tensor("bad").id]]);
  return opened;
}

for (const [code, name, bytes, facts] of DENSE) {
  test(`a tensor with ${name} is ${code}`, async () => {
    throwsCode(() => parseTensor(bytes), code, { tensor: "bad", ...facts });
    const byteOffset = Buffer.from(model({ tensors: [GOOD, bytes] })).lastIndexOf(bytes);
    const opened = await checkInModel({ tensors: [GOOD, bytes] }, code, { tensor: "bad", byteOffset, ...facts });
    assert.equal(opened.tensor("bad").problem.code, code);
  });
}

for (const [code, name, bytes, facts] of SPARSE) {
  test(`a sparse tensor with ${name} is ${code}`, async () => {
    throwsCode(() => parseSparseTensor(bytes), code, { tensor: "bad", ...facts });
    const opened = await checkInModel({ tensors: [GOOD], sparse: [bytes] }, code, { tensor: "bad", ...facts });
    await rejectsCode(opened.readSparse("bad"), code);
  });
}

test("a sparse tensor without values is INVALID_SPARSE", () => {
  throwsCode(() => parseSparseTensor(sparse(undefined, indices([0], []), [4])), "INVALID_SPARSE", /values/);
});

test("an empty tensor file has no dtype", () => {
  throwsCode(() => parseTensor(new Uint8Array()), "INVALID_DTYPE");
});

test("an index out of order is found wherever it lies in a long list", () => {
  for (const at of [1, 2, 7, 8, 2047, 2048, 4096, 16383, 16384, 39_999]) {
    const positions = BigInt64Array.from({ length: 40_000 }, (_, i) => BigInt(i === at ? i - 1 : i));
    const bytes = sparse(tensor("", "uint8", [40_000], new Uint8Array(40_000)), indices([40_000], positions), [50_000]);
    throwsCode(() => parseSparseTensor(bytes), "INVALID_SPARSE", new RegExp(`\\b${at}\\b`));
  }
});
