import { integer, refuse } from "../base/arguments.js";
import { type SlicePart, sliceShape } from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { countOf } from "./dtypes.js";

/**
 * One entry per leading axis, as in NumPy: an index (drops the axis), null (all of it) or
 * [start, stop, step]. Negative positions count from the end, a null bound is open, a range is clamped
 * and step is positive.
 */
export type Slice = ReadonlyArray<number | null | readonly [number | null, number | null, number?]>;

/** @internal A slice of a shape, in the form that the core takes. */
export interface Selection {
  readonly slice: readonly SlicePart[];
  readonly shape: readonly number[];
  readonly size: number;
}

function encodePart(part: unknown, axis: number): SlicePart {
  const argument = `slice[${axis}]`;
  if (part === null) return { kind: "range", start: 0, stop: Infinity, step: 1 };
  if (typeof part === "number") return { kind: "index", index: integer(argument, part) };
  if (!Array.isArray(part) || part.length < 2 || part.length > 3)
    refuse(argument, "an index, null or [start, stop, step]", part);
  const [start, stop, step = 1] = part as unknown[];
  return {
    kind: "range",
    start: start === null ? 0 : integer(`The start of ${argument}`, start),
    stop: stop === null || stop === Infinity ? Infinity : integer(`The stop of ${argument}`, stop),
    step: integer(`The step of ${argument}`, step, 1),
  };
}

/** @internal */
export function select(shape: readonly number[], slice?: Slice): Selection {
  if (slice === undefined) return { slice: [], shape, size: countOf(shape) };
  if (!Array.isArray(slice)) refuse("slice", "an array", slice);
  const encoded = Array.from(slice, encodePart);
  const sliced = Object.freeze(call(sliceShape(shape, encoded)));
  return { slice: encoded, shape: sliced, size: countOf(sliced) };
}
