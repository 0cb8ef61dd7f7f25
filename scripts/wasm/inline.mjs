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
 * Writes `bytes.js` beside the module.
 * @param {string} wasm the module's path
 */
export function inline(wasm) {
  const folder = path.dirname(wasm);
  wasmTool("compress", wasm, `${wasm}.lzma`);
  const helpers = path.relative(folder, path.join(root, "js", "base", "wasm-bytes.ts")).replaceAll(path.sep, "/");
  const [packed, { size }] = [fs.readFileSync(`${wasm}.lzma`, "base64"), fs.statSync(wasm)];
  fs.writeFileSync(
    path.join(folder, "bytes.js"),
    `import { unpackInlined } from "${helpers}";
export const wasmBytes = () => unpackInlined("${unpacker()}", "${packed}", ${size});`,
  );
}
