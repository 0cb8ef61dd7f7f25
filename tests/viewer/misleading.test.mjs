// Ways in which a picture or a figure could say what the values do not.
import assert from "node:assert/strict";
import { encodeModel, floats, node, tensor, valueInfo } from "../../demo/onnx.mjs";
import { COLOURS } from "./expected.mjs";
import { modelOf } from "./fixtures.mjs";
import { eventually, PHONE, viewerTests } from "./support.mjs";

const codes = (length) => Int8Array.from({ length }, (_, i) => (i % 200) - 100);
const test = viewerTests({
  "edges.onnx": modelOf(
    floats("gains", [384], (i) => (i === 267 ? 0.145 : 1)),
    floats("long", [100_000], (i) => (i === 70_000 ? 0.145 : 1)),
    floats("two", [2], (i) => i + 2),
    floats("nearly_empty", [300, 300], (i) => (i % 3000 === 0 ? 0.01 : 0)),
    floats("narrow", [20, 20], (i) => 1 + (i % 2) * 2 ** -16),
    floats("unbounded", [4], (i) => [1, 3, Infinity, NaN][i]),
    tensor("close", "int32", [3], Int32Array.of(16777216, 16777217, 16777216)),
    tensor("huge", "int64", [2], BigInt64Array.of(2n ** 60n + 1n, 2n ** 60n)),
    tensor("wide", "float64", [2], Float64Array.of(-1.2345678901234567e-200, 1.2345678901234567e200)),
  ),
  "quantized.onnx": encodeModel({
    initializer: [tensor("codes", "int8", [3, 20, 30], codes(1800)), floats("scale", [], () => 0.5)],
    node: [node("DequantizeLinear", "/unpack", ["codes", "scale"])],
  }),
  "matrices.onnx": encodeModel({
    initializer: ["left", "right"].map((name) => floats(name, [20, 30], (i) => i + name.length)),
    node: ["left", "right"].map((name) => node("MatMul", name, ["x", name])),
  }),
  "nan-scale.onnx": encodeModel({
    initializer: [tensor("codes", "int8", [2, 3], codes(6)), floats("scales", [3], (i) => (i === 1 ? NaN : 0.5))],
    node: [node("DequantizeLinear", "/unpack", ["codes", "scales"])],
  }),
  "unresolved.onnx": encodeModel({
    initializer: [tensor("codes", "int8", [20, 30], codes(600))],
    node: [node("DequantizeLinear", "/unpack", ["codes", "scale"]), node("MatMul", "/m", ["x", "/unpack_output"])],
    input: [valueInfo("scale", []), valueInfo("x", [1, 20])],
  }),
});

/** The stretches across a line of the plot that have the bars' colour, or that lack it, by their middles. */
const stretches = (viewer, down, isPainted) =>
  viewer.canvas.evaluate(
    (canvas, [down, isPainted, bar]) => {
      const { data } = canvas.getContext("2d").getImageData(0, down * canvas.height, canvas.width, 1);
      const columns = [...Array(canvas.width).keys()].filter(
        (x) => [...bar, 255].every((part, channel) => data[4 * x + channel] === part) === isPainted,
      );
      return [...new Set(columns.map((x) => (x / canvas.width).toFixed(1)))];
    },
    [down, isPainted, COLOURS.bar],
  );

const isBlank = (viewer) =>
  viewer.canvas.evaluate((canvas) => {
    const { data } = canvas.getContext("2d").getImageData(0, canvas.height / 2, canvas.width, 1);
    return data.every((part) => part === 0);
  });

test("a low outlier shows in a vector's plot, and the smallest value has a bar", async (viewer) => {
  await viewer.show("edges.onnx", "gains");
  assert.deepEqual(await stretches(viewer, 0.5, false), ["0.7"]);
  await viewer.select("long");
  await viewer.drawn();
  assert.deepEqual(await stretches(viewer, 0.5, true), ["0.7"]);
  await viewer.select("two");
  await viewer.drawn();
  assert.deepEqual([await viewer.pixel(0.4, 0.25), await viewer.pixel(0.3, 0.25)], [COLOURS.bar, [0, 0, 0]]);
});

test("only all is 100%, and clipping never widens a range", async (viewer) => {
  await viewer.show("edges.onnx", "nearly_empty");
  await eventually(async () => (await viewer.figures()).Zeros, "99.967%");
  await viewer.button("Clip outliers").click();
  await viewer.button("Nothing to clip").waitFor();
  await viewer.page.getByRole("img", { name: "Colours from 0 to 0.01" }).waitFor();
});

