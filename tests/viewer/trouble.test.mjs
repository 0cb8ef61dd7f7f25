import assert from "node:assert/strict";
import Papa from "papaparse";
import { encodeModel, floats, node, tensor } from "../../scripts/site-onnx.mjs";
import { assertNear, COLOURS } from "./expected.mjs";
import { basic, modelOf } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const WRONG = 30 * 50 + 10;
const test = viewerTests({
  "basic.onnx": basic,
  "sick.onnx": modelOf(
    floats("large", [2], (i) => 70000 * i),
    floats("diverged", [3, 200, 300], (i) => (i === 2 * 60000 + 120 * 300 + 45 ? NaN : 1)),
    tensor("short", "float32", [5], Float32Array.of(1, 2)),
    floats("sound", [2], () => 1),
  ),
  "float.onnx": encodeModel({
    initializer: [floats("kept", [2], () => 1), floats("ruined", [40, 50], () => 2), floats("dropped", [3], () => 1)],
    node: [node("MatMul", "/layer", ["x", "ruined"])],
  }),
  "int8.onnx": encodeModel({
    initializer: [
      floats("kept", [2], () => 1),
      tensor(
        "ruined_quantized",
        "int8",
        [40, 50],
        Int8Array.from({ length: 2000 }, (_, i) => (i === WRONG ? 10 : 4)),
      ),
      floats("ruined_scale", [], () => 0.5),
    ],
    node: [
      node("DequantizeLinear", "/unpack", ["ruined_quantized", "ruined_scale"]),
      node("MatMul", "/layer", ["x", "/unpack_output"]),
    ],
  }),
});

test("one action lists the problems, and each leads to its tensor and its place", async (viewer) => {
  await viewer.open("sick.onnx");
  await viewer.button(/^Check for problems/).click();
  await eventually(
    async () => (await viewer.rows("Problems")).map((cells) => cells.slice(0, 2)),
    [
      ["short", "size mismatch"],
      ["diverged at [2, 120, 45]", "NaN or infinity"],
      ["large at [1]", "float16 overflow"],
    ],
  );
  assert.equal((await viewer.rows("Problems"))[1][2], "It holds 1 NaN and 0 infinite values.");
  const { name, bytes } = await viewer.download("Export the problems as CSV");
  const { label, code, index } = Papa.parse(String(bytes), { header: true }).data[1];
  assert.deepEqual([name, label, code, index], ["sick-problems.csv", "diverged", "NON_FINITE", "[2, 120, 45]"]);
  await viewer.select("diverged", "Problems");
  await eventually(viewer.readout, "[2, 120, 45] = NaN");
  await viewer.drawn();
  assertNear(await viewer.whereIs(COLOURS.nan), [0.5, 0.5], 0.1);
  await viewer.select("short", "Problems");
  assert.match(await viewer.alert(), /cannot be read[^]*\b8\b[^]*Export the model again/);
});

test("a sound model is said to be so", async (viewer) => {
  await viewer.open("basic.onnx");
  await viewer.tab("Problems");
  await viewer.button("Check the model").click();
  assert.match(await viewer.page.getByRole("tabpanel").getByRole("status").innerText(), /No problems in 5 tensors/);
});

test("a second model gives the comparison, worst first, and a pair shows where its error lies", async (viewer) => {
  const sqnr = 10 * Math.log10((2000 * 2 ** 2) / 3 ** 2);
  await viewer.open("int8.onnx");
  await viewer.tab("Compare");
  await viewer.pick("Choose a second model", "float.onnx");
  await eventually(
    () => viewer.rows("Pairs"),
    [
      ["ruined", `${sqnr.toFixed(1)} dB`, "3", "40 × 50", "", Math.sqrt(9 / 2000).toPrecision(3)],
      ["kept", "identical", "0", "2", "", "0"],
    ],
  );
  await viewer.select("ruined", "Pairs");
  await viewer.drawn();
  assertNear(await viewer.whereIs(COLOURS.largestError), [30.5 / 40, 10.5 / 50]);
  assert.deepEqual(await viewer.pixel(0.1, 0.9), COLOURS.noError);
  await viewer.button(/^Max error/).click();
  await eventually(viewer.readout, "[30, 10] = 3 off a reference of 2");

  const { name, bytes } = await viewer.download("Export the comparison as CSV");
  const [worst, ...others] = Papa.parse(String(bytes), { header: true, skipEmptyLines: true }).data;
  assert.equal(name, "int8-comparison.csv");
  assert.deepEqual([worst.reference, worst.candidate, worst.maxAbsError], ["ruined", "ruined_quantized", "3"]);
  assertNear([Number(worst.sqnrDb)], [sqnr], 1e-4);
  assert.equal(others.find(({ reference }) => reference === "dropped").note, "only in the reference");

  await viewer.choose(/not measured/);
  await eventually(async () => (await viewer.rows("Not measured"))[0], ["dropped", "Only in the reference"]);
});

test("a drop on the comparison is the second model, and the sides can be swapped", async (viewer) => {
  await viewer.open("float.onnx");
  await viewer.tab("Compare");
  await viewer.drop("int8.onnx");
  await eventually(() => viewer.names("Pairs"), ["ruined", "kept"]);
  await viewer.button("Swap").click();
  await viewer.select("ruined_quantized", "Pairs");
  await viewer.drawn();
  await viewer.hover(...(await viewer.whereIs(COLOURS.largestError)));
  await eventually(viewer.readout, "[30, 10] = -3 off a reference of 5");
});

test("the samples show a NaN and a ruined layer", async (viewer) => {
  await viewer.button(/^Find the NaN/).click();
  await eventually(() => viewer.names("Problems"), ["layers.1.weight at [83, 41]"]);
  await viewer.button("onnx-tensors").click();
  await viewer.button(/^What quantization broke/).click();
  await eventually(async () => (await viewer.names("Pairs"))[0], "layers.2.weight");
  await viewer.page.reload();
  await eventually(async () => (await viewer.names("Pairs"))[0], "layers.2.weight");
});
