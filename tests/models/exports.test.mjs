// What both of PyTorch's exporters make of published checkpoints passes, and one spoiled layer in it fails by name.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { after, test } from "node:test";
import { compareModels, openModel } from "onnx-tensors";
import { ensurePython } from "../../scripts/python.mjs";
import { root } from "../../scripts/tools.mjs";
import { python } from "./python.mjs";

const folder = path.join(root, ".cache", "exports");
execFileSync(ensurePython(), [path.join(import.meta.dirname, "export_torch.py"), folder], { stdio: "pipe" });
const spoiled = path.join(folder, "spoiled.onnx");
after(() => fs.rmSync(spoiled, { force: true }));

const VERDICTS = {
  resnet18: "rounded",
  folded: "rounded",
  distilgpt2: "identical",
  dinov2: "identical",
  whisper: "identical",
};

for (const [name, expected] of Object.entries(VERDICTS)) {
  const options = name === "whisper" ? { filter: (tensor) => tensor.name.startsWith("model.encoder.") } : {};
  const against = async (file) =>
    compareModels(await openModel(path.join(folder, name, "checkpoint.safetensors")), await openModel(file), options);
  for (const exporter of ["torchscript", "dynamo"]) {
    test(`${name} from ${exporter} is ${expected}, and different with one layer spoiled`, async () => {
      const file = path.join(folder, name, `${exporter}.onnx`);
      const right = await against(file);
      assert.equal(right.verdict.result, expected, right.verdict.reasons[0]);
      const victim = python("spoil.py", file, spoiled);
      const origins = right.pairs
        .filter(({ candidate }) => candidate.name === victim)
        .map(({ reference }) => reference.name);
      const { result, findings } = (await against(spoiled)).verdict;
      assert.equal(result, "different");
      for (const { message } of findings.filter(({ result }) => result === "different"))
        assert.ok(
          origins.some((origin) => message.includes(origin)),
          `${message} does not name ${origins}`,
        );
    });
  }
}
