// Progress, abort signals and concurrency.
import assert from "node:assert/strict";
import { getEventListeners } from "node:events";
import { test } from "node:test";
import { compareModels, errorOverview, openModel } from "onnx-tensors";
import { collect, sameValues } from "../support/assertions.mjs";
import { floats, model, sparseFloats, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { checkStats, sliceOf } from "../support/reference.mjs";
import { recordingSource } from "../support/sources.mjs";
import { linear, nbits, plain, scattered, typed } from "../support/weights.mjs";

const cells = { rows: 4, columns: 4 };
const positions = new Float64Array(600_000).map((_, i) => 2 * i);
const BYTES = model({
  tensors: [tensor("w", "float16", [3000, 3000], new Uint16Array(9e6).fill(0x3c00)), floats("small", [1], [7])],
  sparse: [sparseFloats("thin", [2e6], positions, positions)],
});

const CALLS = {
  openModel: (_, options, source) => openModel(source, options),
  read: (opened, options) => opened.read("w", options),
  "read of a slice": (opened, options) => opened.read("w", { slice: [[1, null]], ...options }),
  readSparse: (opened, options) => opened.readSparse("thin", options),
  readFloat32: (opened, options) => opened.readFloat32("w", options),
  chunks: (opened, options) => collect(opened.chunks("w", options)),
  stats: (opened, options) => opened.stats("w", { bins: 2, ...options }),
  overview: (opened, options) => opened.overview("w", { ...cells, ...options }),
  validate: (opened, options) => opened.validate({ values: true, ...options }),
  toNpz: (opened, options) => collect(opened.toNpz(options)),
  compareModels: (opened, options) => compareModels(opened, opened, options),
  errorOverview: (opened, options) =>
    errorOverview(opened, opened, { reference: "w", candidate: "w" }, { ...cells, ...options }),
};

for (const [from, source] of Object.entries({ bytes: BYTES, "a ByteSource": recordingSource(BYTES) })) {
  const opened = await openModel(source);
  const open = source === BYTES ? BYTES : { ...source, close: undefined };

  for (const [name, call] of Object.entries(CALLS)) {
    test(`${name} on ${from} reports progress that rises to its total, and lets go of its signal`, async () => {
      const [reports, { signal }] = [[], new AbortController()];
      await call(opened, { signal, onProgress: (progress) => reports.push(progress) }, open);
      const { done, total } = reports.at(-1);
      assert.ok(total > 0 && done === total, `${done} of ${total}`);
      reports.forEach((report, i) => assert.ok(report.total === total && report.done >= (reports[i - 1]?.done ?? 0)));
      assert.deepEqual(getEventListeners(signal, "abort"), []);
    });

    test(`${name} on ${from} stops at its signal with the reason, and leaves the model usable`, async () => {
      const [controller, reason] = [new AbortController(), { why: "enough" }];
      let reports = 0;
      const options = { signal: controller.signal, onProgress: () => (reports++, controller.abort(reason)) };
      await assert.rejects(call(opened, options, open), (thrown) => thrown === reason);
      await assert.rejects(call(opened, options, open), (thrown) => thrown === reason);
      assert.equal(reports, 1);
      sameValues(await opened.readFloat32("small"), [7]);
    });
  }
}

test("work on bytes in memory yields to a timer that aborts it", async () => {
  const opened = await openModel(tensor("w", "uint2", [2 ** 29], new Uint8Array(2 ** 27)));
  for (const name of ["stats", "overview", "compareModels", "toNpz"]) {
    let share = 0;
    const options = { signal: AbortSignal.timeout(1), onProgress: ({ done, total }) => (share = done / total) };
    await assert.rejects(CALLS[name](opened, options), { name: "TimeoutError" });
    assert.ok(share < 1, name);
  }
});

test("a source that never answers is given the signal, and does not hold the call", async () => {
  const controller = new AbortController();
  let given;
  const read = (offset, length, signal) => new Promise(() => controller.abort((given = signal)));
  await assert.rejects(openModel({ size: 99, read }, { signal: controller.signal }));
  assert.equal(given, controller.signal);
});

test("an error thrown by onProgress reaches the caller, and leaves the model usable", async () => {
  const [opened, error] = [await openModel(BYTES), new Error("from the callback")];
  const onProgress = () => assert.fail(error);
  for (const name of ["stats", "validate", "compareModels", "toNpz"])
    await assert.rejects(CALLS[name](opened, { onProgress }), error);
  sameValues(await opened.readFloat32("small"), [7]);
});

test("calls that run at the same time, some of them aborted, do not disturb each other", async () => {
  const random = new Random("concurrent");
  const weights = [
    linear(random, "int8", [1500, 1501], { axis: 0 }),
    nbits(random, [301, 1001], { bits: 4, blockSize: 32, zeros: "packed" }),
    plain(random, "float16", [301, 501]),
    typed(random, "uint8", [301, 501]),
    scattered(random, [301, 501], 0.2, true),
  ];
  const work = weights.map(async ({ graph, real, shape }) => {
    const bytes = model(graph);
    const read = (offset, length) =>
      new Promise((resolve) => setTimeout(resolve, random.int(0, 5), bytes.subarray(offset, offset + length)));
    const opened = await openModel({ size: bytes.length, read });
    const doomed = opened.stats("w", { signal: AbortSignal.timeout(2) }).catch(() => undefined);
    const checks = [undefined, random.slice(shape), random.slice(shape)].map(async (slice) => {
      const [values, stats] = await Promise.all([
        opened.readFloat32("w", { slice }),
        opened.stats("w", { slice, bins: 5 }),
      ]);
      sameValues(values, sliceOf(real, shape, slice).values);
      checkStats(stats, values);
    });
    await Promise.all([doomed, ...checks]);
  });
  await Promise.all(work);
});
