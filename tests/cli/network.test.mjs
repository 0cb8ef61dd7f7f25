// Models at a URL, and the server of `view`.
import assert from "node:assert/strict";
import { once } from "node:events";
import fs from "node:fs";
import http from "node:http";
import path from "node:path";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { launchChromium } from "../../scripts/chromium.mjs";
import { root } from "../../scripts/tools.mjs";
import { startHub } from "../support/hub.mjs";
import { external, floats, model, node } from "../support/onnx.mjs";
import { redirect, sendBytes, startServer } from "../support/server.mjs";
import { BIN, dense, preloading, project, refused, results, run, start, WEIGHT, wordsOf } from "./support.mjs";

const SIDE_FILE = "data/weights%20%231.npy";

const sendFile = (request, response) =>
  sendBytes(request, response, fs.readFileSync(project.file(decodeURIComponent(request.url.replace(/\?.*/, "")))));

/** A server that wants a header, and sends its side files from another origin. */
async function privateServer(t) {
  const store = await startServer(t, sendFile);
  const { url } = await startServer(t, (request, response) => {
    if (request.headers["x-key"] !== "a: b") response.writeHead(401).end();
    else if (request.url.includes(".onnx")) sendFile(request, response);
    else redirect(response, new URL(request.url, store.url).href);
  });
  return { url, keysAtStore: () => [...new Set(store.requests.map(({ headers }) => headers["x-key"]))] };
}

async function view(t, args, env) {
  const { child, printed } = start(BIN, ["view", ...wordsOf(args)], env);
  t.after(() => child.kill());
  const address = new URL((await printed(/^http.*\n/m)).trim());
  /** The path is sent as it is, with any `..` in it. */
  async function ask(path, { method, ...headers } = {}) {
    const [response] = await once(http.request(address.origin, { path, method, headers }).end(), "response");
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  }
  const model = address.searchParams.get("url");
  return { address, ask, printed, model, folder: path.posix.dirname(model) };
}

test("an index is named after a URL that is not well encoded", async (t) => {
  const { url } = await startServer(t, (request, response) => sendBytes(request, response, dense(WEIGHT)));
  assert.match(await results(`index ${url}50%.onnx`), /^Wrote 50%\.index\.onnx/);
});

test("--header goes to the model's origin, and not along a redirect", async (t) => {
  const { url, keysAtStore } = await privateServer(t);
  const size = fs.statSync(project.file("external.onnx")).size + 24;
  const check = (limit) => ["check", `${url}external.onnx`, "--header", "X-Key: a: b", "--max-size", String(limit)];
  await results(check(size));
  await results(check(size - 1), 1);
  assert.deepEqual(keysAtStore(), [undefined]);
  await refused(`ls ${url}model.onnx`, /401.*\n.*--header/);
});

test("a secret is not printed", async (t) => {
  const { url } = await startServer(t, sendFile);
  for (const args of [
    `ls ${url}model.onnx?token=secret`,
    `ls ${url.replace("//", "//me:secret@")}model.onnx`,
    `ls ${url}model.onnx --header secret`,
  ]) {
    const { stdout, stderr } = await run(args);
    assert.match(stdout + stderr, /^http:.*model.onnx\n|^error: .*(password|--header)/);
    assert.doesNotMatch(stdout + stderr, /secret/);
  }
});

test("HF_TOKEN goes to huggingface.co alone", async (t) => {
  // No request leaves the machine: this server stands in for every host.
  const { url, requests } = await startServer(t, sendFile);
  const standIn = preloading(`const real = fetch;
    globalThis.fetch = (address, init) => real(new URL(new URL(address).pathname, "${url}"), init)
      .then((response) => new Response(response.body, response));`);
  async function sent(origin, ...flags) {
    requests.length = 0;
    const { code, stderr } = await run(["check", `${origin}/external.onnx`, ...flags], {
      ...standIn,
      HF_TOKEN: "hf_test",
    });
    assert.equal(code, 0, stderr);
    return [...new Set(requests.map(({ headers }) => headers.authorization))];
  }
  assert.deepEqual(await sent("https://huggingface.co"), ["Bearer hf_test"]);
  assert.deepEqual(await sent("https://huggingface.co", "--header", "Authorization: mine"), ["mine"]);
  for (const origin of [
    "http://huggingface.co",
    "https://huggingface.co.invalid",
    "https://huggingface.co:444",
    url.slice(0, -1),
  ])
    assert.deepEqual(await sent(origin), [undefined], origin);
});

