// Python onnx and NumPy read what we write.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { test } from "node:test";
import { openModel, Tensor } from "onnx-tensors";
import { DTYPES } from "../support/dtypes.mjs";
import { fixture, fromBase64 } from "../support/fixtures.mjs";
import { external, floats, model } from "../support/onnx.mjs";
import { temporaryFolder, writeHollowFile } from "../support/sources.mjs";
import { python } from "./python.mjs";

test("every dtype is read back from encode, a sparse encode, toNpy and toNpz", async (t) => {
  const tensors = Object.entries(fixture("dtypes")).map(([dtype, { values }]) =>
    Tensor.from(fromBase64(values, DTYPES[dtype].Values), [3, 37], { dtype, name: dtype }),
  );
  tensors.push(Tensor.from(["", "é😀", "a\0b", "long ".repeat(40)], [2, 2], { name: "string" }));
  const files = tensors.flatMap((tensor) => [
    [`${tensor.name}.pb`, tensor.encode()],
    [`${tensor.name}.sparse.pb`, tensor.toSparse().encode()],
    [`${tensor.name}.npy`, tensor.toNpy()],
  ]);
  const folder = temporaryFolder(t, Object.fromEntries(files));
  const opened = await openModel(model({ tensors: tensors.map((tensor) => tensor.encode()) }));
  await fs.promises.writeFile(path.join(folder, "all.npz"), opened.toNpz());
  assert.deepEqual(python("read_back.py", folder), Object.keys(DTYPES).sort());
});

test("NumPy loads an archive with an entry of more than 4 GiB, and one behind it", async (t) => {
  const length = 2 ** 32 + 8;
  const tensors = [external("large", "float64", [length / 8], { location: "w.bin" }), floats("behind", [2], [1, 2])];
  const folder = temporaryFolder(t, { "m.onnx": model({ tensors }) });
  writeHollowFile(path.join(folder, "w.bin"), length, [[length - 8, Float64Array.of(7)]]);
  const [opened, archive, start] = [
    await openModel(path.join(folder, "m.onnx")),
    path.join(folder, "m.npz"),
    performance.now(),
  ];
  await fs.promises.writeFile(archive, opened.toNpz());
  const [seconds, peak] = [(performance.now() - start) / 1000, process.resourceUsage().maxRSS / 1024];
  t.diagnostic(`written in ${seconds.toFixed(1)} s, with a peak of ${Math.round(peak)} MiB`);
  assert.deepEqual(python("last_values.py", archive), { large: [[length / 8], 7], behind: [[2], 2] });
});
