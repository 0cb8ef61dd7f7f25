// What a rewrite changes and leaves, in a few lines.
import type { Draft } from "onnx-tensors/write";
import { formatBytes, plural } from "./format";

const sum = (numbers: readonly number[]): number => numbers.reduce((total, number) => total + number, 0);

export const draftBytes = ({ files }: Draft): number => sum(files.map(({ byteLength }) => byteLength));

function grouped<T>(items: readonly T[], keyOf: (item: T) => string): [string, T[]][] {
  const groups = new Map<string, T[]>();
  for (const item of items) if (!groups.get(keyOf(item))?.push(item)) groups.set(keyOf(item), [item]);
  return [...groups];
}

/** One line for each format. */
export const changeLines = ({ changed }: Draft): string[] =>
  grouped(changed, ({ format }) => format).map(([format, weights]) => {
    const [before, after] = [weights.map(({ tensor }) => tensor), weights].map((side) =>
      formatBytes(sum(side.map(({ byteLength }) => byteLength))),
    );
    return `${plural(weights.length, "weight")} to ${format}: ${before} → ${after}`;
  });

/** One line for each reason, those that keep most bytes first. */
export const skipLines = ({ skipped }: Draft): string[] =>
  grouped(skipped, ({ reason }) => reason)
    .map(([reason, weights]) => ({ reason, weights, bytes: sum(weights.map(({ tensor }) => tensor.byteLength)) }))
    .sort((a, b) => b.bytes - a.bytes)
    .map(({ reason, weights, bytes }) => `${plural(weights.length, "weight")} left (${formatBytes(bytes)}): ${reason}`);
