import assert from "node:assert/strict";
import fs from "node:fs";
import { openModel } from "onnx-tensors";
import { external, floats, model, node, port } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { safetensors } from "../support/safetensors.mjs";
import { eventually, viewerTests } from "./support.mjs";

const random = new Random("shrink");
const NAMES = ["layer.0.weight", "layer.1.weight"];
const VALUES = NAMES.map(() => random.floats(128 * 128, -0.2, 0.2));
const SAMPLES = ["a", "b", "c"].map((name) => `${name}.safetensors`);
const DIRECTION = random.floats(128);
const layers = (weights) =>
  model({
    inputs: [port("h0", "float32", ["batch", 128])],
    tensors: [...weights, floats("bias", [128], random.floats(128))],
    nodes: [
      ...NAMES.map((name, i) => node("MatMul", [`h${i}`, name], [`h${i + 1}`])),
      node("Add", ["h2", "bias"], ["sum"]),
      node("Tanh", ["sum"], ["y"]),
    ],
    outputs: [port("y", "float32", ["batch", 128])],
  });
const test = viewerTests({
  "layers.onnx": layers(NAMES.map((name, i) => floats(name, [128, 128], VALUES[i]))),
  "split.onnx": layers(
    NAMES.map((name, i) =>
      external(name, "float32", [128, 128], { location: "split.bin", offset: i << 16, length: 1 << 16 }),
    ),
  ),
  "split.bin": Buffer.concat(VALUES.map(({ buffer }) => Buffer.from(buffer))),
  ...Object.fromEntries(
    SAMPLES.map((name) => {
      // Inputs that vary along one direction alone are what calibration gains most from.
      const values = random.floats(40).reduce((all, size) => [...all, ...DIRECTION.map((value) => size * value)], []);
      return [name, safetensors([["h0", "F32", [40, 128], Float32Array.from(values)]])];
    }),
  ),
  "model.safetensors": safetensors([["w", "F32", [128, 128], VALUES[0]]]),
});

const outcome = (viewer) => viewer.page.locator(".outcome output[aria-busy=false]").innerText();
const summary = (viewer) => viewer.page.locator("[aria-label=Summary][aria-busy=false]").innerText();
const setFormat = (viewer, name, format) => viewer.page.getByLabel(`Format of ${name}`).selectOption(format);

async function shrink(viewer, goal, ...files) {
  await viewer.open(...files);
  await viewer.tab("Shrink");
  await viewer.choose(goal);
}

/** The result gives the name of each file that has been saved since. */
function watchDownloads({ page }) {
  const names = [];
  page.on("download", (download) => names.push(download.suggestedFilename()));
  return () => names;
}

test("a model is saved at the size that was shown, with one layer kept, and then compared", async (viewer) => {
  await shrink(viewer, "int4", "layers.onnx");
  await setFormat(viewer, "layer.1.weight", "keep");
  await eventually(() => summary(viewer), /1 weight to int4.*\n1 weight kept \(65.5 kB\).*\n1 weight left \(512 B\)/);
  assert.match(await viewer.details.innerText(), /transformers.js loads it with dtype: "q4"[^]*They were not measured/);
  const [, shown] = /([\d,]+) bytes/.exec(await outcome(viewer));

  const { name, bytes } = await viewer.download("Save and compare");
  assert.deepEqual([name, bytes.length], ["layers_q4.onnx", Number(shown.replaceAll(",", ""))]);
  const saved = await openModel(bytes);
  assert.deepEqual(
    NAMES.map((name) => saved.tensor(name).quantization?.bits),
    [4, undefined],
  );
  await eventually(viewer.heading, /^Rounded/);
});

test("a weight can be set to any format", async (viewer) => {
  await shrink(viewer, "int8", "layers.onnx");
  await setFormat(viewer, "layer.0.weight", "float16");
  await setFormat(viewer, "layer.1.weight", "int4");
  await eventually(() => summary(viewer), /1 weight to float16.*\n1 weight to int4/);
});

