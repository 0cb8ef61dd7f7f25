// What can befall the WebAssembly instance. Each case needs a process in which none exists yet.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { runInNewContext } from "node:vm";
import { openModel, parseTensor, useWasmModule } from "onnx-tensors";
import { external, floats, model } from "../support/onnx.mjs";
import { field, int, join } from "../support/protobuf.mjs";
import { QUANTIZED } from "./seeds.mjs";
import { repeat } from "./terse.mjs";

const WASM = fs.readFileSync(new URL(import.meta.resolve("onnx-tensors/onnx_tensors.wasm")));
const PAIR = floats("pair", [2], [1, 2]);
const outcomeOf = (action) =>
  Promise.resolve()
    .then(action)
    .catch(({ name, code, message, cause }) => ({ name, code, message, cause: cause?.name }));
const parsePair = () => [...parseTensor(PAIR).toFloat32()];
const openPair = async () => [...(await (await openModel(PAIR)).readFloat32(0))];
const bothWays = async () => [await outcomeOf(parsePair), await outcomeOf(openPair)];

/** Takes the place of the compiler, as a host that refuses the module does. */
function refuseCompiling(reason) {
  WebAssembly.Module = new Proxy(WebAssembly.Module, {
    construct() {
      throw new WebAssembly.CompileError(reason);
    },
  });
  WebAssembly.compile = async () => new WebAssembly.Module();
}

/** Lists every instance's memory, as they are made. */
function watchMemories() {
  const memories = [];
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, args) {
      const instance = new Instance(...args);
      memories.push(instance.exports.memory);
      return instance;
    },
  });
  return memories;
}

async function runOutOfMemory() {
  const opened = await openModel(model({ tensors: [PAIR] }));
  // This read has a job in the instance, and waits for its bytes while the instance traps.
  const long = floats("long", [100_000], new Float32Array(100_000).fill(3));
  let gate;
  const slow = await openModel({
    size: long.length,
    read: async (at, length) => (await gate?.(), long.subarray(at, at + length)),
  });
  let underWay;
  const release = await new Promise((isWaiting) => {
    gate = () => new Promise((resolve) => ((gate = undefined), isWaiting(resolve)));
    underWay = outcomeOf(async () => (await slow.stats(0)).mean);
  });
  const traps = [
    await outcomeOf(() => openModel(model({ more: repeat(field(1), 1e6) }))),
    await outcomeOf(() => parseTensor(join(int(2, 1), repeat(field(13), 1e6)))),
  ];
  release();
  return { traps, after: [...(await bothWays()), [...(await opened.readFloat32(0))]], underWay: await underWay };
}

async function cycle(count) {
  const memories = watchMemories();
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-"));
  const place = path.join(folder, "model.onnx");
  fs.writeFileSync(
    place,
    join(QUANTIZED[0], field(7, field(5, external("side", "float32", [64], { location: "side.bin" })))),
  );
  fs.writeFileSync(path.join(folder, "side.bin"), new Float32Array(64));
  async function useAfter(cycles) {
    for (let i = 0; i < cycles; i++) {
      const opened = await openModel(place);
      await opened.readFloat32(i % 2 ? "w" : "side");
      await outcomeOf(() => (i % 10 ? undefined : openModel(QUANTIZED[0].subarray(0, 99))));
      await opened.close();
    }
    globalThis.gc();
    globalThis.gc();
    const { heapUsed, arrayBuffers } = process.memoryUsage();
    const handles = fs.existsSync("/dev/fd") ? fs.readdirSync("/dev/fd").length : 0;
    return { wasm: memories.map(({ buffer }) => buffer.byteLength), handles, bytes: heapUsed + arrayBuffers };
  }
  try {
    return [await useAfter(500), await useAfter(count)];
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

export const CASES = {
  "out of memory": () => runOutOfMemory,
  cycles: () => () => cycle(10_000),
  "as it is": () => bothWays,
  "no SIMD": () => {
    refuseCompiling("invalid value type 's128'");
    WebAssembly.validate = () => false;
    return bothWays;
  },
  "no compiling": () => {
    const module = new WebAssembly.Module(WASM);
    refuseCompiling("Wasm code generation disallowed by embedder");
    return async () => [await bothWays(), useWasmModule(module) ?? (await bothWays())];
  },
  "another realm": () => () => useWasmModule(runInNewContext("new WebAssembly.Module(WASM)", { WASM })) ?? bothWays(),
  "no MessageChannel": () => {
    globalThis.MessageChannel = function () {
      throw new Error("A Node.js API is used which is not supported in the Edge Runtime.");
    };
    return bothWays;
  },
  "no TextEncoder": () => {
    delete globalThis.TextEncoder;
    return bothWays;
  },
};
