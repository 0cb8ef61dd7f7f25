// `npm run test:hosts`: installs the packed package outside the checkout, and runs it in each host.
import fs from "node:fs";
import path from "node:path";
import { ensureFirefox, ensureWebKit } from "./browsers.mjs";
import { ensureChromium } from "./chromium.mjs";
import { ensurePackages, findProgram, output, root, run } from "./tools.mjs";

/** The oldest release that the package supports, and the two newest LTS lines. */
const NODE_VERSIONS = [20, 24, 26];

const hosts = path.join(root, "tests", "hosts");

/** @param {number} major */
function ensureNode(major) {
  const [home, variable] = [path.join(root, ".cache", "tools", `node-${major}`), `NODE_${major}`];
  const places = [process.env[variable] ?? process.execPath, path.join(home, "bin", "node")];
  const find = () => places.find((place) => output(place, ["--version"])?.startsWith(`v${major}.`));
  const installer = findProgram(["micromamba", "mamba", "conda"]);
  if (!find() && installer) run(installer, ["create", "-y", "-q", "-p", home, "-c", "conda-forge", `nodejs=${major}`]);
  const found = find();
  if (found) return found;
  throw new Error(`Node ${major} is missing. Set ${variable} to its path, or install micromamba, which fetches it.`);
}

ensurePackages();
for (const ensure of [ensureChromium, ensureFirefox, ensureWebKit]) ensure();
const env = { ...process.env, HOST_NODES: JSON.stringify(NODE_VERSIONS.map(ensureNode)) };
run("npm", ["ci", "--ignore-scripts", "--include=dev", "--prefer-offline", "--no-audit", "--no-fund"], { cwd: hosts });
run("npm", ["run", "build"]);

const files = fs.readdirSync(hosts).filter((name) => name.endsWith(".test.mjs"));
// It imports the package by its name, which a file under tests/hosts cannot.
const runtimes = path.join(root, "tests", "runtimes", "written.test.mjs");
run(process.execPath, ["--test", "--test-reporter=spec", "--test-concurrency=1", ...files, runtimes], {
  cwd: hosts,
  env,
  stdio: "inherit",
});
