// Files that version 0.1.0 wrote from model.onnx, with `rewrite` and `writeIndex`. They must never be made again.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";

const open = (name) => openModel(new URL(`../fixtures/release-0.1.0/${name}.onnx`, import.meta.url));

for (const [name, leastDb] of Object.entries({ float16: 70, int8: 45, int4: 20, index: Infinity })) {
  test(`the last release's ${name} opens whole, with its real values`, async () => {
    const [original, stored] = [await open("model"), await open(name)];
    assert.deepEqual(await stored.validate({ values: true }), []);
    const { verdict, summary, pairs } = await compareModels(original, stored);
    assert.deepEqual(
      [verdict.result, summary.coverage, pairs.length],
      [name === "index" ? "identical" : "rounded", 1, 3],
    );
    for (const { reference, sqnrDb } of pairs) assert.ok(sqnrDb >= leastDb, `${reference.name}: ${sqnrDb} dB`);
  });
}
