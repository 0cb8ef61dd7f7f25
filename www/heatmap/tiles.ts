// Fetches the overviews that a heatmap is drawn from.
import type { Overview, TaskOptions } from "onnx-tensors";
import { useRef } from "preact/hooks";
import type { Subject } from "../protocol";
import { cellSpan, clamp, lengthOf, type Box, type Span } from "../../report/shapes";
import { ask } from "../state/client";
import { useTask } from "../state/use-task";
import { both, type Both, type Viewport } from "./viewport";

/** In pixels. An outlier in a smaller cell would be easy to miss. */
const SMALLEST_CELL = 3;
/** Along each side. It bounds the time to colour them on a very large screen. */
const MOST_CELLS = 400;
const SMALLEST_LABELLED_CELL: Both<number> = [18, 92];
/** Lets a slider or a drag move on before anything is read. */
const SETTLE_MS = 30;

export interface Tile {
  /** Names the subject and the slice, to tell a tile that is out of date. */
  source: string;
  spans: Both<Span>;
  cells: Overview;
  hasNonFinite: boolean;
  /** Each cell's value, where there is room to write it. */
  texts?: string[];
}

export function useTiles(subject: Subject, boxOf: (spans: Both<Span>) => Box, viewport: Viewport) {
  const wholeSpans = both((side): Span => [0, viewport.lengths[side]]);
  const source = JSON.stringify([subject, boxOf(wholeSpans)]);
  // A bar shows its outlier by its height, so it can be as thin as a pixel.
  const [rows, columns] = both((side) =>
    viewport.lengths[0] === 1
      ? viewport.pixels[side]
      : Math.min(Math.floor(viewport.pixels[side] / SMALLEST_CELL), MOST_CELLS),
  );
  const hasDrawn = useRef(false);

  function useTile(spans: Both<Span>, isWanted: boolean) {
    const isLabelled = both(
      (side) => viewport.pixels[side] / Math.max(1, lengthOf(spans[side]) - 1) >= SMALLEST_LABELLED_CELL[side],
    ).every(Boolean);
    const fetchTile = async (task: TaskOptions): Promise<Tile> => {
      const box = boxOf(spans);
      const cells = await ask("overview", { subject, box, rows, columns }, task);
      const texts = isLabelled ? await ask("texts", { subject, box }, task) : undefined;
      return { source, spans, cells, texts, hasNonFinite: cells.nonFinite.some(Boolean) };
    };
    return useTask(
      "Drawing the values",
      isWanted && rows > 0 && columns > 0 ? fetchTile : undefined,
      [source, spans, rows, columns],
      hasDrawn.current ? SETTLE_MS : 0,
    );
  }

  const isZoomed = viewport.zoom.depth > 0;
  const [whole, detail] = [useTile(wholeSpans, true), useTile(viewport.spans, isZoomed)];
  hasDrawn.current ||= whole.value !== undefined;
  // The whole stays underneath, so that panning never uncovers a blank. Another slice's tile never stays.
  const tiles = whole.latest?.source === source ? [whole.latest] : [];
  if (tiles[0] && isZoomed && detail.latest?.source === source) tiles.push(detail.latest);
  return { tiles, source, task: isZoomed && whole.value ? detail : whole };
}

export const cellCounts = ({ cells }: Tile): Both<number> => [cells.rows, cells.columns];

/** The indices in the cell that is drawn at a pixel. */
export function spansAt(tile: Tile, viewport: Viewport, pixel: Both<number>): Both<Span> {
  return both((side) => {
    const [span, count] = [tile.spans[side], cellCounts(tile)[side]];
    const cell = Math.floor(((viewport.toIndex(side, pixel[side]) - span[0]) / lengthOf(span)) * count);
    return cellSpan(span, count, clamp(cell, 0, count - 1));
  });
}
