// A tensor never comes from another version of a file, or from another model's.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { external, model } from "../support/onnx.mjs";
import { redirect, sendBytes, sendWhole, startServer } from "../support/server.mjs";
import { fileAt, temporaryFolder } from "../support/sources.mjs";

/** One byte for each name, in this order. */
const layout = (names, location = "w.bin") =>
  model({ tensors: [...names].map((name, offset) => external(name, "uint8", [1], { location, offset })) });
const OLD = { "m.onnx": layout("ab"), "w.bin": Uint8Array.of(1, 2) };
const NEW = { "m.onnx": layout("ba"), "w.bin": Uint8Array.of(2, 1) };

function save(folder, files, time) {
  for (const [name, bytes] of Object.entries(files)) {
    fs.writeFileSync(path.join(folder, name), bytes);
    fs.utimesSync(path.join(folder, name), time, time);
  }
}

test("a model that is exported again before its first read is IO", async (t) => {
  const folder = temporaryFolder(t, OLD);
  const byFolder = await openModel(path.join(folder, "m.onnx"));
  const externalData = (location) => fs.readFileSync(path.join(folder, location));
  const byFunction = await openModel(path.join(folder, "m.onnx"), { externalData });
  save(folder, NEW, 1);
  for (const opened of [byFolder, byFunction]) {
    await rejectsCode(opened.read("a"), "IO", /m\.onnx" has changed/);
    await rejectsCode(opened.validate(), "IO");
  }
});

test("so is one whose folder is a link that is turned to a new export", async (t) => {
  const root = temporaryFolder(t);
  for (const [name, files] of Object.entries({ old: OLD, new: NEW }))
    fs.symlinkSync(temporaryFolder(t, files), path.join(root, name));
  const opened = await openModel(path.join(root, "old/m.onnx"));
  fs.renameSync(path.join(root, "new"), path.join(root, "old"));
  await rejectsCode(opened.read("a"), "IO", /has changed/);
});

for (const [server, send] of Object.entries({
  "with ranges": (request, response, bytes, headers) => sendBytes(request, response, bytes, { headers }),
  "without ranges": (_, response, bytes, headers) => sendWhole(response, bytes, headers),
})) {
  test(`so is one on a server ${server}, though the old version stays where the URL led`, async (t) => {
    let version = "old";
    const cdn = await startServer(t, (request, response) => {
      const [, etag, name] = request.url.split("/");
      send(request, response, { old: OLD, new: NEW }[etag][name], { etag });
    });
    const hub = await startServer(t, (request, response) => redirect(response, cdn.url + version + request.url));
    const [early, late] = [await openModel(`${hub.url}m.onnx`), await openModel(`${hub.url}m.onnx`)];
    sameValues(await early.readFloat32("a"), [1]);
    version = "new";
    await rejectsCode(late.read("a"), "IO", /has changed.*ETag/);
    sameValues(await early.readFloat32("b"), [2]);
  });
}

test("a side file keeps its identity until that very file is supplied anew", async (t) => {
  const folder = temporaryFolder(t, { "m.onnx": layout("abc"), "w.bin": Uint8Array.of(1, 2) });
  const opened = await openModel(path.join(folder, "m.onnx"));
  sameValues(await opened.readFloat32("a"), [1]);
  await rejectsCode(opened.read("c"), "EXTERNAL_DATA", /has 2 bytes/);
  save(folder, { "w.bin": Uint8Array.of(7, 8, 9) }, 1);
  for (const other of [{ "other.bin": new Uint8Array(1) }, () => undefined, []]) {
    opened.addExternalData(other);
    await rejectsCode(opened.read("b"), "EXTERNAL_DATA", /has changed/);
  }
  opened.addExternalData({ "w.bin": path.join(folder, "w.bin") });
  sameValues(await opened.readFloat32("b"), [8]);
});

test("a File in another model's folder is never a match", async () => {
  const own = fileAt("top/enc/m.onnx", OLD["m.onnx"]);
  const read = async (source, ...paths) => {
    const externalData = paths.map((at) => (at === own ? own : fileAt(at, OLD[path.basename(at)])));
    return (await openModel(source, { externalData })).readFloat32("b");
  };
  for (const other of ["top/dec/w.bin", "top/w.bin", "top/enc/old/w.bin", "elsewhere/w.bin"])
    await rejectsCode(read(own, own, other), "EXTERNAL_DATA", /missing/);
  for (const same of ["top/enc/w.bin", "enc/w.bin", "w.bin", "home/top/enc/w.bin"])
    sameValues(await read(own, "top/dec/w.bin", same), [2]);
  const loose = new File([OLD["m.onnx"]], "encoder.onnx");
  await rejectsCode(read(loose, "dec/m.onnx", "dec/w.bin"), "EXTERNAL_DATA", /missing/);
  sameValues(await read(loose, "dec/m.onnx", "dec/w.bin", "weights/w.bin"), [2]);
  sameValues(await read(new File([OLD["m.onnx"]], "m.onnx"), own, "top/enc/w.bin"), [2]);
});

test("a Hugging Face cache whose blobs link on into a shared store is read, and a link out of it is not", async (t) => {
  const root = temporaryFolder(t, {
    "blobs/1a/1a0": model({
      tensors: ["w.bin", "leak.bin"].map((location) => external("", "uint8", [2], { location })),
    }),
    "blobs/2b/2b0": OLD["w.bin"],
    token: "hf",
    "models--o--m/blobs/.keep": "",
    "models--o--m/snapshots/abc/onnx/.keep": "",
  });
  const repository = path.join(root, "models--o--m");
  for (const [name, target] of Object.entries({
    "m.onnx": "blobs/1a/1a0",
    "w.bin": "blobs/2b/2b0",
    "leak.bin": "token",
  })) {
    fs.symlinkSync(`../../${target}`, path.join(repository, "blobs", name));
    fs.symlinkSync(`../../../blobs/${name}`, path.join(repository, "snapshots/abc/onnx", name));
  }
  const opened = await openModel(path.join(repository, "snapshots/abc/onnx/m.onnx"));
  sameValues(await opened.readFloat32(0), [1, 2]);
  await rejectsCode(opened.read(1), "EXTERNAL_DATA", /leads out/);
});

test("looking up side files looks at each one that is given only a few times", async () => {
  const names = Array.from({ length: 300 }, (_, i) => `${i}.bin`);
  const bytes = model({ tensors: names.map((name) => external(name, "uint8", [1], { location: `w/${name}` })) });
  let looks = 0;
  const counted = (target) =>
    new Proxy(target, {
      get: (_, key) => (looks++, target[key]),
      getOwnPropertyDescriptor: (_, key) => (looks++, Reflect.getOwnPropertyDescriptor(target, key)),
    });
  const half = names.slice(150);
  for (const given of [
    half.map((name) => new File(["x"], name)),
    Object.fromEntries(half.map((name) => [`./w/${name}`, new Uint8Array(1)])),
  ]) {
    looks = 0;
    assert.equal((await (await openModel(bytes, { externalData: counted(given) })).validate()).length, 150);
    assert.ok(looks < 10 * names.length, `${looks} looks`);
  }
});
