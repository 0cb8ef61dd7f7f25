// Weights in side files.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { external, model, node, sparse } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { redirect, sendBytes, sendWhole, startServer } from "../support/server.mjs";
import { fileAt, recordingSource, temporaryFolder } from "../support/sources.mjs";

const DATA = Uint8Array.of(1, 2, 3, 4);
const POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 4\n";

/** Tensor i is the first four bytes of location i. */
const modelOf = (...locations) =>
  model({ tensors: locations.map((location, i) => external(`w${i}`, "uint8", [4], { location })) });
const withKeys = (keys) => model({ tensors: [external("w", "uint8", [2], { location: "w.bin", ...keys })] });
const valuesOf = async (opened, id = 0) => [...(await (await opened).read(id)).values()];
const checkData = async (opened, id) => sameValues(await valuesOf(opened, id), DATA);

test("offset and length choose the bytes, and an absent or zero length comes from the shape", async () => {
  for (const keys of [{ offset: 1, length: 2 }, { offset: 1 }, { offset: "01", length: 0, checksum: "x" }])
    assert.deepEqual(await valuesOf(openModel(withKeys(keys), { externalData: { "w.bin": DATA } })), [2, 3]);
});

test("bad numbers and ranges are refused", async () => {
  const read = (keys) => valuesOf(openModel(withKeys(keys), { externalData: { "w.bin": DATA } }));
  for (const offset of ["-1", "1e0", "0x1", " 1", "", "9".repeat(30)])
    await rejectsCode(read({ offset }), "EXTERNAL_DATA", /offset/);
  await rejectsCode(read({ offset: 3 }), "EXTERNAL_DATA", { location: "w.bin", expected: 5, found: 4 });
  await rejectsCode(read({ length: 3 }), "SIZE_MISMATCH", { expected: 2, found: 3 });
});

test("a location that leads out of the folder is refused without being looked up", async (t) => {
  const externalData = t.mock.fn(() => DATA);
  for (const location of [
    "",
    "../w.bin",
    "a/../../w.bin",
    "..\\w.bin",
    "/w.bin",
    "\\\\host\\w.bin",
    "C:\\w.bin",
    "c:w.bin",
    ".",
  ])
    await rejectsCode(valuesOf(openModel(modelOf(location), { externalData })), "EXTERNAL_DATA");
  assert.equal(externalData.mock.callCount(), 0);
});

const ODD_NAMES = {
  "./data/../data\\w.bin": "data/w.bin",
  "w..v2 #1%20+?.bin": "w..v2 #1%20+?.bin",
  "%2e%2e/w.bin": "%2e%2e/w.bin",
};

test("side files are found beside a path", async (t) => {
  const files = Object.fromEntries(Object.values(ODD_NAMES).map((name) => [name, DATA]));
  const opened = await openModel(
    path.join(temporaryFolder(t, { "m.onnx": modelOf(...Object.keys(ODD_NAMES)), ...files }), "m.onnx"),
  );
  for (const { id } of opened.tensors) await checkData(opened, id);
});

test("side files are found beside a URL, not beside where it redirects, and only when needed", async (t) => {
  const cdn = await startServer(t, (request, response) =>
    sendBytes(request, response, modelOf(...Object.keys(ODD_NAMES))),
  );
  const hub = await startServer(t, (request, response) =>
    request.url === "/repo/m.onnx" ? redirect(response, cdn.url) : sendBytes(request, response, DATA),
  );
  const opened = await openModel(`${hub.url}repo/m.onnx`, { headers: { "x-key": "secret" } });
  assert.equal(hub.requests.length, 1);
  for (const { id } of opened.tensors) await checkData(opened, id);
  assert.deepEqual(
    hub.requests
      .filter(({ url }) => url !== "/repo/m.onnx")
      .map(({ url, headers }) => [decodeURIComponent(url), headers["x-key"]]),
    Object.values(ODD_NAMES).map((name) => [`/repo/${name}`, "secret"]),
  );
});

test("a location that looks like a URL stays in the model's folder, and headers stay at its origin", async (t) => {
  const other = await startServer(t, (request, response) => sendBytes(request, response, DATA));
  const bytes = modelOf(`${other.url}w.bin`, "given.bin");
  const hub = await startServer(t, (request, response) =>
    request.url === "/m.onnx" ? sendBytes(request, response, bytes) : response.writeHead(404).end(),
  );
  const opened = await openModel(`${hub.url}m.onnx`, { headers: { "x-key": "secret" } });
  await rejectsCode(opened.read(0), "EXTERNAL_DATA");
  assert.equal(other.requests.length, 0);
  opened.addExternalData({ "given.bin": other.url });
  await checkData(opened, 1);
  assert.deepEqual(
    other.requests.map(({ headers }) => headers["x-key"]),
    [undefined],
  );
});

