// Models by URL, from servers that behave as real ones do.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { gzipSync } from "node:zlib";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { floats, model } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { checkSample, openSampleThen, SAMPLE, SAMPLE_VALUES, sendSample } from "../support/sample.mjs";
import { rangeOf, redirect, sendBytes, sendWhole, startServer } from "../support/server.mjs";

const SMALL = model({ tensors: [floats("w", [1], [7])] });

function breakOff(request, response, count) {
  const [start, end] = rangeOf(request, SAMPLE.length) ?? [0, SAMPLE.length];
  const range = request.headers.range && { "content-range": `bytes ${start}-${end - 1}/${SAMPLE.length}` };
  response.writeHead(range ? 206 : 200, { "content-length": end - start, ...range });
  response.write(SAMPLE.subarray(start, start + count), () => response.destroy());
}

// Most of the time goes to waiting between retries.
describe("a model by URL", { concurrency: true }, () => {
  test("is opened and sliced with a few small ranges", async (t) => {
    const { url, requests } = await startServer(t, sendSample);
    const opened = await openModel(new URL(url));
    sameValues(await opened.readFloat32("b", { slice: [50] }), SAMPLE_VALUES.b.subarray(50_000, 51_000));
    const lengths = requests.map((request) => rangeOf(request, SAMPLE.length)).map(([start, end]) => end - start);
    assert.ok(lengths.length <= 4 && Math.max(...lengths) <= 32_768, String(lengths));
    await checkSample(opened);
  });

  test("is fetched with the caller's fetch and headers", async (t) => {
    const { url, requests } = await startServer(t, sendSample);
    const spy = t.mock.fn(fetch);
    await checkSample(await openModel(url, { fetch: spy, headers: new Headers({ Authorization: "Bearer secret" }) }));
    assert.equal(spy.mock.callCount(), requests.length);
    assert.ok(requests.every(({ headers }) => headers.authorization === "Bearer secret"));
  });

  test("keeps its headers through a redirect within its origin, and never sends them to another", async (t) => {
    const cdn = await startServer(t, sendSample);
    const hub = await startServer(t, (request, response) =>
      redirect(response, request.url === "/" ? "/moved" : cdn.url),
    );
    await checkSample(await openModel(hub.url, { headers: { authorization: "secret", "x-key": "secret" } }));
    assert.deepEqual(
      hub.requests.map(({ headers }) => headers["x-key"]),
      ["secret", "secret"],
    );
    assert.ok(!cdn.requests.some(({ rawHeaders }) => rawHeaders.includes("secret")));
  });

  test("is asked for again when the signed address that it led to expires", async (t) => {
    let signature = 1;
    const cdn = await startServer(t, (request, response) =>
      request.url === `/?signature=${signature}` ? sendSample(request, response) : response.writeHead(403).end(),
    );
    const hub = await startServer(t, (_, response) => redirect(response, `${cdn.url}?signature=${signature}`));
    const opened = await openModel(hub.url);
    signature++;
    await checkSample(opened);
    assert.equal(hub.requests.length, 2);
  });

  test("fails on a loop of redirects", async (t) => {
    const { url } = await startServer(t, (_, response) => redirect(response, "/"));
    await rejectsCode(openModel(url, { headers: { "x-key": "1" } }), "IO", /redirect/);
    await rejectsCode(openModel(url), "IO", /redirect/);
  });

  test("is downloaded once from a server that ignores ranges, even compressed", async (t) => {
    for (const [body, headers] of [[SAMPLE], [gzipSync(SAMPLE), { "content-encoding": "gzip" }]]) {
      const { url, requests } = await startServer(t, (_, response) => sendWhole(response, body, headers));
      const reports = [];
      await checkSample(await openModel(url, { onProgress: (progress) => reports.push(progress) }));
      assert.deepEqual([requests.length, reports.at(-1)], [1, { done: SAMPLE.length, total: SAMPLE.length }]);
    }
  });

  test("is downloaded once from a server that stops taking ranges", async (t) => {
    const { opened, requests } = await openSampleThen(t, (_, response) => sendWhole(response, SAMPLE));
    await checkSample(opened);
    assert.equal(requests.length, 1);
  });

  for (const [head, answer] of Object.entries({
    "gives its size": (response) => sendWhole(response, SAMPLE),
    "is refused": (response) => response.writeHead(405).end(),
    "gives the size of a compressed copy": (response) => response.writeHead(200, { "content-length": 500_000 }).end(),
  })) {
    test(`opens without Content-Range where HEAD ${head}`, async (t) => {
      const { url } = await startServer(t, (request, response) =>
        request.method === "HEAD"
          ? answer(response)
          : sendBytes(request, response, SAMPLE, { headers: { "content-range": "" } }),
      );
      await checkSample(await openModel(url));
    });
  }

  test("opens from a server that answers 416 to a range that overshoots", async (t) => {
    const { url } = await startServer(t, (request, response) =>
      rangeOf(request, 0)?.[1] > SMALL.length ? response.writeHead(416).end() : sendBytes(request, response, SMALL),
    );
    sameValues(await (await openModel(url)).readFloat32("w"), [7]);
  });

  test("that is empty is named as such", async (t) => {
    const { url } = await startServer(t, (request, response) => sendBytes(request, response, new Uint8Array()));
    await rejectsCode(openModel(url), "WRONG_FORMAT", /empty/);
  });

  for (const status of [429, 500, 502, 503, 504]) {
    test(`survives a passing ${status}`, async (t) => {
      const { opened } = await openSampleThen(t, (request, response, count) =>
        count <= 2 ? response.writeHead(status).end() : sendSample(request, response),
      );
      await checkSample(opened);
    });
  }

  test("gives up on a lasting 503, and works once the server is back", async (t) => {
    let isDown = true;
    const { opened, requests } = await openSampleThen(t, (request, response) =>
      isDown ? response.writeHead(503, { "retry-after": 0 }).end() : sendSample(request, response),
    );
    await rejectsCode(opened.read("b"), "IO", { tensor: "b", message: /model\.onnx answered HTTP 503/ });
    assert.equal(requests.length, 5);
    isDown = false;
    await checkSample(opened);
  });

  test("does not wait out a Retry-After of an hour", async (t) => {
    const { url, requests } = await startServer(t, (_, response) =>
      response.writeHead(429, { "retry-after": 3600 }).end(),
    );
    await rejectsCode(openModel(url), "IO", /429/);
    assert.equal(requests.length, 1);
  });

  test("names the address and the status of a refusal, without its query and without retrying", async (t) => {
    for (const [status, advice] of [
      [404, /address/],
      [401, /Authorization/],
    ]) {
      const { url, requests } = await startServer(t, (_, response) => response.writeHead(status).end());
      const opening = openModel(`${url}m.onnx?token=secret`);
      await rejectsCode(opening, "IO", new RegExp(`^${url}m.onnx answered HTTP ${status}`));
      await rejectsCode(opening, "IO", advice);
      assert.equal(requests.length, 1);
    }
  });

  test("fails where the server hangs up", async (t) => {
    const { url } = await startServer(t, (_, response) => response.destroy());
    await rejectsCode(openModel(url), "IO", new RegExp(`No answer from ${url}`));
  });

  test("that is a web page is named as such", async (t) => {
    const { url } = await startServer(t, (_, response) => sendWhole(response, join("<!doctype html><p>Sign in")));
    await rejectsCode(openModel(url), "WRONG_FORMAT", /HTML/);
  });

  test("is read from a server that caps each reply", async (t) => {
    const { url } = await startServer(t, (request, response) => sendBytes(request, response, SAMPLE, { most: 10_000 }));
    await checkSample(await openModel(url));
  });

  test("is read from a server that widens ranges to its own blocks", async (t) => {
    const { opened } = await openSampleThen(t, (request, response) => {
      const [start, end] = rangeOf(request, SAMPLE.length);
      sendSample({ headers: { range: `bytes=${start - (start % 65_536)}-${end + 9999}` } }, response);
    });
    await checkSample(opened);
  });

  test("resumes a range, and restarts a download, whose body breaks off", async (t) => {
    const { opened } = await openSampleThen(t, (request, response, count) =>
      count <= 2 ? breakOff(request, response, 1001) : sendSample(request, response),
    );
    await checkSample(opened);
    const { url, requests } = await startServer(t, (_, response) =>
      requests.length === 1 ? breakOff({ headers: {} }, response, 1001) : sendWhole(response, SAMPLE),
    );
    await checkSample(await openModel(url));
  });

  test("fails where bodies stay short", async (t) => {
    const { opened } = await openSampleThen(t, (_, response) => response.writeHead(206).end());
    await rejectsCode(opened.read("b"), "IO", { expected: 400_000, found: 0 });
  });

  test("fails where the server sends other bytes than were asked for", async (t) => {
    const later = await openSampleThen(t, (_, response) =>
      sendSample({ headers: { range: "bytes=799000-" } }, response),
    );
    await rejectsCode(later.opened.read("b"), "IO", /799000/);
    const all = await openSampleThen(t, (_, response) => response.writeHead(206).end(SAMPLE));
    await rejectsCode(all.opened.read("b"), "IO", /more bytes/);
  });

  const modified = (day) => ({ "last-modified": new Date(2024, 0, day).toUTCString() });
  const CHANGES = {
    "its ETag": [{ etag: '"1"' }, { etag: '"2"' }, SAMPLE],
    "its weak ETag": [{ etag: 'W/"1"' }, { etag: 'W/"2"' }, SAMPLE],
    "its Last-Modified": [modified(1), modified(2), SAMPLE],
    "a greater size": [{}, {}, join(SAMPLE, 0)],
    "a size that ends before the range": [{}, {}, SMALL],
  };
  for (const [sign, [before, headers, bytes]] of Object.entries(CHANGES)) {
    test(`that changes is an error, by ${sign}`, async (t) => {
      const ranged = await openSampleThen(
        t,
        (request, response) => sendBytes(request, response, bytes, { headers }),
        before,
      );
      await rejectsCode(ranged.opened.read("b"), "IO", /has changed/);
      const whole = await openSampleThen(t, (_, response) => sendWhole(response, bytes, headers), before);
      await rejectsCode(whole.opened.read("b"), "IO", /has changed/);
    });
  }

  for (const [when, reply] of Object.entries({
    "for an answer": () => undefined,
    "for the rest of a body": (response) => response.writeHead(206).write("x"),
    "to retry": (response) => response.writeHead(429, { "retry-after": 9 }).end(),
  })) {
    test(`can be aborted while it waits ${when}, and then read`, async (t) => {
      const controller = new AbortController();
      const { opened, requests } = await openSampleThen(t, (request, response, count) => {
        if (count > 1) return sendSample(request, response);
        reply(response);
        setTimeout(() => controller.abort("enough"), 50);
      });
      await assert.rejects(opened.read("b", { signal: controller.signal }), (reason) => reason === "enough");
      assert.equal(requests.length, 1);
      await checkSample(opened);
    });
  }
});
