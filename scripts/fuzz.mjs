// `npm run fuzz [seconds] [target...]`: runs each coverage-guided target for that long. Without named
// targets, it goes on to 100,000 damaged files and the comparison with Python's onnx.
// With `short` for the seconds, each target makes a fixed number of runs from the seeds alone, as in `npm test`.
import fs from "node:fs";
import path from "node:path";
import { FUZZ_CARGO_OPTIONS, fuzzerPath } from "./fuzz-build.mjs";
import { root, run } from "./tools.mjs";

const [seconds = "600", ...named] = process.argv.slice(2);
const TARGETS = fs.readdirSync(path.join(root, "fuzz", "fuzz_targets")).map((file) => path.parse(file).name);
if (!/^([1-9]\d*|short)$/.test(seconds) || named.some((target) => !TARGETS.includes(target))) {
  throw new Error(`Usage: npm run fuzz [seconds | short] [${TARGETS.join("] [")}]`);
}
const isShort = seconds === "short";

const robustness = path.join(root, "tests", "robustness");
const corpus = isShort ? path.join(root, "build", "fuzz-corpus") : path.join(root, "fuzz", "corpus");
if (isShort) fs.rmSync(corpus, { recursive: true, force: true });
run(process.execPath, [path.join(robustness, "write-seeds.mjs"), corpus]);

// libFuzzer's instrumentation. A sanitizer has little to find in safe Rust, and would need a nightly toolchain.
const COVERAGE = ["level=4", "inline-8bit-counters", "pc-table", "trace-compares"];
const FLAGS = ["-Cpasses=sancov-module", ...COVERAGE.map((flag) => `-Cllvm-args=-sanitizer-coverage-${flag}`)];
const env = {
  ...process.env,
  RUSTFLAGS: [...FLAGS, `-Copt-level=${isShort ? 0 : 3}`, "-Cdebug-assertions", "-Cdebuginfo=0"].join(" "),
};
run("cargo", ["build", "--locked", ...FUZZ_CARGO_OPTIONS], { env });

const artifacts = path.join(root, "fuzz", "artifacts", path.sep);
fs.mkdirSync(artifacts, { recursive: true });
const LIMITS = ["-malloc_limit_mb=256", "-max_len=20000", "-print_final_stats=1", `-artifact_prefix=${artifacts}`];
const LENGTH = isShort
  ? ["-seed=1", "-runs=500", "-reload=0", "-verbosity=0", "-print_funcs=0"]
  : [`-max_total_time=${seconds}`, "-timeout=10"];
for (const target of named.length > 0 ? named : TARGETS) {
  run(fuzzerPath(target), [...LENGTH, ...LIMITS, path.join(corpus, target)]);
}

if (named.length === 0 && !isShort) {
  run(process.execPath, [path.join(root, "scripts", "build.mjs")]);
  run(process.execPath, [path.join(robustness, "damaged.test.mjs")], {
    env: { ...process.env, DAMAGED_FILES: "100000" },
  });
  run(process.execPath, [path.join(robustness, "verdicts.mjs")]);
}
