// diff and check.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { checkpoint, exported, weightMaker } from "../support/copies.mjs";
import { external, floats, model, node, tensor } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { BIN, dense, json, project, refused, results, start, WEIGHT } from "./support.mjs";

// The same weight, with the mask that a converter clamps to float16's range.
const halves = Uint16Array.of(0x3800, 0xbc00, 0x3e00, 0x4000, 0xc100, 0x4280);
project.write("half.onnx", dense(tensor("dense.weight", "float16", [2, 3], halves), { mask: -65504 }));
project.write("infinite.onnx", dense(WEIGHT.with(0, Infinity)));

/** The checks that fail. */
async function failures(args) {
  const { passed, findings } = await json(`check ${args}`, 1);
  assert.equal(passed, false);
  return findings.filter(({ result }) => result === "fail").map(({ check }) => check);
}

test("a model without weights is not said to be 100% measured", async () => {
  project.write("bare.onnx", model({ nodes: [node("Relu", ["x"], ["y"])] }));
  assert.match(await results("diff bare.onnx bare.onnx"), /^Unknown.*Coverage +no weight values to measure/s);
  assert.match(await results("diff model.onnx model.onnx"), /Coverage +100% of/);
  const { findings } = await json("check bare.onnx --against bare.onnx", 1);
  assert.equal(findings.find(({ check }) => check === "coverage").message, "There are no weight values to measure.");
});

test("diff gives the verdict, then the worst weights, then what was not measured", async () => {
  const text = await results("diff model.onnx quantized.onnx");
  assert.match(text, /^Rounded: .*\n1 of 2 weights changed: 25.9 dB in dense.weight\.\n/);
  assert.match(text, /Worst weights\n.*\nrounded +25.9 dB +0.25 +8-bit +2 × 3 .* dense.weight\n$/);
  assert.match(await results("diff model.onnx lost.onnx"), /^Unknown.*Not measured\n.*\n24 B +dense.weight +\w/s);
  assert.match(await results("diff model.onnx unrelated.onnx"), /^Different.*"head.kernel" comes from nothing/s);
  assert.match(await results("diff model.onnx nan.onnx"), /^Different.*"dense.weight" is NaN or infinite on one side/s);
});

test("diff lists the constants that changed", async () => {
  assert.match(
    await results("diff model.onnx half.onnx"),
    /^Rounded.*No weight changed.*Constants that changed\n.* mask\n/s,
  );
});

test("diff --filter measures only what matches", async () => {
  const { pairs } = await json("diff model.onnx quantized.onnx --filter bias");
  assert.deepEqual(
    pairs.map(({ reference }) => reference.name),
    ["dense.bias"],
  );
  assert.match(await results("diff model.onnx quantized.onnx --filter bias"), /^Identical.*only .* --filter/s);
  await refused("diff model.onnx quantized.onnx --filter nothing", /matches --filter/);
});

test("in JSON, a number that is not finite is a string, and only what was not measured is null", async () => {
  project.write("zeros.onnx", dense([0, 0, 0, 0, 0, 0]));
  const { pairs, summary } = await json("diff zeros.onnx model.onnx");
  assert.deepEqual([pairs[0].sqnrDb, pairs[1].sqnrDb, summary.coverage], ["-Infinity", "Infinity", 1]);
  assert.equal((await json("diff model.onnx unrelated.onnx")).summary.sqnrDb, null);
});

test("check passes a sound model, whose mask is infinite", async () => {
  assert.match(await results("check model.onnx"), /^model.onnx passed\.\n.*No NaN or infinity in 2 weights/s);
  await results("check external.onnx --against model.onnx --min-sqnr 100");
});

test("check passes a good float16 model, whose mask differs", async () => {
  await results("check half.onnx --against model.onnx");
});

test("check fails on a broken tensor, a missing side file, NaN and infinity", async () => {
  assert.deepEqual(await failures("broken.onnx"), ["tensors"]);
  assert.deepEqual(await failures("lost.onnx"), ["sideFiles"]);
  assert.deepEqual(await failures("infinite.onnx"), ["values"]);
  assert.match(
    await results("check nan.onnx", 1),
    /^nan.onnx failed\..*FAIL +NaN or infinity in 1 tensor\.\n +dense.weight: /s,
  );
});

test("check fails on a checkpoint that lacks a shard", async () => {
  project.write(
    "model.safetensors.index.json",
    JSON.stringify({ metadata: {}, weight_map: { w: "lost.safetensors" } }),
  );
  assert.deepEqual(await failures("model.safetensors.index.json"), ["sideFiles"]);
});

test("check holds each weight to the SQNR, and not only the total", async () => {
  await results("check quantized.onnx --against model.onnx --min-sqnr 25");
  assert.match(
    await results("check quantized.onnx --against model.onnx --min-sqnr 27", 1),
    /"dense.weight" is under .*25.9 dB/,
  );
});

