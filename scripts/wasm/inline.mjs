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
 * Writes `inlined.js` beside the module. It holds only what `unpackInlined` takes, so the viewer can share it.
 * @param {string} wasm the module's path
 */
export function inline(wasm) {
  wasmTool("compress", wasm, `${wasm}.lzma`);
  const [packed, { size: byteLength }] = [fs.readFileSync(`${wasm}.lzma`, "base64"), fs.statSync(wasm)];
  const inlined = JSON.stringify({ unpacker: unpacker(), packed, byteLength });
  fs.writeFileSync(path.join(path.dirname(wasm), "inlined.js"), `export const inlined = ${inlined};\n`);
}
