import assert from "node:assert/strict";
import fs from "node:fs";
import { openModel } from "onnx-tensors";
import { floats, model, node } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { eventually, viewerTests } from "./support.mjs";

const random = new Random("shrink");
const NAMES = ["layer.0.weight", "layer.1.weight"];
const test = viewerTests({
  "layers.onnx": model({
    tensors: [...NAMES.map((name) => floats(name, [128, 128], random.floats(128 * 128))), floats("bias", [2], [1, 2])],
    nodes: NAMES.map((name) => node("MatMul", ["x", name], [`${name}_y`])),
  }),
});

const LIST = "Weights to shrink";
const outcome = (viewer) => viewer.page.locator(".outcome output[aria-busy=false]").innerText();
const dtypesOf = async (bytes) =>
  (await openModel(bytes)).tensors.filter(({ role }) => role === "weight").map(({ dtype }) => dtype);

test("a model is saved at the size that was shown, without its exempt layer, and then compared", async (viewer) => {
  await viewer.open("layers.onnx");
  await viewer.tab("Shrink");
  await viewer.choose("int4");
  await eventually(() => outcome(viewer), /2 weights to int4/);
  await viewer.list(LIST).getByTitle("layer.1.weight").click();
  await eventually(() => outcome(viewer), /1 weight to int4/);
  const rows = await viewer.rows(LIST);
  assert.deepEqual(
    rows.map((cells) => cells[2]),
    ["float32 → int4", "Stays float32", "It is too small to gain."],
  );
  const [, shown] = /Exactly ([\d,]+) bytes/.exec(await outcome(viewer));

  const { name, bytes } = await viewer.download("Save and compare");
  assert.deepEqual([name, bytes.length], ["layers_int4.onnx", Number(shown.replaceAll(",", ""))]);
  assert.deepEqual(await dtypesOf(bytes), ["uint8", "float32", "float32"]);
  await eventually(
    () => viewer.page.locator(".sides").first().innerText(),
    /Reference\s+layers.onnx\s+Candidate\s+layers_\s*int4.onnx/,
  );
});

test("a size is kept to, and one that is too small is answered with the least", async (viewer) => {
  await viewer.open("layers.onnx");
  await viewer.tab("Shrink");
  await viewer.choose("A size");
  await viewer.page.getByLabel("At most").fill("0.001");
  await eventually(() => outcome(viewer), /The least is 2\d\.\d kB/);
  assert.ok(await viewer.button("Save").isDisabled());
  await viewer.page.getByLabel("At most").fill("0.04");
  await eventually(() => outcome(viewer), /2 weights to int8/);
  assert.ok((await viewer.download("Save")).bytes.length <= 40_000);
});

test("the page is one script without the package, and the writer is fetched only for its tab", async (viewer) => {
  const scripts = [];
  viewer.site.intercept = ({ url }) => void (url.endsWith(".js") && scripts.push(url.split("/").at(-1)));
  const text = (name) => fs.readFileSync(new URL(`../../site/${name}`, import.meta.url), "utf8");
  const hasWriter = () => scripts.some((name) => text(name).includes("onnx_tensors_write.wasm"));
  assert.doesNotMatch(text("page.js"), /SIMD128|"\.\/chunk-/);
  await viewer.visit();
  await viewer.open("layers.onnx");
  assert.deepEqual([scripts.includes("page.js"), hasWriter()], [true, false]);
  await viewer.tab("Shrink");
  await eventually(() => outcome(viewer), /int8/);
  assert.ok(hasWriter());
});
