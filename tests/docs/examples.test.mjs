// Runs the manual's examples in a folder of small models, and compares what they print with their
// `// →` comments. The fragments in docs/hosts.md need other hosts, and tests/hosts covers those.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { serve } from "../../scripts/serve.mjs";
import { root } from "../../scripts/tools.mjs";
import { MANUAL_FILES } from "../support/run-files.mjs";
import { external, floats, model, node, port, tensor } from "../support/onnx.mjs";
import { safetensors } from "../support/safetensors.mjs";
import { Random } from "../support/random.mjs";

const random = new Random("examples");
/** The gate's error is damped by a sigmoid, and the head's is doubled by a square. */
const LAYERS = model({
  inputs: [port("x", "float32", ["batch", 64])],
  tensors: [
    ...Object.entries({ gate: 0.1, body: 1, head: 1 }).map(([name, size]) =>
      floats(`${name}.weight`, [64, 64], random.floats(4096, -size, size)),
    ),
    floats("bias", [1], [1]),
  ],
  nodes: [
    ...["gate", "body", "head"].map((name) => node("MatMul", ["x", `${name}.weight`], [name])),
    node("Sigmoid", ["gate"], ["open"]),
    node("Mul", ["open", "body"], ["gated"]),
    node("Mul", ["head", "head"], ["square"]),
    node("Mul", ["gated", "square"], ["product"]),
    node("Add", ["product", "bias"], ["y"]),
  ],
  outputs: [port("y", "float32", ["batch", 64])],
});

const FILES = {
  ...MANUAL_FILES,
  "layers.onnx": LAYERS,
  "model.onnx": model({
    tensors: [floats("dense.weight", [2, 3], [0.5, -1, 1.5, 2, -2.5, 3.25]), floats("dense.bias", [2], [1, NaN])],
    inputs: [port("image", "float32", ["batch", 3, 2, 2])],
  }),
  "model_quantized.onnx": model({
    tensors: [tensor("dense.weight_quantized", "int8", [2, 3], [1, -2, 3, 4, -5, 6]), floats("scale", [], [0.5])],
    nodes: [node("DequantizeLinear", ["dense.weight_quantized", "scale"], ["dense.weight"])],
  }),
  "model.safetensors": safetensors([["dense.weight", "F32", [2, 3], Float32Array.of(0.5, -1, 1.5, 2, -2.5, 3.25)]]),
  "external.onnx": model({ tensors: [external("table", "int16", [2], { location: "weights.bin" })] }),
  "weights.bin": Int16Array.of(7, -7),
};
const PRELUDE = "const imageData = { data: new Uint8ClampedArray(16), width: 2, height: 2 };\n";

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "examples-"));
for (const [name, bytes] of Object.entries(FILES)) fs.writeFileSync(path.join(folder, name), bytes);
fs.mkdirSync(path.join(folder, "node_modules"));
fs.symlinkSync(root, path.join(folder, "node_modules", "onnx-tensors"), "junction");
fs.symlinkSync(
  path.join(root, "node_modules", "onnxruntime-web"),
  path.join(folder, "node_modules", "onnxruntime-web"),
  "junction",
);
const server = await serve({ "/": folder });
after(() => {
  server.close();
  fs.rmSync(folder, { recursive: true });
});

/** As GitHub makes them from headings. */
const anchorsOf = (file) =>
  Array.from(fs.readFileSync(file, "utf8").matchAll(/^#+ (.*)/gm), ([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\p{L}\d _-]/gu, "")
      .replaceAll(" ", "-"),
  );

const pages = ["README.md", ...fs.readdirSync(path.join(root, "docs")).map((name) => `docs/${name}`)];
for (const page of pages.filter((name) => name.endsWith(".md"))) {
  const text = fs.readFileSync(path.join(root, page), "utf8");
  test(`${page}: its links lead to files and headings`, () => {
    const links = [...text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g)];
    const broken = links.filter(([, target, anchor]) => {
      const file = target ? path.join(root, path.dirname(page), target) : path.join(root, page);
      return !fs.existsSync(file) || (anchor && !anchorsOf(file).includes(anchor));
    });
    assert.deepEqual(
      broken.map(([link]) => link),
      [],
    );
  });
  if (page === "docs/hosts.md") continue;
  for (const [i, [, code]] of [...text.matchAll(/^```js\n(.*?)^```/gms)].entries()) {
    test(`${page}: example ${i + 1} prints what it says`, async () => {
      const expected = [...code.matchAll(/\/\/ → (.*)/g)].map(([, line]) => line);
      fs.writeFileSync(path.join(folder, "example.mjs"), PRELUDE + code.replaceAll("https://example.com/", server.url));
      const { stdout } = await promisify(execFile)(process.execPath, ["example.mjs"], {
        cwd: folder,
        env: { ...process.env, FORCE_COLOR: "0" },
      });
      assert.deepEqual(stdout.trimEnd().split("\n"), expected);
    });
  }
}
