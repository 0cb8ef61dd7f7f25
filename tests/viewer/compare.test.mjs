import assert from "node:assert/strict";
import Papa from "papaparse";
import { encodeModel, external, floats, node, tensor } from "../../demo/onnx.mjs";
import { checkpoint, exported, permuted, weightMaker } from "../support/copies.mjs";
import { startHub } from "../support/hub.mjs";
import { Random } from "../support/random.mjs";
import { assertNear, COLOURS } from "./expected.mjs";
import { count, modelOf, side } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const WRONG = 30 * 50 + 10;
const float = (...more) =>
  encodeModel({
    initializer: [floats("kept", [2], () => 1), floats("ruined", [40, 50], () => 2), ...more],
    node: [node("MatMul", "/layer", ["x", "ruined"]), node("MatMul", "/head", ["h", "head"])],
  });
const int8 = (...more) =>
  encodeModel({
    initializer: [
      floats("kept", [2], () => 1),
      tensor(
        "ruined_quantized",
        "int8",
        [40, 50],
        Int8Array.from({ length: 2000 }, (_, i) => (i === WRONG ? 10 : 4)),
      ),
      floats("ruined_scale", [], () => 0.5),
      ...more,
    ],
    node: [
      node("DequantizeLinear", "/unpack", ["ruined_quantized", "ruined_scale"]),
      node("MatMul", "/layer", ["x", "/unpack_output"]),
      node("MatMul", "/head", ["h", "head"]),
    ],
  });
/** In the file's order, layer 10 comes before layer 2. Each layer has twice the error of the one before. */
const deep = (error) =>
  modelOf(
    ...count(12)
      .sort()
      .map((layer) => floats(`layers.${layer}.weight`, [8], (i) => (1 + i + layer) * (1 + error * 2 ** layer))),
  );

const weight = weightMaker(new Random("viewer"));
const [query, value, square, kernel, gain] = [
  weight(24, 16),
  weight(24, 16),
  weight(16, 16),
  weight(16, 4, 3),
  weight(16),
];
const filled = (number) => ({ shape: [16], values: new Float32Array(16).fill(number) });

const test = viewerTests({
  "layers.safetensors": checkpoint({
    "query.weight": query,
    "value.weight": value,
    "out.weight": square,
    "out.bias": gain,
  }),
  "wrong.onnx": exported(
    ["query", "MatMul", permuted(value)],
    ["value", "MatMul", permuted(query)],
    ["out", "MatMul", square],
  ),
  "norm.safetensors": checkpoint({
    "conv.weight": kernel,
    "bn.weight": filled(4),
    "bn.bias": gain,
    "bn.running_mean": filled(0),
    "bn.running_var": filled(4),
  }),
  "folded.onnx": exported([
    "conv",
    "Conv",
    { ...kernel, values: kernel.values.map((each, i) => (4 * each) / Math.sqrt(4 + 1e-5) + Number(i === 41)) },
    gain,
  ]),
  "float.onnx": float(floats("dropped", [3], () => 7)),
  "int8.onnx": int8(),
  "wide.onnx": float(floats("head", [10, 300], (i) => Math.sin(i))),
  "narrow.onnx": int8(floats("head", [10, 7], (i) => Math.cos(i))),
  "pruned.onnx": int8(
    floats("extra", [3000], () => 1),
    tensor("more", "int8", [9000], new Int8Array(9000)),
  ),
  "runs/fp32/onnx/model.onnx": float(),
  "runs/int8/onnx/model.onnx": int8(),
  "deep.onnx": deep(0),
  "deep-noisy.onnx": deep(1e-4),
  "stacks.onnx": modelOf(
    ...[
      ...["cnn.0", "cnn.1", "lstm.0"].map((module) => `encoder.${module}`),
      ...count(6).map((n) => `decoder.blocks.${n >> 1}.${"ab"[n % 2]}`),
      "head",
    ].map((module, at) => floats(`${module}.weight`, [4], (i) => i + 4 * at)),
  ),
  "split.onnx": modelOf(external("kept", [2], "split.data")),
  "whole.onnx": modelOf(floats("kept", [2], () => 1)),
  "split.data": side(1, 1),
});

const sides = (viewer) => viewer.page.locator(".panel .sides .shortened").allTextContents();

async function compare(viewer, first, second) {
  await viewer.open(first);
  await viewer.tab("Compare");
  await viewer.pick("Choose a second model", second);
}

