// Compiles the crate, and writes it with its glue as modules that `js/` imports.
import fs from "node:fs";
import path from "node:path";
import { ensureRust, output, root, run, WASM_TARGET } from "./tools.mjs";

/** For development: an incremental build that is larger and slower, but takes seconds. */
export const isQuick = Boolean(process.env.QUICK_BUILD);

/**
 * wasm-bindgen's glue keeps one instance for good. Inside a function, it makes a new one at each call.
 * @param {string} glue in the `no-modules` form
 */
function asFactory(glue) {
  const parts = /^let wasm_bindgen = \(function\(exports\) \{\n.*?\n\n(.*)return Object\.assign\(__wbg_init/s.exec(
    glue,
  );
  if (!parts) throw new Error("wasm-bindgen's glue has changed its form. Adapt asFactory.");
  // The asynchronous loader would make bundlers and readers expect a request that is never made.
  const body = (parts[1] ?? "").replace(/\n {4}async function __wbg_(load|init|init_once)\(.*?\n {4}\}\n/gs, "");
  // Its test would take a module of another realm, as in Next.js's Edge runtime, for bytes.
  const portable = body.replace("!(module instanceof WebAssembly.Module)", "false");
  return `export function instantiate(module) {
    const exports = {};
${portable}
    return { core: exports, memory: initSync({ module }).memory };
}\n`;
}

/** @param {string} declarations */
function factoryTypes(declarations) {
  return `${/^declare namespace.*?^\}/ms.exec(declarations)?.[0]}
export type Core = typeof wasm_bindgen;
export function instantiate(module: WebAssembly.Module): { core: Core; memory: WebAssembly.Memory };\n`;
}

/**
 * Spells the module in printable ASCII: one character for each common byte, and two for the others.
 * Base64 would shift bytes against characters, which hides repeats from gzip and costs 30% more.
 * @param {Buffer} wasm
 */
function inlined(wasm) {
  // No quote, backslash, or anything else that a bundler or an HTML page would have to escape.
  const printable = [...Array(94).keys()].map((i) => String.fromCharCode(33 + i));
  const [first = "", second = "", ...alphabet] = printable.filter((character) => !"\"'`\\<$".includes(character));
  const counts = new Uint32Array(256);
  for (const byte of wasm) counts[byte] = (counts[byte] ?? 0) + 1;
  const ranked = [...counts.keys()].sort((a, b) => (counts[b] ?? 0) - (counts[a] ?? 0));
  const spellings = ["", first, second].flatMap((escape) => alphabet.map((character) => escape + character));
  // For each escape and character code, the byte that it stands for.
  const table = Array(3 * 128).fill(0);
  ranked.forEach(
    (byte, rank) =>
      (table[128 * Math.floor(rank / alphabet.length) + (alphabet[rank % alphabet.length]?.charCodeAt(0) ?? 0)] = byte),
  );
  const spelling = new Map(ranked.map((byte, rank) => [byte, spellings[rank]]));
  return `export function wasmBytes() {
  const table = Uint8Array.of(${table.join(",")});
  const text = new TextEncoder().encode("${Array.from(wasm, (byte) => spelling.get(byte)).join("")}");
  for (let from = 0, to = 0; from < text.length; ) {
    const code = text[from++];
    text[to++] = table[code > ${second.charCodeAt(0)} ? code : (code === ${first.charCodeAt(0)} ? 128 : 256) + text[from++]];
  }
  return text.subarray(0, ${wasm.length});
}\n`;
}

/**
 * @param {string} folder where to write
 * @param {{ simd?: boolean }} [options] without SIMD, the scalar kernels are built in, for the benchmark
 * @returns {string} the path of the module
 */
export function buildWasm(folder, { simd = true } = {}) {
  const env = ensureRust();
  fs.mkdirSync(folder, { recursive: true });
  const target = path.join(root, "target", simd ? "" : "scalar");
  const cargoHome = env.CARGO_HOME ?? path.join(env.HOME ?? env.USERPROFILE ?? "", ".cargo");
  // Panic messages name source files. The paths of the machine that builds stay out of them.
  const remaps = [cargoHome, root, output("rustc", ["--print", "sysroot"])].map(
    (prefix) => `--remap-path-prefix=${prefix}=`,
  );
  const profile = isQuick ? "quick" : "release";
  const flags = [`-Ctarget-feature=${simd ? "+" : "-"}simd128`, ...remaps];
  run("cargo", ["build", "--profile", profile, "--locked", "--target", WASM_TARGET, "--target-dir", target], {
    env: { ...env, CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") },
  });

  const built = path.join(target, WASM_TARGET, profile, "onnx_tensors.wasm");
  const [wasm, stamp] = [path.join(folder, "onnx_tensors.wasm"), path.join(folder, "core.js")];
  const changed = (/** @type {string} */ file) => fs.statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const marker = path.join(folder, "profile");
  const isFresh = changed(stamp) > Math.max(changed(built), changed(path.join(root, "scripts", "build-wasm.mjs")));
  if (isFresh && changed(marker) && fs.readFileSync(marker, "utf8") === profile) return wasm;
  fs.writeFileSync(marker, profile);

  run("wasm-bindgen", [built, "--target", "no-modules", "--omit-default-module-path", "--out-dir", folder], { env });
  const optimizer = path.join(root, "node_modules", "binaryen", "bin", "wasm-opt");
  const bound = path.join(folder, "onnx_tensors_bg.wasm");
  if (isQuick) fs.copyFileSync(bound, wasm);
  else run(process.execPath, [optimizer, "-Os", "--strip-debug", "--strip-producers", bound, "-o", wasm]);

  const read = (/** @type {string} */ name) => fs.readFileSync(path.join(folder, name), "utf8");
  fs.writeFileSync(path.join(folder, "bytes.js"), inlined(fs.readFileSync(wasm)));
  fs.writeFileSync(path.join(folder, "bytes.d.ts"), "export function wasmBytes(): Uint8Array<ArrayBuffer>;\n");
  fs.writeFileSync(path.join(folder, "core.d.ts"), factoryTypes(read("onnx_tensors.d.ts")));
  fs.writeFileSync(stamp, asFactory(read("onnx_tensors.js")));
  return wasm;
}
