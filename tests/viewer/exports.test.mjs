import assert from "node:assert/strict";
import { encodeModel, floats, tensor } from "../../scripts/site-onnx.mjs";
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
  assert.deepEqual(parseNpy((await viewer.download("Tensor as .npy", "Export")).bytes), {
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
  await viewer.page.getByRole("searchbox").fill("int8");
  const { name, bytes } = await viewer.download("Export the table as CSV");
  assert.equal(name, "basic-tensors.csv");
  assert.equal(
    String(bytes),
    csv([
      "name,dtype,shape,elements,bytes,quantization,node",
      "codes,int8,2 × 3,6,6,8-bit per tensor,/unpack (DequantizeLinear)",
      "zero,int8,scalar,1,1,,/unpack (DequantizeLinear)",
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
  assert.match(await viewer.alert(), /leaves out 1 tensor[^]*short/);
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
