// `npm test`: installs what is missing, then runs every check, the cheap ones first.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { ensureChromium } from "./chromium.mjs";
import { ensureNativeRuntime } from "./native-runtime.mjs";
import { ensurePackages, output, root, run } from "./tools.mjs";
import { ensureWasmTarget, WASM_TARGET } from "./wasm/toolchain.mjs";

const TEST_FOLDERS = ["docs", "node", "robustness", "cli", "browser", "viewer"];

ensurePackages();
ensureChromium();
ensureNativeRuntime();
ensureWasmTarget();
const options = { stdio: /** @type {const} */ ("inherit") };
for (const [command, component] of Object.entries({ fmt: "rustfmt", clippy: "clippy" })) {
  if (!output("cargo", [command, "--version"])) run("rustup", ["component", "add", component]);
}

const cargo = (/** @type {string} */ args) => run("cargo", args.split(" "), options);
const tool = (/** @type {string} */ args) => run("npm", ["exec", "--no", "--", ...args.split(" ")], options);

for (const crate of [".", "fuzz", "tools/derive", "tools/wasm-tool", "tools/unpack"])
  cargo(`fmt --check --manifest-path ${crate}/Cargo.toml`);
run("npm", ["run", "build"], options);
tool("prettier --check .");
tool("eslint --max-warnings 0 .");
// A folder alone would pass unread if the tool ceased to find TypeScript.
tool("depcruise js/index.ts js report cli www");
run(process.execPath, ["scripts/check-rust-layers.mjs"], options);
tool("tsc");
tool("tsc --project www");
tool("tsc --project cli");
tool("tsc --project bench");
cargo("clippy --locked --all-targets --features run -- --deny warnings");
for (const features of ["", "models", "write", "run"])
  cargo(
    `clippy --locked --all-targets --no-default-features --features=${features} --target ${WASM_TARGET} -- --deny warnings`,
  );
cargo("clippy --locked --all-targets --manifest-path fuzz/Cargo.toml -- --deny warnings");
cargo("clippy --locked --manifest-path tools/wasm-tool/Cargo.toml --target-dir target/wasm-tool -- --deny warnings");
cargo(
  `clippy --locked --release --manifest-path tools/unpack/Cargo.toml --target ${WASM_TARGET} --target-dir target/unpack -- --deny warnings`,
);
cargo("test --locked --features run");
cargo(`test --locked --features run --target ${WASM_TARGET} --lib kernels::`);
run(process.execPath, ["scripts/fuzz.mjs", "short"], options);

const testFiles = TEST_FOLDERS.flatMap((folder) =>
  fs
    .readdirSync(path.join(root, "tests", folder))
    .flatMap((name) => (name.endsWith(".test.mjs") ? [path.join("tests", folder, name)] : [])),
);
// Node would leave one core idle, which is half of a small machine.
const concurrency = `--test-concurrency=${Math.min(os.availableParallelism(), 8)}`;
run(process.execPath, ["--test", "--test-reporter=spec", concurrency, ...testFiles], options);
