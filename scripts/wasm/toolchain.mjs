// Installs what compiling to WebAssembly needs beyond Rust itself.
import { createHash } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { output, root, run } from "../tools.mjs";

export const WASM_TARGET = "wasm32-unknown-unknown";

export function ensureWasmTarget() {
  const library = output("rustc", ["--print", "target-libdir", "--target", WASM_TARGET]);
  if (library === undefined) throw new Error("Rust is missing. Install it with rustup (https://rustup.rs).");
  if (!fs.existsSync(library)) run("rustup", ["target", "add", WASM_TARGET]);
}

/**
 * A hash of these files, and of everything in these folders.
 * @param {string[]} sources relative to the root
 * @returns {string}
 */
export function digest(sources) {
  const hash = createHash("sha256");
  for (const source of sources) {
    const file = path.join(root, source);
    const names = fs.statSync(file).isDirectory() && fs.readdirSync(file).sort();
    hash.update(source).update(names ? digest(names.map((name) => `${source}/${name}`)) : fs.readFileSync(file));
  }
  return hash.digest("hex").slice(0, 16);
}

export const TOOL_SOURCES = [
  ...["Cargo.toml", "Cargo.lock", "src"].map((name) => `tools/wasm-tool/${name}`),
  "tools/unpack/src/streams.rs",
];

/**
 * Runs tools/wasm-tool, which is built once for each version of its source.
 * @param {"bind" | "bind-release" | "bind-tests" | "compress"} command
 * @param {string} input
 * @param {string} result
 */
export function wasmTool(command, input, result) {
  const home = path.join(root, ".cache", "tools", `wasm-tool-${digest(TOOL_SOURCES)}`);
  const program = path.join(home, "bin", process.platform === "win32" ? "wasm-tool.exe" : "wasm-tool");
  if (!fs.existsSync(program)) {
    const folders = ["--path", "tools/wasm-tool", "--root", home, "--target-dir", "target/wasm-tool"];
    run("cargo", ["install", "--locked", "--debug", ...folders]);
  }
  run(program, [command, input, result]);
}
