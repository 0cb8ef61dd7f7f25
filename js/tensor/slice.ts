import { integer, refuse } from "../base/arguments.js";
import { type SlicePart, sliceShape } from "../engine/generated.js";
import { call } from "../engine/jobs.js";
import { countOf } from "./dtypes.js";

/**
 * One entry per leading axis, as in NumPy: an index (drops the axis), null (all of it) or
 * [start, stop, step]. Negative positions count from the end, a null bound is open, a range is clamped
 * and step is positive. An array is always a range: `Model.gather` takes a list of indices.
 */
export type Slice = ReadonlyArray<number | null | readonly [number | null, number | null, number?]>;

/** @internal A slice of a shape, in the form that the core takes. */
export interface Selection {
  readonly slice: readonly SlicePart[];
  readonly shape: readonly number[];
  readonly size: number;
}

/** A slice in a form that it cannot have is most often a list of token ids. */
function refuseForm(argument: string, wanted: string, value: unknown): never {
  const isList = Array.isArray(value) || ArrayBuffer.isView(value) || typeof value === "bigint";
  refuse(argument, isList ? `${wanted} (for a list of indices, use Model.gather)` : wanted, value);
}

function encodePart(part: unknown, argument: string): SlicePart {
  if (part === null) return { kind: "range", start: 0, stop: Infinity, step: 1 };
  if (typeof part === "number") return { kind: "index", value: integer(argument, part) };
  if (!Array.isArray(part) || part.length < 2 || part.length > 3 || part.some((bound) => typeof bound === "bigint"))
    refuseForm(argument, "an index, null or [start, stop, step]", part);
  const [start, stop, step = 1] = part as unknown[];
  return {
    kind: "range",
    start: start === null ? 0 : integer(`The start of ${argument}`, start),
    stop: stop === null || stop === Infinity ? Infinity : integer(`The stop of ${argument}`, stop),
    step: integer(`The step of ${argument}`, step, 1),
  };
}

/** @internal */
export function encodeSlice(slice: Slice = [], argument = "slice"): SlicePart[] {
  if (!Array.isArray(slice)) refuseForm(argument, "an array", slice);
  return Array.from(slice, (part, axis) => encodePart(part, `${argument}[${axis}]`));
}

/** @internal */
export function select(shape: readonly number[], slice?: Slice): Selection {
  if (slice === undefined) return { slice: [], shape, size: countOf(shape) };
  const encoded = encodeSlice(slice);
  const sliced = Object.freeze(call(sliceShape(shape, encoded)));
  return { slice: encoded, shape: sliced, size: countOf(sliced) };
}
