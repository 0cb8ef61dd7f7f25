// Where the error of one pair lies.
import { integer, knownOptions, optional, optionsOf, TASK_OPTIONS } from "../base/arguments.js";
import { fail } from "../base/errors.js";
import { Task, type TaskOptions } from "../base/task.js";
import * as core from "../engine/generated.js";
import { type Overview, overviewOf, overviewSize } from "../tensor/analysis.js";
import { encodeSlice, type Slice } from "../tensor/slice.js";
import { float64Arrays } from "./by-axis.js";
import type { TensorInfo, TensorRef } from "./info.js";
import { Model } from "./model.js";

/**
 * Two tensors to set against each other, usually one of a comparison's `pairs`, which brings its conversion along.
 * Their shapes, once sliced and transposed, may differ only in axes of size 1.
 */
export interface PairRef {
  readonly reference: TensorRef;
  readonly candidate: TensorRef;
  /** The last two axes of the candidate, or of its slice, are swapped against the reference's. */
  readonly transposed?: boolean;
  /** Each applies to its own tensor's `logicalShape`. */
  readonly referenceSlice?: Slice;
  readonly candidateSlice?: Slice;
}

/** Under a symbol, a conversion stays with a pair that is spread, and out of its JSON. */
const CONVERSIONS = Symbol("conversions");

interface Converted {
  readonly conversion?: string | null;
  readonly [CONVERSIONS]?: { record: core.Pair; reference: TensorInfo; candidate: TensorInfo };
}

/** @internal */
export function conversionsOf(record: core.Pair, sides: { reference: TensorInfo; candidate: TensorInfo }): object {
  return { [CONVERSIONS]: { record, ...sides } } satisfies Converted;
}

function runOnPair<T>(
  reference: Model,
  candidate: Model,
  pair: PairRef & Converted,
  options: TaskOptions | undefined,
  request: (reference: core.OpenModel, candidate: core.OpenModel, pair: core.Pair) => core.Request<T>,
): Promise<T> {
  const [left, right] = [Model.handleOf(reference, "reference"), Model.handleOf(candidate, "candidate")];
  const { transposed, referenceSlice, candidateSlice } = optionsOf(pair, "pair");
  const [first, second] = [reference.tensor(pair?.reference), candidate.tensor(pair?.candidate)];
  const converted = pair[CONVERSIONS];
  if (converted ? converted.reference !== first || converted.candidate !== second : pair.conversion)
    fail("INVALID_ARGUMENT", "A pair with a conversion must be the one that compareModels gave for these two models.");
  const record: core.Pair = {
    reference: first.id,
    candidate: second.id,
    transposed: optional("pair.transposed", transposed, "boolean") ?? false,
    referenceSlice: encodeSlice(referenceSlice, "pair.referenceSlice"),
    candidateSlice: encodeSlice(candidateSlice, "pair.candidateSlice"),
    referenceConversion: converted?.record.referenceConversion ?? null,
    candidateConversion: converted?.record.candidateConversion ?? null,
  };
  const task = Task.start(options, first.byteLength + second.byteLength);
  return left.run(request(left.record, right.record, record), task, undefined, right);
}

/**
 * Where a pair's error lies: an overview of candidate minus reference, in the reference's logical
 * shape, or that of `referenceSlice`. `slice` applies to that shape.
 */
export async function errorOverview(
  reference: Model,
  candidate: Model,
  pair: PairRef,
  options: TaskOptions & { slice?: Slice; rows: number; columns: number },
): Promise<Overview> {
  const given = knownOptions(options, [...TASK_OPTIONS, "slice", "rows", "columns"]);
  const cells = await runOnPair(reference, candidate, pair, given, (...sides) =>
    core.errorOverview(...sides, encodeSlice(given.slice), overviewSize(given)),
  );
  return overviewOf(cells);
}

/**
 * Which channels carry a pair's error: its figures at each index of `axis` of the reference's logical shape, or
 * that of `referenceSlice`. They leave out NaN and infinity, and are NaN for a channel that differs only in those.
 */
export async function errorByAxis(
  reference: Model,
  candidate: Model,
  pair: PairRef,
  axis: number,
  options?: TaskOptions,
): Promise<{ readonly sqnrDb: Float64Array<ArrayBuffer>; readonly maxAbsError: Float64Array<ArrayBuffer> }> {
  const arrays = await runOnPair(reference, candidate, pair, knownOptions(options, TASK_OPTIONS), (...sides) =>
    core.errorByAxis(...sides, integer("axis", axis)),
  );
  return float64Arrays(arrays);
}
