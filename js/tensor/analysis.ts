// The results of analyses, and the jobs that make them, for tensors in memory and in models alike.
import { integer, optionsOf } from "../base/arguments.js";
import { viewOf } from "../base/bytes.js";
import { call } from "../engine/engine.js";
import type { Start } from "../engine/jobs.js";
import type { Selection } from "./slice.js";

/** What `stats` takes. */
export interface StatsOptions {
  /** Adds a histogram of this many equal bins, from min to max. It takes a second pass. */
  bins?: number;
}

/** min, max, mean and std (of the population) are over the finite values, and null without any. */
export interface Stats {
  readonly count: number;
  readonly zeros: number;
  readonly nans: number;
  readonly infinities: number;
  readonly min: number | null;
  readonly max: number | null;
  readonly mean: number | null;
  readonly std: number | null;
  /** The finite values in each bin. The last bin includes max; if min equals max, the first has all. */
  readonly histogram?: Float64Array<ArrayBuffer>;
}

/**
 * Every value counts towards its cell, so a single outlier or NaN always shows. Row r of a matrix with
 * R rows falls in cell row floor(r * rows / R), and columns likewise. min, max and mean are over a
 * cell's finite values, and NaN without any.
 */
export interface Overview {
  readonly rows: number;
  readonly columns: number;
  readonly min: Float32Array<ArrayBuffer>;
  readonly max: Float32Array<ArrayBuffer>;
  readonly mean: Float32Array<ArrayBuffer>;
  readonly nonFinite: Uint32Array<ArrayBuffer>;
  /** How many of `nonFinite` are NaN. */
  readonly nans: Uint32Array<ArrayBuffer>;
}

/** @internal */
export function binsOf(options: StatsOptions | undefined): number | undefined {
  const { bins } = optionsOf(options);
  if (bins === undefined) return undefined;
  integer("bins", bins, 1);
  call((core) => core.checkBins(bins));
  return bins;
}

/** @internal */
export function tallying(weight: Uint8Array, { from, slice }: Selection): Start {
  return (core) => core.startStats(weight, from, slice);
}

/** @internal */
export function statsOf(record: unknown): Stats {
  const { count, zeros, nans, infinities, min = null, max = null, mean = null, std = null } = record as Stats;
  return { count, zeros, nans, infinities, min, max, mean, std };
}

/** @internal */
export function binning(weight: Uint8Array, { from, slice }: Selection, { min, max }: Stats, bins: number): Start {
  return (core) => core.startHistogram(weight, from, slice, bins, min ?? 0, max ?? 0);
}

/** @internal An overview that a job is yet to fill, and its arrays as that job's outputs. */
export function blankOverview(
  selection: Selection,
  size: { rows?: number; columns?: number },
): [Overview, Uint8Array[]] {
  const most = [integer("rows", size.rows, 1), integer("columns", size.columns, 1)] as const;
  const [rows = 0, columns = 0] = call((core) => core.overviewSize(selection.shape as number[], ...most));
  const floats = (): Float32Array<ArrayBuffer> => new Float32Array(rows * columns);
  const counts = (): Uint32Array<ArrayBuffer> => new Uint32Array(rows * columns);
  const arrays = { min: floats(), max: floats(), mean: floats(), nonFinite: counts(), nans: counts() };
  return [{ rows, columns, ...arrays }, Object.values(arrays).map((array) => viewOf(array))];
}