test("a side file that a server lacks, or replaces with a page, is named", async (t) => {
  const { url } = await startServer(t, (request, response) => {
    if (request.url === "/") sendBytes(request, response, modelOf("gone.bin", "page.bin"));
    else if (request.url === "/page.bin") sendWhole(response, join("<html></html>"), { "content-type": "text/html" });
    else response.writeHead(404).end();
  });
  const opened = await openModel(url);
  await rejectsCode(opened.read(0), "EXTERNAL_DATA", {
    tensor: "w0",
    location: "gone.bin",
    message: /gone\.bin answered HTTP 404/,
  });
  await rejectsCode(opened.read(1), "EXTERNAL_DATA", { location: "page.bin", message: /HTML/ });
});

test("a side file that a server wrongly calls a page is read", async (t) => {
  const files = { "/model.onnx": modelOf("w.bin"), "/w.bin": DATA };
  const { url } = await startServer(t, (request, response) =>
    sendWhole(response, files[request.url], { "content-type": "text/html" }),
  );
  await checkData(openModel(new URL("/model.onnx", url)));
});

test("a shape that its side file cannot hold is blamed on that, before anything is allocated", async () => {
  const forged = model({ tensors: [external("w", "float32", [2 ** 20, 2 ** 20], { location: "w.bin" })] });
  const opened = await openModel(forged, { externalData: { "w.bin": DATA } });
  await rejectsCode(opened.readFloat32("w"), "EXTERNAL_DATA", { expected: 2 ** 42, found: 4 });
  await rejectsCode(opened.read("w", { slice: [null] }), "EXTERNAL_DATA", { expected: 2 ** 42, found: 4 });
});

test("a file that is missing, a Git LFS pointer or half downloaded is named, and is tried again", async (t) => {
  const folder = temporaryFolder(t, { "m.onnx": modelOf("w.bin") });
  const opened = await openModel(path.join(folder, "m.onnx"));
  await rejectsCode(opened.read(0), "EXTERNAL_DATA", { location: "w.bin", message: /w\.bin/ });
  for (const [contents, message] of [
    [POINTER, /Git LFS pointer/],
    ["ab", /has 2 bytes/],
  ]) {
    fs.writeFileSync(path.join(folder, "w.bin"), contents);
    await rejectsCode(opened.read(0), "EXTERNAL_DATA", { location: "w.bin", message });
  }
  fs.writeFileSync(path.join(folder, "w.bin"), DATA);
  await checkData(opened);
});

test("a missing file can be supplied later: added, or put in the record or list that was given", async () => {
  const [record, list] = [{}, []];
  const supplies = [
    [undefined, (opened) => opened.addExternalData([new File([DATA], "w.bin")])],
    [{ "w.bin": join(POINTER) }, (opened) => opened.addExternalData(() => DATA)],
    [record, () => (record["w.bin"] = new Blob([DATA]))],
    [list, () => list.push(new File([DATA], "w.bin"))],
  ];
  for (const [externalData, supply] of supplies) {
    const opened = await openModel(modelOf("w.bin"), { externalData });
    await rejectsCode(opened.read(0), "EXTERNAL_DATA", { location: "w.bin" });
    supply(opened);
    await checkData(opened);
  }
});

test("a record's inherited properties are not side files", async () => {
  await rejectsCode(valuesOf(openModel(modelOf("constructor"), { externalData: {} })), "EXTERNAL_DATA", /missing/);
});

test("a function is asked once for each location, and its source is closed once", async (t) => {
  const source = recordingSource(DATA);
  const externalData = t.mock.fn(async () => source);
  const opened = await openModel(modelOf("a.bin", "./a.bin", "b.bin", "unread.bin"), { externalData });
  await Promise.all([0, 1, 2].map((id) => checkData(opened, id)));
  await opened.close();
  assert.deepEqual([externalData.mock.calls.map((call) => call.arguments[0]), source.closed], [["a.bin", "b.bin"], 1]);
});

test("a source that arrives after the model has closed is closed too", async () => {
  const source = recordingSource(DATA);
  const opened = await openModel(modelOf("w.bin"), { externalData: () => opened.close().then(() => source) });
  await assert.rejects(opened.read(0), /closed/);
  assert.equal(source.closed, 1);
});

test("a function that throws is EXTERNAL_DATA", async () => {
  const externalData = () => Promise.reject(new Error("no access"));
  await rejectsCode(valuesOf(openModel(modelOf("w.bin"), { externalData })), "EXTERNAL_DATA", /no access/);
});

test("aborting the read that opens a side file does not stop another that waits for it", async () => {
  const controller = new AbortController();
  const opened = await openModel(modelOf("w.bin"), {
    externalData: () => new Promise((resolve) => setTimeout(resolve, 20, new Blob([DATA]))),
  });
  const reads = [
    assert.rejects(opened.read(0, { signal: controller.signal }), { name: "AbortError" }),
    checkData(opened),
  ];
  setTimeout(() => controller.abort(), 5);
  await Promise.all(reads);
});

