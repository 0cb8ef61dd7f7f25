// ls and show.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { attribute, floats, model, node, tensor } from "../support/onnx.mjs";
import { dense, json, project, refused, results, run } from "./support.mjs";

const names = async (flags) => (await json(`ls kinds.onnx ${flags}`)).tensors.map(({ name }) => name);

/** The lines under the last heading, as their index and their values. */
async function valueRows(...args) {
  const lines = (await results(["show", ...args])).split("\n\n").at(-1).trimEnd().split("\n").slice(1);
  return lines.map((line) => line.trim().split(/ {2,}/));
}

test("ls gives the totals, where the bytes go, and every tensor", async () => {
  const text = await results("ls quantized.onnx");
  assert.match(text, /Tensors +3, of 22 B\nWeights +2, with 9 parameters/);
  assert.match(text, /Where the bytes go\n.*\n12 B +54.5% +1 +float32\n10 B +45.5% +1 +8-bit\n/);
  assert.match(
    text,
    /#0 +int8 +2 × 3 +6 B +8-bit weight +.*dense.weight_quantized.*\n#1 .*dense.bias\n#2 .*scale.*\n$/,
  );
  assert.match(await results("ls broken.onnx"), /broken \w+ +dense.weight\n/);
  assert.match(await results("ls unresolved.onnx"), /stored codes +.*dense.weight_quantized/);
});

test("ls --json gives the library's metadata and tensors", async () => {
  const { metadata, tensors } = await openModel(project.file("quantized.onnx"));
  assert.deepEqual(await json("ls quantized.onnx"), JSON.parse(JSON.stringify({ metadata, tensors })));
});

test("ls filters and sorts", async () => {
  assert.deepEqual(await names("--sort size --limit 3"), ["wide", "cube", "big"]);
  assert.deepEqual(await names("--sort name --reverse --limit 2"), ["words", "wide"]);
  assert.deepEqual(await names("--dtype int64"), ["big"]);
  assert.deepEqual(await names("--filter 100x200"), ["wide"]);
  assert.deepEqual(await names("--role scale"), []);
});

test("--filter finds what the viewer marks", async () => {
  const { tensors } = await json("ls broken.onnx --filter broken");
  assert.deepEqual(
    tensors.map(({ name }) => name),
    ["dense.weight"],
  );
});

test("a safetensors file is listed and shown", async () => {
  const header = JSON.stringify({ w: { dtype: "F32", shape: [2], data_offsets: [0, 8] } });
  const parts = [BigUint64Array.of(BigInt(header.length)).buffer, header, Float32Array.of(1.5, -2).buffer];
  project.write("w.safetensors", Buffer.concat(parts.map((part) => Buffer.from(part))));
  assert.match(await results("ls w.safetensors"), /Format +safetensors\n/);
  assert.deepEqual(await valueRows("w.safetensors", "w"), [["[0]", "1.5", "-2"]]);
});

