// Counts, sizes and measurements as people read them. A tensor's own values are in number-text.ts.
import type { Slice } from "onnx-tensors";
import { clamp } from "./shapes";

const grouped = new Intl.NumberFormat("en");

export const formatCount = (count: number) => grouped.format(count);

export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

/** In powers of 1000, as file managers and the Hub give sizes. */
export function formatBytes(bytes: number): string {
  const units = ["B", "kB", "MB", "GB", "TB", "PB"];
  // From 999.95 on, one decimal would round to 1000.0.
  const power = Math.min(Math.floor(Math.log10(bytes / 0.99995 || 1) / 3), units.length - 1);
  return `${power === 0 ? bytes : (bytes / 1000 ** power).toFixed(1)} ${units[power]}`;
}

/** A measurement, to a few digits. */
export function formatFigure(value: number, digits = 4): string {
  if (!Number.isFinite(value) || value === 0) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e7 ? rounded.toExponential() : String(rounded);
}

/** With as many digits as it takes to show how far apart the two are. */
export const digitsToTellApart = (low: number, high: number): number =>
  low === high || !Number.isFinite(high - low)
    ? 4
    : clamp(Math.ceil(Math.log10(Math.max(Math.abs(low), Math.abs(high)) / Math.abs(high - low))) + 2, 4, 17);

/** Only all is 100%, and only none is 0%. */
export const formatPercent = (share: number): string =>
  `${formatFigure(100 * share, share > 0.999 && share < 1 ? digitsToTellApart(share, 1) - 1 : 3)}%`;

export const formatShape = (shape: readonly number[]) => (shape.length > 0 ? shape.join(" × ") : "scalar");

/** An index or a slice, as NumPy writes it. */
export const formatBox = (box: Slice) =>
  `[${box.map((part) => (typeof part === "number" ? part : (part?.join(":") ?? ":"))).join(", ")}]`;

export const displayName = (name: string) => name || "(unnamed)";
