// The tarball in Node and Jest, and before the tools that check a package and its types.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { promisify } from "node:util";
import { buildSync, transformSync } from "esbuild";
import webpack from "webpack";
import { createProject, EXPECTED } from "./project.mjs";

const { folder, tarball, file, read, write, run, tool } = createProject();
const NODES = JSON.parse(process.env.HOST_NODES ?? JSON.stringify([process.execPath]));

for (const name of ["check", "model"])
  write(`cjs/${name}.js`, transformSync(read(`${name}.js`), { format: "cjs" }).code);
write("cjs/package.json", "{}");

const PRINT = `Promise.all([check({ ...api, ...small, rewrite, makeFeeds }), api.openModel("public/model.onnx").then((model) => model.readFloat32("weight"))])
  .then(([result, path]) => console.log(JSON.stringify({ ...result, path: [...path] })));`;
const IMPORT = `import * as api from "onnx-tensors"; import * as small from "onnx-tensors/tensor"; import { makeFeeds } from "onnx-tensors/run"; import { rewrite } from "onnx-tensors/write"; import { check } from "./check.js";`;
const REQUIRE = `const api = require("onnx-tensors"), small = require("onnx-tensors/tensor"), { rewrite } = require("onnx-tensors/write"), { makeFeeds } = require("onnx-tensors/run"), { check } = require("./check.js");`;
write("main.js", IMPORT + PRINT);
write("cjs/main.js", REQUIRE + PRINT);
write("thread.js", `import { Worker } from "node:worker_threads"; new Worker("./main.js");`);

const IN_NODE = { ...EXPECTED, path: EXPECTED.dequantized };
const WAYS = {
  import: ["main.js"],
  require: ["cjs/main.js"],
  "require of the CommonJS build": ["--no-experimental-require-module", "cjs/main.js"],
  "a worker thread": ["thread.js"],
};

for (const node of NODES) {
  for (const [way, args] of Object.entries(WAYS)) {
    test(`Node ${run(node, "--version").trim()}: ${way}`, () => {
      assert.deepEqual(JSON.parse(run(node, ...args)), IN_NODE);
    });
  }
}

// A bundle has no .wasm file beside it.
for (const [format, outfile] of Object.entries({ esm: "server/main.mjs", cjs: "server/main.cjs" })) {
  test(`Node: bundled by esbuild as ${format}`, () => {
    const options = { absWorkingDir: folder, entryPoints: ["main.js"], bundle: true, platform: "node" };
    assert.deepEqual(buildSync({ ...options, format, outfile }).warnings, []);
    assert.deepEqual(JSON.parse(run(process.execPath, outfile)), IN_NODE);
  });
}

test("Node: bundled by webpack", async () => {
  const output = { path: file("server"), filename: "webpack.cjs" };
  const options = { mode: "production", target: "node", context: folder, entry: "./main.js", output };
  const { errors, warnings } = (await promisify(webpack)(options)).toJson();
  assert.deepEqual([...errors, ...warnings], []);
  assert.deepEqual(JSON.parse(run(process.execPath, "server/webpack.cjs")), IN_NODE);
});

function jest(environment, source) {
  write("cjs/host.test.js", REQUIRE + source);
  const place = createRequire(import.meta.url).resolve(`jest-environment-${environment}`);
  assert.equal(JSON.parse(tool("jest", "--json", "--no-cache", "--env", place)).numPassedTests, 1);
}

const DECODES = `test("decodes", async () => expect(await check({ ...api, ...small, rewrite, makeFeeds })).toEqual(${JSON.stringify(EXPECTED)}), 60000);`;

test("Jest", () => jest("node", DECODES));

test("Jest with jsdom, given the globals that it hides", () => {
  jest(
    "jsdom",
    `const { TextDecoder, TextEncoder } = require("node:util"); const { ReadableStream } = require("node:stream/web"); Object.assign(globalThis, { ReadableStream, TextDecoder, TextEncoder }); ${DECODES}`,
  );
});

for (const [name, module] of [
  ["types.mts", "node16"],
  ["types.cts", "node16"],
  ["types.ts", "preserve"],
]) {
  test(`strict TypeScript accepts ${name} with module ${module}`, () => {
    write(name, read("types.ts"));
    assert.equal(
      tool(
        "tsc",
        "--strict",
        "--exactOptionalPropertyTypes",
        "--noEmit",
        "--target",
        "es2022",
        "--module",
        module,
        name,
      ),
      "",
    );
  });
}

test("publint finds nothing", () => assert.match(tool("publint", "run", "--strict", tarball), /All good/));

test("arethetypeswrong finds nothing", () => {
  // The raw modules are files to compile, and have no types.
  assert.match(tool("attw", tarball, "--exclude-entrypoints", "*.wasm"), /No problems found/);
});
