import assert from "node:assert/strict";
import axe from "axe-core";
import { eventually, PHONE, viewerTests } from "./support.mjs";

const test = viewerTests({ "junk.onnx": "<!doctype html><html></html>" });

async function audit({ page }, view) {
  await eventually(() => page.locator("[aria-busy=true], .waiting").count(), 0);
  const { violations } = await page.evaluate(() => globalThis.axe.run({ resultTypes: ["violations"] }));
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  assert.deepEqual(
    serious.map(({ id, nodes }) => `${view}: ${id} at ${nodes[0].html}`),
    [],
  );
  assert.equal(
    await page.evaluate(() => document.documentElement.scrollWidth - innerWidth),
    0,
    `${view} is wider than the screen`,
  );
}

for (const [name, options] of Object.entries({
  "light, on a desktop": { colorScheme: "light" },
  "dark, on a small phone": { colorScheme: "dark", viewport: { ...PHONE, width: 320 } },
})) {
  test(
    `every view fits the screen and has no serious finding of axe-core: ${name}`,
    async (viewer) => {
      await viewer.page.evaluate(axe.source);
      await viewer.pick("Choose files", "junk.onnx");
      await viewer.alert();
      await audit(viewer, "the first screen");
      await viewer.button(/^A tour/).click();
      await viewer.page.getByRole("tablist").waitFor();
      await audit(viewer, "the overview");
      assert.ok((await viewer.page.locator("header").boundingBox()).height < 56, "The header takes one line");
      await viewer.page.locator("summary", { hasText: "Open" }).click();
      await audit(viewer, "the header's Open");
      await viewer.page.keyboard.press("Escape");
      for (const [tensor, view] of [
        ["conv.filters"],
        ["projection_quantized", "Values"],
        ["adjacency", "Entries"],
        ["vocabulary"],
      ]) {
        await viewer.search(tensor);
        await viewer.select(tensor);
        if (view) await viewer.choose(view);
        await audit(viewer, tensor);
        await viewer.button("Back to the model").click();
      }
      await viewer.tab("Problems");
      await viewer.button("Check the model").click();
      await viewer.select("diverged", "Problems");
      await audit(viewer, "the problems");
      await viewer.button("onnx-tensors").click();
      await viewer.button(/^What quantization broke/).click();
      await viewer.select("layers.2.weight", "Pairs");
      await audit(viewer, "the comparison");
      await viewer.button("Back to the model").click();
      await viewer.tab("Run");
      await viewer.button("Run both").click();
      await viewer.list("Activations").waitFor();
      await audit(viewer, "a run");
      await viewer.tab("Shrink");
      await viewer.page.getByRole("region", { name: "Summary" }).waitFor();
      await audit(viewer, "shrinking");
    },
    options,
  );
}

test(
  "the theme follows the system until it is chosen, and the choice lasts",
  async (viewer) => {
    const background = () => viewer.page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    assert.equal(await background(), "rgb(15, 18, 24)");
    await viewer.button("Use the light theme").click();
    await viewer.page.reload();
    assert.equal(await background(), "rgb(245, 246, 249)");
  },
  { colorScheme: "dark" },
);

test("the keyboard alone finds the NaN, moves about the heatmap and exports", async (viewer) => {
  const { keyboard } = viewer.page;
  async function tabTo(target) {
    await target.waitFor();
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      assert.ok(presses < 40, `Tab never reaches ${target}`);
      await keyboard.press("Tab");
    }
  }
  await tabTo(viewer.button(/^Find the NaN/));
  await keyboard.press("Enter");
  await tabTo(viewer.list("Problems"));
  await keyboard.press("Enter");
  await eventually(viewer.readout, "[83, 41] = NaN");
  await tabTo(viewer.canvas);
  await keyboard.press("ArrowRight");
  await eventually(viewer.readout, /^\[83, 42\] = -?0\.\d+$/);
  await keyboard.press("0");
  await tabTo(viewer.page.getByRole("tab", { name: "Problems" }));
  await keyboard.press("ArrowLeft");
  await viewer.list("Tensors").waitFor();
  await tabTo(viewer.page.locator("summary", { hasText: "Export" }));
  await keyboard.press("Enter");
  await tabTo(viewer.button(/^Visible slice as CSV/));
  const [download] = await Promise.all([viewer.page.waitForEvent("download"), keyboard.press("Enter")]);
  assert.equal(download.suggestedFilename(), "layers.1.weight_0-128_0-128.csv");
});

test(
  "the whole heatmap and its readout are in view on a small laptop",
  async (viewer) => {
    await viewer.visit({ url: "samples/tour.onnx", tensor: "projection_quantized" });
    await viewer.drawn();
    const [canvas, readout] = await Promise.all(
      [viewer.canvas, viewer.page.locator(".readout")].map((part) => part.boundingBox()),
    );
    assert.ok(canvas.y + canvas.height < readout.y && readout.y + readout.height <= 625);
  },
  { viewport: { width: 1366, height: 625 } },
);
