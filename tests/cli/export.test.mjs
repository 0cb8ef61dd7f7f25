import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { openModel } from "onnx-tensors";
import { external, floats, model, sparseFloats } from "../support/onnx.mjs";
import { Random } from "../support/random.mjs";
import { unzip } from "../support/zip.mjs";
import { preloading, project, refused, run, WEIGHT } from "./support.mjs";

const bytesOf = (name) => fs.readFileSync(project.file(name));
const listing = () => fs.readdirSync(project.folder);

async function exported(args, name) {
  const { code, stdout, stderr } = await run(`export ${args} -o ${name}`);
  assert.deepEqual({ code, stdout }, { code: 0, stdout: "" }, stderr);
  return bytesOf(name);
}

const keysOf = async (args) => (await unzip([await exported(args, "out.npz")])).map(({ name }) => name.slice(0, -4));

test(".npy holds real values, or stored ones", async () => {
  const real = await exported("quantized.onnx dense.weight_quantized", "out.npy");
  assert.match(real.toString("latin1"), /^\x93NUMPY.*'<f4'.*\(2, 3\)/s);
  assert.deepEqual(real.subarray(128), Buffer.from(Float32Array.from(WEIGHT.with(5, 3)).buffer));
  const stored = await exported("quantized.onnx dense.weight_quantized --stored", "out.npy");
  assert.deepEqual([...new Int8Array(stored.subarray(128))], [1, -2, 3, 4, -5, 6]);
});

test("the streamed .npy is the library's, for every kind of tensor", async () => {
  const kinds = await openModel(project.file("kinds.onnx"));
  for (const info of kinds.tensors)
    assert.ok(
      (await exported(`kinds.onnx ${info.name}`, "out.npy")).equals((await kinds.read(info)).toNpy()),
      info.name,
    );
});

test(".npz keeps names as they are", async () => {
  assert.deepEqual(await keysOf("kinds.onnx"), ["cube", "wide", "big", "words", "empty", "layer/0:scalar", "half"]);
  assert.deepEqual(await keysOf("kinds.onnx --filter float16"), ["half"]);
  assert.deepEqual(await keysOf("kinds.onnx big"), ["big"]);
});

test("CSV has the last axis along a line, and no formula", async () => {
  assert.equal(String(await exported("model.onnx dense.weight", "out.CSV")), "0.5,-1,1.5\r\n2,-2.5,3.25\r\n");
  assert.match(String(await exported("kinds.onnx words", "out.csv")), /^"'=1\+1"\r\n/);
});

test("CSV has the fewest digits that read back, also in lines that are longer than one read", async () => {
  const [random, columns] = [new Random("csv"), 70_000];
  const values = Float32Array.from(random.floats(2 * columns), (value, i) => value * 10 ** ((i % 16) - 8));
  values.set([1e-4, 0.001, 0.1, 1, 100, 999999.94, 1e6, 2 ** -13, 0.5 + 2 ** -9]);
  project.write("digits.onnx", model({ tensors: [floats("digits", [2, columns], values)] }));
  const lines = String(await exported("digits.onnx digits", "out.csv")).split("\r\n");
  const rows = lines.map((line) => line.split(","));
  assert.deepEqual(
    rows.map(({ length }) => length),
    [columns, columns, 1],
  );
  assert.equal(rows[0].slice(0, 7).join(), "0.0001,0.001,0.1,1,100,999999.94,1000000");
  rows
    .slice(0, 2)
    .flat()
    .forEach((text, i) => {
      const digits = [1, 2, 3, 4, 5, 6, 7, 8, 9].find((n) => Math.fround(values[i].toPrecision(n)) === values[i]);
      assert.equal(Math.fround(text), values[i]);
      if (Math.abs(values[i]) < 2 ** 24) assert.equal(Number(text), Number(values[i].toPrecision(digits)));
    });
});

test("codes are written only when they are asked for", async () => {
  await refused("export unresolved.onnx dense.weight_quantized -o codes.csv", /no real values.*\n--stored/);
  await refused("export unresolved.onnx -o codes.npz", /--stored.*--skip-unreadable/);
  assert.equal(String(await exported("unresolved.onnx #0 --stored", "codes.csv")), "1,-2,3\r\n4,-5,6\r\n");
  assert.deepEqual(await keysOf("unresolved.onnx --skip-unreadable"), ["dense.bias"]);
});

test("what cannot be written is refused", async () => {
  project.write("vast.onnx", model({ sparse: [sparseFloats("vast", [2 ** 20, 2 ** 20], [5], [1])] }));
  await refused("export model.onnx", /--output/);
  await refused("export model.onnx -o out.txt", /-o must end in/);
  await refused("export model.onnx -o all.npy", /holds one tensor/);
  await refused("export broken.onnx -o all.npz", /dense.weight.*\n--skip-unreadable/);
  await refused("export vast.onnx -o vast.npy", /is sparse/);
  await refused("export model.onnx -o absent/out.npz", /Cannot write absent\/out.npz: no such file or directory/);
});

test("a failure leaves the old file as it was, and no other", async () => {
  project.write("kept.npz", "old");
  const before = listing();
  await refused("export lost.onnx -o kept.npz", /lost\.bin/);
  assert.deepEqual([String(bytesOf("kept.npz")), listing()], ["old", before]);
});

test("no file of the model is replaced, by whatever path", async () => {
  const side = "data/weights #1.npy";
  project.write("model.npz", bytesOf("model.onnx"));
  fs.symlinkSync(project.file("data"), project.file("link"));
  await refused("export model.npz -o ./data/../model.npz", /is a file of the model/);
  for (const output of [side, side.replace("data", "link")])
    await refused(["export", "external.onnx", "dense.bias", "-o", output], /is a file of the model/);
  assert.deepEqual([bytesOf("model.npz"), bytesOf(side).length], [bytesOf("model.onnx"), 24]);
});

test("no command holds a large tensor in memory", async () => {
  const size = 2 ** 29;
  project.write(
    "large.onnx",
    model({ tensors: [external("large", "float32", [2 ** 14, 2 ** 13], { location: "large.bin" })] }),
  );
  project.write("large.bin", "");
  fs.truncateSync(project.file("large.bin"), size);
  const measuring = preloading('process.on("exit", () => console.error("peak", process.resourceUsage().maxRSS))');
  for (const args of [
    "show large.onnx large",
    "check large.onnx --against large.onnx --min-coverage 0",
    "export large.onnx -o large.npy",
  ]) {
    const { code, stderr } = await run(args, measuring);
    assert.equal(code, 0, stderr);
    assert.ok(1024 * Number(/peak (\d+)/.exec(stderr)[1]) < size * 0.6, `${args}: ${stderr}`);
  }
  assert.equal(fs.statSync(project.file("large.npy")).size, 128 + size);
});
