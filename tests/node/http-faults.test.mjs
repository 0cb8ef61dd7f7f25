// Servers that contradict themselves, stall, limit their callers or go down.
import assert from "node:assert/strict";
import { describe, test } from "node:test";
import { inspect } from "node:util";
import { gzipSync } from "node:zlib";
import { openModel } from "onnx-tensors";
import { rejectsCode, sameValues } from "../support/assertions.mjs";
import { external, floats, model } from "../support/onnx.mjs";
import { join } from "../support/protobuf.mjs";
import { checkSample, openSampleThen, SAMPLE, sendSample } from "../support/sample.mjs";
import { rangeOf, redirect, sendBytes, sendWhole, startServer } from "../support/server.mjs";

const WITH_SIDE_FILE = model({
  tensors: Array.from({ length: 20 }, (_, i) =>
    external(`w${i}`, "float32", [2500], { location: "w.bin", offset: 10_000 * i }),
  ),
});
const SIDE_FILE = new Uint8Array(200_000).fill(3);

/** Serves the model at /m.onnx, and its side file by `reply`. */
const serveSideFile = (t, reply) =>
  startServer(t, (request, response) =>
    request.url.startsWith("/m.onnx") ? sendBytes(request, response, WITH_SIDE_FILE) : reply(request, response),
  );

