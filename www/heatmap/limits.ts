// Chooses the range of values that the colours cover.
import type { Overview } from "onnx-tensors";
import { digitsToTellApart, formatFigure } from "../../report/format";
import type { Limits } from "./colours";

const CLIPPED_SHARE = 0.01;

/** What the user typed for each end. Blank is automatic. */
export type TypedLimits = readonly [string, string];

export const AUTOMATIC: TypedLimits = ["", ""];

const finite = (values: Float32Array) => values.filter(Number.isFinite);

/** Keeps zero in the middle where there are both signs, and never gives an empty range. */
function balanced(min: number, max: number): Limits {
  if (min < 0 && max > 0) return [Math.min(min, -max), Math.max(max, -min)];
  if (min < max) return [min, max];
  return min === max && min !== 0 ? [Math.min(0, min), Math.max(0, max)] : [-1, 1];
}

/** What the range is for: signed colours, the size of errors, or bars, which start at zero. */
export type Scale = "values" | "magnitudes" | "bars";

function spanning(min: number, max: number, scale: Scale): Limits {
  if (scale === "magnitudes") return [0, Math.max(-min, max, 0) || 1];
  return scale === "bars" && (min < 0 || max > 0) ? [Math.min(min, 0), Math.max(max, 0)] : balanced(min, max);
}

export function fullLimits(cells: Overview, scale: Scale): Limits {
  // An empty cell is NaN, which loses every comparison.
  const min = cells.min.reduce((least, value) => (value < least ? value : least), Infinity);
  const max = cells.max.reduce((most, value) => (value > most ? value : most), -Infinity);
  return spanning(min, max, scale);
}

export const limitTexts = (limits: Limits) => limits.map((end) => formatFigure(end, digitsToTellApart(...limits)));

/** Leaves out the most extreme cells at each end. An end that this would not move inwards stays automatic. */
export function clippedLimits(cells: Overview, scale: Scale): TypedLimits {
  const [mins, maxes] = [finite(cells.min).sort(), finite(cells.max).sort()];
  const clipped = Math.ceil((mins.length - 1) * CLIPPED_SHARE);
  const [low = "", high = ""] = limitTexts(spanning(mins[clipped] ?? 0, maxes.at(-1 - clipped) ?? 0, scale));
  const full = fullLimits(cells, scale);
  const [fullLow, fullHigh] = limitTexts(full);
  const typed = [
    Number(low) > full[0] && low !== fullLow ? low : "",
    Number(high) < full[1] && high !== fullHigh ? high : "",
  ] as const;
  return parseLimits(typed, full) ? typed : AUTOMATIC;
}

export function meanOf(cells: Overview): number {
  const count = cells.mean.reduce((sum, mean) => (Number.isNaN(mean) ? sum : sum + 1), 0);
  return cells.mean.reduce((sum, mean) => sum + (mean || 0), 0) / (count || 1);
}

/** Undefined unless they are finite and ascending. */
export function parseLimits(typed: TypedLimits, automatic: Limits): Limits | undefined {
  const end = (side: 0 | 1) => (typed[side].trim() === "" ? automatic[side] : Number(typed[side]));
  return Number.isFinite(end(1) - end(0)) && end(0) < end(1) ? [end(0), end(1)] : undefined;
}
