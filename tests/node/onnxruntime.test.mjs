// To and from the real onnxruntime-web.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel, Tensor } from "onnx-tensors";
import * as ort from "onnxruntime-web";
import { sameValues, throwsCode } from "../support/assertions.mjs";
import { DTYPES } from "../support/dtypes.mjs";
import { floats, model, node, port } from "../support/onnx.mjs";

ort.env.wasm.numThreads = 1;

/** Runs a graph from "x" to "y" on a tensor that has passed `checkInputs`. */
async function run(input, nodes, outputType, tensors = []) {
  const bytes = model({ nodes, tensors, inputs: [port("x", input.dtype, ["n"])], outputs: [port("y", outputType)] });
  const { type, data, dims } = input.toOrt();
  const feeds = { x: new ort.Tensor(type, data, dims) };
  const opened = await openModel(bytes);
  assert.deepEqual([opened.checkInputs({ x: input }), opened.checkInputs(feeds)], [[], []]);
  const session = await ort.InferenceSession.create(bytes);
  const output = Tensor.fromOrt((await session.run(feeds)).y);
  await session.release();
  assert.equal(output.dtype, outputType);
  return output;
}

const cast = (dtype) => [node("Cast", ["x"], ["y"], { to: DTYPES[dtype].id })];

test("a built tensor runs through a model, and the result is read back", async () => {
  const weights = [floats("w", [2, 3], [1, 2, 3, 4, 5, 6])];
  const product = await run(Tensor.from([1, 10], [2]), [node("MatMul", ["x", "w"], ["y"])], "float32", weights);
  assert.deepEqual([product.shape, [...product.values()]], [[3], [41, 52, 63]]);
});

for (const dtype of [
  "float64",
  "float16",
  "int64",
  "int32",
  "int16",
  "int8",
  "uint64",
  "uint32",
  "uint16",
  "uint8",
  "bool",
]) {
  test(`onnxruntime-web reads and writes our ${dtype}`, async () => {
    const values = dtype === "bool" ? [1, 0, 1] : [dtype[0] === "u" ? 200 : -100, 0, 7];
    sameValues((await run(Tensor.from(values, [3], { dtype }), cast("float32"), "float32")).values(), values);
    sameValues((await run(Tensor.from(values, [3]), cast(dtype), dtype)).toFloat32(), values);
  });
}

// It takes 4-bit inputs, but fails on such an output.
for (const [dtype, values] of Object.entries({ int4: [-8, 7, -1, 0, 3], uint4: [15, 0, 8, 1, 9] })) {
  test(`onnxruntime-web reads our packed ${dtype}, and we read its tensor`, async () => {
    const input = Tensor.from(values, [5], { dtype });
    const nodes = [node("DequantizeLinear", ["x", "s"], ["y"])];
    sameValues((await run(input, nodes, "float32", [floats("s", [], [1])])).values(), values);
    const { type, data, dims } = input.toOrt();
    sameValues(Tensor.fromOrt(new ort.Tensor(type, data, dims)).values(), values);
  });
}

test("onnxruntime-web reads and writes our strings", async () => {
  const words = ["", "é😀", "b"];
  assert.deepEqual((await run(Tensor.from(words, [3]), [node("Identity", ["x"], ["y"])], "string")).values(), words);
});

test("a 4-bit tensor with one byte per element is read as onnxruntime-web reads it: packed", () => {
  sameValues(Tensor.fromOrt(new ort.Tensor("uint4", Uint8Array.of(1, 2, 3, 4), [4])).values(), [1, 0, 2, 0]);
});

test("toOrt and fromOrt copy", () => {
  const original = Tensor.from([1], [1], { dtype: "uint4" });
  const given = original.toOrt();
  const back = Tensor.fromOrt(given);
  given.data[0] = 9;
  assert.deepEqual([original.at(0), back.at(0)], [1, 1]);
});

test("a dtype that onnxruntime-web lacks is UNSUPPORTED", () => {
  for (const dtype of ["bfloat16", "float8e5m2", "int2"])
    throwsCode(() => Tensor.from([1], [1], { dtype }).toOrt(), "UNSUPPORTED", new RegExp(dtype));
});

test("a tensor whose data is gone is refused", () => {
  const disposed = new ort.Tensor("float32", [1], [1]);
  disposed.dispose();
  throwsCode(() => Tensor.fromOrt(disposed), "INVALID_ARGUMENT", /tensor\.data/);
});
