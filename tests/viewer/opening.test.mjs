import assert from "node:assert/strict";
import { build } from "esbuild";
import proto from "onnx-proto";
import { external, floats } from "../../demo/onnx.mjs";
import { basic, BASIC_NAMES, modelOf, POINTER, side } from "./fixtures.mjs";
import { eventually, viewerTests } from "./support.mjs";

const test = viewerTests({
  "basic.onnx": basic,
  "cut.onnx": basic.subarray(0, 1000),
  "pointer.onnx": POINTER,
  "clone/model.onnx": POINTER,
  "clone/model_q4.onnx": POINTER,
  "clone/model_int8.onnx": basic,
  "papers/notes.txt": "No model here.",
  "4f2a9c": basic,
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
  await eventually(viewer.names, BASIC_NAMES.slice(0, 3));
  assert.equal(new URL(viewer.page.url()).search, "");
});

test("a model and its side file are dropped together, and then a lone tensor", async (viewer) => {
  await viewer.drop("split.data", "split.onnx");
  await assertRange(viewer, "outside", "1", "3");
  await viewer.drop("input_0.pb");
  await assertRange(viewer, "lone", "5", "6");
});

test("a drop is taken though what lies under the pointer has just changed", async (viewer) => {
  await viewer.page.evaluate(() => {
    document.addEventListener("dragover", () => {
      const cover = document.body.appendChild(document.createElement("div"));
      Object.assign(cover.style, { position: "fixed", inset: 0, zIndex: 1000 });
    });
  });
  await viewer.drop("basic.onnx");
  await eventually(viewer.heading, "basic.onnx");
});

