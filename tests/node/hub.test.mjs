// Servers that behave as the Hugging Face Hub does.
import assert from "node:assert/strict";
import { test } from "node:test";
import { openFile, openModel } from "onnx-tensors";
import { rejectsCode } from "../support/assertions.mjs";
import { startHub } from "../support/hub.mjs";
import { external, floats, model } from "../support/onnx.mjs";
import { sendBytes, startServer } from "../support/server.mjs";

const BYTES = model({
  tensors: Array.from({ length: 40 }, (_, i) => floats(`w${i}`, [5e4], new Float32Array(5e4).fill(i))),
});

async function readEach(opened) {
  for (let i = 0; i < 40; i++) assert.equal((await opened.stats(`w${i}`)).min, i);
}

test("an address is resolved once, and not for each range", async (t) => {
  const { url, hub, cdn } = await startHub(t, { "model.onnx": BYTES });
  const opened = await openModel(`${url}model.onnx`);
  const afterOpening = hub.requests.length;
  await readEach(opened);
  // Those that start while an address is on trial go to the Hub, and at most 18 are under way at once.
  assert.ok(afterOpening <= 20, `${afterOpening} requests`);
  assert.equal(hub.requests.length, afterOpening);
  assert.ok(cdn.requests.length > 40);
});

test("it is resolved again when that address expires", async (t) => {
  const { url, hub, expire } = await startHub(t, { "model.onnx": BYTES });
  const opened = await openModel(`${url}model.onnx`);
  const afterOpening = hub.requests.length;
  expire();
  await readEach(opened);
  assert.ok(hub.requests.length - afterOpening <= 4, `${hub.requests.length} requests`);
});

test("a server that refuses HEAD is asked for each range", async (t) => {
  const { url, hub } = await startHub(t, { "model.onnx": BYTES }, ({ method }, response) => {
    if (method === "HEAD") response.writeHead(405).end();
  });
  await readEach(await openModel(`${url}model.onnx`));
  assert.equal(hub.requests.filter(({ method }) => method === "HEAD").length, 1);
});

test("a refusal has its status, the Hub's reason and a hint as fields", async (t) => {
  const { url } = await startServer(t, (_, response) =>
    response.writeHead(403, { "x-error-message": "Access to model a/b is restricted." }).end(),
  );
  const { status, option, detail, hint, message } = await openModel(url).catch((error) => error);
  assert.deepEqual([status, option, message], [403, "headers", `${detail} ${hint}`]);
  assert.match(detail, /HTTP 403 Forbidden: "Access to model a\/b is restricted\."/);
  assert.match(hint, /Authorization/);
});

test("a long rate limit is waited out only for a caller who is told of it", async (t) => {
  const limited = (seconds) =>
    startServer(t, (_, response) => response.writeHead(429, { ratelimit: `"resolvers";r=0;t=${seconds}` }).end());
  const { url } = await limited(200);
  await rejectsCode(openModel(url), "IO", /Try again in 200 s/);
  const stop = new AbortController();
  const onRateLimit = (waitMs) => stop.abort(waitMs);
  assert.equal(await openModel(url, { signal: stop.signal, onRateLimit }).catch((reason) => reason), 200_000);
  await rejectsCode(openModel((await limited(86_400)).url, { onRateLimit: assert.fail }), "IO", /in 86400 s/);
});

test("openFile gives the bytes of the model's files, and of no other", async (t) => {
  const own = model({ tensors: [external("w", "uint8", [3], { location: "w.bin" })] });
  const { url } = await startServer(t, (request, response) =>
    sendBytes(request, response, request.url === "/m.onnx" ? own : Uint8Array.of(7, 8, 9)),
  );
  const opened = await openModel(`${url}m.onnx`);
  const [main, side] = [await opened.openFile(), await opened.openFile("w.bin")];
  assert.deepEqual([...(await main.read(0, main.size))], [...own]);
  assert.deepEqual([side.size, ...(await side.read(1, 2))], [3, 8, 9]);
  await rejectsCode(side.read(2, 2), "INVALID_ARGUMENT");
  await rejectsCode(opened.openFile("other.bin"), "NOT_FOUND");
  await opened.close();
  await rejectsCode(side.read(0, 1), "IO", /closed/);
});

test("openFile reaches a file that is no model, through a redirect and a passing failure", async (t) => {
  const seen = [];
  const store = await startServer(t, (request, response) => {
    if (seen.push(request.headers.authorization) === 1) return response.writeHead(503).end();
    sendBytes(request, response, Buffer.from("{}"));
  });
  const { url } = await startServer(t, (request, response) =>
    response.writeHead(request.url === "/t.json" ? 302 : 404, { location: store.url }).end(),
  );
  const file = await openFile(`${url}t.json`, { headers: { authorization: "Bearer secret" } });
  assert.equal(Buffer.from(await file.read(0, file.size)).toString(), "{}");
  assert.deepEqual(seen, [undefined, undefined]);
  await file.close();
  await rejectsCode(file.read(0, 1), "IO", /closed/);
  await rejectsCode(openFile(`${url}other.json`), "IO", /404/);
  await rejectsCode(openFile(url, { externalData: {} }), "INVALID_ARGUMENT");
});
