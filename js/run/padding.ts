import { arrayOf } from "../engine/files.js";
import { call } from "../engine/jobs.js";
import * as core from "./generated.js";
import type { Computed, Sample } from "./session.js";

/** @internal The rows of a value that the sample's attention mask keeps. */
export function unpadded(value: Computed, sample: Sample): Computed {
  if (value.dtype === "string") return value;
  const feeds = Object.entries(sample).flatMap(([name, tensor]) =>
    tensor.dtype === "string" ? [] : { name, dtype: tensor.dtype, shape: tensor.shape, data: tensor.bytes },
  );
  const { shape, data } = call(
    core.unpadded({ name: "", dtype: value.dtype, shape: value.shape, data: value.bytes }, feeds),
  );
  return { dtype: value.dtype, shape, bytes: arrayOf(data) };
}