test("the Hub's addresses lead to HF_ENDPOINT, with the saved token", async (t) => {
  const { url, hub, cdn } = await startHub(t, { "model.onnx": dense(WEIGHT) });
  project.write("hf/token", "hf_saved\n");
  project.write("cache/huggingface/token", "hf_cached");
  async function sent(folder, env) {
    hub.requests.length = 0;
    const { code, stderr } = await run(`ls ${folder}model.onnx`, {
      HF_HOME: project.file("hf"),
      HF_ENDPOINT: hub.url,
      ...env,
    });
    assert.equal(code, 0, stderr);
    return [...new Set(hub.requests.map(({ headers }) => headers.authorization))];
  }
  for (const folder of [url, "https://huggingface.co/a/b/resolve/main/", "https://hf.co/a/b/resolve/main/"])
    assert.deepEqual(await sent(folder), ["Bearer hf_saved"]);
  assert.deepEqual(await sent(url, { HF_TOKEN: "hf_given" }), ["Bearer hf_given"]);
  assert.deepEqual(await sent(url, { HF_HOME: "", XDG_CACHE_HOME: project.file("cache") }), ["Bearer hf_cached"]);
  assert.deepEqual(await sent(url, { HF_HUB_DISABLE_IMPLICIT_TOKEN: "1" }), [undefined]);
  assert.deepEqual(await sent(url, { HF_ENDPOINT: "" }), [undefined]);
  assert.ok(cdn.requests.every(({ headers }) => !headers.authorization));
});

test("a rate limit is waited out, with a message", async (t) => {
  let refusals = 1;
  const { url } = await startHub(t, { "model.onnx": dense(WEIGHT) }, (_, response) => {
    if (refusals-- > 0) response.writeHead(429, { ratelimit: '"resolvers";r=0;t=1' }).end();
  });
  const { code, stderr } = await run(`ls ${url}model.onnx`);
  assert.equal(code, 0);
  assert.match(stderr, /^\S+ limits requests \(HTTP 429\)\. Waiting 1 s\.\n$/);
});

test("requests go through the proxy that the environment names", async (t) => {
  const store = await startServer(t, sendFile);
  const proxy = await startServer(t, (request, response) => sendBytes(request, response, dense(WEIGHT)));
  const check = async (env) => assert.equal((await run(`check ${store.url}model.onnx`, env)).code, 0);
  await check({ HTTP_PROXY: proxy.url });
  assert.deepEqual([proxy.requests[0].url, store.requests.length], [`${store.url}model.onnx`, 0]);
  proxy.requests.length = 0;
  await check({ HTTP_PROXY: proxy.url, NO_PROXY: "127.0.0.1" });
  assert.equal(proxy.requests.length, 0);
});

test("convert fetches a model and its side file once", async (t) => {
  const values = Float32Array.from({ length: 512 * 512 }, (_, i) => Math.sin(i));
  const files = {
    "model.onnx": model({
      tensors: [floats("a", [512, 512], values), external("b", "float32", [512, 512], { location: "b.bin" })],
      nodes: [node("MatMul", ["x", "a"], ["y"]), node("MatMul", ["y", "b"], ["z"])],
    }),
    "b.bin": new Uint8Array(values.buffer),
  };
  const { url, sentBytes } = await startHub(t, files);
  assert.match(await results(`convert ${url}model.onnx -o fetched.onnx --weights int8`), /Wrote fetched\.onnx/);
  assert.ok(sentBytes() < 1.1 * 2 * values.byteLength, `${sentBytes()} bytes`);
});

test("view relays ranges of a URL, and says when its server fails", async (t) => {
  const bytes = model({ tensors: [floats("w", [1e5], new Float32Array(1e5))] });
  const { url, hub, expire } = await startHub(
    t,
    { "model.onnx": bytes },
    (_, response) => hub.isGone && response.writeHead(404).end(),
  );
  const { ask, model: file } = await view(t, `${url}model.onnx --no-open`);
  const part = await ask(file, { range: "bytes=50000-50003" });
  assert.deepEqual(
    [part.status, part.headers["content-range"], part.body],
    [206, `bytes 50000-50003/${bytes.length}`, "\0\0\0\0"],
  );
  assert.equal((await ask(file, { range: `bytes=${bytes.length}-` })).status, 416);
  hub.isGone = true;
  expire();
  assert.equal((await ask(file, { range: "bytes=90000-90003" })).status, 502);
});

