// Slices in NumPy's notation.
import type { Slice } from "onnx-tensors";
import { clamp, unravel } from "../report/shapes";
import { Refusal } from "./failure";

/** The indices that are taken of one axis. The step can be negative. */
export interface Run {
  readonly first: number;
  readonly step: number;
  readonly length: number;
  /** An index drops its axis. */
  readonly isIndex?: boolean;
}

function refuse(why: string): never {
  throw new Refusal(`--slice ${why}.`, 'It is written as in NumPy, such as "0, :8" or "..., ::2".');
}

function runOf(part: string, axis: number, size: number): Run {
  if (!/^([+-]?\d+|([+-]?\d+)?(:([+-]?\d+)?){1,2})$/.test(part)) refuse(`has "${part}", which is no index or range`);
  const [start, stop, step = 1] = part.split(":").map((text) => (text === "" ? undefined : Number(text)));
  const fromStart = (position: number): number => (position < 0 ? position + size : position);
  if (!part.includes(":")) {
    const first = fromStart(Number(part));
    if (first < 0 || first >= size) refuse(`has the index ${part} for axis ${axis}, whose size is ${size}`);
    return { first, step: 1, length: 1, isIndex: true };
  }
  if (step === 0 || !Number.isSafeInteger(step)) refuse(`cannot have a step of ${step}`);
  const [least, most] = step > 0 ? [0, size] : [-1, size - 1];
  const bound = (given: number | undefined, isLeastByDefault: boolean): number =>
    given === undefined ? (isLeastByDefault ? least : most) : clamp(fromStart(given), least, most);
  const first = bound(start, step > 0);
  return { first, step, length: Math.max(0, Math.ceil((bound(stop, step < 0) - first) / step)) };
}

/** One run for each axis of the shape. The brackets are optional. */
export function parseSlice(text: string, shape: readonly number[]): Run[] {
  const bare = text
    .replace(/\s*([,:])\s*/g, "$1")
    .trim()
    .replace(/^\[\s*(.*?)\s*\]$/, "$1")
    .replace(/(?<=.),$/, "");
  const parts = bare === "" ? [] : bare.split(",");
  if (!parts.includes("...")) parts.push("...");
  const unnamed = shape.length - (parts.length - 1);
  if (unnamed < 0) refuse(`has ${parts.length - 1} entries, but the tensor's rank is ${shape.length}`);
  parts.splice(parts.indexOf("..."), 1, ...Array<string>(unnamed).fill(":"));
  return parts.map((part, axis) => runOf(part, axis, shape[axis] ?? 0));
}

export const runShape = (runs: readonly Run[]): number[] => runs.flatMap((run) => (run.isIndex ? [] : [run.length]));

/** The same indices in rising order, which is how the library reads them. */
export const rising = (runs: readonly Run[]): Run[] =>
  runs.map(({ first, step, length }) => ({
    first: Math.max(0, Math.min(first, first + step * Math.max(0, length - 1))),
    step: Math.abs(step),
    length,
  }));

export const sliceOf = (runs: readonly Run[]): Slice =>
  rising(runs).map(({ first, step, length }) => [first, length === 0 ? first : first + step * (length - 1) + 1, step]);

/** The tensor's own index of the value at a row-major position of the runs. */
export function indexAt(runs: readonly Run[], position: number): number[] {
  const lengths = runs.map(({ length }) => length);
  const steps = unravel(position, lengths);
  return runs.map(({ first, step }, axis) => first + step * (steps[axis] ?? 0));
}

/** The inverse of `indexAt`. */
export const positionOf = (runs: readonly Run[], index: readonly number[]): number =>
  runs.reduce((position, { first, step, length }, axis) => position * length + ((index[axis] ?? 0) - first) / step, 0);
