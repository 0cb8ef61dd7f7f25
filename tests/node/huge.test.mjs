// Tensors and offsets past what 32 bits, or one array, can hold.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import path from "node:path";
import { test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";
import { serve } from "../../scripts/serve.mjs";
import { near, rejectsCode, sameValues } from "../support/assertions.mjs";
import { checkHugeSurvey, surveyHugeModel, writeHugeModel } from "../support/huge.mjs";
import { external, floats, graph, model, sparseFloats, tensor } from "../support/onnx.mjs";
import { field } from "../support/protobuf.mjs";
import { modelPrefix, temporaryFolder, writeHollowFile } from "../support/sources.mjs";

async function pathAndUrl(t, folder, name) {
  const server = await serve({ "/": folder });
  t.after(server.close);
  return [path.join(folder, name), server.url + name];
}

test("a 3 GiB tensor is opened, sliced and counted in under 256 MiB", (t) => {
  const script = `
    const model = await (await import("onnx-tensors")).openModel(process.argv[1]);
    const survey = await (${surveyHugeModel})(model);
    console.log(JSON.stringify({ survey, peakMiB: process.resourceUsage().maxRSS / 1024 }));`;
  const printed = execFileSync(process.execPath, ["--input-type=module", "-e", script, writeHugeModel(t)], {
    cwd: import.meta.dirname,
  });
  const { survey, peakMiB } = JSON.parse(printed);
  t.diagnostic(`peak memory: ${Math.round(peakMiB)} MiB`);
  checkHugeSurvey(survey);
  assert.ok(peakMiB < 256, `${peakMiB} MiB`);
});

test("a result too large for one array points to slice and chunks, and chunks can start on it", async (t) => {
  const opened = await openModel(writeHugeModel(t));
  for (const method of ["read", "readFloat32"])
    await rejectsCode(opened[method]("huge"), "TOO_LARGE", { tensor: "huge", message: /slice or chunks/ });
  const { value } = await opened.chunks("huge")[Symbol.asyncIterator]().next();
  assert.deepEqual([value.index, value.values[1]], [0, 3]);
});

test("external offsets past 4 GiB are exact, from disk and over HTTP", async (t) => {
  const offsets = [2 ** 31 - 3, 2 ** 32 - 5, 2 ** 32 + 9, 5 * 2 ** 30 + 1];
  const tensors = offsets.map((offset) => external("", "float64", [1], { location: "w.bin", offset }));
  const folder = temporaryFolder(t, { "m.onnx": model({ tensors }) });
  writeHollowFile(
    path.join(folder, "w.bin"),
    6 * 2 ** 30,
    offsets.map((offset) => [offset, Float64Array.of(offset)]),
  );
  for (const source of await pathAndUrl(t, folder, "m.onnx")) {
    const opened = await openModel(source);
    for (const [id, offset] of offsets.entries()) {
      assert.deepEqual([(await opened.read(id)).at(0), (await opened.stats(id)).max], [offset, offset]);
    }
  }
});

test("elements past 2^32, and a tensor behind 5 GiB of another, are exact from disk and over HTTP", async (t) => {
  const [folder, length] = [temporaryFolder(t), 5 * 2 ** 30];
  const prefix = modelPrefix(tensor("first", "uint4", [5, 2 ** 31]), length);
  const rest = field(7, graph({ tensors: [floats("last", [2000], Array(2000).fill(7))] }));
  const patches = [
    [0, prefix],
    [prefix.length + length - 1, Uint8Array.of(0x93)],
    [prefix.length + length, rest],
  ];
  writeHollowFile(path.join(folder, "m.onnx"), prefix.length + length + rest.length, patches);
  for (const source of await pathAndUrl(t, folder, "m.onnx")) {
    const opened = await openModel(source);
    sameValues(await opened.readFloat32("first", { slice: [null, -1] }), [0, 0, 0, 0, 9]);
    sameValues((await opened.read("first", { slice: [4, [-3, null]] })).values(), [0, 3, 9]);
    assert.equal((await opened.stats("last")).min, 7);
  }
});

const SIDE = 2 ** 22;
const vast = (last) =>
  openModel(model({ sparse: [sparseFloats("w", [SIDE, SIDE], [1, 2 ** 43 + 2, 2 ** 44 - 1], [-2, NaN, last])] }));

test("a sparse tensor of 2^44 elements is sliced without being made dense", async () => {
  const opened = await vast(6);
  await rejectsCode(opened.read("w"), "TOO_LARGE");
  sameValues((await opened.read("w", { slice: [SIDE / 2, [0, 4]] })).values(), [0, 0, NaN, 0]);
  sameValues(await opened.readFloat32("w", { slice: [[1, null, SIDE - 2], -1] }), [0, 6]);
});

test("a sparse tensor of 2^44 elements is counted, checked and drawn without being made dense", async () => {
  const opened = await vast(6);
  const { mean, std, histogram, ...counts } = await opened.stats("w", { bins: 4 });
  assert.deepEqual(counts, {
    count: 2 ** 44,
    zeros: 2 ** 44 - 3,
    nans: 1,
    infinities: 0,
    min: -2,
    max: 6,
    minIndex: 1,
    maxIndex: 2 ** 44 - 1,
  });
  near(mean * 2 ** 44, 4, 1e-6);
  near(std ** 2 * 2 ** 44, 40, 1e-6);
  sameValues(histogram, [1, 2 ** 44 - 3, 0, 1]);
  assert.equal((await opened.stats("w", { slice: [[1, null, 2]] })).zeros, 2 ** 43 - 1);
  const { min, max, nans } = await opened.overview("w", { rows: 2, columns: 2 });
  assert.deepEqual(
    [[...min], [...max], [...nans]],
    [
      [-2, 0, 0, 0],
      [0, 0, 0, 6],
      [0, 0, 1, 0],
    ],
  );
  assert.deepEqual(
    (await opened.validate({ values: true })).map(({ index }) => index),
    [2 ** 43 + 2],
  );
});

test("two sparse tensors of 2^44 elements are not walked element by element to be compared", async () => {
  const { pairs, unmeasured } = await compareModels(await vast(6), await vast(7));
  assert.ok(pairs[0]?.maxAbsError === 1 || unmeasured[0]?.code === "TOO_LARGE");
});
