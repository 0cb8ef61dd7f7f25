// Puts weights in the order in which data passes them, as far as their labels tell it.
import { labelParts } from "../../report/bytes-by-module";

/** As a share of all items. */
const LARGEST_SECTION = 1 / 3;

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

interface Placed<T> {
  item: T;
  parts: string[];
}

export interface Section<T> {
  path: string;
  name: string;
  items: T[];
}

/** The modules at one level, each replaced by its own parts if it has more than `most` items and is no layer. */
function sectionsOf<T>(placed: Placed<T>[], level: number, most: number): Section<T>[] {
  const runs: Placed<T>[][] = [];
  for (const [at, one] of placed.entries()) {
    if (at === 0 || one.parts[level] !== placed[at - 1]?.parts[level]) runs.push([]);
    runs.at(-1)?.push(one);
  }
  return runs.flatMap((run) => {
    const path = run[0]?.parts.slice(0, level + 1) ?? [];
    const isLayer = isNumber(path.at(-1) ?? "");
    if (!isLayer && run.length > most && run.some(({ parts }) => parts.length > level + 1))
      return sectionsOf(run, level + 1, most);
    // A number alone would not say what it counts.
    return [
      { path: path.join("."), name: path.slice(isLayer ? -2 : -1).join("."), items: run.map(({ item }) => item) },
    ];
  });
}

/** Sorts items from file order by depth, and groups them into sections that are wide enough to be named on an axis. */
export function sectionsByDepth<T>(items: T[], labelOf: (item: T) => string): Section<T>[] {
  const placed = items.map((item) => ({ item, parts: labelParts(labelOf(item)) }));
  const keys = depthKeys(placed.map(({ parts }) => parts));
  const keyed = placed.map((one, at) => ({ ...one, key: keys[at] ?? [] })).sort((a, b) => compareKeys(a.key, b.key));
  return sectionsOf(keyed, 0, items.length * LARGEST_SECTION);
}
