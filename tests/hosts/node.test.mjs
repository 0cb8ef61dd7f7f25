// The tarball in Node and Jest, and before the tools that check a package and its types.
import assert from "node:assert/strict";
import { createRequire } from "node:module";
import { test } from "node:test";
import { transformSync } from "esbuild";
import { createProject, EXPECTED } from "./project.mjs";

const { tarball, read, write, run, tool } = createProject();
const NODES = JSON.parse(process.env.HOST_NODES ?? JSON.stringify([process.execPath]));

for (const name of ["check", "model"])
  write(`cjs/${name}.js`, transformSync(read(`${name}.js`), { format: "cjs" }).code);
write("cjs/package.json", "{}");

const PRINT = `Promise.all([check(api), api.openModel("public/model.onnx").then((model) => model.readFloat32("weight"))])
  .then(([result, path]) => console.log(JSON.stringify({ ...result, path: [...path] })));`;
write("main.js", `import * as api from "onnx-tensors"; import { check } from "./check.js"; ${PRINT}`);
write("cjs/main.js", `const api = require("onnx-tensors"), { check } = require("./check.js"); ${PRINT}`);
write("thread.js", `import { Worker } from "node:worker_threads"; new Worker("./main.js");`);

const WAYS = {
  import: ["main.js"],
  require: ["cjs/main.js"],
  "require of the CommonJS build": ["--no-experimental-require-module", "cjs/main.js"],
  "a worker thread": ["thread.js"],
};

for (const node of NODES) {
  for (const [way, args] of Object.entries(WAYS)) {
    test(`Node ${run(node, "--version").trim()}: ${way}`, () => {
      assert.deepEqual(JSON.parse(run(node, ...args)), { ...EXPECTED, path: EXPECTED.dequantized });
    });
  }
}

function jest(environment, source) {
  write("cjs/host.test.js", `const api = require("onnx-tensors"), { check } = require("./check.js"); ${source}`);
  const place = createRequire(import.meta.url).resolve(`jest-environment-${environment}`);
  assert.equal(JSON.parse(tool("jest", "--json", "--no-cache", "--env", place)).numPassedTests, 1);
}

const DECODES = `test("decodes", async () => expect(await check(api)).toEqual(${JSON.stringify(EXPECTED)}), 60000);`;

test("Jest", () => jest("node", DECODES));

test("Jest with jsdom, given the two globals that it hides", () => {
  jest(
    "jsdom",
    `const { TextDecoder, TextEncoder } = require("node:util"); Object.assign(globalThis, { TextDecoder, TextEncoder }); ${DECODES}`,
  );
});

for (const [file, module] of [
  ["types.mts", "node16"],
  ["types.cts", "node16"],
  ["types.ts", "preserve"],
]) {
  test(`strict TypeScript accepts ${file} with module ${module}`, () => {
    write(file, read("types.ts"));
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
        file,
      ),
      "",
    );
  });
}

test("publint finds nothing", () => assert.match(tool("publint", "run", "--strict", tarball), /All good/));

test("arethetypeswrong finds nothing", () => {
  // The raw module is a file to compile, and has no types.
  assert.match(tool("attw", tarball, "--exclude-entrypoints", "onnx_tensors.wasm"), /No problems found/);
});