test("the least size that is stated can be had", async (viewer) => {
  await shrink(viewer, "A size", "layers.onnx");
  await viewer.page.getByLabel("At most").fill("0.001");
  await eventually(() => outcome(viewer), /Too small/);
  assert.ok(await viewer.button("Save").isDisabled());
  await viewer.button(/^The least is/).click();
  await eventually(() => outcome(viewer), /\d bytes/);
  const most = 1e6 * Number(await viewer.page.getByLabel("At most").inputValue());
  assert.ok((await viewer.download("Save")).bytes.length <= most);
});

test("nothing is saved when nothing changes, and a double click saves once", async (viewer) => {
  await shrink(viewer, "A size", "layers.onnx");
  await viewer.page.getByLabel("At most").fill("5");
  await eventually(() => outcome(viewer), /No weight changes/);
  assert.ok(await viewer.button("Save").isDisabled());
  await viewer.choose("int8");
  const saved = watchDownloads(viewer);
  await viewer.button("Save").dblclick();
  await eventually(saved, ["layers_int8.onnx"]);
  await viewer.choose("float16");
  await viewer.download("Save");
  assert.deepEqual(saved(), ["layers_int8.onnx", "layers_fp16.onnx"]);
});

test("a result with a side file is saved as two files, which compare as rounded", async (viewer) => {
  await shrink(viewer, "int8", "split.onnx", "split.bin");
  await eventually(() => summary(viewer), /use_external_data_format: 1/);
  const saved = watchDownloads(viewer);
  await viewer.button("Save and compare").click();
  await eventually(saved, ["split_int8.onnx", "split_int8.onnx_data"]);
  await eventually(viewer.heading, /^Rounded/);
  assert.equal((await viewer.figures()).Coverage, "100%");
});

test("samples calibrate the weights, and the outputs are shown before saving", async (viewer) => {
  await shrink(viewer, "int4", "layers.onnx");
  const plain = await viewer.download("Save");
  await viewer.details.getByRole("radio", { name: "Files" }).check();
  await viewer.details.getByLabel("Choose samples").setInputFiles(SAMPLES.map(viewer.site.file));
  await viewer.button("Calibrate and measure").click();
  await viewer.details.getByText("Calibrated on 2 samples, and measured on 1 kept aside.").waitFor();
  // Plain rounding to 4 bits leaves 20 dB.
  const [, db] = /y: ([\d.]+) dB/.exec(await viewer.lines("Outputs"));
  assert.ok(Number(db) > 30, db);
  assert.notDeepEqual((await viewer.download("Save")).bytes, plain.bytes);
});

test("one weight in int4 is calibrated among others in int8, and int8 alone is only measured", async (viewer) => {
  await shrink(viewer, "int8", "layers.onnx");
  await viewer.details.getByRole("radio", { name: "Files" }).check();
  await viewer.details.getByLabel("Choose samples").setInputFiles(SAMPLES.map(viewer.site.file));
  await viewer.button("Calibrate and measure").click();
  await viewer.details.getByText("Measured on 3 samples.").waitFor();
  await setFormat(viewer, "layer.0.weight", "int4");
  await viewer.details.getByText("Calibrated on 2 samples, and measured on 1 kept aside.").waitFor();
});

test("a checkpoint is said to be one, with nothing to try again", async (viewer) => {
  await viewer.open("model.safetensors");
  await viewer.tab("Shrink");
  await viewer.page.getByText("Only an ONNX model can be shrunk").waitFor();
  assert.equal(await viewer.button("Try again").count(), 0);
});

test("the page is one script without the package, and the writer is fetched only for its tab", async (viewer) => {
  const scripts = [];
  viewer.site.intercept = ({ url }) => void (url.endsWith(".js") && scripts.push(url.replace("/deep/viewer/", "")));
  const text = (name) => fs.readFileSync(new URL(`../../site/${name}`, import.meta.url), "utf8");
  const hasWriter = () => scripts.some((name) => text(name).includes("onnx_tensors_write.wasm"));
  assert.doesNotMatch(text("page.js"), /SIMD128|"\.\/chunk-/);
  await viewer.visit();
  await viewer.open("layers.onnx");
  assert.deepEqual([scripts.includes("page.js"), hasWriter()], [true, false]);
  await viewer.tab("Shrink");
  await eventually(() => outcome(viewer), /\d bytes/);
  assert.ok(hasWriter());
});
