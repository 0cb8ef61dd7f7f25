import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, parseSparseTensor, SparseTensor, Tensor } from "onnx-tensors";
import { sameValues, throwsCode } from "../support/assertions.mjs";
import { sizeOf } from "../support/dtypes.mjs";
import { floats, model, sparse, sparseFloats, tensor } from "../support/onnx.mjs";
import { contains, field, hex, int, join } from "../support/protobuf.mjs";
import { Random } from "../support/random.mjs";
import { randomValues } from "../support/weights.mjs";

const VALUES = Tensor.from([5, 7], [2], { name: "s" });
const LINEAR = SparseTensor.from(VALUES, Tensor.from([1n, 5n], [2]), [2, 3]);
const COORDINATES = SparseTensor.from(VALUES, Tensor.from([0n, 1n, 1n, 2n], [2, 2]), [2, 3]);

test("both index forms give the same positions, coordinates and dense tensor", () => {
  for (const thin of [LINEAR, COORDINATES]) {
    assert.deepEqual([thin.name, thin.dtype, thin.shape, thin.nnz], ["s", "float32", [2, 3], 2]);
    sameValues(thin.linearIndices(), [1n, 5n]);
    sameValues(thin.coordinates(), [0n, 1n, 1n, 2n]);
    sameValues(thin.toDense().values(), [0, 5, 0, 0, 0, 7]);
  }
  assert.deepEqual([LINEAR.indices.shape, parseSparseTensor(COORDINATES.encode()).indices.shape], [[2], [2, 2]]);
});

test("equals ignores the index form, and nothing else", () => {
  assert.ok(LINEAR.equals(COORDINATES));
  const others = [
    SparseTensor.from(Tensor.from([5, 7], [2]), LINEAR.indices, [2, 3]),
    SparseTensor.from(Tensor.from([5, 8], [2], { name: "s" }), LINEAR.indices, [2, 3]),
    SparseTensor.from(VALUES, Tensor.from([1n, 4n], [2]), [2, 3]),
    SparseTensor.from(VALUES, LINEAR.indices, [3, 2]),
  ];
  assert.deepEqual(
    others.map((other) => LINEAR.equals(other)),
    [false, false, false, false],
  );
});

test("from checks its indices", () => {
  for (const positions of [
    [5n, 1n],
    [1n, 6n],
    [1, 5],
  ])
    throwsCode(() => SparseTensor.from(VALUES, Tensor.from(positions, [2]), [2, 3]), "INVALID_SPARSE");
});

test("narrow indices are read, and written as int64", () => {
  for (const dtype of ["int8", "int16", "int32"]) {
    const thin = parseSparseTensor(sparse(floats("s", [2], [5, 7]), tensor("", dtype, [2], [1, 5]), [2, 3]));
    assert.equal(thin.indices.dtype, dtype);
    assert.equal(hex(thin.encode()), hex(sparseFloats("s", [2, 3], [1, 5], [5, 7])));
  }
});

test("without values, indices may be absent", () => {
  const empty = parseSparseTensor(sparse(floats("s", [0], []), undefined, [2]));
  sameValues(empty.toDense().values(), [0, 0]);
  assert.ok(parseSparseTensor(empty.encode()).equals(empty));
});

test("encoding keeps the unknown fields of the message and of both parts", async () => {
  const [outer, inValues, inIndices] = [field(77, "outer"), field(12, "doc"), int(88, 1234)];
  const bytes = join(sparse(join(VALUES.encode(), inValues), tensor("", "int64", [2], [1, 5], inIndices), [6]), outer);
  const fromModel = await (await openModel(new Blob([model({ sparse: [bytes] })]))).readSparse("s");
  for (const thin of [parseSparseTensor(bytes), fromModel]) {
    for (const part of [outer, inValues, inIndices]) assert.ok(contains(thin.encode(), part));
  }
});

test("toSparse keeps -0, NaN and strings that are not empty", () => {
  sameValues(Tensor.from([0, -0, NaN, 0], [4]).toSparse().linearIndices(), [1n, 2n]);
  const words = Tensor.from(["", "a", ""], [3]).toSparse();
  assert.deepEqual(
    [words.values.values(), parseSparseTensor(words.encode()).toDense().values()],
    [["a"], ["", "a", ""]],
  );
});

test("dense to sparse to bytes and back loses nothing", () => {
  const random = new Random("sparse");
  for (let round = 0; round < 120; round++) {
    const shape = round < 8 ? [301, 257] : random.list(random.int(0, 3), () => random.int(0, 20));
    const dtype = random.pick(["uint2", "int4", "uint8", "int16", "int32", "float16", "float64", "float6e2m3"]);
    const density = random.pick([0, 0.01, 0.5, 1]);
    const values = randomValues(random, dtype, sizeOf(shape)).values.map((x) => (random.float() < density ? x : 0));
    const positions = [...values.keys()].filter((i) => !Object.is(values[i], 0)).map(BigInt);
    const thin = parseSparseTensor(Tensor.from(values, shape, { dtype }).toSparse().encode());
    sameValues(thin.linearIndices(), positions, `${dtype} [${shape}]`);
    sameValues(thin.toDense().values(), values, `${dtype} [${shape}]`);
  }
});

test("positions past 2^53 stay exact, and are too many to make dense", () => {
  const vast = parseSparseTensor(sparseFloats("s", [2 ** 31, 2 ** 31], [2n ** 62n - 1n], [1]));
  sameValues(vast.coordinates(), [2n ** 31n - 1n, 2n ** 31n - 1n]);
  throwsCode(() => vast.toDense(), "TOO_LARGE", /slice/);
});