test("view serves the project's own onnxruntime-web, of which the package has no copy", async (t) => {
  assert.ok(!fs.existsSync(project.file("node_modules", "onnx-tensors", "site", "runtime")));
  project.write("web/node_modules/onnxruntime-web/package.json", JSON.stringify({ main: "dist/ort.node.min.js" }));
  for (const name of ["ort.node.min.js", "ort.wasm.min.mjs", "secret.mjs"])
    project.write(`web/node_modules/onnxruntime-web/dist/${name}`, name);
  const { ask } = await view(t, "../model.onnx --no-open", preloading('process.chdir("web")'));
  assert.equal((await ask("/runtime/ort.wasm.min.mjs")).body, "ort.wasm.min.mjs");
  assert.equal((await ask("/runtime/secret.mjs")).status, 404);
});

test("view serves every file of the built viewer, also those that the package leaves out", async (t) => {
  const { address } = await view(t, "model.onnx --no-open");
  const names = fs
    .readdirSync(path.join(root, "site"), { recursive: true })
    .filter((name) => /^(?!runtime).*\./.test(name));
  assert.ok(names.includes(path.join("samples", "tour.onnx")));
  for (const name of names) {
    const served = Buffer.from(await (await fetch(new URL(name, address))).arrayBuffer());
    assert.ok(served.equals(fs.readFileSync(path.join(root, "site", name))), name);
  }
});

test("view serves the viewer, the model and its side file, and nothing else", async (t) => {
  const { ask, model, folder } = await view(t, "external.onnx --no-open");
  assert.match((await ask("/")).body, /<title>onnx-tensors/);
  assert.equal((await ask(model)).headers["content-type"], "application/octet-stream");
  const part = await ask(`${folder}/${SIDE_FILE}`, { range: "bytes=4-11" });
  assert.deepEqual([part.status, part.headers["content-range"]], [206, "bytes 4-11/24"]);
  const others = [
    `${folder}/model.onnx`,
    `${folder}/`,
    `${folder}/data/../model.onnx`,
    "/external.onnx",
    "/../package.json",
    "/%2e%2e/package.json",
    "/%",
  ];
  for (const other of others) assert.equal((await ask(other)).status, 404, other);
  assert.equal((await ask(model, { method: "PUT" })).status, 405);
});

test("view listens on loopback, and refuses another Host", async (t) => {
  const telling = preloading(`import { Server } from "node:net";
    const { listen } = Server.prototype;
    Server.prototype.listen = function (...args) {
      return listen.apply(this, args).once("listening", () => console.log("bound", this.address().address));
    };`);
  const { address, ask, printed, model } = await view(t, "model.onnx --no-open", telling);
  assert.equal(await printed(/bound .*\n/), "bound 127.0.0.1\n");
  for (const host of ["other.invalid", `localhost.invalid:${address.port}`])
    for (const path of ["/", model]) assert.equal((await ask(path, { host })).status, 403);
  assert.equal((await ask(model, { host: `localhost:${address.port}` })).status, 200);
  await refused(`view model.onnx --no-open --port ${address.port}`, /Cannot listen on port/);
  await refused("view absent.onnx --no-open", /absent\.onnx/);
});

test("view does not follow a side file's link out of the folder, but finds one that arrives", async (t) => {
  project.write("inner/model.onnx", dense(external("dense.weight", "float32", [2, 3], { location: "w.bin" })));
  fs.symlinkSync(project.file("model.onnx"), project.file("inner/w.bin"));
  const { ask, folder } = await view(t, "inner/model.onnx --no-open");
  assert.equal((await ask(`${folder}/w.bin`)).status, 404);
  fs.rmSync(project.file("inner/w.bin"));
  project.write("inner/w.bin", new Uint8Array(24));
  assert.equal((await ask(`${folder}/w.bin`)).status, 200);
});

test("view starts the browser with its address", { skip: process.platform !== "linux" }, async (t) => {
  project.write("bin/xdg-open", '#!/bin/sh\necho "$1" > opening; mv opening opened\n');
  fs.chmodSync(project.file("bin/xdg-open"), 0o755);
  const watcher = fs.promises.watch(project.folder, { signal: t.signal });
  const opened = (async () => {
    for await (const { filename } of watcher) if (filename === "opened") return project.read("opened");
  })();
  const { address } = await view(t, "model.onnx", { PATH: project.file("bin") + path.delimiter + process.env.PATH });
  assert.equal(await opened, `${address}\n`);
});

test("the viewer compares a private URL with a file", async (t) => {
  const { url, keysAtStore } = await privateServer(t);
  const { address } = await view(t, [`${url}external.onnx`, "quantized.onnx", "--header", "X-Key: a: b", "--no-open"]);
  const browser = await launchChromium();
  t.after(() => browser.close());
  const page = await browser.newPage();
  await page.goto(address.href);
  await page.getByText("25.9 dB").first().waitFor();
  assert.deepEqual(keysAtStore(), [undefined]);
});
