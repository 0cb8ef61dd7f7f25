// What comes late neither undoes what the user has done since, nor moves the page.
import assert from "node:assert/strict";
import { external, floats } from "../../demo/onnx.mjs";
import { basic, modelOf } from "./fixtures.mjs";
import { eventually, PHONE, viewerTests } from "./support.mjs";

const NOTABLE = { [30 * 200 + 40]: 9, [150 * 200 + 170]: -5 };
const test = viewerTests({
  "basic.onnx": basic,
  "weights.onnx": modelOf(
    floats("loud", [300, 200], (i) => NOTABLE[i] ?? 0),
    floats("sick", [300, 200], (i) => [NaN, Infinity, -1.2345678e-5, 7.654321e15][i] ?? 0),
  ),
  "split.onnx": modelOf(external("outside", [2], "absent.data")),
});

for (const [action, act, readout] of [
  ["Min", (viewer) => viewer.button(/^Min/).click(), "[150, 170] = -5"],
  ["a typed index", (viewer) => viewer.jump("1, 2"), "[1, 2] = 0"],
  ["an arrow key", (viewer) => viewer.canvas.press("ArrowDown"), "[0, 0] = 0"],
  ["zooming", (viewer) => viewer.button("Zoom in").click(), /^Point at a value/],
]) {
  test(`a channel's late answer does not undo ${action}`, async (viewer) => {
    await viewer.show("weights.onnx", "loud");
    const release = await viewer.holdCalls("locate");
    await viewer.button("40").click();
    await act(viewer);
    await release();
    await viewer.drawn();
    await eventually(viewer.readout, readout);
  });
}

test("a search or a read that fails says so", async (viewer) => {
  await viewer.show("weights.onnx", "loud");
  for (const method of ["locate", "probe", "arrange"]) await viewer.breakCalls(method);
  await viewer.button("40").click();
  await eventually(viewer.alert, /Could not search the tensor/);
  await viewer.hover(0.5, 0.5);
  await eventually(viewer.readout, /^Could not read the value/);
  await viewer.search("loud");
  await viewer.page.getByText("Could not get the list").waitFor();
});

test("a second model that opens late leaves the user where they have gone", async (viewer) => {
  await viewer.open("weights.onnx");
  await viewer.tab("Compare");
  const release = await viewer.holdCalls("open");
  await viewer.pick("Choose a second model", "basic.onnx");
  await viewer.tab("Tensors");
  await viewer.select("loud");
  await release();
  await viewer.details.getByText("in weights.onnx").waitFor();
  assert.equal(await viewer.heading(), "loud");
});

test("a link's second model that opens late does not replace a model that was opened since", async (viewer) => {
  const release = viewer.hold(({ url }) => url === "/models/split.onnx");
  await viewer.visit({ url: "/models/weights.onnx", compare: "/models/split.onnx" });
  await viewer.page.getByRole("progressbar", { name: "Opening split.onnx" }).waitFor();
  await viewer.open("basic.onnx");
  release();
  await eventually(viewer.heading, "basic.onnx");
  await viewer.page.goBack();
  await eventually(() => viewer.query().compare, "/models/split.onnx");
});

test("after a double click the readout names the framed value, though the hand trembles", async (viewer) => {
  await viewer.show("weights.onnx", "loud");
  const { x, y, width, height } = await viewer.canvas.boundingBox();
  const point = [x + (40.5 / 200) * width, y + (30.5 / 300) * height];
  await viewer.page.mouse.dblclick(...point);
  await viewer.page.locator("canvas.zoomed[aria-busy=false]").waitFor();
  await viewer.page.mouse.move(point[0] + 2, point[1]);
  await viewer.drawn();
  assert.equal(await viewer.readout(), "[30, 40] = 9");
  await viewer.page.mouse.move(point[0] + 40, point[1]);
  await eventually(viewer.readout, /= 0$/);
});

for (const viewport of [{ width: 1280, height: 800 }, { width: 1000, height: 800 }, PHONE]) {
  test(
    `statistics and notes move nothing at ${viewport.width} px`,
    async (viewer) => {
      await viewer.open("weights.onnx");
      let release = await viewer.holdCalls("statistics");
      await viewer.select("sick");
      await viewer.page.locator("canvas[aria-busy=false]").waitFor();
      const canvas = await viewer.canvas.boundingBox();
      await release();
      await viewer.button("Next float16 overflow").waitFor();
      await viewer.drawn();
      assert.deepEqual(await viewer.canvas.boundingBox(), canvas);

      release = await viewer.holdCalls("sideFileProblems");
      await viewer.pick("Choose files", "split.onnx");
      const row = viewer.list("Tensors").getByTitle("outside");
      const before = await row.boundingBox();
      await release();
      await eventually(viewer.alert, /needs 1 side file/);
      assert.deepEqual(await row.boundingBox(), before);
    },
    { viewport },
  );
}