// Most of the time goes to waiting between retries.
describe("by URL", { concurrency: true }, () => {
  const BODIES = {
    "is the whole file": () => SAMPLE,
    "has a byte in front": (right) => join(10, right),
    "has a byte behind": (right) => join(right, 10),
    "lacks its first byte": (right) => right.subarray(1),
  };
  for (const [fault, bodyOf] of Object.entries(BODIES)) {
    for (const framing of ["with a length", "in chunks"]) {
      test(`a 206 that ${fault}, ${framing}, is IO`, async (t) => {
        const { opened } = await openSampleThen(t, (request, response) => {
          const [start, wanted] = rangeOf(request, SAMPLE.length);
          const end = Math.min(wanted, start + 100_000);
          const body = bodyOf(SAMPLE.subarray(start, end));
          const length = framing === "with a length" && { "content-length": body.length };
          response.writeHead(206, { "content-range": `bytes ${start}-${end - 1}/${SAMPLE.length}`, ...length });
          response.end(body);
        });
        await rejectsCode(opened.read("b"), "IO", /of its range/);
      });
    }
  }

  for (const range of ["bytes", "bytes 9-2/800100", "items 0-1/2", "bytes 0-1/2, bytes 0-1/2"]) {
    test(`Content-Range "${range}" is IO`, async (t) => {
      const headers = { "content-range": range };
      const { opened } = await openSampleThen(t, (request, response) =>
        sendBytes(request, response, SAMPLE, { headers }),
      );
      await rejectsCode(opened.read("b"), "IO", /Content-Range/);
    });
  }

  const [OLD, NEW] = [1, 2].map((day) => ({ "last-modified": new Date(2024, 0, day).toUTCString() }));
  for (const [etag, before, after] of [
    ["is dropped", { etag: '"1"' }, {}],
    ["is new", {}, { etag: '"2"' }],
    ["stays", { etag: 'W/"1"' }, { etag: 'W/"1"' }],
  ]) {
    test(`a new Last-Modified is a change, though the ETag ${etag}`, async (t) => {
      const later = (request, response) => sendBytes(request, response, SAMPLE, { headers: { ...NEW, ...after } });
      const { opened } = await openSampleThen(t, later, { ...OLD, ...before });
      await rejectsCode(opened.read("b"), "IO", /has changed.*Last-Modified/);
    });
  }

  test("a file that is stored compressed is downloaded whole, and aws-chunked is ignored", async (t) => {
    for (const [encoding, body, isWhole] of [
      ["gzip", gzipSync(SAMPLE), true],
      ["aws-chunked", SAMPLE, false],
    ]) {
      const headers = { "content-encoding": encoding };
      const { url, requests } = await startServer(t, (request, response) =>
        sendBytes(request, response, body, { headers }),
      );
      await checkSample(await openModel(url));
      assert.equal(requests.at(-1).headers.range === undefined, isWhole);
    }
  });

  test("a server that compresses only its longer ranges is downloaded whole", async (t) => {
    const { opened } = await openSampleThen(t, (request, response) => {
      if (!request.headers.range) return sendSample(request, response);
      response.writeHead(206, { "content-encoding": "gzip", "content-range": "bytes 0-9/700000" }).end("0123456789");
    });
    await checkSample(opened);
  });

  test("the wait in a RateLimit header is kept, or else named", async (t) => {
    const limited = (seconds) => ({ ratelimit: `"api";r=9;t=99, "resolvers";r=0;t=${seconds}` });
    const times = [];
    const brief = await openSampleThen(t, (request, response) =>
      times.push(Date.now()) === 1 ? response.writeHead(429, limited(1)).end() : sendSample(request, response),
    );
    await brief.opened.read("b");
    assert.ok(times[1] - times[0] > 900);
    const long = await openSampleThen(t, (_, response) => response.writeHead(429, limited(240)).end());
    await rejectsCode(long.opened.read("b"), "IO", /429.*in 240 s/);
    assert.equal(long.requests.length, 1);
  });

  test("a signed address that is good for one range is soon left alone", async (t) => {
    const bytes = model({
      tensors: Array.from({ length: 20 }, (_, i) => floats(`w${i}`, [5e4], new Array(5e4).fill(i))),
    });
    let refused = 0;
    const cdn = await startServer(t, (request, response) =>
      request.url === `/${request.headers.range}`
        ? sendBytes(request, response, bytes)
        : (refused++, response.writeHead(403).end()),
    );
    const hub = await startServer(t, (request, response) => redirect(response, cdn.url + request.headers.range));
    assert.equal((await (await openModel(hub.url)).stats("w19")).min, 19);
    // The first address is tried twice at most, and the one that a HEAD gives once.
    assert.ok(refused >= 2 && refused <= 3, `${refused} refusals`);
  });

  for (const [fault, reply] of Object.entries({
    "is down": (response) => response.writeHead(503).end(),
    hangs: () => undefined,
    "shows a page instead": (response) => sendWhole(response, join("<html>Expired</html>")),
  })) {
    test(`a redirect's target that ${fault} is not asked again`, async (t) => {
      let mirror = "old";
      const cdn = await startServer(t, (request, response) =>
        request.url === `/${mirror}` ? sendSample(request, response) : reply(response),
      );
      const hub = await startServer(t, (_, response) => redirect(response, cdn.url + mirror));
      const opened = await openModel(hub.url, { stallMs: 1000 });
      mirror = "new";
      await checkSample(opened);
    });
  }

  test("a /blob/ address is told to use /resolve/, unless it is the file", async (t) => {
    const page = join("<!doctype html><title>model.onnx</title>");
    for (const send of [sendBytes, (_, response, bytes, { headers }) => sendWhole(response, bytes, headers)]) {
      const { url } = await startServer(t, (request, response) =>
        send(request, response, request.url.includes("page") ? page : SAMPLE, {
          headers: { "content-type": "text/html" },
        }),
      );
      await rejectsCode(openModel(`${url}owner/page/blob/main/model.onnx`), "WRONG_FORMAT", /\/resolve\//);
      await checkSample(await openModel(`${url}owner/file/blob/main/model.onnx`));
    }
  });

  for (const [when, stall] of Object.entries({
    "before its headers": () => undefined,
    "within its body": (response, [start, end]) =>
      response.writeHead(206, { "content-length": end - start }).write(SAMPLE.subarray(start, start + 99)),
  })) {
    test(`a reply that stalls ${when} is asked for again`, async (t) => {
      const later = (request, response, count) =>
        count === 1 ? stall(response, rangeOf(request)) : sendSample(request, response);
      await checkSample((await openSampleThen(t, later, {}, { stallMs: 1000 })).opened);
    });
  }

  test("a fetch that never settles is given up on, and stallMs is checked", async (t) => {
    const fetch = t.mock.fn(() => new Promise(() => undefined));
    await rejectsCode(openModel("http://127.0.0.1/m", { fetch, stallMs: 5 }), "IO", /nothing for 5 ms/);
    assert.equal(fetch.mock.callCount(), 3);
    for (const stallMs of [0, -1, NaN, "5", null])
      await rejectsCode(openModel(SAMPLE, { stallMs }), "INVALID_ARGUMENT");
  });

  test("a body that is slow but moving is not a stall", async (t) => {
    const { opened, requests } = await openSampleThen(
      t,
      (request, response) => {
        let [start] = rangeOf(request);
        const [, end] = rangeOf(request);
        response.writeHead(206);
        const timer = setInterval(() => {
          response.write(SAMPLE.subarray(start, (start = Math.min(end, start + 20_000))));
          if (start === end) response.end(clearInterval(timer));
        }, 100);
      },
      {},
      { stallMs: 1500 },
    );
    await opened.read("b");
    assert.equal(requests.length, 1);
  });

  for (const when of ["from the start", "once it is open"]) {
    test(`an outage of a side file ${when} fails validate once, and is then forgotten`, async (t) => {
      let isDown = false;
      const { url, requests } = await serveSideFile(t, (request, response) =>
        isDown ? response.writeHead(503).end() : sendBytes(request, response, SIDE_FILE),
      );
      const opened = await openModel(`${url}m.onnx`);
      if (when === "once it is open") await opened.read(0);
      [isDown, requests.length] = [true, 0];
      await rejectsCode(opened.validate({ values: true }), "EXTERNAL_DATA", { location: "w.bin", message: /503/ });
      assert.ok(requests.length <= 10, `${requests.length} requests`);
      isDown = false;
      assert.deepEqual(await opened.validate({ values: true }), []);
    });
  }

  test("a side file that is not there is a finding about each tensor, for one request", async (t) => {
    const { url, requests } = await serveSideFile(t, (_, response) => response.writeHead(404).end());
    assert.equal((await (await openModel(`${url}m.onnx`)).validate()).length, 20);
    assert.equal(requests.length, 2);
  });

  test("a side file without ranges reports its download, whether or not its length is known", async (t) => {
    for (const headers of [{ "content-length": 2e7 }, {}]) {
      const { url } = await serveSideFile(t, (_, response) =>
        response.writeHead(200, headers).end(new Uint8Array(2e7)),
      );
      const reports = [];
      await (await openModel(`${url}m.onnx`)).read(0, { onProgress: ({ done }) => reports.push(done) });
      assert.ok(reports.length > 10, String(reports));
    }
  });

  test("a download past the limit is TOO_LARGE before it starts", async (t) => {
    const { url } = await serveSideFile(t, (_, response) =>
      response.writeHead(200, { "content-length": 45e9 }).write("x"),
    );
    await rejectsCode(openModel(`${url}huge.onnx`), "TOO_LARGE", { found: 45e9 });
    await rejectsCode((await openModel(`${url}m.onnx`)).read(0), "TOO_LARGE", { location: "w.bin", message: /Range/ });
  });

  test("a download that is of something else, or is aborted, is not kept", async (t) => {
    const controller = new AbortController();
    const { opened } = await openSampleThen(t, (request, response, count) => {
      if (count === 1) response.writeHead(200).end("<html>Sign in</html>");
      else if (count === 2) response.writeHead(200).write("x", () => setTimeout(() => controller.abort(), 50));
      else sendWhole(response, SAMPLE);
    });
    await rejectsCode(opened.read("b"), "IO");
    await assert.rejects(opened.read("b", { signal: controller.signal }), { name: "AbortError" });
    await checkSample(opened);
  });

  test("the query goes to side files, unless it is a signature that they refuse", async (t) => {
    const { url } = await serveSideFile(t, (request, response) => {
      const value = { "/w.bin?ref=v1": 1, "/w.bin": 2 }[request.url];
      if (value) sendBytes(request, response, join(new Float32Array(50_000).fill(value)));
      else response.writeHead(403).end();
    });
    const first = async (query) => (await openModel(`${url}m.onnx?${query}`)).readFloat32(0, { slice: [0] });
    sameValues(await first("ref=v1#top"), [1]);
    sameValues(await first("X-Amz-Signature=ab"), [2]);
    await rejectsCode(first("ref=v0"), "EXTERNAL_DATA", /403/);
  });

  test("no error, nor its cause, quotes a password or a query", async (t) => {
    const { url } = await startServer(t, (_, response) => response.writeHead(404).end());
    const secret = `${url.replace("//", "//me:hunter2@")}m.onnx?token=abc123`;
    const fetch = (address) => Promise.reject(new Error(`Cannot get ${address}`));
    const read = async (externalData) => (await openModel(WITH_SIDE_FILE, { externalData })).read(0);
    for (const attempt of [
      () => openModel(secret),
      () => openModel(secret, { fetch }),
      () => openModel(secret.replace("127.0.0.1", "[")),
      () => openModel(secret.replace("http", "s3")),
      () => read({ "w.bin": secret }),
      () => read(() => fetch(secret)),
    ]) {
      await assert.rejects(attempt, (error) => {
        assert.doesNotMatch(inspect(error), /hunter2|abc123/);
        return error.name === "TensorError";
      });
    }
  });
});
