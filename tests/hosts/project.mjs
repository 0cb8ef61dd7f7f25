// A user's project outside the checkout: the files of app/, with the packed tarball installed.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pack } from "../../scripts/pack.mjs";
import { encodeModel, floats, node, tensor, valueInfo } from "../../demo/onnx.mjs";
import { root } from "../../scripts/tools.mjs";

const hosts = path.join(root, "tests", "hosts");
const CODES = Int8Array.from({ length: 40 }, (_, i) => i - 10);
const REAL = Array.from(CODES, (code) => code / 2);

/** What app/check.js must give. */
export const EXPECTED = {
  name: "naïve",
  decoded: [1.5, -2],
  dequantized: REAL,
  mean: 4.75,
  words: ["重み", "é"],
  refusal: "TRUNCATED",
  rewritten: [0.333251953125, "INVALID_SHAPE"],
  feed: [2, 3],
};
export const EXPECTED_IN_BROWSER = { ...EXPECTED, blob: REAL, url: REAL };

export function createProject() {
  const folder = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "onnx-tensors-host-")));
  process.once("exit", () => fs.rmSync(folder, { recursive: true, force: true, maxRetries: 5 }));
  const file = (...names) => path.join(folder, ...names);
  const read = (name) => fs.readFileSync(file(name), "utf8");

  function write(name, content) {
    fs.mkdirSync(path.dirname(file(name)), { recursive: true });
    fs.writeFileSync(file(name), content);
  }

  /** Returns what the program prints. */
  function run(program, ...args) {
    const { status, stdout, stderr, error } = spawnSync(program, args, { cwd: folder, encoding: "utf8" });
    assert.equal(status, 0, `${program} ${args.join(" ")}\n${error ?? stdout + stderr}`);
    return stdout;
  }

  const model = encodeModel({
    initializer: [
      tensor("weight", "int8", [40], CODES),
      floats("scale", [], () => 0.5),
      tensor("words", "string", [1], ["重み"]),
      floats("dense", [400], () => 0),
    ],
    node: [node("DequantizeLinear", "real", ["weight", "scale"])],
    input: [valueInfo("x", [2, 3])],
  });
  fs.cpSync(path.join(hosts, "app"), folder, { recursive: true });
  write("model.js", `export const MODEL = [${model.join()}];`);
  write("public/model.onnx", model);
  write("package.json", '{ "private": true, "type": "module" }');

  const tarball = pack(folder);
  run("npm", "install", "--offline", "--no-audit", "--no-fund", `./${path.basename(tarball)}`);
  const tool = (name, ...args) => run(path.join(hosts, "node_modules", ".bin", name), ...args);
  return { folder, tarball, file, read, write, run, tool };
}
