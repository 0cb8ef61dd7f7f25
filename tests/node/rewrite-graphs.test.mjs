// Random graphs are rewritten in each format, run in onnxruntime-web, and read back.
import assert from "node:assert/strict";
import { test } from "node:test";
import { compareModels, Tensor } from "onnx-tensors";
import { calibrate } from "onnx-tensors/run";
import { rewrite, writeIndex } from "onnx-tensors/write";
import * as ort from "onnxruntime-web";
import { openWritten, sqnrDb, written } from "../support/drafts.mjs";
import { LAYERS, OUTPUT_DB, randomModel } from "../support/layers.mjs";
import { Random } from "../support/random.mjs";

ort.env.wasm.numThreads = 1;
ort.env.logLevel = "error";

/** For uniform values, each is a little below what the format gives. */
const WEIGHT_DB = { float16: 68, int8: 44, int4: 22 };
const ROUNDS = Number(process.env.ROUNDS ?? 1);

async function run({ bytes, sideFiles }, feeds, graphOptimizationLevel) {
  const externalData = Object.entries(sideFiles).map(([path, data]) => ({ path, data }));
  const session = await ort.InferenceSession.create(bytes, {
    externalData,
    graphOptimizationLevel,
    logSeverityLevel: 3,
  });
  const inputs = Object.entries(feeds).map(([name, feed]) => {
    const { type, data, dims } = feed.toOrt();
    return [name, new ort.Tensor(type, data, dims)];
  });
  const outputs = await session.run(Object.fromEntries(inputs));
  await session.release();
  return Object.entries(outputs).map(([name, output]) => ({ name, tensor: Tensor.fromOrt(output) }));
}

function assertClose(outputs, expected, leastDb, what) {
  const describe = ({ name, tensor }) => [name, tensor.dtype, tensor.shape];
  assert.deepEqual(outputs.map(describe), expected.map(describe), what);
  for (const [i, { name, tensor }] of outputs.entries()) {
    const decibels = sqnrDb(expected[i].tensor.toFloat32(), tensor.toFloat32());
    assert.ok(decibels >= leastDb, `${what}: ${name} is at ${decibels} dB`);
  }
}

async function check(random, kinds) {
  const source = randomModel(random, kinds);
  const [model, level] = [await openWritten(source), random.pick(["all", "all", "disabled"])];
  const expected = await run(source, source.feeds, level);
  const about = `${source.kinds}, opset ${source.opset}`;

  const moved = await written(await rewrite(model, { externalData: random.pick([false, "moved.bin"]) }));
  assertClose(await run(moved, source.feeds, level), expected, Infinity, `${about}, moved`);
  const index = {
    bytes: await writeIndex(model, "original.onnx"),
    sideFiles: { ...source.sideFiles, "original.onnx": source.bytes },
  };
  assertClose(await run(index, source.feeds, level), expected, Infinity, `${about}, index`);

  for (const format of [...Object.keys(WEIGHT_DB), "mixed"]) {
    const what = `${about}, ${format}`;
    // As a plain option, int4 leaves some weights to int8.
    const asked = format === "mixed" ? "int4" : () => format;
    const draft = await rewrite(model, { weights: asked, externalData: random.pick([undefined, "new.bin"]) });
    const changed = new Map(draft.changed.map(({ tensor, format }) => [tensor.name, format]));
    for (const [name, formats] of source.formats) {
      const reason = draft.skipped.find(({ tensor }) => tensor.name === name)?.reason;
      assert.equal(
        changed.has(name),
        formats.includes(format === "mixed" ? "int8" : format),
        `${what}: ${name}: ${reason}`,
      );
    }
    const weights = model.tensors.filter(({ role }) => role === "weight");
    assert.equal(draft.changed.length + draft.skipped.length, weights.length, what);
    const result = await written(draft);
    assertClose(await run(result, source.feeds, level), expected, OUTPUT_DB[format] ?? OUTPUT_DB.int4, what);

    const back = await openWritten(result);
    assert.deepEqual(await back.validate(), [], what);
    assert.deepEqual(
      [back.inputs, back.outputs, back.metadata.opsets[0]],
      [model.inputs, model.outputs, model.metadata.opsets[0]],
    );
    const { pairs, summary, verdict } = await compareModels(model, back);
    assert.equal(verdict.result, changed.size > 0 ? "rounded" : "identical", `${what}: ${verdict.reasons}`);
    assert.equal(summary.coverage, 1, what);
    for (const { reference, sqnrDb } of pairs) {
      const least = WEIGHT_DB[changed.get(reference.name)] ?? Infinity;
      assert.ok((sqnrDb ?? Infinity) >= least, `${what}: ${reference.name} reads back at ${sqnrDb} dB`);
    }
  }

  const calibration = await calibrate(model, [source.feeds], { runtime: ort });
  const smallest = await rewrite(model, { weights: "int4", calibration, externalData: false });
  const maxBytes = smallest.files[0].byteLength + 2000;
  for (const options of [{ weights: () => "int4" }, { maxBytes, externalData: false }]) {
    const result = await written(await rewrite(model, { ...options, calibration }));
    assertClose(await run(result, source.feeds, level), expected, OUTPUT_DB.int4, `${about}, calibrated`);
    const { verdict } = await compareModels(model, await openWritten(result));
    assert.match(verdict.result, /rounded|identical/, `${about}, calibrated: ${verdict.reasons}`);
  }
}

for (const kind of Object.keys(LAYERS)) {
  test(`a layer keeps its outputs in every format: ${kind}`, async () => {
    for (let round = 0; round < 2 * ROUNDS; round++) await check(new Random(`${kind} ${round}`), [kind]);
  });
}

test("so do models of several layers", async () => {
  for (let round = 0; round < 10 * ROUNDS; round++) await check(new Random(`layers ${round}`));
});
