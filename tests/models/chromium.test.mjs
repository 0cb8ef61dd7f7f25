// Real models in Chromium, with the package as it is packed.
/* global lib */
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import { ensureModel } from "../../scripts/models.mjs";
import { output, run } from "../../scripts/tools.mjs";
import { openPage } from "../support/page.mjs";
import { temporaryFolder } from "../support/sources.mjs";
import { python } from "./python.mjs";

/** Gives the page a digest function, and a list of every wasm memory that is made in it. */
function equip() {
  globalThis.digest = async (array) =>
    Array.from(new Uint8Array(await crypto.subtle.digest("SHA-256", array)), (byte) =>
      byte.toString(16).padStart(2, "0"),
    ).join("");
  globalThis.memories = [];
  const note = (instance) => (globalThis.memories.push(instance.exports.memory), instance);
  const { Instance, instantiate } = WebAssembly;
  WebAssembly.Instance = new Proxy(Instance, { construct: (_, args) => note(new Instance(...args)) });
  WebAssembly.instantiate = (...args) => instantiate(...args).then((made) => (note(made.instance ?? made), made));
}

async function openInPage(t, file) {
  const folder = temporaryFolder(t);
  const tarball = output("npm", ["pack", "--ignore-scripts", "--silent", "--pack-destination", folder])
    .split("\n")
    .at(-1);
  run("tar", ["-xzf", tarball], { cwd: folder });
  const { page, close } = await openPage({ "/package/": path.join(folder, "package", "dist") });
  t.after(close);
  await page.evaluate(equip);
  await page.setInputFiles("#files", file);
  return page.evaluateHandle(() => lib.openModel(document.querySelector("#files").files[0]));
}

async function describeInitializers(model) {
  const found = {};
  for (const info of model.tensors.filter(({ origin }) => origin === "initializer")) {
    const tensor = await model.read(info);
    found[tensor.name] = { dtype: tensor.dtype, shape: tensor.shape, digest: await globalThis.digest(tensor.values()) };
  }
  return found;
}

async function dequantizeTable(model, names) {
  const [codes, scale, zeroPoint] = await Promise.all(names.map((name) => model.read(name)));
  return globalThis.digest(codes.toFloat32({ scale: scale.values(), zeroPoint: zeroPoint.values() }));
}

for (const [name, tableCount] of Object.entries({ minilm: 0, "minilm-quantized": 3 })) {
  test(`the initializers of ${name} equal Python's, and its ${tableCount} quantized tables onnxruntime's`, async (t) => {
    const file = await ensureModel(name);
    const [{ initializers, tables }, model] = [python("initializers.py", file), await openInPage(t, file)];
    assert.deepEqual(await model.evaluate(describeInitializers), initializers);
    assert.equal(tables.length, tableCount);
    for (const { inputs, digest } of tables)
      assert.equal(await model.evaluate(dequantizeTable, inputs), digest, inputs[0]);
    t.diagnostic(`${Object.keys(initializers).length} initializers`);
  });
}

test("reading all of kokoro leaves wasm memory under 32 MiB", async (t) => {
  const model = await openInPage(t, await ensureModel("kokoro"));
  const { count, sizes } = await model.evaluate(async (model) => {
    for (const info of model.tensors) {
      (await model.read(info)).values();
      await model.readFloat32(info);
    }
    return { count: model.tensors.length, sizes: globalThis.memories.map(({ buffer }) => buffer.byteLength / 2 ** 20) };
  });
  t.diagnostic(`${count} tensors; the wasm memories reached ${sizes.map((size) => size.toFixed(1)).join(", ")} MiB`);
  assert.ok(sizes.length > 0 && Math.max(...sizes) < 32);
});
