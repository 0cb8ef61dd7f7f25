// A model whose one float32 tensor takes 3 GiB, and is zero but for three values.
import assert from "node:assert/strict";
import path from "node:path";
import { near } from "./assertions.mjs";
import { tensor } from "./onnx.mjs";
import { modelPrefix, temporaryFolder, writeHollowFile } from "./sources.mjs";

const SHAPE = [49152, 16384];
const COUNT = SHAPE[0] * SHAPE[1];
/** The second lies just past 2 GiB. */
const MARKS = [
  [1, 3],
  [2 ** 29, -4],
  [COUNT - 1, 12],
];

export function writeHugeModel(t) {
  const file = path.join(temporaryFolder(t), "huge.onnx");
  const prefix = modelPrefix(tensor("huge", "float32", SHAPE), 4 * COUNT);
  const patches = MARKS.map(([index, value]) => [prefix.length + 4 * index, Float32Array.of(value)]);
  writeHollowFile(file, prefix.length + 4 * COUNT, [[0, prefix], ...patches]);
  return file;
}

/** Uses nothing from this module, so that its text can run in another process or in a page. */
export async function surveyHugeModel(model) {
  const part = async (...slice) => [...(await model.readFloat32("huge", { slice }))];
  return {
    shape: model.tensor("huge").shape,
    parts: [await part(0, [0, 2]), await part(32768, [0, 2]), await part(-1, [-2, null])],
    stats: await model.stats("huge"),
    whole: await model.read("huge").catch((error) => error.code),
  };
}

export function checkHugeSurvey({ stats: { mean, std, ...counts }, ...rest }) {
  const parts = [
    [0, 3],
    [-4, 0],
    [0, 12],
  ];
  assert.deepEqual(rest, { shape: SHAPE, parts, whole: "TOO_LARGE" });
  const extremes = { min: -4, max: 12, minIndex: 2 ** 29, maxIndex: COUNT - 1 };
  assert.deepEqual(counts, { count: COUNT, zeros: COUNT - 3, nans: 0, infinities: 0, ...extremes });
  near(mean, 11 / COUNT, 1e-6 / COUNT, "mean");
  near(std, Math.sqrt(169 / COUNT - (11 / COUNT) ** 2), 1e-9, "std");
}
