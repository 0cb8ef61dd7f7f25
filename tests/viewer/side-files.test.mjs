import assert from "node:assert/strict";
import { external, floats } from "../../demo/onnx.mjs";
import { count, modelOf, POINTER, side } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const split = modelOf(...count(30).map((n) => external(`w${n}`, [2], "model.data", 8 * n)));
const data = side(...count(60));
const test = viewerTests({
  "model.onnx": split,
  "model.data": data,
  "model.onnx_data": data,
  "long/model.onnx": split,
  "long/model.data": side(...count(5000).map((n) => 100 * n)),
  "twin/model.data": side(...count(60).map((n) => -n)),
  "photo.png": Buffer.from("89504e470d0a1a0a0000000d49484452", "hex"),
  "4f2a9c": modelOf(floats("other", [2], () => 1)),
  "cut/model.data": data.subarray(0, 100),
  "pointer/model.data": POINTER,
  "alone/model.onnx": split,
  "pair/a/model.onnx": split,
  "pair/bb/model.onnx": split,
  "pair/bb/model.data": side(...count(60).map((n) => -n)),
});

async function assertAttached(viewer) {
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
    await viewer.select("w1");
    await viewer.details.getByText("Waiting for model.data").waitFor();
    await assertSaidOnce(viewer, /needs 1 side file\s+model\.data: It is missing\. Drop it/);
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
  "long/model.data": /model\.data: It has 20000 bytes[^]*another variant's/,
  "cut/model.data": /model\.data: It is cut off[^]*Download or copy the file again/,
  "pointer/model.data": /model\.data: It is a Git LFS pointer[^]*git lfs pull/,
})) {
  test(`${file} is refused with its reason and remedy, until the right file comes`, async (viewer) => {
    await viewer.open("model.onnx", file);
    await assertSaidOnce(viewer, reason);
    await viewer.select("w1");
    await viewer.details.getByText("Waiting for model.data").waitFor();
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

for (const [how, give] of Object.entries({
  "from disk": (viewer) => viewer.open("model.onnx", "long/model.data"),
  "on a server": (viewer) => viewer.visit({ url: "/models/long/model.onnx", tensor: "w1" }),
})) {
  test(`another variant's side file ${how} is read only on request, and can still be replaced`, async (viewer) => {
    await give(viewer);
    await viewer.select("w1");
    await viewer.details.getByText("Waiting for model.data").waitFor();
    await viewer.button("Use it anyway").click();
    await eventually(async () => (await viewer.figures()).Mean, "250");
    await assertSaidOnce(viewer, /may be wrong/);
    await viewer.tab("Problems");
    await viewer.button("Check the model").click();
    await eventually(async () => (await viewer.rows("Problems"))[0]?.slice(0, 2), ["model.data", "side file"]);
    await viewer.drop("model.data");
    await viewer.page.getByText("No problems in 30 tensors").waitFor();
    await viewer.tab("Tensors");
    await assertAttached(viewer);
  });
}

test("a side file that is in use is replaced on request", async (viewer) => {
  await viewer.open("model.onnx", "twin/model.data");
  await viewer.select("w1");
  await viewer.drop("model.data");
  await eventually(viewer.alert, /already in use/);
  await eventually(async () => (await viewer.figures()).Mean, "-2.5");
  await viewer.button("Replace that of model.onnx").click();
  await assertAttached(viewer);
});

test("neither a picture nor a model without an extension is taken for a missing side file", async (viewer) => {
  await viewer.open("model.onnx");
  await viewer.drop("photo.png");
  await eventually(viewer.alert, /^Could not open photo\.png\s+This is a PNG picture/);
  assert.doesNotMatch((await viewer.alerts()).join(), /Rename|kept/);
  await viewer.drop("4f2a9c");
  await eventually(viewer.names, ["other"]);
});
