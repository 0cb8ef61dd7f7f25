// The reads of one tensor that go along one of its axes.
import { integer, knownOptions, refuse, TASK_OPTIONS } from "../base/arguments.js";
import { filledPart, viewOf } from "../base/bytes.js";
import { Task, type TaskOptions } from "../base/task.js";
import { arrayOf, type HostFile } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { countOf } from "../tensor/dtypes.js";
import type { ModelHandle } from "./handle.js";
import type { TensorInfo } from "./info.js";
import { checkTensor, isStored, load, runOnTensor } from "./reads.js";

/** One entry for each index of an axis, over its finite real values, and NaN without any. `std` is the population's. */
export interface AxisStats {
  readonly min: Float64Array<ArrayBuffer>;
  readonly max: Float64Array<ArrayBuffer>;
  readonly mean: Float64Array<ArrayBuffer>;
  readonly std: Float64Array<ArrayBuffer>;
}

/** @internal Views each of the core's arrays as float64. */
export function float64Arrays<Name extends string>(
  arrays: Record<Name, HostFile>,
): Record<Name, Float64Array<ArrayBuffer>> {
  const entries = Object.entries<HostFile>(arrays).map(([name, array]) => [
    name,
    new Float64Array(arrayOf(array).buffer),
  ]);
  return Object.fromEntries(entries) as Record<Name, Float64Array<ArrayBuffer>>;
}

/** @internal */
export async function readStatsByAxis(
  model: ModelHandle,
  info: TensorInfo,
  axis: number,
  given?: TaskOptions & { stored?: boolean },
): Promise<AxisStats> {
  const options = knownOptions(given, [...TASK_OPTIONS, "stored"]);
  const arrays = await runOnTensor(model, info, options, (target) => core.statsByAxis(target, integer("axis", axis)));
  return float64Arrays(arrays);
}

/** @internal */
export async function gather(
  model: ModelHandle,
  info: TensorInfo,
  indices: ArrayLike<number | bigint>,
  given?: TaskOptions & { axis?: number; stored?: boolean; out?: Float32Array },
): Promise<Float32Array> {
  const options = knownOptions(given, [...TASK_OPTIONS, "axis", "stored", "out"]);
  const [{ axis = 0 }, started, stored] = [options, Task.start(options, info.byteLength), isStored(options)];
  checkTensor(model, info, stored, true);
  if (typeof indices !== "object" || !Number.isInteger(indices?.length) || indices.length < 0)
    refuse("indices", "an array of integers", indices);
  const [shape] = call(
    core.gatherShape(stored ? info.shape : info.logicalShape, integer("axis", axis), indices.length),
  );
  const numbers = Array.from({ length: indices.length }, (_, i) => {
    const index = typeof indices[i] === "bigint" ? Number(indices[i]) : indices[i];
    return Number.isSafeInteger(index) ? (index as number) : refuse(`indices[${i}]`, "an integer", indices[i]);
  });
  // Texts share their commonest tokens.
  started.call.keepsReads = true;
  const { target, host, task } = await load(model, info, stored, false, started);
  const out = options.out === undefined ? null : filledPart(options.out, countOf(shape), host.inputs);
  const filled = await model.run(core.gather(target, axis, numbers, out && viewOf(out)), task, host);
  return out ?? new Float32Array(arrayOf(filled).buffer);
}
