// Bytes, Files and workers in Chromium.
/* global lib */
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { sameValues } from "../support/assertions.mjs";
import { DTYPES } from "../support/dtypes.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { external, model } from "../support/onnx.mjs";
import { openPage } from "../support/page.mjs";
import { SAMPLE } from "../support/sample.mjs";
import { temporaryFolder } from "../support/sources.mjs";

const { page, close } = await openPage();
after(close);

test("every dtype is decoded on the main thread, without an init call", async () => {
  for (const [dtype, { typed, values }] of Object.entries(fixture("dtypes"))) {
    const read = await page.evaluate((bytes) => [...lib.parseTensor(bytes).values()], fromBase64(typed));
    sameValues(read, fromBase64(values, DTYPES[dtype].Values), dtype);
  }
});

test("a canvas's ImageData becomes an NCHW tensor in one call", async () => {
  const planes = await page.evaluate(() => {
    const context = new OffscreenCanvas(2, 1).getContext("2d");
    context.fillStyle = "rgb(200 100 50)";
    context.fillRect(1, 0, 1, 1);
    const { data } = context.getImageData(0, 0, 2, 1);
    return [...lib.Tensor.from(data, [1, 4, 1, 2], { memoryFormat: "channelsLast" }).values()];
  });
  assert.deepEqual(planes, [0, 200, 0, 100, 0, 50, 0, 255]);
});

test("a Float16Array is float16, from a caller and from onnxruntime", async () => {
  const found = await page.evaluate(() => {
    const data = globalThis.Float16Array.of(1.5, -65504);
    const tensors = [lib.Tensor.from(data, [2]), lib.Tensor.fromOrt({ type: "float16", data, dims: [2] })];
    return tensors.map((tensor) => [tensor.dtype, ...tensor.values()]);
  });
  assert.deepEqual(found, Array(2).fill(["float16", 1.5, -65504]));
});

test("an iframe's arrays and Blobs are ordinary input", async () => {
  const found = await page.evaluate(async () => {
    const other = document.body.appendChild(document.createElement("iframe")).contentWindow;
    const bytes = lib.Tensor.from(other.Int16Array.of(3, 4), other.Array.of(2)).encode();
    return [...(await (await lib.openModel(new other.Blob([bytes]))).readFloat32(0))];
  });
  assert.deepEqual(found, [3, 4]);
});

test("a worker opens a Blob", async () => {
  const count = await page.evaluate((bytes) => {
    const code = `import { openModel } from "${location.origin}/package/index.js";
      onmessage = async ({ data }) => postMessage((await (await openModel(data)).stats("b")).count);`;
    const worker = new Worker(URL.createObjectURL(new Blob([code], { type: "text/javascript" })), { type: "module" });
    worker.postMessage(new Blob([bytes]));
    return new Promise((resolve, reject) =>
      Object.assign(worker, { onmessage: ({ data }) => resolve(data), onerror: reject }),
    );
  }, SAMPLE);
  assert.equal(count, 100_000);
});

test("a picked folder supplies side files by their relative paths", async (t) => {
  const tensors = ["a/w.bin", "b/w.bin"].map((location) => external("", "uint8", [], { location }));
  await page.setInputFiles(
    "#folder",
    temporaryFolder(t, { "m.onnx": model({ tensors }), "a/w.bin": "A", "b/w.bin": "B" }),
  );
  const values = await page.evaluate(async () => {
    const { files } = document.querySelector("#folder");
    const opened = await lib.openModel(
      [...files].find(({ name }) => name === "m.onnx"),
      { externalData: files },
    );
    return [(await opened.read(0)).at(), (await opened.read(1)).at()];
  });
  assert.deepEqual(values, [65, 66]);
});

test("a File that changes after it was picked is IO, and says to pick it again", async (t) => {
  const file = path.join(temporaryFolder(t, { "m.onnx": SAMPLE }), "m.onnx");
  await page.setInputFiles("#files", file);
  const opened = await page.evaluateHandle(() => lib.openModel(document.querySelector("#files").files[0]));
  fs.utimesSync(file, 1e9, 1e9);
  const failure = await opened.evaluate((model) => model.read("b").catch(({ code, message }) => `${code} ${message}`));
  assert.match(failure, /^IO .*m\.onnx.*pick it again/);
});

test("a timer aborts work on the main thread", async () => {
  const outcome = await page.evaluate(async () => {
    const opened = await lib.openModel(lib.Tensor.fromBytes(new Uint8Array(2 ** 27), "uint2", [2 ** 29]).encode());
    return opened.stats(0, { signal: AbortSignal.timeout(1) }).catch(({ name }) => name);
  });
  assert.equal(outcome, "TimeoutError");
});
