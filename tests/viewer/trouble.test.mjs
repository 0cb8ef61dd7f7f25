import assert from "node:assert/strict";
import Papa from "papaparse";
import { floats, tensor } from "../../demo/onnx.mjs";
import { assertNear, COLOURS } from "./expected.mjs";
import { basic, modelOf } from "./fixtures.mjs";
import { eventually, PHONE, viewerTests } from "./support.mjs";

const LONG = "model.text_encoder.encoder.layer.11.attention.output.dense.weight";
const test = viewerTests({
  "basic.onnx": basic,
  "long.onnx": modelOf(floats(LONG, [400, 500], (i) => (i === 199_999 ? NaN : 1))),
  "sick.onnx": modelOf(
    floats("large", [2], (i) => 70000 * i),
    floats("diverged", [3, 200, 300], (i) => (i === 2 * 60000 + 120 * 300 + 45 ? NaN : 1)),
    tensor("short", "float32", [5], Float32Array.of(1, 2)),
    floats("sound", [2], () => 1),
  ),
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
  assert.match(await viewer.alert(), /cannot be read[^]*\b8\b[^]*Export the file again/);
});

test("a sound model is said to be so", async (viewer) => {
  await viewer.open("basic.onnx");
  await viewer.tab("Problems");
  await viewer.button("Check the model").click();
  assert.match(await viewer.page.getByRole("tabpanel").getByRole("status").innerText(), /No problems in 5 tensors/);
});

test("the sample shows a NaN", async (viewer) => {
  await viewer.button(/^Find the NaN/).click();
  await eventually(() => viewer.names("Problems"), ["layers.1.weight at [83, 41]"]);
});

for (const viewport of [{ width: 1280, height: 800 }, PHONE]) {
  test(
    `a long name keeps its layer and its end at ${viewport.width} px`,
    async (viewer) => {
      await viewer.open("long.onnx");
      await viewer.tab("Problems");
      await viewer.button("Check the model").click();
      const uncut = await viewer
        .list("Problems")
        .getByTitle(LONG)
        .evaluate(({ children }) =>
          [...children].filter((part) => part.scrollWidth <= part.clientWidth).map((part) => part.textContent),
        );
      assert.deepEqual(uncut, [".11.", "output.dense.weight"]);
    },
    { viewport },
  );
}
