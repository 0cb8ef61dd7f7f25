import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";
import { root } from "../../scripts/tools.mjs";

/** Just above what it is, so that growth is a decision. */
const MAX_GZIPPED_BYTES = 226_000;

test("all of the library, bundled for a page with its wasm and gzipped, is within its budget", async (t) => {
  const stdin = { contents: 'export * from "onnx-tensors";', resolveDir: root };
  const { outputFiles } = await build({ stdin, bundle: true, minify: true, format: "esm", write: false });
  const { length } = gzipSync(outputFiles[0].contents);
  t.diagnostic(`It is ${length} bytes.`);
  assert.ok(length <= MAX_GZIPPED_BYTES, `${length} bytes are more than ${MAX_GZIPPED_BYTES}.`);
});