test("show gives facts, statistics, a histogram and real values", async () => {
  const text = await results("show quantized.onnx dense.weight_quantized");
  assert.match(text, /Quantization +8-bit linear.*\nScale +#2 scale\n/);
  assert.match(text, /Min +-2.5 at \[1, 1\]\nMax +3 at \[1, 2\]\nMean +0.5833\n/);
  const counts = [...text.matchAll(/^ *\S+ +to +\S+ +(\d+)/gm)].map(([, count]) => Number(count));
  assert.deepEqual(counts, [1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 1, 0, 1]);
  assert.match(text, /Values\n\[0, 0\] +0.5 +-1 +1.5\n\[1, 0\] +2 +-2.5 +3\n$/);
  assert.match(await results("show quantized.onnx #0 --stored"), /Stored codes\n\[0, 0\] +1 +-2 +3\n/);
});

test("show gives the part of a scale or zero point that no tensor holds", async () => {
  const tensors = [tensor("bias", "int32", [2], [1, 2]), floats("a", [], [2]), floats("b", [], [3])];
  const inputs = ["x", "a", "", "y", "b", "", "bias"];
  const nodes = [node("com.microsoft:QGemm", inputs, ["z"], { alpha: attribute.float(0.25) })];
  project.write("gemm.onnx", model({ tensors, nodes }));
  assert.match(await results("show gemm.onnx bias"), /Scale +#1 a × #2 b × 0.25\nZero point +0\n/);
});

test("the mean has the digits of a narrow range, and says what it leaves out", async () => {
  project.write("narrow.onnx", dense([1, 1, 1, 1 + 2 ** -16, 1 + 2 ** -16, 1 + 2 ** -16]));
  assert.match(await results("show narrow.onnx dense.weight"), /Mean +1\.000008\n/);
  assert.match(await results("show nan.onnx dense.weight"), /Mean, Std and the histogram leave out NaN/);
});

test("codes without real values are never called values", async () => {
  const text = await results("show unresolved.onnx dense.weight_quantized");
  assert.match(text, /These are stored codes, not real values\. \w.*Statistics of the stored codes.*\nStored codes\n/s);
  assert.doesNotMatch(text, /^Values/m);
  assert.equal((await json("show unresolved.onnx dense.weight_quantized")).stored, true);
});

test("show is exact for int64, and takes strings, scalars and empty tensors", async () => {
  assert.match(await results("show kinds.onnx big"), /Min +9007199254740992 at \[1\]\nMax +9007199254740993 at \[0\]/);
  assert.deepEqual(await valueRows("kinds.onnx", "words"), [["[0]", '"=1+1"', '"é\\u001b"']]);
  assert.deepEqual(await valueRows("kinds.onnx", "layer/0:scalar"), [["[]", "1.5"]]);
  assert.deepEqual(await valueRows("kinds.onnx", "empty"), []);
});

test("of many values, the corners are shown", async () => {
  const rows = await valueRows("kinds.onnx", "wide");
  assert.deepEqual(rows[0], ["[0, 0]", "0", "1", "2", "…", "197", "198", "199"]);
  assert.deepEqual(rows[6], ["[99, 0]", "19800", "19801", "19802", "…", "19997", "19998", "19999"]);
  const [backwards] = await valueRows("kinds.onnx", "wide", "--slice", "::-1, ::-2");
  assert.deepEqual(backwards, ["[99, 199]", "19999", "19997", "19995", "…", "19805", "19803", "19801"]);
});

// What NumPy gives for np.arange(24).reshape(2, 3, 4).
const SLICES = {
  "1, 2": [20, 21, 22, 23],
  "[0, :, 1]": [1, 5, 9],
  "..., ::3": [0, 3, 4, 7, 8, 11, 12, 15, 16, 19, 20, 23],
  "-1, -1, ::-1": [23, 22, 21, 20],
  "::-1, 1, 3:0:-2": [19, 17, 7, 5],
  "1, ..., 2": [14, 18, 22],
  "0, 1:99, -2:": [6, 7, 10, 11],
  "1,2,3": [23],
  "0, 2:1": [],
  "0,0,-99::-1": [],
};
for (const [slice, expected] of Object.entries(SLICES)) {
  test(`--slice ${slice} is NumPy's`, async () => {
    const rows = await valueRows("kinds.onnx", "cube", "--slice", slice);
    assert.deepEqual(
      rows.flatMap((row) => row.slice(1).map(Number)),
      expected,
    );
  });
}

test("statistics are those of the slice, with the tensor's own indices", async () => {
  const text = await results("show kinds.onnx cube --slice ::-1,1,3:0:-2");
  assert.match(text, /Count +4\nMin +5 at \[0, 1, 1\]\nMax +19 at \[1, 1, 3\]\nMean +12\n/);
});

test("a wrong slice is refused", async () => {
  const faults = {
    2: /index 2 for axis 0/,
    "0,0,0,0": /rank is 3/,
    "::0": /step of 0/,
    1.5: /"1.5"/,
    "...,...": /"..."/,
  };
  for (const [slice, pattern] of Object.entries(faults))
    await refused(`show kinds.onnx cube --slice ${slice}`, pattern);
});

test("an unknown name gets the nearest ones", async () => {
  await refused("show model.onnx dense.wieght", /no tensor "dense.wieght"\.\nNearest: dense\.weight,/);
  await refused("show model.onnx bias", /Nearest: dense\.bias,/);
});

test("a broken tensor has its facts shown, and then its fault", async () => {
  for (const [file, fault] of [
    ["broken.onnx", /5 bytes|has 5/],
    ["lost.onnx", /lost\.bin/],
  ]) {
    const { code, stdout, stderr } = await run(`show ${file} dense.weight`);
    assert.equal(code, 2);
    assert.match(stdout, /Shape +2 × 3/);
    assert.match(stderr, fault);
  }
});

test("input that cannot be read is named", async () => {
  project.write("cut.onnx", fs.readFileSync(project.file("model.onnx")).subarray(0, 40));
  await refused("ls absent.onnx", /absent\.onnx/);
  await refused("ls data", /is a folder/);
  await refused("diff model.onnx cut.onnx", /cut\.onnx/);
});
