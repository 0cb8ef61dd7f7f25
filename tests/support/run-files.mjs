// The files that the examples of docs/running.md name.
import { fixture, fromBase64 } from "./fixtures.mjs";

const { models, samples, hooked } = fixture("runs");
const TEXTS = {
  "gpt.onnx": models.outlier,
  "bert.onnx": models.sound,
  "bert_int8.onnx": models.badScale,
  "bert_edited.onnx": models.swapped,
  "sample.npz": samples[0],
  "pytorch.npz": hooked.named,
};

export const MANUAL_FILES = Object.fromEntries(Object.entries(TEXTS).map(([name, text]) => [name, fromBase64(text)]));
