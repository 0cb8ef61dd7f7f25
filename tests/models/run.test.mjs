// Running real models, in both runtimes and in Chromium, against Python's onnxruntime and PyTorch.
/* global cases, lib, runtime */
import assert from "node:assert/strict";
import path from "node:path";
import { test } from "node:test";
import * as main from "onnx-tensors";
import * as running from "onnx-tensors/run";
import { ensureModel } from "../../scripts/models.mjs";
import { ensurePython, EXPORTERS } from "../../scripts/python.mjs";
import { root, run } from "../../scripts/tools.mjs";
import { fixture } from "../support/fixtures.mjs";
import * as runCases from "../support/run-cases.mjs";
import { openRunPage, RUNTIMES } from "../support/runtimes.mjs";

const cache = path.join(root, ".cache");
const relative = (file) => path.relative(cache, file).replaceAll("\\", "/");
/** In the cache. Any other is in runs/. */
const PLACES = {
  "minilm.onnx": relative(await ensureModel("minilm")),
  "minilm-int8.onnx": relative(await ensureModel("minilm-quantized")),
  "smollm2.onnx": "smollm2/int4/model.onnx",
};
run(ensurePython(EXPORTERS), [
  path.join(import.meta.dirname, "run_models.py"),
  ...["runs", PLACES["minilm.onnx"], PLACES["smollm2.onnx"]].map((place) => path.join(cache, place)),
]);

/** It runs in Node or in a page, so it uses nothing from outside. */
async function observe({ kind, model, other, base, places }, host = { lib, runtime, cases }) {
  const [{ openModel, runModel, compareRuns, compareModels }, { tensorsOf, disagreements, firstFinding }] = [
    host.lib,
    host.cases,
  ];
  const open = (file) => openModel(base + (places[file] ?? `runs/${file}`));
  const [opened, feeds] = [
    await open(`${model}.onnx`),
    await tensorsOf(await open(`${model.split("-")[0]}.inputs.npz`)),
  ];
  if (kind === "culprit") {
    const { culprit } = await compareRuns(opened, await open(`${other}.onnx`), [feeds], {
      runtime: host.runtime,
      activations: true,
    });
    return culprit && culprit.node;
  }
  const run = await runModel(opened, feeds, { runtime: host.runtime });
  if (kind === "begins") return firstFinding(run);
  if (kind === "disagreements") return disagreements(run, await open(`${other}.activations.npz`), 1e-4);
  const [saved, found] = [await open(`${other}.hooks.npz`), []];
  for (const { verdict, pairs } of [await compareModels(saved, run), await compareModels(run, saved)])
    found.push(`${verdict.result}, ${pairs.length} of ${saved.tensors.length}`);
  return found;
}

const ERF = "/encoder/layer.3/intermediate/intermediate_act_fn/Erf";
const POW = "/transformer/h.2/ln_1/Pow";

const casesOf = (isNative) => [
  ["disagreements", "minilm", "minilm", []],
  ["disagreements", "resnet18", "resnet18", []],
  // The export asks for int8 arithmetic, which onnxruntime-web does in float32.
  ["disagreements", "smollm2", isNative ? "smollm2" : "smollm2-float", []],
  ["hooks", "minilm", "minilm", Array(2).fill("rounded, 49 of 49")],
  ["hooks", "minilm-swapped", "minilm", Array(2).fill("different, 49 of 49")],
  ["culprit", "minilm", "minilm-swapped", ERF],
  ["culprit", "minilm", "minilm-nan", ERF],
  ["culprit", "minilm", "minilm-bad-scale", "/encoder/layer.2/intermediate/dense/MatMul"],
  ["culprit", "gpt2", "gpt2-float16", POW],
  ...["fused", "static", "int8"].map((sound) => ["culprit", "minilm", `minilm-${sound}`, null]),
  ["begins", "minilm-nan", "", `NON_FINITE ${ERF}`],
  ["begins", "gpt2", "", `FLOAT16_OVERFLOW ${POW}`],
  ["begins", "gpt2-float16", "", `NON_FINITE ${POW}`],
  // Its activations are 1.25 GB.
  ["begins", "whisper", "", null],
];

for (const host of [...Object.keys(RUNTIMES), "Chromium"]) {
  for (const [kind, model, other, expected] of casesOf(host === "onnxruntime-node")) {
    test(`${host}: ${kind} of ${model} ${other}`, async (t) => {
      const job = { kind, model, other, places: PLACES };
      const found =
        host === "Chromium"
          ? (await openRunPage(t, { "/cache/": cache })).evaluate(observe, { ...job, base: "/cache/" })
          : observe(
              { ...job, base: cache + path.sep },
              { lib: { ...main, ...running }, runtime: RUNTIMES[host], cases: runCases },
            );
      assert.deepEqual(await found, expected);
    });
  }
}

test("Chromium: WebGPU, in software, agrees with WebAssembly at every node", async (t) => {
  const page = await openRunPage(t, {}, ["--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"]);
  const { outputs, activations, culprit } = await page.evaluate(async (recorded) => {
    const { models, samples } = await cases.openRuns(lib, recorded);
    return lib.compareRuns(models.sound, models.sound, samples, {
      runtime: await import("/ort/ort.webgpu.min.mjs"),
      activations: true,
      sessionOptions: { executionProviders: ["wasm"] },
      candidateSessionOptions: { executionProviders: ["webgpu"] },
    });
  }, fixture("runs"));
  assert.deepEqual([activations.length, culprit], [75, null]);
  // Equal outputs would mean that both ran on one backend.
  assert.ok(outputs[0].sqnrDb > 100 && outputs[0].sqnrDb < Infinity);
});
