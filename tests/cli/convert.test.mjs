import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { ensureNativeRuntime } from "../../scripts/native-runtime.mjs";
import { sameValues } from "../support/assertions.mjs";
import { sqnrDb } from "../support/drafts.mjs";
import { external, floats, model, node, port, sparse } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { safetensors } from "../support/safetensors.mjs";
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

test("convert leads with the verdict, says what it changed and left, and that no output was measured", async (t) => {
  const text = await results("convert onnx/layers.onnx -o int8.onnx --weights int8");
  const written = await open(t, "int8.onnx");
  const real = await Promise.all(Object.keys(WEIGHTS).map((name) => written.readFloat32(`${name}_quantized`)));
  const flat = (arrays) => arrays.flatMap((values) => [...values]);
  const [size, decibels] = [sizeOf("int8.onnx") / 1000, sqnrDb(flat(Object.values(WEIGHTS)), flat(real))];
  const [verdict, change, ...rest] = text.split("\n");
  assert.match(verdict, /^Rounded/);
  assert.ok(change.startsWith(`2 of 3 weights changed: ${decibels.toFixed(1)} dB together, and at worst`), change);
  assert.deepEqual(rest, [
    "2 weights to int8: 80.0 kB → 20.8 kB",
    "1 weight left (8 B): It is too small to gain.",
    "Wrote int8.onnx",
    `80.2 kB → ${size.toFixed(1)} kB`,
    "The outputs were not measured. To measure them, and to calibrate int4, give samples with --text or --inputs.",
    "",
  ]);
});

test("real samples calibrate and measure, and made-up ones only measure", async () => {
  fs.symlinkSync(ensureNativeRuntime(), project.file("node_modules", "onnxruntime-node"));
  const tensors = Object.entries(WEIGHTS).map(([name, values]) => floats(name, [100, 100], values));
  const nodes = [node("MatMul", ["x", "layer.0.weight"], ["a"]), node("MatMul", ["a", "layer.1.weight"], ["y"])];
  const ports = { inputs: [port("x", "float32", [null, 100])], outputs: [port("y", "float32")] };
  project.write("chain.onnx", model({ tensors, nodes, ...ports }));
  let last = 0;
  for (let index = 0; index < 16; index++) {
    const rows = random.floats(5000).map((value) => (last = 0.9 * last + value));
    project.write(`samples/${index}.safetensors`, safetensors([["x", "F32", [50, 100], rows]]));
  }
  const convert = (name, flags = "") => results(`convert chain.onnx -o ${name} --weights int4${flags}`);
  const [, before, after] =
    /without calibration, on 2 samples kept aside:\n {2}y: (\S+) dB.*\n.*with calibration on 14 samples:\n {2}y: (\S+) dB.*\n$/.exec(
      await convert("calibrated.onnx", " --inputs samples"),
    );
  assert.ok(after - before > 3);
  assert.match(await convert("one.onnx", " --inputs samples/0.safetensors"), /the only sample, which flatters/);
  assert.match(await convert("made-up.onnx", " --inputs random"), /Outputs on 3 made-up samples:\n {2}y: \S+ dB.*\n$/);
  await convert("plain.onnx");
  assert.ok(fs.readFileSync(project.file("made-up.onnx")).equals(fs.readFileSync(project.file("plain.onnx"))));
});

test("--max-size is kept to, and --keep exempts", async (t) => {
  await results(["convert", "onnx/layers.onnx", "-o", "fit.onnx", "--max-size", "55kB", "--keep", "layer 1"]);
  assert.ok(sizeOf("fit.onnx") <= 55_000);
  const names = (await open(t, "fit.onnx")).tensors.map(({ name }) => name);
  assert.deepEqual(names, ["layer.0.weight_quantized", "layer.0.weight_scale", "layer.1.weight", "bias"]);
});

test("--external-data and --inline undo each other", async () => {
  assert.match(await results("convert onnx/layers.onnx -o split.onnx --external-data"), /^No weight changed/);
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

test("--set overrides the format, and each pattern's matches are listed", async (t) => {
  const flags = ["--weights", "int4", "--set", "layer=float16", "--set", "layer.1=int8", "--keep", "bias"];
  const text = await results(["convert", "onnx/layers.onnx", "-o", "set.onnx", ...flags]);
  assert.deepEqual(text.split("\n").slice(2, 5), [
    '--keep "bias" matches 1 weight: bias',
    '--set "layer=float16" matches 2 weights: layer.0.weight, layer.1.weight',
    '--set "layer.1=int8" matches 1 weight: layer.1.weight',
  ]);
  const names = (await open(t, "set.onnx")).tensors.map(({ name }) => name);
  assert.deepEqual(names, ["layer.0.weight_fp16", "layer.1.weight_quantized", "layer.1.weight_scale", "bias"]);
  await refused("convert onnx/layers.onnx -o no.onnx --set layer=int3", /PATTERN=FORMAT/);
  await refused("convert onnx/layers.onnx -o no.onnx --set layre=int8", /No weight .* --set/);
});

test("a side file replaces only one that belongs to the replaced model alone", async () => {
  const convert = (name) => `convert onnx/layers.onnx -o web/${name} --external-data weights.bin`;
  await results(convert("encoder.onnx"));
  await results(`${convert("encoder.onnx")} --weights int8`);
  const before = fs.readFileSync(project.file("web/weights.bin"));
  await refused(convert("decoder.onnx"), /not a side file of web.decoder\.onnx/);
  await refused("convert onnx/layers.onnx -o web/weights.bin", /not an ONNX model/);
  fs.copyFileSync(project.file("web/encoder.onnx"), project.file("web/copy.onnx"));
  await refused(convert("encoder.onnx"), /also a side file of web.copy\.onnx/);
  assert.ok(before.length < 40_000 && before.equals(fs.readFileSync(project.file("web/weights.bin"))));
});

test("no output takes the place of a checkpoint, of sparse indices, or of what an index points into", async () => {
  project.write("checkpoint.onnx", safetensors([["w", "F32", [1], Float32Array.of(1)]]));
  await refused("convert onnx/layers.onnx -o checkpoint.onnx", /not an ONNX model/);
  await refused("convert onnx/layers.onnx -o new.safetensors", /not a \.safetensors file/);

  const indices = external("", "int64", [1], { location: "indices.onnx" });
  project.write("thin.onnx", model({ sparse: [sparse(floats("w", [1], [1]), indices, [4])] }));
  project.write("indices.onnx", new Uint8Array(8));
  await refused("convert thin.onnx -o indices.onnx", /is a file of the model/);

  project.write("public/layers.onnx", SOURCE);
  await refused("index onnx/layers.onnx -o public/layers.onnx", /would point into/);
  assert.equal(sizeOf("public/layers.onnx"), SOURCE.length);
});

test("-o may be a folder, and a private file stays private", async () => {
  await results("convert onnx/layers.onnx -o private/");
  fs.chmodSync(project.file("private/layers.onnx"), 0o600);
  await results("convert onnx/layers.onnx -o private --external-data");
  for (const name of ["layers.onnx", "layers.onnx_data"])
    assert.equal(fs.statSync(project.file(`private/${name}`)).mode & 0o777, 0o600);
  assert.match(await results("index onnx/layers.onnx -o private"), /private.layers\.index\.onnx/);
});
