import assert from "node:assert/strict";
import proto from "onnx-proto";
import { external, floats } from "../../scripts/site-onnx.mjs";
import { basic, BASIC_NAMES, modelOf } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const side = (...values) => new Uint8Array(Float32Array.from(values).buffer);
const test = viewerTests({
  "basic.onnx": basic,
  "cut.onnx": basic.subarray(0, 1000),
  "pointer.onnx": "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n",
  "twins.onnx": modelOf(
    floats("same", [], () => 1),
    floats("same", [], () => 2),
  ),
  "input_0.pb": proto.onnx.TensorProto.encode(floats("lone", [2], (i) => i + 5)).finish(),
  "split.onnx": modelOf(external("outside", [3], "split.data")),
  "split.data": side(1, 2, 3),
  "folder/model.onnx": modelOf(external("first", [2], "a/weights"), external("second", [2], "b/weights")),
  "folder/model_small.onnx": modelOf(floats("first", [2], () => 10)),
  "folder/a/weights": side(10, 11),
  "folder/b/weights": side(20, 21),
});

async function assertRange(viewer, name, min, max) {
  await viewer.select(name);
  await eventually(async () => Object.values(await viewer.figures()).slice(0, 2), [min, max]);
}

/** Holds back the replies that `isHeld` picks. `dropped` settles when the browser gives one up. */
function stall(site, isHeld) {
  return new Promise((arrived) => {
    site.intercept = (request, response) => {
      if (!isHeld(request)) return undefined;
      const dropped = new Promise((resolve) => response.once("close", resolve));
      arrived({ dropped });
      return dropped;
    };
  });
}

test("the first screen says what the page does and that files stay on the device", async (viewer) => {
  assert.match(
    await viewer.page.locator("main").innerText(),
    /numbers inside an ONNX model[^]*Files stay on your device/,
  );
  await viewer.open("basic.onnx");
  await eventually(viewer.names, BASIC_NAMES);
  assert.equal(new URL(viewer.page.url()).search, "");
});

test("a model and its side file are dropped together, and then a lone tensor", async (viewer) => {
  await viewer.drop("split.data", "split.onnx");
  await assertRange(viewer, "outside", "1", "3");
  await viewer.drop("input_0.pb");
  await assertRange(viewer, "lone", "5", "6");
});

for (const [how, give] of Object.entries({
  dropped: (viewer) => viewer.drop("folder"),
  chosen: (viewer) => viewer.pick("Choose a folder", "folder"),
})) {
  test(`a ${how} folder tells side files of one name apart, and offers its other models`, async (viewer) => {
    await give(viewer);
    await assertRange(viewer, "first", "10", "11");
    await assertRange(viewer, "second", "20", "21");
    await viewer.page.getByLabel("Model", { exact: true }).selectOption("folder/model_small.onnx");
    await eventually(viewer.names, ["first"]);
  });
}

for (const [how, give] of Object.entries({
  dropped: (viewer) => viewer.drop("split.data"),
  chosen: (viewer) => viewer.pick("Add side files", "split.data"),
})) {
  test(`a missing side file is named, and can be ${how} later`, async (viewer) => {
    await viewer.open("split.onnx");
    await eventually(viewer.alert, /needs 1 side file\s+split\.data/);
    await viewer.select("outside");
    await viewer.details.getByText("Could not read split.data").waitFor();
    await give(viewer);
    await eventually(async () => (await viewer.figures()).Mean, "2");
    await eventually(() => viewer.page.getByRole("alert").count(), 0);
  });
}

test("a URL opens with its side file, and the address then shares the selected tensor", async (viewer) => {
  const url = `${viewer.site.url}models/split.onnx`;
  await viewer.page.getByLabel("URL of a model").fill(url);
  await viewer.button("Open").click();
  await viewer.select("outside");
  assert.deepEqual(Object.fromEntries(new URL(viewer.page.url()).searchParams), { url, tensor: "outside" });
  await viewer.page.reload();
  await eventually(async () => (await viewer.figures()).Max, "3");
});

test("the address tells apart tensors of one name", async (viewer) => {
  await viewer.visit({ url: "/models/twins.onnx" });
  await viewer.list("Tensors").getByTitle("same").last().click();
  await eventually(() => viewer.page.url(), /tensor=same&id=1$/);
  await viewer.page.reload();
  assert.equal(await viewer.page.getByLabel("Value", { exact: true }).innerText(), "2");
});

test("what cannot be opened shows its cause and remedy, and the page carries on", async (viewer) => {
  await viewer.visit({ url: "/models/absent.onnx" });
  await eventually(viewer.alert, /Could not open absent\.onnx[^]*404/);
  await viewer.pick("Choose files", "pointer.onnx");
  await eventually(viewer.alert, /Could not open pointer\.onnx[^]*Git LFS[^]*opens ONNX models/);
  await viewer.open("basic.onnx");
  assert.equal(await viewer.page.getByRole("alert").count(), 0);
  await viewer.pick("Open", "cut.onnx");
  await eventually(viewer.alert, /Could not open cut\.onnx[^]*Download or copy the file again/);
  await assertRange(viewer, "bias", "-2", "8");
});

test("slow opening shows progress and can be cancelled", async (viewer) => {
  const held = stall(viewer.site, ({ url }) => url.startsWith("/models/"));
  await viewer.visit({ url: "/models/basic.onnx" });
  await viewer.page.getByRole("progressbar", { name: "Opening basic.onnx" }).waitFor();
  const { dropped } = await held;
  await viewer.button("Cancel").click();
  await dropped;
  await eventually(() => viewer.page.locator("progress, [role=alert], [role=tablist]").count(), 0);
});

test("a newer selection cancels the older one", async (viewer) => {
  await viewer.visit({ url: "/models/folder/model.onnx" });
  const held = stall(viewer.site, ({ url }) => url.endsWith("a/weights"));
  await viewer.select("first");
  await held;
  await viewer.page.getByRole("progressbar", { name: "Computing statistics" }).waitFor();
  await assertRange(viewer, "second", "20", "21");
  await eventually(() => viewer.page.getByRole("progressbar").count(), 0);
});

test("cancelled work can be tried again", async (viewer) => {
  await viewer.visit({ url: "/models/split.onnx" });
  let release;
  const released = new Promise((resolve) => (release = resolve));
  viewer.site.intercept = ({ url }) => url.endsWith("split.data") && released;
  await viewer.select("outside");
  await viewer.page.getByRole("group", { name: "Computing statistics" }).getByRole("button").click();
  await viewer.details.getByText("Cancelled before getting the statistics").waitFor();
  release();
  await viewer.button("Try again").click();
  await eventually(async () => (await viewer.figures()).Max, "3");
});
