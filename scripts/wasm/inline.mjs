// Writes a module into JavaScript, as LZMA in base64. A server's gzip takes back what base64 adds.
import fs from "node:fs";
import path from "node:path";
import { root, run } from "../tools.mjs";
import { WASM_TARGET, wasmTool } from "./toolchain.mjs";

/** @returns {string} the module of tools/unpack, in base64 */
function unpacker() {
  const options = ["--manifest-path", "tools/unpack/Cargo.toml", "--target-dir", "target/unpack"];
  run("cargo", ["build", "--quiet", "--release", "--locked", "--target", WASM_TARGET, ...options]);
  return fs.readFileSync(path.join(root, "target", "unpack", WASM_TARGET, "release", "unpack.wasm"), "base64");
}

/**
 * Writes `bytes.js`, its types, and `bytes.node.js` beside the module. The last is for `dist/node/`, and reads
 * the module from `dist/` if it can.
 * @param {string} wasm the module's path
 */
export function inline(wasm) {
  const folder = path.dirname(wasm);
  const write = (/** @type {string} */ name, /** @type {string} */ text) =>
    fs.writeFileSync(path.join(folder, name), `${text}\n`);
  wasmTool("compress", wasm, `${wasm}.lzma`);
  const helpers = path.relative(folder, path.join(root, "js", "base", "wasm-bytes.ts")).replaceAll(path.sep, "/");
  const [packed, { size }] = [fs.readFileSync(`${wasm}.lzma`, "base64"), fs.statSync(wasm)];
  write(
    "bytes.js",
    `import { unpackInlined } from "${helpers}";
export const wasmBytes = () => unpackInlined("${unpacker()}", "${packed}", ${size});`,
  );
  write(
    "bytes.node.js",
    `import { readShipped } from "${helpers}";
import { wasmBytes as inlined } from "./bytes.js";
export const wasmBytes = () => readShipped("../${path.basename(wasm)}", import.meta.url, ${size}) ?? inlined();`,
  );
  write("bytes.d.ts", "export function wasmBytes(): Uint8Array<ArrayBuffer>;");
}

/**
 * Has a bundle take `bytes.node.js` for each `bytes.js` that `inline` wrote.
 * @type {import("esbuild").Plugin}
 */
export const readingWasmFiles = {
  name: "reading-wasm-files",
  setup: (build) =>
    build.onResolve({ filter: /\/build\/.+\/bytes\.js$/ }, (request) => ({
      path: path.resolve(request.resolveDir, request.path.replace(/js$/, "node.js")),
    })),
};
