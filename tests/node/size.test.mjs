// What a page pays for an import: its bundle, with the wasm, minified and gzipped. And what installing costs.
import assert from "node:assert/strict";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { pack } from "../../scripts/pack.mjs";
import { root } from "../../scripts/tools.mjs";

/** The first two are the sizes that the README promises. */
const MAX_GZIPPED_BYTES = {
  'export * from "onnx-tensors/tensor";': 100_000,
  'export * from "onnx-tensors";': 260_000,
  'export { TensorError } from "onnx-tensors";': 2_000,
};

const skip = process.env.QUICK_BUILD && "a quick build is not optimized";

for (const [contents, most] of Object.entries(MAX_GZIPPED_BYTES)) {
  test(`${contents} costs at most ${most} bytes`, { skip }, async (t) => {
    const stdin = { contents, resolveDir: root };
    const { outputFiles } = await build({ stdin, bundle: true, minify: true, format: "esm", write: false });
    const { length } = gzipSync(outputFiles[0].contents);
    t.diagnostic(`It is ${length} bytes.`);
    assert.ok(length <= most, `It is ${length} bytes.`);
  });
}

test("the tarball is under 3 MB", { skip }, (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "tarball-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const { size } = fs.statSync(pack(folder));
  t.diagnostic(`It is ${size} bytes.`);
  assert.ok(size < 3e6, `It is ${size} bytes.`);
});
