import assert from "node:assert/strict";
import { floats } from "../../demo/onnx.mjs";
import { basic, modelOf } from "./fixtures.mjs";
import { eventually, PHONE, viewerTests } from "./support.mjs";

const test = viewerTests({ "basic.onnx": basic, "other.onnx": modelOf(floats("only", [2], () => 1)) });
const SAMPLES = { url: "samples/quantized.onnx", compare: "samples/float.onnx" };

test("Back and Forward go through tensors, models and the first screen, also for files", async (viewer) => {
  const { page } = viewer;
  await viewer.open("basic.onnx");
  await viewer.select("bias");
  await viewer.select("codes");
  await viewer.select("codes");
  await viewer.drop("other.onnx");
  await eventually(viewer.heading, "other.onnx");
  for (const heading of ["codes", "bias", "basic.onnx"]) {
    await page.goBack();
    await eventually(viewer.heading, heading);
  }
  await page.goBack();
  await page.getByText("Files stay on your device").waitFor();
  await page.goForward();
  await page.goForward();
  await eventually(async () => (await viewer.figures()).Max, "8");
});

test("the address keeps the pair and Swap, and Back returns to the pair before", async (viewer) => {
  const reference = () => viewer.page.locator(".panel .sides dd").first().textContent();
  await viewer.visit(SAMPLES);
  await viewer.select("layers.2.weight", "Pairs");
  await viewer.select("layers.0.weight", "Pairs");
  await viewer.page.goBack();
  await eventually(viewer.heading, "layers.2.weight");
  assert.deepEqual(viewer.query(), { ...SAMPLES, pair: "layers.2.weight", partner: "layers.2.weight_quantized" });
  assert.match(await reference(), /^float\.onnx/);
  await viewer.button("Swap").click();
  await viewer.select("layers.1.bias", "Pairs");
  await viewer.page.reload();
  await eventually(viewer.heading, "layers.1.bias");
  assert.match(await reference(), /^quantized\.onnx/);
  await viewer.page.goBack();
  await viewer.page.goBack();
  await eventually(viewer.heading, "layers.2.weight");
  assert.match(await reference(), /^float\.onnx/);
});

test("the address keeps a tensor of the second model", async (viewer) => {
  await viewer.visit({ ...SAMPLES, pair: "layers.2.weight" });
  await viewer.details.getByTitle("Open this tensor").first().click();
  await eventually(viewer.query, { ...SAMPLES, tensor: "layers.2.weight", of: "compare" });
  await viewer.page.reload();
  await eventually(async () => (await viewer.figures()).Max, "12");
});

test("a link to an unknown tensor says so, and shows the model", async (viewer) => {
  await viewer.visit({ url: "/models/basic.onnx", tensor: "gone" });
  await eventually(viewer.alert, /basic\.onnx has no tensor called gone/);
  assert.equal(await viewer.heading(), "basic.onnx");
});

test(
  "on a phone a link lands on its tensor",
  async (viewer) => {
    await viewer.visit({ url: "/models/basic.onnx", tensor: "onnx::MatMul_7" });
    await viewer.drawn();
    const { y } = await viewer.details.getByRole("heading", { name: "attention.weight" }).boundingBox();
    assert.ok(y > 0 && y < 100, `It is at ${y}`);
  },
  { viewport: PHONE },
);

test("a reload says that a model from disk is gone, and Back skips what was done in it", async (viewer) => {
  const { page } = viewer;
  await viewer.visit({ url: "/models/other.onnx" });
  await viewer.button("onnx-tensors").click();
  await viewer.open("basic.onnx");
  for (const name of ["bias", "codes", "zero"]) await viewer.select(name);
  await page.reload();
  await eventually(viewer.alert, /^basic\.onnx is no longer open[^]*Choose or drop it again/);
  await eventually(() => page.evaluate(() => history.state.position), 1);
  assert.match(await viewer.alert(), /no longer open/);
  await page.goBack();
  await eventually(viewer.heading, "other.onnx");
});
