// A 4-bit product gets an extra axis only where its input may be a vector.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rewrite } from "onnx-tensors/write";
import { openWritten, written } from "../support/drafts.mjs";
import { floats, model, node, port, tensor } from "../support/onnx.mjs";

const WEIGHT = Array.from({ length: 128 * 128 }, (_, i) => Math.sin(i));

test("the rank behind a Reshape follows from the length of its constant shape", async () => {
  for (const [sizes, added] of [
    [[128n], ["Unsqueeze", "MatMulNBits", "Squeeze"]],
    [[1n, 128n], ["MatMulNBits"]],
  ]) {
    const original = model({
      tensors: [floats("w", [128, 128], WEIGHT), tensor("sizes", "int64", [sizes.length], BigInt64Array.from(sizes))],
      nodes: [node("Reshape", ["x", "sizes"], ["flat"]), node("MatMul", ["flat", "w"], ["y"])],
      inputs: [port("x", "float32", [2, 64])],
      outputs: [port("y", "float32", sizes.map(Number))],
    });
    const shrunk = await openWritten(
      await written(await rewrite(await openModel(original), { weights: () => "int4" })),
    );
    assert.deepEqual(
      shrunk.metadata.operators.map(({ opType }) => opType),
      ["Reshape", ...added],
    );
  }
});
