// Counts, sizes and measurements as people read them. A tensor's own values are in worker/number-text.ts.
import type { Box } from "./protocol";

const grouped = new Intl.NumberFormat("en");

export const formatCount = (count: number) => grouped.format(count);

export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;

export function formatBytes(bytes: number): string {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
  const power = Math.min(Math.floor(Math.log2(bytes || 1) / 10), units.length - 1);
  return `${power === 0 ? bytes : (bytes / 1024 ** power).toFixed(1)} ${units[power]}`;
}

/** A measurement, to a few digits. */
export function formatFigure(value: number, digits = 4): string {
  if (!Number.isFinite(value) || value === 0) return String(value);
  const rounded = Number(value.toPrecision(digits));
  return Math.abs(value) < 1e-4 || Math.abs(value) >= 1e7 ? rounded.toExponential() : String(rounded);
}

export const formatPercent = (share: number) => `${formatFigure(100 * share, 3)}%`;

export const formatShape = (shape: readonly number[]) => (shape.length > 0 ? shape.join(" × ") : "scalar");

/** An index or a slice, as NumPy writes it. */
export const formatBox = (box: Box) =>
  `[${box.map((part) => (typeof part === "number" ? part : part.join(":"))).join(", ")}]`;

export const displayName = (name: string) => name || "(unnamed)";
