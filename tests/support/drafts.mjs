import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { openModel } from "onnx-tensors";
import { collect } from "./assertions.mjs";
import { join } from "./protobuf.mjs";

/** A draft's files in memory, each as long as was promised. */
export async function written({ files }) {
  const entries = [];
  for (const file of files) {
    entries.push([file.name, join(await collect(file.stream()))]);
    assert.equal(entries.at(-1)[1].length, file.byteLength, file.name);
  }
  return { bytes: entries[0][1], sideFiles: Object.fromEntries(entries.slice(1)) };
}

export const openWritten = ({ bytes, sideFiles }) => openModel(bytes, { externalData: sideFiles });

/** Gives the model's path. */
export async function save({ files }, folder) {
  fs.mkdirSync(folder, { recursive: true });
  for (const file of files) await fs.promises.writeFile(path.join(folder, file.name), file.stream());
  return path.join(folder, files[0].name);
}

export function sqnrDb(reference, candidate) {
  let [signal, noise] = [0, 0];
  reference.forEach((value, i) => ([signal, noise] = [signal + value ** 2, noise + (value - candidate[i]) ** 2]));
  return noise === 0 ? Infinity : 10 * Math.log10(signal / noise);
}
