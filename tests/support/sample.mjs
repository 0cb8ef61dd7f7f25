// A model for tests of sources: its two weights are too large to be fetched while it opens.
import { sameValues } from "./assertions.mjs";
import { floats, model } from "./onnx.mjs";
import { Random } from "./random.mjs";

const random = new Random("sample");

export const SAMPLE_VALUES = { a: random.floats(100_000), b: random.floats(100_000) };
export const SAMPLE = model({
  tensors: Object.entries(SAMPLE_VALUES).map(([name, values]) => floats(name, [100, 1000], values)),
});

export async function checkSample(opened) {
  for (const [name, values] of Object.entries(SAMPLE_VALUES)) sameValues(await opened.readFloat32(name), values, name);
}
