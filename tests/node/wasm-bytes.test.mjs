// Each build of the package runs the shipped module, whether it reads the file or unpacks its inlined copy.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { root } from "../../scripts/tools.mjs";
import { inline } from "../../scripts/wasm/inline.mjs";

const dist = path.join(root, "dist");
const SHIPPED = fs.readFileSync(path.join(dist, "onnx_tensors.wasm"));

function scratch(t) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "wasm-bytes-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** A copy has an engine of its own, which has compiled nothing yet. */
function copyOfDist(t) {
  const folder = scratch(t);
  fs.cpSync(dist, folder, { recursive: true });
  fs.writeFileSync(path.join(folder, "package.json"), '{ "type": "module" }');
  return folder;
}

/** For each module that a first call compiles, whether it is the shipped one. */
async function compiledBy(t, specifier) {
  const compiled = [];
  const Real = WebAssembly.Module;
  t.mock.method(WebAssembly, "Module", function (bytes) {
    compiled.push(SHIPPED.equals(bytes));
    return new Real(bytes);
  });
  (await import(specifier)).Tensor.from([1], [1]);
  return compiled;
}

test("Node reads the file, and unpacks nothing", async (t) => {
  assert.deepEqual(await compiledBy(t, "onnx-tensors"), [true]);
});

for (const build of ["index.js", "cjs/index.js"]) {
  test(`dist/${build} unpacks the same bytes`, async (t) => {
    assert.deepEqual(await compiledBy(t, pathToFileURL(path.join(copyOfDist(t), build))), [false, true]);
  });
}

for (const [state, content] of Object.entries({ missing: undefined, "of another version": SHIPPED.subarray(1) })) {
  test(`Node unpacks them when the file is ${state}`, async (t) => {
    const folder = copyOfDist(t);
    const moved = path.join(folder, "node", "index.js");
    fs.rmSync(path.join(folder, "onnx_tensors.wasm"));
    if (content) fs.writeFileSync(path.join(folder, "onnx_tensors.wasm"), content);
    assert.deepEqual(await compiledBy(t, pathToFileURL(moved)), [false, true]);
  });
}

test("the unpacker restores what a module may not happen to hold", async (t) => {
  const { build } = await import("esbuild");
  const noise = Buffer.concat(Array.from({ length: 3000 }, (_, i) => createHash("sha256").update(`${i}`).digest()));
  const cases = {
    "one byte": Buffer.of(255),
    "the longest matches": Buffer.alloc(70_000, 7),
    "no match": noise,
    "a match from far back": Buffer.concat([noise, Buffer.alloc(1 << 20), noise]),
  };
  const folder = fs.realpathSync(scratch(t));
  for (const [name, bytes] of Object.entries(cases)) {
    fs.writeFileSync(path.join(folder, "data"), bytes);
    inline(path.join(folder, "data"));
    const outfile = path.join(folder, `${name}.mjs`);
    const contents = `export * from "./js/base/wasm-bytes.ts"; export * from ${JSON.stringify(path.join(folder, "inlined.js"))};`;
    await build({ stdin: { contents, resolveDir: root }, bundle: true, format: "esm", outfile });
    const { inlined, unpackInlined } = await import(pathToFileURL(outfile));
    assert.ok(bytes.equals(unpackInlined(inlined)), name);
  }
});
