// Lays out the picture of a model's bytes, and names its tiles.
import { hierarchy, treemap, treemapSquarify, type HierarchyRectangularNode } from "d3-hierarchy";
import type { Size } from "../widgets/use-size";
import type { Part } from "../worker/modules";

export const TITLE_HEIGHT = 19;
/** Of the tiles' font, on average. */
export const CHARACTER_WIDTH = 6.4;
/** Titles take room from the tiles, so deeper modules get theirs by zooming in. */
const TITLED_LEVELS = 2;
const SMALLEST_TITLED: Size = { width: 44, height: 58 };
/** A short name needs less width. */
const SMALLEST_LABELLED: Size = { width: 56, height: 22 };
const PADDING = 12;

export type Tile = HierarchyRectangularNode<Part> & {
  hasTitle?: boolean;
  /** Absent where there is no room for it. */
  label?: string;
};

const fits = ({ x0, x1, y0, y1 }: Tile, least: Size) => x1 - x0 >= least.width && y1 - y0 >= least.height;

/** The start that all names share, in whole words. */
function sharedStart(names: string[]): string {
  const words = names[0]?.match(/[^._]*[._]/g) ?? [];
  let start = "";
  for (const word of words) {
    if (names.length < 2 || !names.every((name) => name.startsWith(start + word) && name !== start + word)) break;
    start += word;
  }
  return start;
}

const roomOf = ({ x0, x1 }: Tile) => (x1 - x0 - PADDING) / CHARACTER_WIDTH;

/** The tiles of `parent`'s parts. `above` names the modules between them and the nearest title. */
function tilesIn(parent: Tile, above: string[]): Tile[] {
  const parts: Tile[] = parent.children ?? [];
  const isRest = ({ data }: Tile) => data.skipped !== undefined;
  const start = sharedStart(parts.filter((part) => !isRest(part)).map(({ data }) => data.name));
  return parts.flatMap((part) => {
    const name = isRest(part) ? part.data.name : part.data.name.slice(start.length);
    if (part.hasTitle) return [Object.assign(part, { label: name }), ...tilesIn(part, [])];
    const path = [...above, ...name.split(".")];
    const inside = tilesIn(part, path);
    // One tile with a name says more than many without.
    if (inside.some(({ label }) => label)) return inside;
    while (path.length > above.length + 1 && path.join(".").length > roomOf(part)) path.pop();
    const label = path.join(".");
    const isReadable = label.length <= roomOf(part) || (above.length === 0 && fits(part, SMALLEST_LABELLED));
    if (isReadable && fits(part, { ...SMALLEST_LABELLED, width: 0 })) part.label = label;
    return fits(part, { width: 1, height: 1 }) ? [part] : [];
  });
}

export function layOut(tree: Part, { width, height }: Size): Tile[] {
  const root = hierarchy(tree, ({ children }) => children).sum(({ children, bytes }) => (children[0] ? 0 : bytes));
  const layout = treemap<Part>()
    .tile(treemapSquarify.ratio(1.2))
    .size([width, height])
    .round(true)
    .paddingInner(({ depth }) => [4, 2][depth] ?? 0)
    .paddingTop((tile: Tile) => {
      tile.hasTitle = tile.depth > 0 && tile.depth <= TITLED_LEVELS && fits(tile, SMALLEST_TITLED);
      return tile.hasTitle ? TITLE_HEIGHT : 0;
    });
  return tilesIn(layout(root), []);
}
