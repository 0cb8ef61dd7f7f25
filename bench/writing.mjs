// Times `onnx-tensors convert` as a whole process, beside Python's MatMulNBitsQuantizer and a plain copy.
// Usage: node bench/writing.mjs [MODEL.onnx]. Without a model, it makes one of SmolLM2-135M's shapes.
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { ensurePython } from "../scripts/python.mjs";
import { encodeModel, external, node } from "../demo/onnx.mjs";
import { root, run } from "../scripts/tools.mjs";

const ROUNDS = 3;
const MIB = 2 ** 20;

/** @typedef {[rows: number, columns: number]} Shape */
/** @type {Shape[]} */
const LAYER = [
  [576, 960],
  [576, 576],
  [576, 1536],
  [576, 1536],
  [1536, 576],
];
/** @type {Shape[]} */
const SMALL = [...Array.from({ length: 30 }, () => LAYER).flat(), [576, 49152]];
/** @type {Shape[]} 1 GiB, and 32 times 64 MiB. */
const HUGE = [[4096, 65536], ...Array.from({ length: 32 }, () => /** @type {Shape} */ ([4096, 4096]))];

const PYTHON = `
import resource, sys, onnx
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
quantizer = MatMulNBitsQuantizer(onnx.load(sys.argv[1]), block_size=32, is_symmetric=True)
quantizer.process()
quantizer.model.save_model_to_file(sys.argv[2], True)
usage = resource.getrusage(resource.RUSAGE_SELF)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)`;

const LIBRARY = `
import fs from "node:fs/promises";
import { openModel } from "onnx-tensors";
import { rewrite } from "onnx-tensors/write";
const [source, target, weights] = process.argv.slice(1);
const { files } = await rewrite(await openModel(source), { weights });
for (const [i, file] of files.entries()) await fs.writeFile(target + i, file.stream());`;

const USAGE = `process.on("exit", () => {
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  console.log((userCPUTime + systemCPUTime) / 1e6, maxRSS);
});`;

/**
 * @param {string} folder
 * @param {string} name
 * @param {Shape[]} shapes
 */
function writeMatMuls(folder, name, shapes) {
  let size = 0;
  const initializer = shapes.map((dims, layer) => {
    size += 4 * dims[0] * dims[1];
    return external(`layers.${layer}.weight`, dims, `${name}.data`, size - 4 * dims[0] * dims[1]);
  });
  const nodes = shapes.map((_, layer) => node("MatMul", `layers.${layer}`, ["x", `layers.${layer}.weight`]));
  const block = new Uint8Array(Float32Array.from({ length: 4 * MIB }, () => Math.random() - Math.random()).buffer);
  for (let written = 0; written < size; written += block.length)
    fs.appendFileSync(path.join(folder, `${name}.data`), block);
  fs.writeFileSync(path.join(folder, `${name}.onnx`), encodeModel({ initializer, node: nodes }));
  return path.join(folder, `${name}.onnx`);
}

/**
 * Prints the medians of programs that take turns. Each ends by printing its CPU seconds and its peak KiB.
 * @param {string} folder
 * @param {Record<string, (target: string) => string[]>} contenders
 */
function race(folder, contenders) {
  /** @type {Record<string, number[][]>} */
  const samples = {};
  for (let round = 0; round < ROUNDS; round++) {
    for (const [name, command] of Object.entries(contenders)) {
      const out = fs.mkdtempSync(path.join(folder, "out-"));
      const [[program, ...args], start] = [command(path.join(out, "model.onnx")), performance.now()];
      const { status, stdout, stderr } = spawnSync(program, args, { cwd: root, encoding: "utf8" });
      if (status !== 0) throw new Error(`${name} failed: ${stderr}`);
      const [cpu, kib] = (stdout.trim().split("\n").at(-1) ?? "").split(" ").map(parseFloat);
      const bytes = fs.readdirSync(out).reduce((sum, file) => sum + fs.statSync(path.join(out, file)).size, 0);
      (samples[name] ??= []).push([(performance.now() - start) / 1000, cpu, kib / 1024, bytes / 1e6]);
      fs.rmSync(out, { recursive: true });
    }
  }
  for (const [name, rounds] of Object.entries(samples)) {
    const median = (/** @type {number} */ column) =>
      rounds.map((row) => row[column]).sort((a, b) => a - b)[ROUNDS >> 1];
    console.log(`| ${name} | ${[1, 1, 0, 1].map((digits, column) => median(column).toFixed(digits)).join(" | ")} |`);
  }
}

/** @param {string} [given] a float model */
export function benchWriting(given) {
  run("npm", ["run", "--silent", "build"]);
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-bench-"));
  const nodejs = [process.execPath, `--import=data:text/javascript,${encodeURIComponent(USAGE)}`];
  const library =
    (/** @type {string} */ model, /** @type {string[]} */ ...format) =>
    (/** @type {string} */ target) => [...nodejs, "--input-type=module", "--eval", LIBRARY, model, target, ...format];
  const command = (/** @type {string} */ model) => (/** @type {string} */ target) => [
    ...nodejs,
    "dist/cli/main.js",
    "convert",
    model,
    "-o",
    target,
    "--weights",
    "int4",
  ];
  console.log("| Job | Seconds | CPU seconds | Peak MiB | Result, MB |\n| --- | ---: | ---: | ---: | ---: |");
  try {
    const small = given ? path.resolve(given) : writeMatMuls(folder, "small", SMALL);
    race(folder, {
      "`rewrite` to int4": library(small, "int4"),
      "`convert` to int4, which also measures the result": command(small),
      "Python's `MatMulNBitsQuantizer`": (target) => [ensurePython(), "-c", PYTHON, small, target],
      "`rewrite` to int8": library(small, "int8"),
      "`rewrite` to float16": library(small, "float16"),
      "`rewrite` without a change, the floor": library(small),
    });
    const huge = writeMatMuls(folder, "huge", HUGE);
    race(folder, {
      "3 GiB: `rewrite` to int4": library(huge, "int4"),
      "3 GiB: `rewrite` without a change": library(huge),
    });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

if (process.argv[1] === fileURLToPath(import.meta.url)) benchWriting(process.argv[2]);
