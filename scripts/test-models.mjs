// Checks the package against real models and against Python. It downloads both, so `npm test` leaves it out.
import fs from "node:fs";
import path from "node:path";
import { ensurePython, EXPORTERS } from "./python.mjs";
import { root, run } from "./tools.mjs";

const folder = path.join(root, "tests", "models");
const tests = fs.readdirSync(folder).filter((name) => name.endsWith(".test.mjs"));

run(process.execPath, [path.join(root, "scripts", "build.mjs")]);
// One at a time, because they share downloads and some of them measure time.
run(process.execPath, ["--test", "--test-concurrency=1", "--test-reporter=spec", ...tests], {
  cwd: folder,
  env: { ...process.env, PYTHON: ensurePython(EXPORTERS) },
  stdio: "inherit",
});
