// The results of analyses, for tensors in memory and in models alike.
import { integer, optionsOf } from "../base/arguments.js";
import { arrayOf, type HostFile } from "../engine/files.js";
import * as core from "../engine/generated.js";
import { call } from "../engine/jobs.js";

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
  /** The row-major position, within what was read, of the first minimum. Exact for every dtype. */
  readonly minIndex: number | null;
  readonly maxIndex: number | null;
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
export function binsOf(options: StatsOptions | undefined): number | null {
  const { bins } = optionsOf(options);
  if (bins === undefined) return null;
  call(core.checkBins(integer("bins", bins, 1)));
  return bins;
}

/** @internal */
export function statsOf([stats, histogram]: readonly [core.Stats, HostFile | null]): Stats {
  return histogram ? { ...stats, histogram: new Float64Array(arrayOf(histogram).buffer) } : stats;
}

/** @internal The most rows and columns that a caller wants. */
export function overviewSize({ rows, columns }: { rows?: number; columns?: number }): [number, number] {
  return [integer("rows", rows, 1), integer("columns", columns, 1)];
}

/** @internal */
export function overviewOf({ rows, columns, min, max, mean, nonFinite, nans }: core.Cells): Overview {
  return {
    rows,
    columns,
    min: new Float32Array(arrayOf(min).buffer),
    max: new Float32Array(arrayOf(max).buffer),
    mean: new Float32Array(arrayOf(mean).buffer),
    nonFinite: new Uint32Array(arrayOf(nonFinite).buffer),
    nans: new Uint32Array(arrayOf(nans).buffer),
  };
}
