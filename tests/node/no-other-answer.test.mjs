// A call gives what was asked for, or says why not.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";
import { rejectsCode } from "../support/assertions.mjs";
import { exported } from "../support/copies.mjs";
import { external, floats, model, node, tensor } from "../support/onnx.mjs";

test("an option that a call does not know is refused, with the nearest one", async () => {
  const bytes = model({ tensors: [floats("w", [2, 2], [1, 2, 3, 4])] });
  const opened = await openModel(bytes);
  const calls = {
    slice: () => opened.readFloat32("w", { slices: [0] }),
    axis: () => opened.gather("w", [0], { axes: 1 }),
    bins: () => opened.stats("w", { bin: 4 }),
    values: () => opened.validate({ value: true }),
    externalData: () => openModel(bytes, { external_data: {} }),
    filter: () => compareModels(opened, opened, { filters: () => true }),
  };
  for (const [nearest, call] of Object.entries(calls))
    await rejectsCode(call(), "INVALID_ARGUMENT", new RegExp(`nearest is ${nearest},`));
  assert.equal((await opened.readFloat32("w", { slice: [0], other: undefined })).length, 2);
});

test("a tensor is found by a label or a former name, unless two have it", async () => {
  const weight = { shape: [2, 2], values: [1, 2, 3, 4] };
  const labelled = await openModel(exported(["a", "MatMul", weight], ["b", "MatMul", weight], ["b", "MatMul", weight]));
  assert.equal(labelled.tensor("a.weight").id, 0);
  assert.throws(() => labelled.tensor("b.weight"), { code: "NOT_FOUND" });
  const quantized = await openModel(
    model({
      tensors: [tensor("fc.weight_quantized", "int8", [2], [1, 2]), floats("s", [], [1])],
      nodes: [node("DequantizeLinear", ["fc.weight_quantized", "s"], ["y"])],
    }),
  );
  assert.equal(quantized.tensor("fc.weight").name, "fc.weight_quantized");
});

test("a side file that runs on far past the model's last byte is reported, but padding is not", async () => {
  const bytes = model({ tensors: [external("w", "float32", [50_000], { location: "w.bin" })] });
  const reported = async (size) => {
    const opened = await openModel(bytes, { externalData: { "w.bin": new Uint8Array(size) } });
    return (await opened.validate()).map(({ severity, code, location }) => `${severity} ${code} ${location}`);
  };
  assert.deepEqual(await reported(400_000), ["warning EXTERNAL_DATA w.bin"]);
  assert.deepEqual([await reported(200_000), await reported(4 << 16)], [[], []]);
});
