// Times calibration's rounding beside the same method in NumPy. With a model, it measures calibration's memory instead.
// Usage: node bench/calibration.mjs [MODEL.onnx]
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { nativeRuntime } from "../scripts/native-runtime.mjs";
import { ensurePython } from "../scripts/python.mjs";
import { encodeModel, floats, node } from "../demo/onnx.mjs";

const ROUNDS = 3;
const BLOCKS = 3;
/** Few, so that rounding and not summing takes the time. */
const ROWS = 64;
/** A block of SmolLM2-135M: the channels of each input, and those of the layers that share it. */
const BLOCK = [
  { channels: 576, outputs: [960] },
  { channels: 576, outputs: [576] },
  { channels: 576, outputs: [1536, 1536] },
  { channels: 1536, outputs: [576] },
];
const SESSION_OPTIONS = { intraOpNumThreads: 1 };

const cpuSeconds = () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6;
const median = (/** @type {number[]} */ numbers) => numbers.sort((a, b) => a - b)[numbers.length >> 1];

/** @param {string} folder */
async function raceNumPy(folder) {
  const [{ openModel, Tensor }, { calibrate, compareRuns }] = [
    await import("onnx-tensors"),
    await import("onnx-tensors/run"),
  ];
  const { rewrite } = await import("onnx-tensors/write");
  const stored = (/** @type {string} */ name, /** @type {number} */ count, /** @type {number} */ memory) => {
    let last = 0;
    const values = Float32Array.from({ length: count }, () => (last = memory * last + Math.random() - Math.random()));
    fs.writeFileSync(path.join(folder, name), values);
    return values;
  };
  const inputs = Array.from({ length: BLOCKS }, () => BLOCK)
    .flat()
    .map(({ channels, outputs }, index) => {
      return { name: `x${index}`, channels, outputs, weights: outputs.map((_, layer) => `w${index}_${layer}`) };
    });
  fs.writeFileSync(path.join(folder, "inputs.json"), JSON.stringify(inputs));
  const layers = inputs.flatMap(({ name, channels, outputs, weights }) =>
    weights.map((weight, layer) => ({ name, weight, shape: [channels, outputs[layer]] })),
  );
  const port = (/** @type {string} */ name) => ({ name, type: { tensorType: { elemType: 1 } } });
  const nodes = layers.map(({ name, weight }) => node("MatMul", `${weight}_y`, [name, weight]));
  const model = await openModel(
    encodeModel({
      initializer: layers.map(({ weight, shape }) => {
        const values = stored(weight, shape[0] * shape[1], 0);
        return floats(weight, shape, (index) => values[index]);
      }),
      node: nodes,
      input: inputs.map(({ name }) => port(name)),
      output: nodes.map(({ output }) => port(output[0])),
    }),
  );
  const feeds = inputs.map(({ name, channels }) => [
    name,
    Tensor.from(stored(name, ROWS * channels, 0.9), [ROWS, channels]),
  ]);
  const [samples, options] = [
    [Object.fromEntries(feeds)],
    { runtime: nativeRuntime(), sessionOptions: SESSION_OPTIONS },
  ];

  /** @type {number[][]} */
  const [ours, theirs] = [[], []];
  let [calibration, theirDb] = [await calibrate(model, samples, options), 0];
  for (let round = 0; round < ROUNDS; round++) {
    // The clock starts when the last session has loaded.
    let start = 0;
    const create = async (/** @type {unknown[]} */ ...given) => {
      const session = await options.runtime.InferenceSession.create(...given);
      start = cpuSeconds();
      return session;
    };
    calibration = await calibrate(model, samples, {
      ...options,
      runtime: { ...options.runtime, InferenceSession: { create } },
    });
    ours.push(cpuSeconds() - start);
    const peer = [path.join(import.meta.dirname, "gptq_peer.py"), folder];
    const [seconds, decibels] = execFileSync(ensurePython(), peer, { encoding: "utf8" }).split(" ").map(Number);
    theirs.push(seconds);
    theirDb = decibels;
  }
  const [file] = (await rewrite(model, { weights: () => "int4", calibration })).files;
  const { outputs } = await compareRuns(
    model,
    await openModel(await new Response(file.stream()).blob()),
    samples,
    options,
  );
  const ourDb = outputs.reduce((sum, { sqnrDb }) => sum + sqnrDb, 0) / outputs.length;
  console.log("| Rounding | CPU seconds | SQNR of the results, dB |\n| --- | ---: | ---: |");
  console.log(`| Ours | ${median(ours).toFixed(2)} | ${ourDb.toFixed(1)} |`);
  console.log(`| NumPy | ${median(theirs).toFixed(2)} | ${theirDb.toFixed(1)} |`);
}

/**
 * On 64 made-up samples of 80 tokens. What the native runtime allocates is in neither figure of JavaScript's.
 * @param {string} file
 */
async function measureMemory(file) {
  const [{ openModel }, { calibrate, makeFeeds }] = [await import("onnx-tensors"), await import("onnx-tensors/run")];
  const model = await openModel(path.resolve(file));
  const names = model.inputs.flatMap(({ type }) => type?.shape.dims ?? []).flatMap(({ name }) => name ?? []);
  const dims = Object.fromEntries(names.filter((name) => /^(total_)?seq/.test(name)).map((name) => [name, 80]));
  const samples = await Promise.all(Array.from({ length: 64 }, (_, seed) => makeFeeds(model, { seed, dims })));
  let peak = 0;
  const onProgress = () =>
    void (peak = Math.max(peak, process.memoryUsage().heapTotal + process.memoryUsage().external));
  await calibrate(model, samples, { runtime: nativeRuntime(), sessionOptions: SESSION_OPTIONS, onProgress });
  const [own, whole] = [peak / 2 ** 20, process.resourceUsage().maxRSS / 1024].map(Math.round);
  console.log(
    `${cpuSeconds().toFixed(0)} CPU seconds. At most ${own} MiB apart from the runtime, and ${whole} with it.`,
  );
}

export async function benchCalibration() {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-bench-"));
  await raceNumPy(folder).finally(() => fs.rmSync(folder, { recursive: true }));
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  await (process.argv[2] ? measureMemory(process.argv[2]) : benchCalibration());