for (const [how, give] of Object.entries({
  dropped: (viewer) => viewer.drop("folder"),
  chosen: (viewer) => viewer.pick("Choose a folder", "folder"),
})) {
  test(`a ${how} folder tells side files of one name apart, and offers its other models`, async (viewer) => {
    await give(viewer);
    await assertRange(viewer, "first", "10", "11");
    await assertRange(viewer, "second", "20", "21");
    await viewer.page.locator(".model-name summary").click();
    await viewer.button("folder/model_small.onnx").click();
    await eventually(viewer.names, ["first"]);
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
  await eventually(viewer.alert, /Could not open pointer\.onnx[^]*Git LFS pointer[^]*git lfs pull/);
  await viewer.open("basic.onnx");
  assert.equal(await viewer.page.getByRole("alert").count(), 0);
  await viewer.pick("Choose files", "cut.onnx");
  await eventually(viewer.alert, /Could not open cut\.onnx\s+The file is cut off\. It has 1,000 bytes/);
  assert.equal((await viewer.alert()).match(/Download or copy/g).length, 1);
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
  const held = stall(viewer.site, ({ url }) => url.endsWith("a/weights"));
  await viewer.visit({ url: "/models/folder/model.onnx" });
  await viewer.select("first");
  await held;
  await viewer.page.getByRole("progressbar", { name: "Computing statistics" }).waitFor();
  await assertRange(viewer, "second", "20", "21");
  await eventually(() => viewer.page.getByRole("progressbar", { name: "Computing statistics" }).count(), 0);
});

test("cancelled work can be tried again", async (viewer) => {
  const release = viewer.hold(({ url }) => url.endsWith("split.data"));
  await viewer.visit({ url: "/models/split.onnx" });
  await viewer.select("outside");
  await viewer.page.getByRole("group", { name: "Computing statistics" }).getByRole("button").click();
  await viewer.details.getByText("Cancelled before getting the statistics").waitFor();
  release();
  await viewer.button("Try again").click();
  await eventually(async () => (await viewer.figures()).Max, "3");
});

test("a folder whose first model is an LFS pointer offers the others, by keyboard too", async (viewer) => {
  await viewer.drop("clone");
  await eventually(viewer.alert, /Could not open model\.onnx[^]*LFS/);
  await viewer.button("Open clone/model_q4.onnx").press("Enter");
  await eventually(viewer.alert, /Could not open model_q4\.onnx/);
  await viewer.button("Open clone/model_int8.onnx").press("Enter");
  await eventually(viewer.heading, "model_int8.onnx");
  await viewer.drop("basic.onnx");
  await eventually(viewer.heading, "basic.onnx");
  await viewer.tab("Compare");
  await viewer.drop("clone");
  await viewer.button("Open clone/model_int8.onnx").click();
  await eventually(viewer.heading, /^Identical/);
});

test("a folder without a model says so, and a model without an extension opens", async (viewer) => {
  await viewer.drop("papers");
  await eventually(viewer.alert, /The folder papers holds no model/);
  await viewer.drop("4f2a9c");
  await eventually(viewer.heading, "4f2a9c");
});

test("the header's Open takes a folder, and an address without its scheme", async (viewer) => {
  await viewer.open("basic.onnx");
  await viewer.pick("Choose a folder", "folder");
  await eventually(viewer.names, ["first", "second"]);
  await viewer.page.locator("summary", { hasText: "Open" }).click();
  await viewer.page.getByLabel("URL of a model").fill(`${new URL(viewer.site.url).host}/models/split.onnx`);
  await viewer.page.keyboard.press("Enter");
  await eventually(viewer.names, ["outside"]);
  await viewer.visit({ url: `${new URL(viewer.site.url).host}/models/basic.onnx` });
  await eventually(viewer.query, { url: `${viewer.site.url}models/basic.onnx` });
  assert.deepEqual(await viewer.alerts(), []);
});

test("the address of a page on the Hub is taken for that of its file", async () => {
  // The rule alone, since a test contacts no other host.
  const { outputFiles } = await build({
    entryPoints: ["www/state/sources.ts"],
    bundle: true,
    format: "esm",
    write: false,
  });
  const { fileAddress } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  for (const [typed, meant] of Object.entries({
    "huggingface.co/a/b/blob/main/onnx/model.onnx": "https://huggingface.co/a/b/resolve/main/onnx/model.onnx",
    "https://hf.co/datasets/a/b/blob/v1/blob/m.onnx": "https://hf.co/datasets/a/b/resolve/v1/blob/m.onnx",
    "https://huggingface.co/a/b/resolve/main/blob/m.onnx": "https://huggingface.co/a/b/resolve/main/blob/m.onnx",
    "https://example.com/a/b/blob/main/m.onnx": "https://example.com/a/b/blob/main/m.onnx",
    "samples/tour.onnx": "samples/tour.onnx",
    "model.onnx": "model.onnx",
  }))
    assert.equal(fileAddress(typed), meant);
});

test("a 404 is not blamed on CORS, and a server that fails can be tried again", async (viewer) => {
  await viewer.visit({ url: "/models/absent.onnx" });
  await eventually(viewer.alert, /no file of that name \(HTTP 404\)[^]*Check the address/);
  assert.doesNotMatch(await viewer.alert(), /CORS|cross-origin/);
  viewer.site.intercept = ({ url }, response) => url.startsWith("/models/") && response.writeHead(501).end();
  await viewer.visit({ url: "/models/basic.onnx", tensor: "bias" });
  await eventually(viewer.alert, /The server failed \(HTTP 501\)/);
  viewer.site.intercept = undefined;
  await viewer.button("Try again").click();
  await eventually(viewer.heading, "bias");
});

test("a gated model takes a token, which is in no address and no storage", async (viewer) => {
  viewer.site.intercept = ({ url, headers }, response) =>
    url.startsWith("/models/") && headers.authorization !== "Bearer hf_secret" && response.writeHead(401).end();
  await viewer.visit({ url: "/models/split.onnx", tensor: "outside" });
  await eventually(viewer.alert, /refuses access[^]*gated/);
  assert.doesNotMatch(await viewer.alert(), /header/i);
  await viewer.page.getByLabel("Access token").fill("hf_mistyped");
  await viewer.page.keyboard.press("Enter");
  await eventually(viewer.alert, /^The token was not accepted/);
  await viewer.page.getByLabel("Access token").fill("hf_secret");
  await viewer.page.keyboard.press("Enter");
  await eventually(async () => (await viewer.figures()).Max, "3");
  const traces = await viewer.page.evaluate(() =>
    JSON.stringify([location.href, history.state, localStorage, sessionStorage, document.cookie]),
  );
  assert.doesNotMatch(traces, /secret/);
  await viewer.page.reload();
  await viewer.page.getByLabel("Access token").waitFor();
});

test("a path that is typed as a URL is called one", async (viewer) => {
  for (const path of ["/home/me/model.onnx", "C:\\models\\model.onnx", "file:///data/m.onnx", "~/m.onnx", "m.onnx"]) {
    await viewer.page.getByLabel("URL of a model").fill(path);
    await viewer.page.keyboard.press("Enter");
    await eventually(async () => (await viewer.alert()).split("\n")[0], `${path} is a path, not a URL`);
  }
});

test("a server that stalls is named as the cause", async (viewer) => {
  await viewer.open("basic.onnx");
  // The worker's long waits end at once.
  await viewer.page.workers()[0].evaluate(() => {
    const wait = setTimeout;
    globalThis.setTimeout = (then, delay, ...more) => wait(then, Math.min(delay, 1), ...more);
  });
  viewer.hold(({ url }) => url.startsWith("/models/"));
  await viewer.page.locator("summary", { hasText: "Open" }).click();
  await viewer.page.getByLabel("URL of a model").fill(`${viewer.site.url}models/split.onnx`);
  await viewer.page.keyboard.press("Enter");
  await eventually(viewer.alert, /The server has stopped sending[^]*Try again/);
});