test("Files are matched by relative path, or by name where that is not ambiguous", async () => {
  const bytes = modelOf("a/w.bin", "b/w.bin", "c/only.bin");
  const picked = [fileAt("top/b/w.bin", DATA), fileAt("top/a/w.bin", DATA.toReversed()), fileAt("top/old/b/w.bin", "")];
  const fromFolder = await openModel(fileAt("top/m.onnx", bytes), { externalData: picked.values() });
  assert.deepEqual(
    [await valuesOf(fromFolder, 0), await valuesOf(fromFolder, 1)],
    [
      [4, 3, 2, 1],
      [1, 2, 3, 4],
    ],
  );
  const bare = await openModel(bytes, { externalData: [new File([DATA], "w.bin"), new File([DATA], "only.bin")] });
  await checkData(bare, 2);
  await rejectsCode(bare.read(0), "EXTERNAL_DATA", /share its name/);
});

test("a sparse tensor's parts and a weight's parameters may be external", async () => {
  const part = (name, dtype, dims, offset) => external(name, dtype, dims, { location: "w.bin", offset });
  const graph = {
    tensors: [part("q", "uint8", [2], 0), part("s", "float32", [], 2)],
    sparse: [sparse(part("thin", "uint8", [1], 1), part("", "int64", [1], 6), [3])],
    nodes: [node("DequantizeLinear", ["q", "s"], ["y"])],
  };
  const opened = await openModel(model(graph), {
    externalData: { "w.bin": new Blob([join(3, 5, Float32Array.of(0.5), BigInt64Array.of(2n))]) },
  });
  sameValues(await opened.readFloat32("q"), [1.5, 2.5]);
  assert.deepEqual(await valuesOf(opened, "thin"), [0, 0, 5]);
});

test("links are followed within the model's folder, and not out of it", async (t) => {
  const bytes = modelOf("inside.bin", "outside.bin", "door/w.bin", "lookalike.bin");
  const root = temporaryFolder(t, {
    "model/m.onnx": bytes,
    "model/data/w.bin": DATA,
    "private/w.bin": DATA,
    "model2/w.bin": DATA,
  });
  const links = {
    "inside.bin": "data/w.bin",
    "outside.bin": "../private/w.bin",
    door: "../private",
    "lookalike.bin": "../model2/w.bin",
  };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, path.join(root, "model", name));
  fs.symlinkSync("model", path.join(root, "alias"));
  for (const folder of ["model", "alias"]) {
    const opened = await openModel(path.join(root, folder, "m.onnx"));
    await checkData(opened);
    for (const id of [1, 2, 3]) await rejectsCode(opened.read(id), "EXTERNAL_DATA", /leads out of the model's folder/);
  }
});

test("a Hugging Face cache, whose snapshot links to blobs, is read", async (t) => {
  const root = temporaryFolder(t, {
    "blobs/1a": modelOf("m.onnx_data"),
    "blobs/2b": DATA,
    "snapshots/main/onnx/.keep": "",
  });
  const snapshot = path.join(root, "snapshots/main/onnx");
  fs.symlinkSync("../../../blobs/1a", path.join(snapshot, "m.onnx"));
  fs.symlinkSync("../../../blobs/2b", path.join(snapshot, "m.onnx_data"));
  await checkData(openModel(path.join(snapshot, "m.onnx")));
});

test(
  "500 side files are read at once by a process that may hold 64 open",
  { skip: process.platform === "win32" },
  (t) => {
    const names = Array.from({ length: 500 }, (_, i) => `${i}.bin`);
    const folder = temporaryFolder(t, {
      "m.onnx": modelOf(...names),
      ...Object.fromEntries(names.map((name) => [name, DATA])),
    });
    const script = `
    const model = await (await import("onnx-tensors")).openModel(process.argv[1]);
    const tensors = await Promise.all(model.tensors.map((info) => model.read(info)));
    console.log(tensors.reduce((sum, tensor) => sum + tensor.at(3), 0));`;
    const command = [process.execPath, "--input-type=module", "-e", script, path.join(folder, "m.onnx")];
    const printed = execFileSync("sh", ["-c", 'ulimit -n 64 && exec "$@"', "sh", ...command], {
      cwd: import.meta.dirname,
    });
    assert.equal(Number(printed), 2000);
  },
);

test("sideFiles names each side file once, with what is wrong with it, and reads no weights", async () => {
  const at = (location, offset) => external("", "uint8", [2000], { location, offset });
  const tensors = [at("good", 0), at("short", 0), at("short", 2000), at("gone", 0), at("pointer", 0), at("good", 2000)];
  const good = recordingSource(new Uint8Array(4000));
  const pointer = new TextEncoder().encode("version https://git-lfs.github.com/spec/v1\n");
  const opened = await openModel(model({ tensors }), { externalData: { good, short: new Uint8Array(3000), pointer } });
  const files = await opened.sideFiles();
  assert.deepEqual(
    files.map(({ location, problem }) => [location, problem?.code]),
    [
      ["good", undefined],
      ["short", "EXTERNAL_DATA"],
      ["gone", "EXTERNAL_DATA"],
      ["pointer", "EXTERNAL_DATA"],
    ],
  );
  assert.match(files[3].problem.detail, /^It is a Git LFS pointer/);
  assert.equal(good.fetched, 0);

  const { location, expected, found, message, detail } = (await opened.validate()).find(
    ({ tensorId }) => tensorId === 2,
  );
  assert.deepEqual([location, expected, found, message], ["short", 4000, 3000, `Side file "short": ${detail}`]);
});
