import assert from "node:assert/strict";
import { external } from "../../scripts/site-onnx.mjs";
import { count, modelOf, POINTER, side } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const split = modelOf(...count(30).map((n) => external(`w${n}`, [2], "model.data", 8 * n)));
const data = side(...count(60));
const test = viewerTests({
  "model.onnx": split,
  "model.data": data,
  "model.onnx_data": data,
  "cut/model.data": data.subarray(0, 100),
  "pointer/model.data": POINTER,
  "alone/model.onnx": split,
  "pair/a/model.onnx": split,
  "pair/bb/model.onnx": split,
  "pair/bb/model.data": side(...count(60).map((n) => -n)),
});

/** A note moves the page as it comes or goes, so these tests wait for that before they click. */
async function assertAttached(viewer) {
  await eventually(viewer.alerts, []);
  await viewer.select("w1");
  await eventually(async () => (await viewer.figures()).Mean, "2.5");
  await eventually(viewer.alerts, []);
}

async function assertSaidOnce(viewer, pattern) {
  await eventually(async () => (await viewer.alerts()).join("\n"), pattern);
  assert.equal((await viewer.alerts()).length, 1);
  assert.doesNotMatch(await viewer.alert(), /externalData|in code|header|CORS/i);
}

for (const [how, give] of Object.entries({
  dropped: (viewer) => viewer.drop("model.data"),
  "given through its note": (viewer) => viewer.pick("Add side files", "model.data"),
  "given through Open": (viewer) => viewer.pick("Choose files", "model.data"),
})) {
  test(`a missing side file is named once, and can be ${how} later`, async (viewer) => {
    await viewer.open("model.onnx");
    await eventually(viewer.alert, /needs 1 side file/);
    await viewer.select("w1");
    await viewer.details.getByText("Waiting for model.data").waitFor();
    await assertSaidOnce(viewer, /needs 1 side file\s+model\.data: It did not come with the model\. Drop it/);
    await give(viewer);
    await assertAttached(viewer);
  });
}

test("a side file that is dropped before its model is attached, to that model alone", async (viewer) => {
  await viewer.drop("model.data");
  await eventually(viewer.alert, /kept until you open or drop their model/);
  await viewer.drop("model.onnx");
  await assertAttached(viewer);
  await viewer.drop("alone/model.onnx");
  await assertSaidOnce(viewer, /needs 1 side file/);
  await viewer.page.goBack();
  await assertAttached(viewer);
});

for (const [file, reason] of Object.entries({
  "model.onnx_data": /You gave model\.onnx_data, but the name must be[^]*Rename it/,
  "cut/model.data": /model\.data: It is cut off[^]*Download or copy the file again/,
  "pointer/model.data": /model\.data: It is a Git LFS pointer[^]*git lfs pull/,
})) {
  test(`${file} is refused with its reason and remedy, until the right file comes`, async (viewer) => {
    await viewer.open("model.onnx", file);
    await assertSaidOnce(viewer, reason);
    await viewer.drop("model.data");
    await assertAttached(viewer);
  });
}

test("a server that is down is one problem, not one for each tensor, and can be tried again", async (viewer) => {
  viewer.site.intercept = ({ url, socket }) => url.endsWith(".data") && new Promise(() => socket.destroy());
  await viewer.visit({ url: "/models/model.onnx", tab: "problems" });
  await assertSaidOnce(viewer, /model\.data: The server does not answer/);
  await viewer.button("Check the model").click();
  await viewer.page.getByText("Waiting for model.data").waitFor();
  await assertSaidOnce(viewer, /does not answer/);
  viewer.site.intercept = undefined;
  await viewer.button("Try again").first().click();
  await viewer.page.getByText("No problems in 30 tensors").waitFor();
  await eventually(viewer.alerts, []);
});

test("a side file that the server lacks is said to be so", async (viewer) => {
  await viewer.visit({ url: "/models/alone/model.onnx" });
  await assertSaidOnce(viewer, /model\.data: The server has no file of that name[^]*beside the model/);
  await viewer.button("Check for problems").click();
  await eventually(() => viewer.names("Problems"), ["30 tensors could not be checked"]);
});

test("a model never takes the side file of another folder's model", async (viewer) => {
  await viewer.pick("Choose a folder", "pair");
  await assertSaidOnce(viewer, /model\.onnx needs 1 side file/);
});

test("where both models lack a side file of one name, the page asks whose it is", async (viewer) => {
  await viewer.open("model.onnx");
  await eventually(viewer.alert, /needs 1 side file/);
  await viewer.tab("Compare");
  await viewer.drop("alone/model.onnx");
  await eventually(async () => (await viewer.alerts()).filter((text) => /needs 1 side/.test(text)).length, 2);
  await viewer.drop("model.data");
  await viewer.button("It belongs to model.onnx (second)").click();
  await eventually(
    async () => (await viewer.alerts()).flatMap((text) => text.match(/^.* needs/) ?? []),
    ["model.onnx (first) needs"],
  );
});
