// The command as a user has it: installed from the packed tarball, in a project outside the checkout.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import path from "node:path";
import { createProject } from "../hosts/project.mjs";
import { external, floats, model, node, port, tensor } from "../support/onnx.mjs";

export const project = createProject();
export const BIN = project.file("node_modules", ".bin", "onnx-tensors");

const ramp = (length) => Array.from({ length }, (_, i) => i);
const matMul = (weight) => node("MatMul", ["x", weight], [`${weight}_out`]);
const inputs = [port("x", "float32", [1, 2])];

export const HOSTILE_NAME = "a\x1b[31m\x9b2J\x07\r\n\u202eb";

/** A model with a weight, a bias, and a mask that is no weight. */
export const dense = (weight, { mask = -Infinity, name = "dense.weight" } = {}) =>
  model({
    inputs,
    tensors: [
      Array.isArray(weight) ? floats(name, [2, 3], weight) : weight,
      floats("dense.bias", [3], [1, 2, 3]),
      floats("mask", [], [mask]),
    ],
    nodes: [
      matMul(name),
      node("Add", [`${name}_out`, "dense.bias"], ["sum"]),
      node("Where", ["keep", "sum", "mask"], ["y"]),
    ],
  });

export const WEIGHT = [0.5, -1, 1.5, 2, -2.5, 3.25];

const quantized = (scale, more) =>
  model({
    inputs: [...inputs, ...(scale ? [] : [port("scale", "float32", [])])],
    tensors: [
      tensor("dense.weight_quantized", "int8", [2, 3], [1, -2, 3, 4, -5, 6]),
      floats("dense.bias", [3], [1, 2, 3]),
      ...(scale ? [scale] : []),
    ],
    nodes: [
      node("DequantizeLinear", ["dense.weight_quantized", "scale"], ["dense.weight"], more),
      matMul("dense.weight"),
      node("Add", ["dense.weight_out", "dense.bias"], ["sum"]),
    ],
  });

const MODELS = {
  "model.onnx": dense(WEIGHT),
  // Its one error is 0.25, and the squares of WEIGHT add up to 24.3125: 25.9 dB.
  "quantized.onnx": quantized(floats("scale", [], [0.5])),
  "unresolved.onnx": quantized(),
  "nan.onnx": dense(WEIGHT.with(4, NaN)),
  "broken.onnx": dense(tensor("dense.weight", "float32", [2, 3], new Uint8Array(5))),
  "external.onnx": dense(external("dense.weight", "float32", [2, 3], { location: "data/weights #1.npy" })),
  "data/weights #1.npy": Float32Array.from(WEIGHT),
  "lost.onnx": dense(external("dense.weight", "float32", [2, 3], { location: "lost.bin" })),
  "hostile.onnx": dense(WEIGHT.with(0, NaN), { name: HOSTILE_NAME }),
  "unrelated.onnx": model({
    inputs,
    tensors: [floats("head.kernel", [2, 50], ramp(100))],
    nodes: [matMul("head.kernel")],
  }),
  "kinds.onnx": model({
    tensors: [
      floats("cube", [2, 3, 4], ramp(24)),
      floats("wide", [100, 200], ramp(20_000)),
      tensor("big", "int64", [2], [2n ** 53n + 1n, 2n ** 53n]),
      tensor("words", "string", [2], ["=1+1", "é\x1b"]),
      floats("empty", [0, 2], []),
      floats("layer/0:scalar", [], [1.5]),
      tensor("half", "float16", [2], Uint16Array.of(0x3e00, 0xc000)),
    ],
  }),
};
for (const [name, bytes] of Object.entries(MODELS)) project.write(name, bytes);

const ENV = {
  ...process.env,
  NO_COLOR: undefined,
  FORCE_COLOR: undefined,
  ...Object.fromEntries(Object.keys(process.env).flatMap((name) => (/^HF_|_proxy$/i.test(name) ? [[name]] : []))),
  HF_HOME: project.file("no-such-folder"),
  TERM: "xterm",
  PATH: path.dirname(process.execPath) + path.delimiter + process.env.PATH,
};

/** Starts a program. `output` grows as it prints, and `ended` gives that with its exit code and signal. */
export function start(program, args, env) {
  const child = spawn(program, args, { cwd: project.folder, env: { ...ENV, ...env } });
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text));
  const ended = once(child, "close").then(([code, signal]) => ({ ...output, code, signal }));
  async function printed(pattern) {
    while (!pattern.test(output.stdout))
      assert.ok(Array.isArray(await Promise.race([once(child.stdout, "data"), ended])), JSON.stringify(output));
    return pattern.exec(output.stdout)[0];
  }
  return { child, ended, printed };
}

/** `args` is a list, or words with spaces between. */
export const wordsOf = (args) => (Array.isArray(args) ? args : args.split(" "));

export const run = (args, env) => start(BIN, wordsOf(args), env).ended;

/** The environment in which this module runs before the command does. */
export const preloading = (source) => ({ NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(source)}` });

/** What a command prints that ends with this code, and has nothing to say on standard error. */
export async function results(args, expectedCode = 0) {
  const { code, stdout, stderr } = await run(args);
  assert.deepEqual({ code, stderr }, { code: expectedCode, stderr: "" }, stdout);
  return stdout;
}

export const json = async (args, code) => JSON.parse(await results([...wordsOf(args), "--json"], code));

/** Exit code 2, and one or two lines on standard error alone that name no option of the library. */
export async function refused(args, pattern) {
  const { code, stdout, stderr } = await run(args);
  assert.deepEqual({ code, stdout }, { code: 2, stdout: "" }, stderr);
  assert.match(stderr, /^error: .*\n(.+\n)?$/);
  assert.doesNotMatch(stderr, /externalData|stallMs|model\.tensors/);
  assert.match(stderr, pattern);
}
