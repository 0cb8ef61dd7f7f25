// What `rewrite` and `writeIndex` give passes Python onnx's checker and runs in onnxruntime.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { compareModels, openModel, Tensor } from "onnx-tensors";
import { rewrite, writeIndex } from "onnx-tensors/write";
import * as ort from "onnxruntime-web";
import { ensureModel } from "../../scripts/models.mjs";
import { near } from "../support/assertions.mjs";
import { openWritten, save } from "../support/drafts.mjs";
import { LAYERS, OUTPUT_DB, randomModel } from "../support/layers.mjs";
import { Random } from "../support/random.mjs";
import { temporaryFolder } from "../support/sources.mjs";
import { python } from "./python.mjs";

ort.env.wasm.numThreads = 1;

test("every kind of layer keeps its outputs in every format, moved and through an index", async (t) => {
  const folders = [];
  for (const [round, kind] of [1, 2, 3, 4].flatMap(() => Object.keys(LAYERS)).entries()) {
    const random = new Random(`python ${round}`);
    const source = randomModel(random, [kind, random.pick(Object.keys(LAYERS))]);
    const model = await openWritten(source);
    const feeds = Object.entries(source.feeds).map(([name, feed]) => [`${name}.pb`, feed.encode()]);
    const files = {
      ...source.sideFiles,
      "original.onnx": source.bytes,
      "index.onnx": await writeIndex(model, "original.onnx"),
    };
    const folder = temporaryFolder(t, { ...files, ...Object.fromEntries(feeds) });
    for (const weights of [undefined, ...Object.keys(OUTPUT_DB)]) {
      const name = `${weights ?? "moved"}.onnx`;
      await save(await rewrite(model, { weights, name, externalData: random.pick([false, `${name}_data`]) }), folder);
    }
    folders.push(folder);
  }
  for (const figures of python("run_rewritten.py", "graphs", ...folders)) {
    for (const [name, least] of Object.entries({ ...OUTPUT_DB, moved: 100, index: 100 }))
      assert.ok(figures[name] >= least, `${name}: ${figures[name]} dB`);
  }
});

/** Writes a model, and checks that it reads back whole and loads in onnxruntime-web. */
async function shrink(t, model, options) {
  const file = await save(await rewrite(model, options), temporaryFolder(t));
  const bytes = fs.readFileSync(file);
  const comparison = await compareModels(model, await openModel(bytes));
  assert.equal(comparison.summary.coverage, 1);
  const session = await ort.InferenceSession.create(bytes, { logSeverityLevel: 3 });
  t.after(() => session.release());
  return { file, megabytes: bytes.length / 1e6, sqnrDb: comparison.summary.sqnrDb, session };
}

test("MiniLM keeps its sentence embeddings", async (t) => {
  const original = await ensureModel("minilm");
  const model = await openModel(original);
  const cases = [
    [{ weights: "float16" }, 45.5, 0.9999],
    [{ weights: "int8" }, 23.5, 0.999],
    [{ maxBytes: 20e6 }, 20, 0.96],
    [{ weights: "int4" }, 15, 0.96],
  ];
  const results = [];
  for (const [options] of cases) results.push(await shrink(t, model, options));
  const others = [await ensureModel("minilm-quantized"), ...results.map(({ file }) => file)];
  const [dynamic, ...cosines] = python(
    "run_rewritten.py",
    "minilm",
    await ensureModel("minilm-tokenizer"),
    original,
    ...others,
  );
  t.diagnostic(`onnxruntime's dynamic int8: cosine ${dynamic.toFixed(4)}`);
  for (const [i, [options, mostMegabytes, leastCosine]] of cases.entries()) {
    const { megabytes, sqnrDb, session } = results[i];
    t.diagnostic(
      `${JSON.stringify(options)}: ${megabytes} MB, ${sqnrDb.toFixed(1)} dB, cosine ${cosines[i].toFixed(6)}`,
    );
    assert.ok(megabytes <= mostMegabytes && cosines[i] >= leastCosine);
    const ones = () => new ort.Tensor("int64", [1n, 1n], [1, 2]);
    const outputs = await session.run(Object.fromEntries(session.inputNames.map((name) => [name, ones()])));
    assert.ok(Tensor.fromOrt(outputs.last_hidden_state).values().every(Number.isFinite));
  }
});

test("int4 beats onnxruntime's quantizer at the same size by 0.3 dB", async (t) => {
  const original = await ensureModel("minilm");
  const model = await openModel(original);
  const filter = ({ consumers }) => consumers[0]?.opType === "MatMul";
  const sqnrOf = async (file) => (await compareModels(model, await openModel(file), { filter })).summary.sqnrDb;
  const ours = await sqnrOf(await save(await rewrite(model, { weights: "int4" }), temporaryFolder(t)));
  const theirs = async (kind) =>
    sqnrOf(python("quantize.py", kind, original, path.join(temporaryFolder(t), "model.onnx")));
  const [symmetric, withZeroPoints] = [await theirs("symmetric"), await theirs("nbits")];
  t.diagnostic(
    `${ours.toFixed(2)} dB, against ${symmetric.toFixed(2)}, and ${withZeroPoints.toFixed(2)} with zero points`,
  );
  assert.ok(ours >= symmetric + 0.3);
});

test("Kokoro in int8 is under 95 MB, and speaks as loudly", async (t) => {
  const original = await ensureModel("kokoro");
  const { file, megabytes, sqnrDb } = await shrink(t, await openModel(original), { weights: "int8" });
  t.diagnostic(`${megabytes} MB, ${sqnrDb.toFixed(1)} dB`);
  assert.ok(megabytes < 95);
  near(python("run_rewritten.py", "kokoro", original, file)[0], 1, 0.1, "loudness");
});

test("MiniLM's index is small, and gives the same embeddings", async (t) => {
  const bytes = fs.readFileSync(await ensureModel("minilm"));
  const index = await writeIndex(await openModel(bytes), "model.onnx");
  t.diagnostic(`${index.length} bytes`);
  assert.ok(index.length < 150_000);
  const folder = temporaryFolder(t, { "model.onnx": bytes, "index.onnx": index });
  const files = ["model.onnx", "index.onnx"].map((name) => path.join(folder, name));
  near(python("run_rewritten.py", "minilm", await ensureModel("minilm-tokenizer"), ...files)[0], 1, 1e-9, "cosine");
});
