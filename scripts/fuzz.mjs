// `npm run fuzz [seconds] [target...]`: runs each coverage-guided target for that long. Without named
// targets, it goes on to 100,000 damaged files and the comparison with Python's onnx.
import path from "node:path";
import { output, root, run } from "./tools.mjs";

const [seconds = "600", ...named] = process.argv.slice(2);
const TARGETS = ["scanner", "tensor", "shape", "model", "write"];
if (!/^[1-9]\d*$/.test(seconds) || named.some((target) => !TARGETS.includes(target))) {
  throw new Error(`Usage: npm run fuzz [seconds] [${TARGETS.join("] [")}]`);
}

const home = path.join(root, ".cache", "tools", "cargo-fuzz");
const env = { ...process.env, PATH: path.join(home, "bin") + path.delimiter + process.env.PATH };
if (!output("cargo", ["fuzz", "--version"], { env }))
  run("cargo", ["install", "--locked", "cargo-fuzz", "--root", home]);

const robustness = path.join(root, "tests", "robustness");
const corpus = path.join(root, "fuzz", "corpus");
run(process.execPath, [path.join(robustness, "write-seeds.mjs"), corpus]);

// Without a sanitizer, which has little to find in safe Rust, this is faster and needs no nightly toolchain.
const BUILD = ["--sanitizer", "none", "--release", "--debug-assertions"];
const LIMITS = ["-timeout=10", "-malloc_limit_mb=256", "-max_len=20000", "-print_final_stats=1"];
for (const target of named.length > 0 ? named : TARGETS) {
  run("cargo", ["fuzz", "run", ...BUILD, target, "--", `-max_total_time=${seconds}`, ...LIMITS], { env });
}

if (named.length === 0) {
  run(process.execPath, [path.join(root, "scripts", "build.mjs")]);
  run(process.execPath, [path.join(robustness, "damaged.test.mjs")], { env: { ...env, DAMAGED_FILES: "100000" } });
  run(process.execPath, [path.join(robustness, "verdicts.mjs")]);
}
