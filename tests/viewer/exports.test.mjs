import assert from "node:assert/strict";
import { encodeModel, external, floats, node, sparse, tensor } from "../../demo/onnx.mjs";
import { parseNpy, parseNpz } from "./expected.mjs";
import { basic, basicGraph, count, modelOf, REAL_CODES } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const MARKUP = "../<img src=x onerror=alert(1)>\u202Eexe.";
const test = viewerTests({
  "basic.onnx": basic,
  "partly.onnx": encodeModel({
    ...basicGraph,
    initializer: [...basicGraph.initializer, tensor("short", "float32", [5], Float32Array.of(1))],
  }),
  "misfit.onnx": encodeModel({
    initializer: [tensor("codes", "int8", [2, 3], Int8Array.of(1, 2, 3, 4, 5, 6)), floats("scales", [5], () => 1)],
    node: [node("DequantizeLinear", "/unpack", ["codes", "scales"])],
  }),
  "keys.onnx": modelOf(
    ...["onnx::MatMul_7", "a/b", "/outside", "twin", "twin"].map((name) => floats(name, [], () => 1)),
  ),
  "vast.onnx": encodeModel({
    initializer: [floats("small", [2], () => 1)],
    sparseInitializer: [sparse("vast", [1e6, 1e6], [[5, 1]])],
  }),
  "dtypes.onnx": modelOf(
    tensor("eight", "float8e4m3fn", [2], Uint8Array.of(0x41, 0x1d)),
    tensor("brain", "bfloat16", [2], Uint16Array.of(0x3f9b, 0x3dcd)),
    tensor("flags", "bool", [2], Uint8Array.of(1, 0)),
    tensor("pairs", "complex64", [2], Float32Array.of(0.5, -2, 0, 3)),
    tensor("words", "string", [3], ["", "#a", "b"]),
  ),
  "split.onnx": modelOf(external("outside", [3], "split.data")),
  "split.data": new Uint8Array(12),
  "stack.onnx": modelOf(floats("stack", [2, 300, 400], (i) => i)),
  "hostile.onnx": modelOf(
    tensor(MARKUP, "string", [4], ["=1+1", "@a\nb", 'say "hi", twice', "-2"]),
    floats("=HYPERLINK(1)", [], () => -1),
  ),
});

const csv = (lines) => lines.map((line) => `${line}\r\n`).join("");

test("a tensor is saved as .npy or CSV, real or stored as it is shown", async (viewer) => {
  await viewer.open("basic.onnx");
  await viewer.select("codes");
  const real = await viewer.download("Tensor as .npy", "Export");
  assert.equal(real.name, "codes.npy");
  assert.deepEqual(parseNpy(real.bytes), { descr: "<f4", shape: [2, 3], values: REAL_CODES });
  assert.equal(String((await viewer.download("Tensor as CSV", "Export")).bytes), csv(["-3,-1,0", "2,4,62.5"]));
  await viewer.choose("Stored");
  const stored = await viewer.download("Tensor as .npy", "Export");
  assert.equal(stored.name, "codes-stored.npy");
  assert.deepEqual(parseNpy(stored.bytes), {
    descr: "|i1",
    shape: [2, 3],
    values: [-4, 0, 2, 6, 10, 127],
  });
  await viewer.select("bias");
  assert.equal(String((await viewer.download("Tensor as CSV", "Export")).bytes), csv([0.001, -2, 0, 8]));
});

test("the visible slice is saved, and a large tensor's CSV has every line", async (viewer) => {
  await viewer.open("stack.onnx");
  await viewer.select("stack");
  await viewer.jump("1, 100, 200");
  await eventually(viewer.readout, "[1, 100, 200] = 160200");
  const slice = await viewer.download(/^Visible slice as \.npy/, "Export");
  const [top, bottom, left, right] = /^stack_1_(\d+)-(\d+)_(\d+)-(\d+)\.npy$/.exec(slice.name).slice(1).map(Number);
  assert.ok(
    top < 100 && bottom > 100 && bottom - top < 30 && left < 200 && right > 200 && right - left < 30,
    slice.name,
  );
  const lines = count(bottom - top).map((row) =>
    count(right - left).map((column) => 120000 + (top + row) * 400 + left + column),
  );
  assert.deepEqual(parseNpy(slice.bytes), { descr: "<f4", shape: [bottom - top, right - left], values: lines.flat() });
  assert.equal(String((await viewer.download(/^Visible slice as CSV/, "Export")).bytes), csv(lines));
  const whole = await viewer.download("Tensor as CSV", "Export");
  assert.ok(String(whole.bytes) === csv(count(600).map((row) => count(400).map((column) => row * 400 + column))));
});

test("the table is saved as it is searched and sorted", async (viewer) => {
  await viewer.open("basic.onnx");
  await viewer.choose(/^All/);
  await viewer.search("int8");
  const { name, bytes } = await viewer.download("Export the table as CSV");
  assert.equal(name, "basic-tensors.csv");
  assert.equal(
    String(bytes),
    csv([
      "name,dtype,shape,elements,bytes,quantization,node,label,role,logicalShape",
      "codes,int8,2 × 3,6,6,8-bit per tensor,/unpack (DequantizeLinear),codes,weight,2 × 3",
      "zero,int8,scalar,1,1,,/unpack (DequantizeLinear),zero,zeroPoint,scalar",
    ]),
  );
});

