// Draws tiles on a canvas: a matrix as colours and a vector as bars.
import { scaleLinear } from "d3-scale";
import { lengthOf } from "../../report/shapes";
import { cellColour, css, nonFiniteColour, type Colouring, type Rgb } from "./colours";
import { cellCounts, type Tile } from "./tiles";
import { both, type Both, type Viewport } from "./viewport";

const MOST_RINGS = 100;
const RING_RADIUS = 9;
const BAR_COLOUR = "#3f87c5";
const FAINT_BAR_COLOUR = "#3f87c540";

interface Scene {
  context: CanvasRenderingContext2D;
  viewport: Viewport;
  colours: Colouring;
}

/** A tile's corner and the size of its cells, in pixels. */
function layout(tile: Tile, viewport: Viewport) {
  const [top, left] = both((side) => viewport.toPixel(side, tile.spans[side][0]));
  const [height, width] = both((side) => (lengthOf(tile.spans[side]) * viewport.scale(side)) / cellCounts(tile)[side]);
  const { columns } = tile.cells;
  const middleOf = (cell: number) =>
    [left + ((cell % columns) + 0.5) * width, top + (Math.floor(cell / columns) + 0.5) * height] as const;
  return { top, left, height, width, middleOf };
}

/** Making an image visits every cell, and panning draws the same one many times. */
const images = new WeakMap<Tile, { colours: Colouring; image: HTMLCanvasElement }>();

function imageOf(tile: Tile, colours: Colouring): HTMLCanvasElement {
  const known = images.get(tile);
  if (known?.colours === colours) return known.image;
  const { rows: height, columns: width } = tile.cells;
  const pixels = new ImageData(width, height);
  const bytes = pixels.data.fill(255);
  for (let cell = 0; cell < width * height; cell++) {
    const colour = cellColour(tile.cells, cell, colours);
    bytes[4 * cell] = colour[0];
    bytes[4 * cell + 1] = colour[1];
    bytes[4 * cell + 2] = colour[2];
  }
  const image = Object.assign(document.createElement("canvas"), { width, height });
  image.getContext("2d")?.putImageData(pixels, 0, 0);
  images.set(tile, { colours, image });
  return image;
}

const isBright = ([red, green, blue]: Rgb) => 0.299 * red + 0.587 * green + 0.114 * blue > 130;

function outline(context: CanvasRenderingContext2D, colour: string) {
  Object.assign(context, { lineWidth: 4, strokeStyle: "#fff" }).stroke();
  Object.assign(context, { lineWidth: 2, strokeStyle: colour }).stroke();
}

/** A few tiny cells of NaN or infinity are circled, as they are what the user came for. */
function ringNonFinite({ context, viewport }: Scene, tile: Tile) {
  const { width, height, middleOf } = layout(tile, viewport);
  const rings: [cell: number, colour: Rgb][] = [];
  for (let cell = 0; cell < tile.cells.nonFinite.length && rings.length <= MOST_RINGS; cell++) {
    const colour = nonFiniteColour(tile.cells, cell);
    if (colour) rings.push([cell, colour]);
  }
  if (Math.min(width, height) > RING_RADIUS || rings.length > MOST_RINGS) return;
  for (const [cell, colour] of rings) {
    context.beginPath();
    context.arc(...middleOf(cell), RING_RADIUS, 0, 2 * Math.PI);
    outline(context, css(colour));
  }
}

export function paintMatrix(scene: Scene, tiles: Tile[]) {
  const { context, viewport, colours } = scene;
  context.imageSmoothingEnabled = false;
  for (const tile of tiles) {
    const { top, left, height, width } = layout(tile, viewport);
    context.drawImage(imageOf(tile, colours), left, top, width * tile.cells.columns, height * tile.cells.rows);
  }
  const finest = tiles.at(-1);
  if (!finest) return;
  if (finest.hasNonFinite) ringNonFinite(scene, finest);
  const { width, middleOf } = layout(finest, viewport);
  finest.texts?.forEach((text, cell) => {
    context.fillStyle = isBright(cellColour(finest.cells, cell, colours)) ? "#000" : "#fff";
    context.fillText(text, ...middleOf(cell), width - 6);
  });
}

export function paintVector({ context, viewport, colours }: Scene, tiles: Tile[]) {
  const tile = tiles.at(-1);
  if (!tile) return;
  const { left, width, height } = layout(tile, viewport);
  const y = scaleLinear(colours.limits, [height, 0]).clamp(true);
  const gap = width > 6 ? 1 : 0;
  const isOneToOne = tile.cells.columns === lengthOf(tile.spans[1]);
  tile.cells.min.forEach((min, cell) => {
    const [special, max] = [nonFiniteColour(tile.cells, cell), tile.cells.max[cell] ?? 0];
    const [start, stop] = both((side) => Math.round(left + (cell + side) * width));
    function fill(colour: string, top: number, bottom: number) {
      context.fillStyle = colour;
      context.fillRect(start + gap, Math.min(top, height - 1), stop - start - 2 * gap, Math.max(1, bottom - top));
    }
    if (special) return fill(css(special), 0, height);
    fill(isOneToOne ? BAR_COLOUR : FAINT_BAR_COLOUR, y(Math.max(0, max)), y(Math.min(0, min)));
    // Where a bar stands for several values, their range is drawn on it: a low one shows as well as a high one.
    if (!isOneToOne) fill(BAR_COLOUR, Math.round(y(max)), Math.round(y(min)));
  });
  tile.texts?.forEach((text, cell) => {
    const [middle, textWidth] = [left + (cell + 0.5) * width, Math.min(context.measureText(text).width, width - 10)];
    context.fillStyle = "#1b2230";
    context.fillRect(middle - textWidth / 2 - 4, height - 26, textWidth + 8, 20);
    context.fillStyle = "#fff";
    context.fillText(text, middle, height - 16, textWidth);
  });
}

export function paintCursor({ context, viewport }: Scene, place: Both<number>) {
  const [y, x] = both((side) => viewport.toPixel(side, place[side] + 0.5));
  const [height, width] = both((side) => Math.max(viewport.scale(side) - 4, 12));
  context.beginPath();
  context.rect(x - width / 2, y - height / 2, width, height);
  outline(context, "#000");
}
