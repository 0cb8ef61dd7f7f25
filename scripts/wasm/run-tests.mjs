// Cargo's runner for the wasm target: runs a module's `#[wasm_bindgen_test]` functions in Node.
// Usage: run-tests.mjs MODULE.wasm [PART OF A TEST'S NAME]
import fs from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { wasmTool } from "./toolchain.mjs";

const [wasm = "", filter = ""] = process.argv.slice(2);
const folder = `${wasm}.bound`;
wasmTool("bind-tests", wasm, folder);
fs.writeFileSync(path.join(folder, "package.json"), '{ "type": "commonjs" }\n');

// What wasm-bindgen-test expects of its host.
Object.assign(globalThis, {
  __wbgtest_og_console_log: console.log,
  __wbgtest_og_console_error: console.error,
  __wbg_test_invoke: (/** @type {() => void} */ test) => test(),
});
const { WasmBindgenTestContext, __wasm: exported } = createRequire(import.meta.url)(path.resolve(folder, "bound.js"));
const tests = Object.keys(exported).filter((name) => name.startsWith("__wbgt_") && name.includes(filter));
if (tests.length === 0) throw new Error(`${wasm} has no test to run.`);
const passed = await new WasmBindgenTestContext(false).run(tests.map((name) => exported[name]));
process.exitCode = passed ? 0 : 1;
