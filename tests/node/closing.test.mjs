// What `close` and an abort do to the work under way.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { openFile, openModel } from "onnx-tensors";
import { collect, rejectsCode } from "../support/assertions.mjs";
import { external, model, tensor } from "../support/onnx.mjs";
import { openSampleThen, SAMPLE } from "../support/sample.mjs";

const SIZE = 40 << 20;
const LARGE = model({ tensors: [tensor("w", "float32", [SIZE / 4], new Uint8Array(SIZE).fill(0x3f))] });

/** A source that ignores its signal, and takes a while over each read. */
function slowSource(bytes) {
  const events = [];
  const read = async (offset, length) => {
    events.push("start");
    await setTimeout(20);
    events.push("end");
    return bytes.subarray(offset, offset + length);
  };
  return { size: bytes.length, events, read, close: () => void events.push("close") };
}

for (const place of ["the model's file", "a side file"]) {
  test(`close stops a call, and closes ${place} only after its reads have ended`, async () => {
    const source = slowSource(LARGE);
    const opened = await (place === "a side file"
      ? openModel(model({ tensors: [external("w", "uint8", [SIZE], { location: "d" })] }), {
          externalData: { d: source },
        })
      : openModel(source));
    source.events.length = 0;
    const stopped = rejectsCode(opened.stats("w"), "IO", /closed/);
    while (source.events.length === 0) await setTimeout(1);
    await Promise.all([opened.close(), stopped]);
    await setTimeout(50);
    const count = (event) => source.events.filter((other) => other === event).length;
    assert.deepEqual([source.events.at(-1), count("close"), count("end")], ["close", 1, count("start")]);
  });
}

test("close stops work on bytes in memory", async () => {
  const opened = await openModel(LARGE);
  let reports = 0;
  await rejectsCode(opened.stats("w", { onProgress: () => void (reports++, opened.close()) }), "IO", /closed/);
  assert.equal(reports, 1);
});

test("close ends a request that hangs, and a wait to retry", async (t) => {
  for (const reply of [() => undefined, (response) => response.writeHead(429, { "retry-after": 9 }).end()]) {
    const { opened, requests } = await openSampleThen(t, (_, response) => reply(response));
    const stopped = rejectsCode(opened.read("b"), "IO", /closed/);
    while (requests.length === 0) await setTimeout(5);
    await Promise.all([opened.close(), stopped]);
    assert.equal(requests.length, 1);
  }
});

test("close aborts a source's signal, and waits only stallMs for one that ignores it", async () => {
  let given;
  const read = (offset, length, signal) =>
    length < 100_000 ? SAMPLE.subarray(offset, offset + length) : new Promise(() => (given = signal));
  const opened = await openModel({ size: SAMPLE.length, read }, { stallMs: 20 });
  const stopped = rejectsCode(opened.read("b"), "IO", /closed/);
  while (!given) await setTimeout(1);
  await Promise.all([opened.close(), stopped]);
  assert.ok(given.aborted);
});

test("nothing is written to `out` once its call has been aborted", async () => {
  const source = slowSource(LARGE);
  const [opened, controller, out] = [await openModel(source), new AbortController(), new Float32Array(SIZE / 4)];
  source.events.length = 0;
  const stopped = assert.rejects(opened.readFloat32("w", { out, signal: controller.signal }), { name: "AbortError" });
  while (source.events.length === 0) await setTimeout(1);
  controller.abort();
  await stopped;
  out.fill(0);
  await opened.close();
  assert.ok(out.every((value) => value === 0));
});

test("calls that share a signal put one listener on it, and finished streams leave none", async () => {
  const [opened, { signal }] = [await openModel(slowSource(SAMPLE)), new AbortController()];
  const streams = Array.from({ length: 20 }, () => opened.toNpz({ signal }));
  assert.equal(getEventListeners(signal, "abort").length, 1);
  await Promise.all([...streams.slice(1).map(collect), streams[0].cancel()]);
  assert.deepEqual(getEventListeners(signal, "abort"), []);
});

test("a caller's source is closed once if an option is refused", async () => {
  for (const open of [openModel, openFile]) {
    let closings = 0;
    const source = { size: 1, read: () => new Uint8Array(1), close: () => void closings++ };
    await rejectsCode(open(source, { stall: 1 }), "INVALID_ARGUMENT", /stallMs/);
    assert.equal(closings, 1);
  }
});
