// The quantized weights of real models, against NumPy.
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";
import { ensureModel } from "../../scripts/models.mjs";
import { near } from "../support/assertions.mjs";
import { temporaryFolder } from "../support/sources.mjs";
import { digest, python } from "./python.mjs";

/** Gives the number of quantized weights that were paired. */
async function check(t, originalPath, quantizedPath) {
  const expected = python("real_values.py", originalPath, quantizedPath);
  const [original, quantized] = [await openModel(originalPath), await openModel(quantizedPath)];
  const found = quantized.tensors.filter((info) => info.quantization).map(({ name }) => name);
  assert.deepEqual(found.sort(), Object.keys(expected).sort());
  const { pairs, unmeasured } = await compareModels(original, quantized);
  assert.deepEqual(unmeasured, []);
  const figures = [];
  for (const [name, weight] of Object.entries(expected)) {
    assert.equal(digest(await quantized.readFloat32(name)), weight.digest, name);
    // A quantizer also quantizes some Constants, which are no initializers of the original.
    if (!weight.original) continue;
    const pair = pairs.find(({ candidate }) => candidate.name === name);
    assert.equal(pair?.reference.name, weight.original, name);
    near(pair.sqnrDb, weight.sqnrDb, 1e-6, name);
    figures.push(pair.sqnrDb);
  }
  const [least, most] = [Math.min(...figures), Math.max(...figures)].map((decibels) => decibels.toFixed(1));
  t.diagnostic(`${found.length} weights are exact, and ${figures.length} pair at ${least} to ${most} dB`);
  return figures.length;
}

for (const [name, count] of Object.entries({ minilm: 39, kokoro: 185 })) {
  test(`all ${count} quantized weights of ${name} are found, exact and paired`, async (t) => {
    assert.equal(await check(t, await ensureModel(name), await ensureModel(`${name}-quantized`)), count);
  });
}

for (const [kind, quantizer] of Object.entries({ nbits: "4-bit", qdq: "static QDQ" })) {
  test(`the same holds for minilm after onnxruntime's ${quantizer} quantizer`, async (t) => {
    const original = await ensureModel("minilm");
    const quantized = python("quantize.py", kind, original, path.join(temporaryFolder(t), "model.onnx"));
    assert.ok((await check(t, original, quantized)) >= 36);
  });
}
