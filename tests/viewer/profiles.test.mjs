import assert from "node:assert/strict";
import { floats } from "../../demo/onnx.mjs";
import { assertNear } from "./expected.mjs";
import { modelOf } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const [ROWS, COLUMNS] = [3000, 50];
const sign = (i) => ((i + Math.floor(i / COLUMNS)) % 2 ? 1 : -1);
const LOUD = { [1234 * COLUMNS + 40]: 9, [77 * COLUMNS + 7]: -5, [2999 * COLUMNS + 21]: 3 };
const weight = (valueAt) => modelOf(floats("weight", [ROWS, COLUMNS], valueAt));
const test = viewerTests({
  "loud.onnx": weight((i) => LOUD[i] ?? sign(i)),
  "even.onnx": weight(sign),
  "spoilt.onnx": weight((i) => (i === 7 ? NaN : sign(i))),
  "skewed.onnx": weight((i) => sign(i) * (i % COLUMNS === 10 ? 1.5 : 1.01)),
});

const worst = (viewer) =>
  viewer.page
    .locator(".worst > span")
    .evaluateAll((lists) => lists.map((list) => [...list.children].map((link) => link.textContent)));

test("a tensor has the range of each row and column, and its widest are one click away", async (viewer) => {
  await viewer.show("loud.onnx", "weight");
  await eventually(
    () => worst(viewer),
    [
      ["40", "7", "21"],
      ["1234", "77", "2999"],
    ],
  );
  const strip = viewer.page.getByRole("img", { name: "Range of each row" });
  const { height } = await strip.boundingBox();
  const farthest = await strip.locator("path").evaluate((path) => {
    const bars = [...path.getAttribute("d").matchAll(/M([^ ]+) ([^h]+)h([^v]+)v/g)].map((bar) =>
      bar.slice(1).map(Number),
    );
    return bars.sort((a, b) => b[0] + b[2] - a[0] - a[2])[0][1];
  });
  assertNear([farthest / height], [1234 / ROWS]);
  const columns = viewer.page.getByRole("img", { name: "Range of each column" });
  await columns.hover({ position: { x: (7.5 / COLUMNS) * (await columns.boundingBox()).width, y: 10 } });
  await eventually(viewer.readout, "column 7: -5 to 1");
  await viewer.button("40").click();
  await eventually(viewer.readout, "[1234, 40] = 9");
});

test("a pair has the SQNR of each row and column, and its worst are one click away", async (viewer) => {
  await viewer.visit({ url: "/models/even.onnx", compare: "/models/skewed.onnx", pair: "weight" });
  const text = `10 (${(-20 * Math.log10(0.5)).toFixed(1)} dB)`;
  await eventually(async () => (await worst(viewer))[0]?.[0], text);
  await viewer.page.getByRole("img", { name: "SQNR of each column" }).waitFor();
  await viewer.button(text).click();
  await eventually(viewer.readout, /^\[\d+, 10\] = -?0\.5 /);
  assert.deepEqual(await viewer.alerts(), []);
});

test("a channel that differs by a NaN alone is among the worst", async (viewer) => {
  await viewer.visit({ url: "/models/even.onnx", compare: "/models/spoilt.onnx", pair: "weight" });
  await eventually(() => worst(viewer), [["7 (NaN or ∞ on one side only)"], ["0 (NaN or ∞ on one side only)"]]);
  assert.doesNotMatch(await viewer.page.locator(".profile-scale").innerText(), /dB/);
});
