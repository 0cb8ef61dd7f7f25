// Writes a module into JavaScript, as LZMA in base64. A server's gzip takes back what base64 adds.
import fs from "node:fs";
import path from "node:path";
import { root } from "../tools.mjs";
import { wasmTool } from "./toolchain.mjs";

/**
 * Writes `bytes.js` and its types beside the module.
 * @param {string} wasm the module's path
 */
export function inline(wasm) {
  const folder = path.dirname(wasm);
  wasmTool("compress", wasm, `${wasm}.lzma`);
  const decoder = path.relative(folder, path.join(root, "js", "base", "lzma.ts")).replaceAll(path.sep, "/");
  fs.writeFileSync(
    path.join(folder, "bytes.js"),
    `import { decompress } from "${decoder}";
export const wasmBytes = () => decompress("${fs.readFileSync(`${wasm}.lzma`, "base64")}", ${fs.statSync(wasm).size});\n`,
  );
  fs.writeFileSync(path.join(folder, "bytes.d.ts"), "export function wasmBytes(): Uint8Array<ArrayBuffer>;\n");
}
