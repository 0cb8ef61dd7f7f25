// Puts weights in the order in which data passes them, as far as their labels tell it.
import { labelParts } from "../../report/bytes-by-module";

const isNumber = (part: string) => /^\d+$/.test(part);

/** Numbered modules go by their numbers, and others by which comes first in the file. */
function depthKeys(labels: string[][]): number[][] {
  const seen = new Map<string, number>();
  return labels.map((parts) =>
    parts.flatMap((part, level) => {
      const path = [...parts.slice(0, level), isNumber(part) ? "#" : part].join(".");
      if (!seen.has(path)) seen.set(path, seen.size);
      return [seen.get(path) ?? 0, isNumber(part) ? Number(part) : 0];
    }),
  );
}

function compareKeys(a: number[], b: number[]): number {
  const level = a.findIndex((part, at) => part !== b[at]);
  return level < 0 ? a.length - b.length : (a[level] ?? 0) - (b[level] ?? 0);
}

/** Groups items, given in file order, into sections: a numbered layer, or else a module at the top. */
export function sectionsByDepth<T>(items: T[], labelOf: (item: T) => string) {
  const labels = items.map((item) => labelParts(labelOf(item)));
  const keys = depthKeys(labels);
  const placed = items.map((item, at) => ({ item, parts: labels[at] ?? [], key: keys[at] ?? [] }));
  const sections: { path: string; name: string; items: T[] }[] = [];
  for (const { item, parts } of placed.sort((a, b) => compareKeys(a.key, b.key))) {
    const last = Math.max(0, parts.findIndex(isNumber));
    const path = parts.slice(0, last + 1).join(".");
    if (sections.at(-1)?.path !== path) sections.push({ path, name: parts[last] ?? "", items: [] });
    sections.at(-1)?.items.push(item);
  }
  return sections;
}