test("check does not round a limit into another", async () => {
  await results("check quantized.onnx --against model.onnx --min-sqnr 25.89");
  await results("check quantized.onnx --against model.onnx --min-sqnr 25.9", 1);
  await results("check unresolved.onnx --against model.onnx --min-coverage 0.3333");
  await results("check unresolved.onnx --against model.onnx --min-coverage 0.3334", 1);
});

test("check passes a rounded model and fails a stale one with no flag, and says that it ran neither", async () => {
  assert.match(await results("check quantized.onnx --against model.onnx"), /ok +Rounded.*note +The model was not run/s);
  project.write("stale.onnx", dense(WEIGHT.with(0, 0.501)));
  assert.deepEqual(await failures("stale.onnx --against model.onnx"), ["verdict"]);
});

test("--filter and --ignore check one part against a whole checkpoint", async () => {
  const weight = weightMaker(new Random("parts"));
  const [own, other] = [weight(8, 4, 3), weight(9, 4, 3)];
  project.write("whole.safetensors", checkpoint({ "encoder.conv.weight": own, "decoder.encoder_attn.weight": other }));
  project.write("encoder.onnx", exported(["conv", "Conv", own]));
  project.write("headed.onnx", exported(["conv", "Conv", own], ["head", "Conv", weight(2, 8, 3)]));
  await results("check encoder.onnx --against whole.safetensors", 1);
  await results("check encoder.onnx --against whole.safetensors --filter encoder");
  await results("check headed.onnx --against whole.safetensors --ignore decoder", 1);
  await results("check headed.onnx --against whole.safetensors --ignore decoder --ignore head");
  await refused("check encoder.onnx --against whole.safetensors --ignore nothing", /matches --ignore/);
  await refused("check encoder.onnx --filter encoder", /--filter needs --against/);
});

test("check fails on a scalar parameter that is NaN, but not on an unnamed mask", async () => {
  const nodes = (operator, name) => [node(operator, ["x", name], ["scores"]), node("Softmax", ["scores"], ["y"])];
  project.write(
    "temperature.onnx",
    model({ tensors: [floats("logit_scale", [], [NaN])], nodes: nodes("Mul", "logit_scale") }),
  );
  project.write(
    "masked.onnx",
    model({ tensors: [floats("onnx::Add_5", [2, 2], [0, -Infinity, 0, 0])], nodes: nodes("Add", "onnx::Add_5") }),
  );
  assert.deepEqual(await failures("temperature.onnx"), ["values"]);
  await results("check masked.onnx");
});

test("check fails on a side file that is far longer than the model uses", async () => {
  project.write(
    "variant.onnx",
    model({ tensors: [external("w", "float32", [256, 256], { location: "variant.bin" })] }),
  );
  project.write("variant.bin", new Float32Array(65536));
  await results("check variant.onnx");
  project.write("variant.bin", new Float32Array(6 * 65536));
  assert.deepEqual(await failures("variant.onnx"), ["sideFiles"]);
});

test("check fails what it could not measure", async () => {
  assert.deepEqual(await failures("unrelated.onnx --against model.onnx"), ["verdict"]);
  assert.deepEqual(await failures("unresolved.onnx --against model.onnx --min-sqnr 0"), ["verdict"]);
  await results("check unresolved.onnx --against model.onnx --min-coverage 0.3");
  assert.match(
    await results("check unresolved.onnx"),
    /No NaN or infinity in 1 weight.*note +The real values of 1 weight/s,
  );
});

test("--max-size counts the side files", async () => {
  const size = fs.statSync(project.file("external.onnx")).size + 24;
  await results(`check external.onnx --max-size ${size}`);
  assert.deepEqual(await failures(`external.onnx --max-size ${size - 1}`), ["size"]);
  assert.match(await results("check model.onnx --max-size 1.5MB"), /limit of 1.5 MB/);
  assert.match(await results("check model.onnx --max-size 2MiB"), /limit of 2.1 MB/);
});

test("a check that cannot be made is neither passed nor failed", async () => {
  await refused("check model.onnx --min-sqnr 20", /--min-sqnr needs --against/);
  await refused("check model.onnx --against model.onnx --min-coverage 99", /--min-coverage.*from 0 to 1/);
  await refused(["check", "model.onnx", "--against", "model.onnx", "--min-sqnr", ""], /--min-sqnr/);
  await refused("check model.onnx --max-size big", /--max-size/);
  await refused("check model.onnx --against lost.onnx", /lost\.onnx.*lost\.bin/);
});

test("a failed check is still one when nobody reads its output", async () => {
  const { child, ended } = start(BIN, ["check", "nan.onnx"]);
  child.stdout.destroy();
  assert.deepEqual(await ended, { code: 1, signal: null, stdout: "", stderr: "" });
});
