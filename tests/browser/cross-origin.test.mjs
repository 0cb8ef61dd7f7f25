// Models by URL in Chromium, from servers on other origins than the page's.
/* global lib */
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { gzipSync } from "node:zlib";
import { external, model } from "../support/onnx.mjs";
import { openPage } from "../support/page.mjs";
import { SAMPLE, SAMPLE_VALUES } from "../support/sample.mjs";
import { rangeOf, redirect, sendBytes, sendWhole, startServer } from "../support/server.mjs";

const { page, close } = await openPage();
after(close);

const ALLOWED = { "access-control-allow-origin": "*", "access-control-allow-headers": "range, authorization, x-key" };
const EXPOSED = { ...ALLOWED, "access-control-expose-headers": "content-range, etag" };
const LAST = SAMPLE_VALUES.b.at(-1);
const good = (request, response) => sendBytes(request, response, SAMPLE);
const gets = ({ requests }) => requests.filter(({ method }) => method === "GET");

function startCors(t, reply, headers = EXPOSED) {
  return startServer(t, (request, response) => {
    for (const [name, value] of Object.entries(headers)) response.setHeader(name, value);
    if (request.method === "OPTIONS") response.writeHead(204).end();
    else reply(request, response);
  });
}

/** Gives a function that reads the last value of "b", or else the code and message of the failure. */
async function open(url, options) {
  const opened = await page.evaluateHandle(
    ([url, options]) => lib.openModel(url, options).catch((error) => error),
    [url, options],
  );
  return () =>
    opened.evaluate(async (model) => {
      const result = model instanceof Error ? model : await model.readFloat32("b").catch((error) => error);
      return result instanceof Error ? `${result.code} ${result.message}` : result.at(-1);
    });
}

const readLast = async (url, options) => (await open(url, options))();

test("ranges are read without a preflight", async (t) => {
  const { url, requests } = await startCors(t, good);
  assert.equal(await readLast(url), LAST);
  assert.ok(requests.every(({ method, headers }) => method === "GET" && headers.range));
});

test("a string is a URL relative to the page", async () => {
  assert.match(await readLast("absent.onnx"), /^IO http:.*\/absent\.onnx answered HTTP 404/);
});

test("a hidden Content-Range is done without, whether or not HEAD works", async (t) => {
  const noHead = (request, response) =>
    request.method === "HEAD" ? response.writeHead(405).end() : good(request, response);
  for (const reply of [good, noHead]) assert.equal(await readLast((await startCors(t, reply, ALLOWED)).url), LAST);
});

test("a small file opens where Content-Range is hidden, also past a 416", async (t) => {
  const bytes = model({ tensors: [external("b", "uint8", [1], { location: "w.bin" })] });
  for (const isStrict of [false, true]) {
    const reply = (request, response) => {
      const body = request.url === "/w.bin" ? Uint8Array.of(9) : bytes;
      if (isStrict && rangeOf(request, 0)?.[1] > body.length) response.writeHead(416).end();
      else sendBytes(request, response, body);
    };
    assert.equal(await readLast((await startCors(t, reply, ALLOWED)).url), 9);
  }
});

test("a server without CORS is IO, with the header that it must send", async (t) => {
  const { url } = await startCors(t, good, {});
  assert.match(
    await readLast(url),
    new RegExp(`^IO No answer from ${url}.*Access-Control-Allow-Origin: ${new URL(page.url()).origin}`),
  );
});

test("a header that the server does not allow is named", async (t) => {
  assert.match(
    await readLast((await startCors(t, good)).url, { headers: { "x-other": "1" } }),
    /Allow-Headers: Range, x-other/,
  );
});

test("a server that ignores ranges is downloaded once", async (t) => {
  const server = await startCors(t, (_, response) => sendWhole(response, SAMPLE), ALLOWED);
  assert.deepEqual([await readLast(server.url), server.requests.length], [LAST, 1]);
});

test("a file that is stored compressed is read, whether or not CORS hides that", async (t) => {
  const [body, headers] = [gzipSync(SAMPLE), { "content-encoding": "gzip" }];
  for (const cors of [ALLOWED, EXPOSED, { ...ALLOWED, "access-control-expose-headers": "*" }]) {
    const { url } = await startCors(t, (request, response) => sendBytes(request, response, body, { headers }), cors);
    assert.equal(await readLast(url), LAST);
  }
  const replayed = { headers: { "content-encoding": "aws-chunked" } };
  const { url } = await startCors(t, (request, response) => sendBytes(request, response, SAMPLE, replayed));
  assert.equal(await readLast(url), LAST);
});

test("headers do not follow a redirect to another origin", async (t) => {
  const cdn = await startCors(t, good);
  const hub = await startCors(t, (request, response) =>
    request.headers.authorization ? redirect(response, cdn.url) : response.writeHead(401).end(),
  );
  assert.equal(await readLast(hub.url, { headers: { authorization: "secret", "x-key": "secret" } }), LAST);
  assert.ok(!cdn.requests.some(({ rawHeaders }) => rawHeaders.includes("secret")));
});

test("headers follow a redirect within their origin", async (t) => {
  const hub = await startCors(t, (request, response) => {
    if (request.url === "/") redirect(response, "/moved");
    else if (request.headers["x-key"]) good(request, response);
    else response.writeHead(401).end();
  });
  assert.equal(await readLast(hub.url, { headers: { "x-key": "secret" } }), LAST);
});

test("a signed address that expires, and refuses without CORS headers, is renewed", async (t) => {
  let signature = 1;
  const cdn = await startServer(t, (request, response) =>
    request.url === `/${signature}`
      ? sendBytes(request, response, SAMPLE, { headers: EXPOSED })
      : response.writeHead(403).end(),
  );
  const hub = await startCors(t, (_, response) => redirect(response, cdn.url + signature));
  const read = await open(hub.url);
  signature++;
  assert.deepEqual([await read(), gets(hub).length], [LAST, 2]);
});

test("a 429, a 503 and a body that breaks off are got over", async (t) => {
  const faults = [];
  const { url } = await startCors(t, (request, response) => (faults.shift() ?? good)(request, response), ALLOWED);
  const read = await open(url);
  faults.push(
    (_, response) => response.writeHead(429).end(),
    (_, response) => response.writeHead(503).end(),
    (request, response) => {
      const [start, end] = rangeOf(request, SAMPLE.length);
      response
        .writeHead(206, { "content-length": end - start })
        .write(SAMPLE.subarray(start, start + 999), () => response.destroy());
    },
  );
  assert.deepEqual([await read(), faults.length], [LAST, 0]);
});

test("a file that changes is an error: by its ETag, or by Last-Modified where the ETag is hidden", async (t) => {
  for (const [cors, sign] of [
    [EXPOSED, "ETag"],
    [ALLOWED, "Last-Modified"],
  ]) {
    let day = 1;
    const headers = () => ({ etag: `"${day}"`, "last-modified": new Date(2024, 0, day).toUTCString() });
    const read = await open(
      (await startCors(t, (request, response) => sendBytes(request, response, SAMPLE, { headers: headers() }), cors))
        .url,
    );
    day++;
    assert.match(await read(), new RegExp(`^IO .*has changed.*${sign}`));
  }
});
