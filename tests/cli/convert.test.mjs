import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { sameValues } from "../support/assertions.mjs";
import { sqnrDb } from "../support/drafts.mjs";
import { floats, model, node } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { project, refused, results } from "./support.mjs";

const random = new Random("convert");
const WEIGHTS = { "layer.0.weight": random.floats(10_000), "layer.1.weight": random.floats(10_000) };
const SOURCE = model({
  tensors: [
    ...Object.entries(WEIGHTS).map(([name, values]) => floats(name, [100, 100], values)),
    floats("bias", [2], [0, 0]),
  ],
  nodes: Object.keys(WEIGHTS).map((name) => node("MatMul", ["x", name], [`${name}_y`])),
});
project.write("onnx/layers.onnx", SOURCE);
const sizeOf = (name) => fs.statSync(project.file(name)).size;
const open = async (t, name) => {
  const opened = await openModel(project.file(name));
  t.after(() => opened.close());
  return opened;
};

test("convert says what it changed and left, and ends with the sizes and the SQNR", async (t) => {
  const text = await results("convert onnx/layers.onnx -o int8.onnx --weights int8");
  const written = await open(t, "int8.onnx");
  const real = await Promise.all(Object.keys(WEIGHTS).map((name) => written.readFloat32(`${name}_quantized`)));
  const flat = (arrays) => arrays.flatMap((values) => [...values]);
  const [size, decibels] = [sizeOf("int8.onnx") / 1000, sqnrDb(flat(Object.values(WEIGHTS)), flat(real))];
  assert.deepEqual(text.split("\n"), [
    "2 weights to int8: 80.0 kB → 20.8 kB",
    "1 weight left (8 B): It is too small to gain.",
    "Wrote int8.onnx",
    `80.2 kB → ${size.toFixed(1)} kB, SQNR ${decibels.toFixed(1)} dB`,
    "",
  ]);
});

test("--max-size is kept to, and --keep exempts", async (t) => {
  await results(["convert", "onnx/layers.onnx", "-o", "fit.onnx", "--max-size", "55kB", "--keep", "layer 1"]);
  assert.ok(sizeOf("fit.onnx") <= 55_000);
  const names = (await open(t, "fit.onnx")).tensors.map(({ name }) => name);
  assert.deepEqual(names, ["layer.0.weight_quantized", "layer.0.weight_scale", "layer.1.weight", "bias"]);
});

test("--external-data and --inline undo each other", async () => {
  assert.match(await results("convert onnx/layers.onnx -o split.onnx --external-data"), /SQNR ∞ dB/);
  assert.ok(sizeOf("split.onnx") < 1000 && sizeOf("split.onnx_data") >= 80_000);
  await results("convert split.onnx -o joined.onnx --inline");
  assert.ok(fs.readFileSync(project.file("joined.onnx")).equals(SOURCE));
});

test("a refusal leaves no file, and the model as it was", async () => {
  const before = fs.readdirSync(project.folder);
  await refused("convert onnx/layers.onnx -o no.onnx --max-size 1kB", /least size is 1\d\.\d kB/);
  await refused("convert onnx/layers.onnx -o no.onnx --weights int8 --keep layre", /No weight .* --keep/);
  await refused("convert onnx/layers.onnx -o no.onnx --weights int8 --max-size 1MB", /cannot be used with/);
  await refused("convert onnx/layers.onnx -o no.onnx --external-data ../w.bin", /--external-data.*out of the folder/);
  await refused("convert lost.onnx -o no.onnx", /lost\.bin/);
  await refused("convert onnx/layers.onnx -o onnx/layers.onnx --weights int4", /is a file of the model/);
  await refused("convert onnx/layers.onnx -o no.onnx --external-data onnx/layers.onnx", /is a file of the model/);
  await refused("index onnx/layers.onnx -o onnx/layers.onnx", /is a file of the model/);
  assert.deepEqual(fs.readdirSync(project.folder), before);
  assert.ok(fs.readFileSync(project.file("onnx/layers.onnx")).equals(SOURCE));
});

test("an index is written beside its model, or finds it from a folder above", async (t) => {
  await results("index onnx/layers.onnx");
  await results("index onnx/layers.onnx -o above.onnx");
  for (const name of ["onnx/layers.index.onnx", "above.onnx"]) {
    assert.ok(sizeOf(name) < 1000);
    sameValues(await (await open(t, name)).readFloat32("layer.1.weight"), WEIGHTS["layer.1.weight"]);
  }
});