test("a comparison leads with its verdict, and a pair shows where its error lies", async (viewer) => {
  const sqnr = 10 * Math.log10((2000 * 2 ** 2) / 3 ** 2);
  await compare(viewer, "int8.onnx", "float.onnx");
  await eventually(viewer.figures, {
    Coverage: "99.9%",
    "Identical weights": "1 of 2",
    "Reference size": "8.0 kB",
    "Candidate size": "2.0 kB",
  });
  assert.match(
    await viewer.details.innerText(),
    new RegExp(`^Rounded[^]*1 of 2 weights changed: ${sqnr.toFixed(1)} dB in ruined`),
  );
  const rows = await viewer.rows("Pairs");
  assert.deepEqual(rows[0].toSpliced(2, 1), ["ruined", `${sqnr.toFixed(1)} dB`, "3", ""]);
  assert.match(rows[0][2], /^by (name|place in the graph)$/);
  assert.deepEqual(rows[1], ["kept", "identical", "by name", "0", ""]);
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
  assert.equal(others.find(({ reference }) => reference === "dropped").note, "Only in the reference");

  await viewer.choose(/^Not measured/);
  await eventually(() => viewer.rows("Not measured"), [["dropped", "Only in the reference"]]);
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

test("the reference is the one with more bits per weight, even if it is the smaller", async (viewer) => {
  await compare(viewer, "pruned.onnx", "float.onnx");
  await eventually(() => sides(viewer), ["float.onnx", "pruned.onnx"]);
});

test("a changed shape and low coverage are reasons", async (viewer) => {
  await compare(viewer, "wide.onnx", "narrow.onnx");
  await eventually(
    () => viewer.lines("Reasons"),
    /"head" has the shape \[10, 7\], and the reference's has \[10, 300\].*Only 40.0% of/,
  );
});

test("weights that are lost, misplaced or turned come first, and each reason leads to its tensor", async (viewer) => {
  await compare(viewer, "wrong.onnx", "layers.safetensors");
  await eventually(viewer.heading, /^Different/);
  const [first, ...others] = await viewer.names("Pairs");
  assert.deepEqual(
    [first, ...others.sort()],
    ["lostout.bias", "misplacedquery.weight", "misplacedvalue.weight", "turnedout.weight"],
  );
  await viewer.button(/^In the place of "query.weight"/).click();
  await eventually(viewer.heading, "query.weight");
  await viewer.tab("Compare");
  await viewer.button(/^"out.bias" is lost/).click();
  await eventually(viewer.heading, "out.bias");
});

test("the error of a folded layer is that after folding", async (viewer) => {
  await compare(viewer, "norm.safetensors", "folded.onnx");
  await viewer.select("conv.weight", "Pairs");
  await viewer.button(/^Max error/).click();
  await eventually(viewer.readout, "[3, 1, 2] = 1");
});

test("a second model comes from behind a mock of the Hub", async (viewer, t) => {
  const { url, hub, cdn } = await startHub(t, { "model.onnx": int8() });
  viewer.site.mocks = [hub.url, cdn.url];
  await viewer.open("float.onnx");
  await viewer.tab("Compare");
  await viewer.page.getByLabel("URL of a second model").fill(`${url}model.onnx`);
  await viewer.page.keyboard.press("Enter");
  await eventually(() => viewer.names("Pairs"), ["ruined", "kept"]);
  assert.match(await viewer.heading(), /^Rounded/);
});

test("two files called model.onnx are told apart", async (viewer) => {
  await viewer.visit({ url: "/models/runs/int8/onnx/model.onnx", compare: "/models/runs/fp32/onnx/model.onnx" });
  await eventually(() => sides(viewer), ["fp32/…/model.onnx", "int8/…/model.onnx"]);
  await viewer.visit();
  await compare(viewer, "runs/int8/onnx/model.onnx", "runs/fp32/onnx/model.onnx");
  await eventually(() => sides(viewer), ["model.onnx (second)", "model.onnx (first)"]);
});

test("the chart goes through the layers in order and leads to a pair, and the list has search", async (viewer) => {
  await compare(viewer, "deep.onnx", "deep-noisy.onnx");
  const dots = viewer.page.locator(".depth circle");
  await dots.first().waitFor();
  const drawn = await dots.evaluateAll((all) =>
    all.map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value, dot.textContent]),
  );
  drawn.sort(([a], [b]) => a - b);
  assert.deepEqual(
    drawn.map(([, , text]) => text),
    count(12).map((layer) => `layers.${layer}.weight: ${(-20 * Math.log10(1e-4 * 2 ** layer)).toFixed(1)} dB`),
  );
  assert.ok(drawn.every(([, y], at) => at === 0 || y > drawn[at - 1][1]));
  await dots.filter({ hasText: "layers.7." }).click();
  await eventually(viewer.heading, "layers.7.weight");
  await viewer.search("layer 1");
  await eventually(() => viewer.names("Pairs"), ["differentlayers.1.weight"]);
  await viewer.page.keyboard.press("Enter");
  await eventually(viewer.heading, "layers.1.weight");
});

test("a missing side file is the comparison's one complaint, until it comes", async (viewer) => {
  const alertsSeen = await viewer.watchAlerts();
  await compare(viewer, "whole.onnx", "split.onnx");
  await viewer.details.getByText("waiting for the side files").waitFor();
  await eventually(async () => (await viewer.alerts()).length, 1);
  assert.doesNotMatch(await viewer.page.locator("main").innerText(), /could be measured/);
  await viewer.drop("split.data");
  await eventually(viewer.heading, /^Identical/);
  assert.deepEqual(await alertsSeen(), ["split.onnx needs 1 side file"]);
});

test("the sample shows a ruined layer", async (viewer) => {
  await viewer.button(/^What quantization broke/).click();
  await eventually(async () => (await viewer.names("Pairs"))[0], "layers.2.weight");
});

test("the chart names what its numbers count, and has no decibels where all is identical", async (viewer) => {
  await compare(viewer, "stacks.onnx", "stacks.onnx");
  await eventually(
    () => viewer.page.locator(".depth text").allTextContents(),
    ["encoder", "blocks.0", "blocks.1", "blocks.2", "head", "identical"],
  );
});
