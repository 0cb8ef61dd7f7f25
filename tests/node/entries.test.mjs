// The entries share their classes and one instance. Each case needs a process in which none exists yet.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { test } from "node:test";
import { ENTRIES } from "../../scripts/entries.mjs";
import { root } from "../../scripts/tools.mjs";
import { floats, model } from "../support/onnx.mjs";

const PRELUDE = `
  import fs from "node:fs";
  const MODEL = Uint8Array.of(${model({ tensors: [floats("w", [2], [1, 2])] })});
  const compile = (name) => new WebAssembly.Module(fs.readFileSync(\`dist/onnx_tensors\${name}.wasm\`));
  const levels = [];
  WebAssembly.Instance = new Proxy(WebAssembly.Instance, {
    construct(Instance, args) {
      const instance = new Instance(...args);
      if (instance.exports.level) levels.push(instance.exports.level());
      return instance;
    },
  });`;

/** The value of `result` after this program, and the level of each instance that it made. */
function run(program) {
  const source = `${PRELUDE} ${program}; console.log(JSON.stringify({ result, levels }));`;
  return JSON.parse(execFileSync(process.execPath, ["--input-type=module", "-e", source], { cwd: root }));
}

const release = { skip: process.env.QUICK_BUILD && "a quick build has one module" };

test("the small entry has the main one's classes and nothing about models", async () => {
  const [small, main] = [await import("onnx-tensors/tensor"), await import("onnx-tensors")];
  assert.deepEqual(Object.keys(small), [
    ...["Shape", "SparseTensor", "Tensor", "TensorError", "TensorType"],
    ...["parseDelimitedSparseTensors", "parseSparseTensor", "parseTensor", "useWasmModule"],
  ]);
  for (const name of Object.keys(small)) assert.equal(small[name], main[name], name);
});

test("the small entry alone runs the small module", release, () => {
  const program = `import { Tensor } from "onnx-tensors/tensor"; const result = Tensor.from([1, 3], [2]).stats().mean`;
  assert.deepEqual(run(program), { result: 2, levels: [0] });
});

test("a program that imports all entries runs one instance, of the largest module", () => {
  const program = `
    import { Tensor } from "onnx-tensors/tensor";
    import { rewrite } from "onnx-tensors/write";
    import { openModel } from "onnx-tensors";
    const w = Tensor.from([3, 4], [2]);
    const { files } = await rewrite(await openModel(MODEL), { replace: { w } });
    const result = [...(await (await openModel(await new Response(files[0].stream()).blob())).readFloat32("w"))]`;
  assert.deepEqual(run(program), { result: [3, 4], levels: [2] });
});

test("an entry that is imported later brings its module, and earlier tensors and models go on", release, () => {
  const program = `
    const tensor = (await import("onnx-tensors/tensor")).Tensor.from([5], [1]);
    const opened = await (await import("onnx-tensors")).openModel(MODEL);
    const { files } = await (await import("onnx-tensors/write")).rewrite(opened);
    const result = [files.length, ...tensor.toFloat32(), ...(await opened.readFloat32("w"))]`;
  assert.deepEqual(run(program), { result: [1, 5, 1, 2], levels: [0, 1, 2] });
});

test("of the modules that a host is given, the largest serves, in whichever order they come", release, () => {
  const program = `
    import { openModel, useWasmModule } from "onnx-tensors";
    import * as write from "onnx-tensors/write";
    WebAssembly.compile = () => Promise.reject(new Error("forbidden"));
    useWasmModule(compile("_tensor"));
    const result = [await openModel(MODEL).catch(({ code }) => code)];
    write.useWasmModule(compile("_write"));
    useWasmModule(compile(""));
    result.push((await write.rewrite(await openModel(MODEL))).files.length)`;
  assert.deepEqual(run(program).result, ["UNSUPPORTED", 1]);
});

test("package.json exports each entry for every kind of host", () => {
  const { exports, typesVersions } = JSON.parse(fs.readFileSync(`${root}/package.json`, "utf8"));
  for (const { name } of ENTRIES.filter(({ name }) => name !== "index")) {
    assert.deepEqual(exports[`./${name}`], JSON.parse(JSON.stringify(exports["."]).replaceAll("/index.", `/${name}.`)));
    assert.deepEqual(typesVersions["*"][name], [`./dist/cjs/${name}.d.ts`]);
  }
});

test("only the writer's module holds the writer", release, () => {
  const hasWriter = (name) => fs.readFileSync(`${root}/dist/${name}.wasm`, "latin1").includes("too small to gain");
  const modules = ["onnx_tensors_tensor", "onnx_tensors", "onnx_tensors_write"];
  assert.deepEqual(modules.map(hasWriter), [false, false, true]);
});

test("only the largest module holds what runs need", release, () => {
  const modules = ["onnx_tensors_tensor", "onnx_tensors", "onnx_tensors_write"];
  for (const text of ["cannot hand to JavaScript", "resembles no activation"]) {
    const holds = (name) => fs.readFileSync(`${root}/dist/${name}.wasm`, "latin1").includes(text);
    assert.deepEqual(modules.map(holds), [false, false, true]);
  }
});
