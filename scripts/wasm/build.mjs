// Compiles the crate, and writes it with its glue as modules that `js/` imports.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { output, root, run } from "../tools.mjs";
import { asFactory, factoryTypes } from "./glue.mjs";
import { inline } from "./inline.mjs";
import { digest, ensureWasmTarget, TOOL_SOURCES, WASM_TARGET, wasmTool } from "./toolchain.mjs";

/** For development: an incremental build that is larger and slower, but takes seconds. */
export const isQuick = Boolean(process.env.QUICK_BUILD);

const SOURCES = [
  "Cargo.toml",
  "Cargo.lock",
  "build.rs",
  "proto",
  "src",
  "scripts/wasm",
  "tools/derive",
  "tools/unpack/Cargo.toml",
  "tools/unpack/src",
  ...TOOL_SOURCES,
];

/**
 * Inlining the functions that have one caller, and the default order of functions, make the module smaller as it
 * stands, but 6% larger once compressed. Sorted by name, the copies of a generic function are neighbours.
 */
const OPTIMIZER_FLAGS = [
  // A second round finds a little more.
  "-Os",
  "-Os",
  "--one-caller-inline-max-function-size=0",
  "--reorder-functions-by-name",
  "--strip-debug",
  // The first kilobyte is the far end of the stack.
  "--low-memory-unused",
];

/**
 * The costs are five times LLVM's own, which shrinks its fixed bonus for a function with one caller. Otherwise whole
 * jobs become single functions, and an engine spends longer on optimizing those than they run.
 */
const INLINE_LESS = [
  "-Cllvm-args=-inline-instr-cost=25",
  "-Cllvm-args=-inline-call-penalty=125",
  "-Cllvm-args=-inline-threshold=0",
  // For functions marked `#[inline]`, as most of the standard library's are. Any less slows opening.
  "-Cllvm-args=-inlinehint-threshold=200",
];

/**
 * @param {boolean} simd
 * @param {string} features
 * @returns {string} the path of the module, as rustc writes it
 */
function compile(simd, features) {
  const target = path.join(root, "target", simd ? "" : "scalar");
  const cargoHome = process.env.CARGO_HOME ?? path.join(os.homedir(), ".cargo");
  // Panic messages name source files. The paths of the machine that builds stay out of them.
  const remaps = [cargoHome, root, output("rustc", ["--print", "sysroot"])].map(
    (prefix) => `--remap-path-prefix=${prefix}=`,
  );
  const profile = isQuick ? "quick" : "release";
  const flags = [`-Ctarget-feature=${simd ? "+" : "-"}simd128`, ...INLINE_LESS, ...remaps];
  const options = [
    "--profile",
    profile,
    "--no-default-features",
    "--features",
    features,
    "--target",
    WASM_TARGET,
    "--target-dir",
    target,
  ];
  // Only as a cdylib alone: beside an rlib, cargo would leave out link-time optimization.
  run("cargo", ["rustc", "--locked", "--lib", "--crate-type", "cdylib", ...options], {
    env: { ...process.env, CARGO_ENCODED_RUSTFLAGS: flags.join("\x1f") },
  });
  return path.join(target, WASM_TARGET, profile, "onnx_tensors.wasm");
}

/**
 * Writes a module, `core.js` (which exports `instantiate`) and `inlined.js` into a folder of `build/`.
 * @param {object} options
 * @param {string} options.features those of cargo to turn on
 * @param {boolean} [options.simd] without SIMD, the scalar kernels are built in, for the benchmark
 * @returns {Promise<{ folder: string, wasm: string }>} the paths of the folder and of the module. It compiles before it
 *   returns, and optimizes in the background, so that the next module can compile meanwhile.
 */
export async function buildWasm({ features, simd = true }) {
  ensureWasmTarget();
  const folder = path.join(
    root,
    "build",
    "modules",
    `${isQuick ? "quick" : "release"}-${simd ? "simd" : "scalar"}-${features}`,
  );
  const file = (/** @type {string} */ name) => path.join(folder, name);
  const read = (/** @type {string} */ name) => fs.readFileSync(file(name), "utf8");
  const wasm = file("module.wasm");
  // Cargo remembers one set of features for a cdylib, and would compile again at each change of module.
  const inputs = JSON.stringify([digest(SOURCES), output("rustc", ["--version"])]);
  if (fs.existsSync(file("inputs")) && read("inputs") === inputs) return { folder, wasm };
  fs.rmSync(file("inputs"), { force: true });

  wasmTool(isQuick ? "bind" : "bind-release", compile(simd, features), folder);
  const optimizer = path.join(root, "node_modules", "binaryen", "bin", "wasm-opt");
  if (isQuick) fs.copyFileSync(file("bound_bg.wasm"), wasm);
  else await promisify(execFile)(process.execPath, [optimizer, ...OPTIMIZER_FLAGS, file("bound_bg.wasm"), "-o", wasm]);
  inline(wasm);
  fs.writeFileSync(file("core.js"), asFactory(read("bound.js")));
  fs.writeFileSync(file("core.d.ts"), factoryTypes(read("bound.d.ts")));
  fs.writeFileSync(file("inputs"), inputs);
  return { folder, wasm };
}
