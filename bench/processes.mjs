// Times whole processes, from start to exit, with the files in the page cache.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import protobuf from "onnx-proto";
import { ensurePython } from "../scripts/python.mjs";
import { root } from "../scripts/tools.mjs";
import { NUMPY_ENV } from "./stage.mjs";

const folder = path.join(root, ".cache", "smollm2");
const FILES = ["checkpoint/model.safetensors", "fp32/model.onnx", "int4/model.onnx"];
const [checkpoint, fp32, int4] = FILES.map((file) => path.join(folder, file));

const MISSING = `Skipped. It needs HuggingFaceTB/SmolLM2-135M-Instruct in ${path.join(folder, "checkpoint")}, and beside that:
  python -m onnxruntime_genai.models.builder -i checkpoint -o fp32 -p fp32 -e cpu --extra_options hf_token=false
  python -m onnxruntime_genai.models.builder -i checkpoint -o int4 -p int4 -e cpu --extra_options hf_token=false`;

/**
 * @param {string} program
 * @param {string} script
 * @param {string[]} files
 * @returns {{ milliseconds: number, kibibytes: number, sqnrs: Record<string, number>, tensors?: number }}
 */
function timed(program, script, files) {
  const start = performance.now();
  const text = execFileSync(program, [path.join(root, "bench", script), ...files], { env: NUMPY_ENV });
  return { milliseconds: performance.now() - start, ...JSON.parse(String(text)) };
}

const median = (/** @type {number[]} */ samples) => samples.sort((a, b) => a - b)[samples.length >> 1];

/**
 * @param {RegExp} only
 * @param {number} rounds
 * @returns {Promise<import("./page/timing.js").Row[]>}
 */
export async function measureProcesses(only, rounds) {
  return [...(await comparisons(only, rounds)), ...(only.test(MILLION) ? [million()] : [])];
}

const MILLION = "Opening a million tensors";

function million() {
  const [file, count] = [path.join(root, "build", "bench", "million.onnx"), 1e6];
  const rawData = new Uint8Array(16);
  const initializer = Array.from({ length: count }, (_, i) => ({
    name: `layer.${i}.bias`,
    dataType: 1,
    dims: [4],
    rawData,
  }));
  fs.writeFileSync(file, protobuf.onnx.ModelProto.encode({ irVersion: 10, graph: { initializer } }).finish());
  const runs = Array.from({ length: 3 }, () => timed(process.execPath, "open-process.mjs", [file]));
  if (runs.some(({ tensors }) => tensors !== count)) throw new Error(`Wrong result: ${runs[0].tensors} tensors`);
  const [times, facts] = [runs.map((run) => run.milliseconds), runs.map((run) => run.kibibytes)].map((all) => ({
    ours: median(all),
  }));
  return { name: MILLION, times, facts };
}

/**
 * Of the forms of SmolLM2-135M.
 * @param {RegExp} only
 * @param {number} rounds
 */
async function comparisons(only, rounds) {
  if (![checkpoint, fp32, int4].every((file) => fs.existsSync(file))) {
    console.error(MISSING);
    return [];
  }
  const python = await ensurePython();
  const jobs = [
    { name: "SmolLM2: float32 against int4", files: [fp32, int4], hasPeer: true },
    { name: "SmolLM2: the checkpoint against float32", files: [checkpoint, fp32] },
    { name: "SmolLM2: the checkpoint against int4", files: [checkpoint, int4] },
  ];
  return jobs
    .filter(({ name }) => only.test(name))
    .map(({ name, files, hasPeer }) => {
      const runs = Array.from({ length: rounds + 1 }, () => ({
        ours: timed(process.execPath, "compare-process.mjs", files),
        peer: hasPeer ? timed(python, "compare_process.py", files) : undefined,
      })).slice(1);
      for (const [tensor, expected] of Object.entries(runs[0].peer?.sqnrs ?? {})) {
        const found = runs[0].ours.sqnrs[tensor];
        if (!(Math.abs(found - expected) < 0.05)) throw new Error(`Wrong result: ${found} dB for ${tensor}`);
      }
      const medians = (/** @type {"milliseconds" | "kibibytes"} */ figure) => ({
        ours: median(runs.map((run) => run.ours[figure])),
        ...(hasPeer && { peer: median(runs.map((run) => run.peer?.[figure] ?? NaN)) }),
      });
      return { name, times: medians("milliseconds"), facts: medians("kibibytes") };
    });
}
