// How models run in onnxruntime on one thread: each in a process of its own, natively and in wasm.
// Usage: node bench/formats.mjs MODEL.onnx...
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { openModel } from "onnx-tensors";
import { makeFeeds } from "onnx-tensors/run";
import { nativeRuntime } from "../scripts/native-runtime.mjs";

const ROUNDS = 5;
const TOKENS = [1, 64];

const cpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;

/**
 * Prints the least CPU milliseconds for each number of tokens, and the peak MiB.
 * @param {string} file
 * @param {boolean} isNative
 */
async function measure(file, isNative) {
  const [ort, model] = [
    isNative ? nativeRuntime() : await import("onnxruntime-web"),
    await openModel(path.resolve(file)),
  ];
  ort.env.wasm.numThreads = 1;
  const read = (/** @type {{ location: string }} */ { location }) => ({
    path: location,
    data: fs.readFileSync(path.join(path.dirname(file), location)),
  });
  const options = { intraOpNumThreads: 1, logSeverityLevel: 3 };
  const session = isNative
    ? await ort.InferenceSession.create(file, options)
    : await ort.InferenceSession.create(fs.readFileSync(file), {
        ...options,
        externalData: (await model.sideFiles()).map(read),
      });
  const names = model.inputs.flatMap(({ type }) => type?.shape.dims ?? []).flatMap(({ name }) => name ?? []);
  const figures = [];
  for (const tokens of TOKENS) {
    const dims = Object.fromEntries(names.filter((name) => /^(total_)?seq/.test(name)).map((name) => [name, tokens]));
    const feeds = Object.entries(await makeFeeds(model, { dims })).map(([name, tensor]) => {
      const { type, data, dims } = tensor.toOrt();
      return [name, new ort.Tensor(type, data, dims)];
    });
    let least = Infinity;
    for (let round = 0; round < ROUNDS; round++) {
      const start = cpuMs();
      await session.run(Object.fromEntries(feeds));
      least = Math.min(least, cpuMs() - start);
    }
    figures.push(least.toFixed(0));
  }
  console.log([...figures, process.resourceUsage().maxRSS >> 10].join(" | "));
}

const [first, ...rest] = process.argv.slice(2);
if (first === "--native" || first === "--wasm") await measure(rest[0], first === "--native");
else {
  const columns = ["Native", "wasm"].flatMap((name) => [
    ...TOKENS.map((tokens) => `${name}, ms for ${tokens}`),
    `${name}, MiB`,
  ]);
  console.log(`| Model | ${columns.join(" | ")} |\n| --- |${" ---: |".repeat(columns.length)}`);
  for (const file of [first, ...rest]) {
    // Without the baseline compiler, so that no round runs slow code or shares the clock with a compilation.
    const figuresIn = (/** @type {string} */ flag) =>
      execFileSync(process.execPath, ["--no-liftoff", import.meta.filename, flag, file], { encoding: "utf8" }).trim();
    console.log(`| ${path.basename(file)} | ${figuresIn("--native")} | ${figuresIn("--wasm")} |`);
  }
}
