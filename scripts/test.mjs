// `npm test`: installs what is missing, then runs every check, the cheap ones first.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ensureChromium } from "./chromium.mjs";
import { FUZZ_CARGO_OPTIONS } from "./fuzz-build.mjs";
import { ensureNativeRuntime } from "./native-runtime.mjs";
import { ensurePackages, output, root, run } from "./tools.mjs";
import { ensureWasmTarget, WASM_TARGET } from "./wasm/toolchain.mjs";

const TEST_FOLDERS = ["docs", "node", "robustness", "cli", "browser", "viewer"];

ensurePackages();
ensureChromium();
ensureNativeRuntime();
ensureWasmTarget();
for (const [command, component] of Object.entries({ fmt: "rustfmt", clippy: "clippy" })) {
  if (!output("cargo", [command, "--version"])) run("rustup", ["component", "add", component]);
}

/** @type {Record<string, number>} seconds, by the kind of step */
const times = {};
/**
 * @param {string} kind
 * @param {string} command
 * @param {string[]} args
 */
function step(kind, command, args) {
  const start = performance.now();
  run(command, args, { stdio: "inherit" });
  times[kind] = (times[kind] ?? 0) + Math.round((performance.now() - start) / 1000);
}
const cargo = (/** @type {string} */ args) => step(`cargo ${args.split(" ")[0]}`, "cargo", args.split(" "));
const tool = (/** @type {string} */ args) =>
  step("linters and types", "npm", ["exec", "--no", "--", ...args.split(" ")]);

for (const crate of [".", "fuzz", "tools/derive", "tools/wasm-tool", "tools/unpack"])
  cargo(`fmt --check --manifest-path ${crate}/Cargo.toml`);
step("build", "npm", ["run", "build"]);
tool("prettier --check .");
tool("eslint --max-warnings 0 .");
// A folder alone would pass unread if the tool ceased to find TypeScript.
tool("depcruise js/index.ts js report cli www");
step("linters and types", process.execPath, ["scripts/check-rust-layers.mjs"]);
tool("tsc");
tool("tsc --project www");
tool("tsc --project cli");
tool("tsc --project bench");
cargo("clippy --locked --all-targets --features run -- --deny warnings");
for (const features of ["", "models", "run"])
  cargo(
    `clippy --locked --all-targets --no-default-features --features=${features} --target ${WASM_TARGET} -- --deny warnings`,
  );
cargo(`clippy --locked --all-targets ${FUZZ_CARGO_OPTIONS.join(" ")} -- --deny warnings`);
cargo("clippy --locked --manifest-path tools/wasm-tool/Cargo.toml --target-dir target/wasm-tool -- --deny warnings");
cargo(
  `clippy --locked --release --manifest-path tools/unpack/Cargo.toml --target ${WASM_TARGET} --target-dir target/unpack -- --deny warnings`,
);
cargo("test --locked --features run");
cargo(`test --locked --features run --target ${WASM_TARGET} --lib kernels::`);
step("fuzzers", process.execPath, ["scripts/fuzz.mjs", "short"]);

const testFiles = TEST_FOLDERS.flatMap((folder) =>
  fs
    .readdirSync(path.join(root, "tests", folder))
    .flatMap((name) => (name.endsWith(".test.mjs") ? [path.join("tests", folder, name)] : [])),
);
// Node would leave one core idle, which is half of a small machine.
const concurrency = `--test-concurrency=${Math.min(os.availableParallelism(), 8)}`;
step("JavaScript tests", process.execPath, ["--test", "--test-reporter=spec", concurrency, ...testFiles]);
console.log("Seconds:", times);