test("a narrow range gets the digits that tell its ends apart", async (viewer) => {
  await viewer.show("edges.onnx", "narrow");
  await viewer.page.getByRole("img", { name: "Colours from 1 to 1.000015" }).waitFor();
  await viewer.page.getByRole("img", { name: "Histogram from 1 to 1.000015" }).waitFor();
  assert.equal((await viewer.figures()).Mean, "1.000008");
  const ticks = await viewer.page.locator(".colour-bar .ticks span").allTextContents();
  assert.ok(ticks.length > 2 && new Set(ticks).size === ticks.length, String(ticks));
});

test("Min and Max are exact, and lead to their value, where a float cannot tell two apart", async (viewer) => {
  await viewer.show("edges.onnx", "close");
  await viewer.button(/^Max/).click();
  await eventually(viewer.readout, "[1] = 16777217");
  await viewer.select("huge");
  await viewer.button(`Min ${2n ** 60n}: show where`).click();
  await eventually(viewer.readout, `[1] = ${2n ** 60n}`);
  assert.equal((await viewer.figures()).Max, String(2n ** 60n + 1n));
});

test("the statistics say what they leave out", async (viewer) => {
  await viewer.show("edges.onnx", "unbounded");
  await viewer.details.getByText("Min, Max, Mean, Std and the histogram leave out NaN and infinity.").waitFor();
  assert.equal((await viewer.figures()).Max, "3");
});

test("a scale that is NaN is not passed over", async (viewer) => {
  await viewer.show("nan-scale.onnx", "codes");
  await viewer.button("2 values from 0.5 to 0.5, and 1 NaN or infinite").waitFor();
});

test(
  "no number is broken across lines",
  async (viewer) => {
    await viewer.show("edges.onnx", "wide");
    await eventually(async () => (await viewer.figures()).Min, "-1.2345678901234567e-200");
    const heights = await viewer.page.locator(".figures dd").evaluateAll((all) => all.map((dd) => dd.clientHeight));
    assert.ok(Math.max(...heights) < 24, String(heights));
    assert.equal(await viewer.page.evaluate(() => document.documentElement.scrollWidth - innerWidth), 0);
  },
  { viewport: { ...PHONE, width: 320 } },
);

for (const [what, act, readout] of [
  ["real values under Stored", (viewer) => viewer.choose("Stored"), "[0, 1, 2] = -68"],
  ["old slice under the slider", (viewer) => viewer.page.getByRole("slider").fill("2"), "[2, 1, 2] = -34"],
]) {
  test(`a slow reply leaves no ${what}`, async (viewer) => {
    await viewer.show("quantized.onnx", "codes");
    await viewer.jump("0, 1, 2");
    await eventually(viewer.readout, "[0, 1, 2] = -34");
    await viewer.button("Show all").click();
    await viewer.drawn();
    assert.equal(await isBlank(viewer), false);
    const release = await viewer.holdCalls();
    await act(viewer);
    await eventually(() => isBlank(viewer), true);
    assert.doesNotMatch(await viewer.readout(), /-34/);
    assert.equal(await viewer.page.getByRole("img", { name: /^Colours/ }).count(), 0);
    await release();
    await eventually(viewer.readout, readout);
  });
}

for (const [name, tab] of [
  ["Tensors", "Tensors"],
  ["Weights to shrink", "Shrink"],
  ["Pairs", "Compare"],
]) {
  test(`a slow search marks the old rows of "${name}" as busy`, async (viewer) => {
    await viewer.visit({ url: "/models/matrices.onnx", compare: "/models/matrices.onnx" });
    await viewer.tab(tab);
    await eventually(async () => (await viewer.names(name)).sort(), ["left", "right"]);
    const release = await viewer.holdCalls();
    await viewer.search("right");
    await viewer.page.getByRole("grid", { name }).and(viewer.page.locator("[aria-busy=true]")).waitFor();
    if (tab === "Shrink") assert.ok(await viewer.page.getByLabel("Format of all that are listed").isDisabled());
    await release();
    assert.deepEqual(await viewer.names(name), ["right"]);
  });
}

test("codes without real values are called stored codes, with the reason, wherever they show", async (viewer) => {
  await viewer.open("unresolved.onnx");
  assert.match(await viewer.alert(), /1 tensor with stored codes only/);
  await eventually(
    async () => (await viewer.rows("Tensors"))[0],
    ["stored codescodes", "600 B", "20 × 30", "", "int8 codes"],
  );
  await viewer.select("codes");
  assert.match(await viewer.alert(), /stored codes, not real values\s+.*scale/i);
  assert.equal(await viewer.page.getByRole("radio", { name: "Real" }).count(), 0);
  assert.equal((await viewer.download("Tensor as .npy", "Export")).name, "codes-stored.npy");
  await viewer.download(/real values/, "Save .npz");
  assert.match((await viewer.alerts())[0], /1 tensor left out for want of real values/);
});
