// `npm test`: installs what is missing, then runs every check, the cheap ones first.
import fs from "node:fs";
import path from "node:path";
import { ensureChromium } from "./chromium.mjs";
import { ensurePackages, ensureRust, output, root, run, WASM_TARGET } from "./tools.mjs";

const TEST_FOLDERS = ["docs", "node", "robustness", "browser", "viewer"];

ensurePackages();
ensureChromium();
const options = { env: ensureRust(), stdio: /** @type {const} */ ("inherit") };
for (const [command, component] of Object.entries({ fmt: "rustfmt", clippy: "clippy" })) {
  if (!output("cargo", [command, "--version"])) run("rustup", ["component", "add", component]);
}

const cargo = (/** @type {string} */ args) => run("cargo", args.split(" "), options);
const tool = (/** @type {string} */ args) => run("npm", ["exec", "--no", "--", ...args.split(" ")], options);

cargo("fmt --check");
cargo("fmt --check --manifest-path fuzz/Cargo.toml");
run("npm", ["run", "build"], options);
tool("prettier --check .");
tool("eslint --max-warnings 0 .");
tool("tsc");
tool("tsc --project www");
tool("tsc --project bench");
cargo("clippy --locked --all-targets -- --deny warnings");
cargo(`clippy --locked --all-targets --target ${WASM_TARGET} -- --deny warnings`);
cargo("clippy --locked --all-targets --manifest-path fuzz/Cargo.toml -- --deny warnings");
cargo("test --locked");
cargo(`test --locked --target ${WASM_TARGET} --test kernels`);

const files = TEST_FOLDERS.flatMap((folder) =>
  fs
    .readdirSync(path.join(root, "tests", folder))
    .flatMap((name) => (name.endsWith(".test.mjs") ? [path.join("tests", folder, name)] : [])),
);
run(process.execPath, ["--test", "--test-reporter=spec", ...files], options);
