// Compares all activations of MiniLM and its int8 export in Node, in turns with onnxruntime and NumPy in Python.
import { spawn } from "node:child_process";
import path from "node:path";
import { createInterface } from "node:readline";
import { ensureModel } from "../scripts/models.mjs";
import { nativeRuntime } from "../scripts/native-runtime.mjs";
import { ensurePython } from "../scripts/python.mjs";
import { root } from "../scripts/tools.mjs";
import { NUMPY_ENV } from "./stage.mjs";

const JOBS = [
  { name: "1 sample of 32 tokens", count: 1, length: 32 },
  { name: "16 samples of 128 tokens", count: 16, length: 128 },
];
const MOST_ROUNDS = 5;

/**
 * @param {RegExp} only
 * @param {number} rounds
 * @returns {Promise<import("./page/timing.js").Row[]>}
 */
export async function measureRuns(only, rounds) {
  const [{ openModel, Tensor }, { compareRuns }] = [await import("onnx-tensors"), await import("onnx-tensors/run")];
  const [files, web] = [
    [await ensureModel("minilm"), await ensureModel("minilm-quantized")],
    await import("onnxruntime-web"),
  ];
  web.env.wasm.numThreads = 1;
  const python = spawn(ensurePython(), [path.join(root, "bench", "run_peer.py"), ...files], {
    env: { ...NUMPY_ENV, OPENBLAS_NUM_THREADS: "1" },
    stdio: ["pipe", "pipe", "inherit"],
  });
  const answers = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  const rows = [];
  for (const { name, count, length } of JOBS.filter(({ name }) => only.test(name))) {
    const ids = Array.from({ length: count }, (_, row) =>
      Array.from({ length }, (_, i) => 2000 + (((row * length + i) * 7919) % 20000)),
    );
    const samples = ids.map((row) => ({ input_ids: Tensor.from(row, [1, length], { dtype: "int64" }) }));
    /** @type {Record<string, number[]>} */
    const times = { peer: [], ours: [], web: [] };
    // The first round warms up.
    for (let round = 0; round <= Math.min(rounds, MOST_ROUNDS); round++) {
      python.stdin.write(`${JSON.stringify(ids)}\n`);
      const peer = JSON.parse((await answers.next()).value);
      times.peer.push(peer.milliseconds);
      for (const [key, runtime] of Object.entries({ ours: nativeRuntime(), web })) {
        const start = performance.now();
        const [reference, candidate] = [await openModel(files[0]), await openModel(files[1])];
        const options = { runtime, sessionOptions: { intraOpNumThreads: 1 }, activations: true };
        const { activations } = await compareRuns(reference, candidate, samples, options);
        times[key].push(performance.now() - start);
        // The runtimes' integer kernels round differently.
        const isClose = Math.abs((activations.at(-1)?.sqnrDb ?? NaN) - peer.sqnrDb) < 2;
        if (activations.length !== peer.count || !isClose) throw new Error(`Wrong result: ${name}`);
      }
    }
    const median = (/** @type {number[]} */ all) => all.slice(1).sort((a, b) => a - b)[(all.length - 1) >> 1];
    rows.push({ name, times: Object.fromEntries(Object.entries(times).map(([key, all]) => [key, median(all)])) });
  }
  python.stdin.end();
  return rows;
}