test("the model is saved as .npz, and a broken tensor is said to be left out", async (viewer) => {
  await viewer.open("partly.onnx");
  const { name, bytes } = await viewer.download(/real values/, "Save .npz");
  const arrays = Object.values(parseNpz(bytes));
  assert.equal(name, "partly.npz");
  assert.deepEqual(
    arrays.map(({ values }) => values),
    [[Math.fround(0.001), -2, 0, 8], count(600), REAL_CODES, [0.5], [2]],
  );
  assert.match(await viewer.alert(), /1 tensor left out as broken: short/);
  assert.equal(parseNpz((await viewer.download(/stored values/, "Save .npz")).bytes)["codes.npy"].descr, "|i1");
});

test("text from a file stays text in the page, in a download's name and in a spreadsheet", async (viewer) => {
  await viewer.open("hostile.onnx");
  await viewer.select(MARKUP);
  assert.equal(await viewer.page.locator("main img").count(), 0);
  const { name, bytes } = await viewer.download("Tensor as CSV", "Export");
  assert.equal(name, "img_src_x_onerror_alert_1_exe.csv");
  assert.equal(String(bytes), csv([`"'=1+1"`, `"'@a\nb"`, `"say ""hi"", twice"`, `"'-2"`]));
  assert.match(String((await viewer.download("Export the table as CSV")).bytes), /^"'=HYPERLINK\(1\)",float32/m);
});

test("CSV has narrow floats in full, and bool, complex and empty strings as NumPy reads them", async (viewer) => {
  await viewer.open("dtypes.onnx");
  for (const [name, lines] of Object.entries({
    eight: [2.25, 0.1015625],
    brain: [1.2109375, 0.10009765625],
    flags: [1, 0],
    pairs: ["0.5-2j", "0+3j"],
    words: ['""', '"#a"', "b"],
  })) {
    await viewer.select(name);
    assert.equal(String((await viewer.download("Tensor as CSV", "Export")).bytes), csv(lines));
  }
});

test("the archive of stored values has its own name, and the codes whose real values are unknown", async (viewer) => {
  await viewer.open("misfit.onnx");
  const real = await viewer.download(/real values/, "Save .npz");
  assert.deepEqual(Object.keys(parseNpz(real.bytes)), ["scales.npy"]);
  assert.match(await viewer.alert(), /1 tensor left out for want of real values.*: codes/);
  assert.doesNotMatch(await viewer.alert(), /broken/);
  const stored = await viewer.download(/stored values/, "Save .npz");
  assert.deepEqual([real.name, stored.name], ["misfit.npz", "misfit-stored.npz"]);
  assert.deepEqual(parseNpz(stored.bytes)["codes.npy"].values, [1, 2, 3, 4, 5, 6]);
  assert.equal(await viewer.page.locator(".notices [role=alert]").count(), 0);
});

test("the archive's keys are the tensors' names, and any that cannot be is named", async (viewer) => {
  await viewer.open("keys.onnx");
  const { bytes } = await viewer.download(/real values/, "Save .npz");
  assert.deepEqual(
    Object.keys(parseNpz(bytes)),
    ["onnx::MatMul_7", "a/b", "_outside", "twin", "twin_2"].map((key) => `${key}.npy`),
  );
  assert.match(await viewer.alert(), /2 tensors under another key.*: \/outside as _outside, twin as twin_2\./);
});

test("a failed export is no longer spoken of once one has succeeded", async (viewer) => {
  await viewer.open("vast.onnx");
  await viewer.select("vast");
  await viewer.page.locator("summary", { hasText: "Export" }).click();
  await viewer.button("Tensor as .npy").click();
  assert.match(await viewer.alert(), /Could not export vast\.npy/);
  await viewer.select("small");
  await viewer.download("Tensor as .npy", "Export");
  assert.deepEqual(await viewer.alerts(), []);
});

test("a file that the browser could not hold is said not to be saved", async (viewer) => {
  await viewer.open("basic.onnx");
  // This is how Chromium answers for a Blob that went over its quota.
  await viewer.page.evaluate(() => {
    Blob.prototype.arrayBuffer = () => Promise.reject(new DOMException("", "NotReadableError"));
  });
  const downloads = [];
  viewer.page.on("download", (download) => downloads.push(download));
  await viewer.page.locator("summary", { hasText: "Save .npz" }).click();
  await viewer.button(/real values/).click();
  assert.match(await viewer.alert(), /Could not export basic\.npz\s+The browser has no room/);
  assert.deepEqual(downloads, []);
});

test("leaving during an export asks first, and opening another model does not end it", async (viewer) => {
  const release = viewer.hold(({ url }) => url.endsWith("split.data"));
  await viewer.visit({ url: "/models/split.onnx" });
  await viewer.page.locator("summary", { hasText: "Save .npz" }).click();
  await viewer.button(/real values/).click();
  const asked = viewer.page.waitForEvent("dialog");
  await viewer.page.close({ runBeforeUnload: true });
  assert.equal((await asked).type(), "beforeunload");
  await (await asked).dismiss();
  await viewer.drop("basic.onnx");
  await eventually(viewer.heading, "basic.onnx");
  const saved = viewer.page.waitForEvent("download");
  release();
  assert.equal((await saved).suggestedFilename(), "split.npz");
  await Promise.all([viewer.page.waitForEvent("close"), viewer.page.close({ runBeforeUnload: true })]);
});
