import { integer, refuse } from "../base/arguments.js";
import { call } from "../engine/engine.js";
import { countOf } from "./dtypes.js";

/**
 * One entry per leading axis, as in NumPy: an index (drops the axis), null (all of it) or
 * [start, stop, step]. Negative positions count from the end, a null bound is open, a range is clamped
 * and step is positive.
 */
export type Slice = ReadonlyArray<number | null | readonly [number | null, number | null, number?]>;

/** @internal A slice of a shape, in the form that the core takes. */
export interface Selection {
  readonly from: number[];
  /** A start, a stop and a step for each axis. The step of an index is 0. */
  readonly slice: number[];
  readonly shape: readonly number[];
  readonly size: number;
}

function encodePart(part: unknown, axis: number): number[] {
  const argument = `slice[${axis}]`;
  if (part === null) return [0, Infinity, 1];
  if (typeof part === "number") return [integer(argument, part), 0, 0];
  if (!Array.isArray(part) || part.length < 2 || part.length > 3)
    refuse(argument, "an index, null or [start, stop, step]", part);
  const [start, stop, step = 1] = part as unknown[];
  return [
    start === null ? 0 : integer(`The start of ${argument}`, start),
    stop === null || stop === Infinity ? Infinity : integer(`The stop of ${argument}`, stop),
    integer(`The step of ${argument}`, step, 1),
  ];
}

/** @internal */
export function select(shape: readonly number[], slice?: Slice): Selection {
  const from = shape as number[];
  if (slice === undefined) return { from, slice: [], shape, size: countOf(shape) };
  if (!Array.isArray(slice)) refuse("slice", "an array", slice);
  const encoded = Array.from(slice, encodePart).flat();
  const sliced = Object.freeze([...call((core) => core.sliceShape(from, encoded))]);
  return { from, slice: encoded, shape: sliced, size: countOf(sliced) };
}
