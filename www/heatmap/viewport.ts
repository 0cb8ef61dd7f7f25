// The part of a matrix that is on screen. Every pair here is [rows, columns].
import { clamp, isWithin, lengthOf, type Span } from "../../report/shapes";
import type { Size } from "../widgets/use-size";

export type Both<T> = readonly [T, T];

/** The size of one value at the deepest zoom, in pixels: room for its text. */
const LARGEST_CELL: Both<number> = [36, 104];

export const both = <T>(make: (side: 0 | 1) => T): Both<T> => [make(0), make(1)];

export interface Zoom {
  /** From 0, for the whole matrix, to 1, for single values. */
  depth: number;
  centre: Both<number>;
}

export const WHOLE: Zoom = { depth: 0, centre: [0, 0] };

/** Each side zooms at its own rate, so that a tall matrix still ends in readable cells. */
export class Viewport {
  readonly pixels: Both<number>;
  /** The fractional indices at the edges of the screen. */
  readonly edges: Both<Span>;
  /** The indices that are at least partly on screen. */
  readonly spans: Both<Span>;
  readonly #fewest: Both<number>;

  constructor(
    readonly lengths: Both<number>,
    readonly size: Size,
    readonly zoom: Zoom,
  ) {
    this.pixels = [size.height, size.width];
    this.#fewest = both((side) => clamp(Math.floor(this.pixels[side] / LARGEST_CELL[side]), 1, lengths[side]));
    this.edges = both((side) => {
      const length = this.#lengthAt(side, zoom.depth);
      const start = clamp(zoom.centre[side] - length / 2, 0, lengths[side] - length);
      return [start, start + length];
    });
    this.spans = both((side) => [
      Math.floor(this.edges[side][0] + 1e-6),
      Math.min(Math.ceil(this.edges[side][1] - 1e-6), lengths[side]),
    ]);
  }

  #lengthAt(side: 0 | 1, depth: number): number {
    return this.lengths[side] * (this.#fewest[side] / this.lengths[side]) ** depth;
  }

  /** Pixels for each index. */
  scale(side: 0 | 1): number {
    return this.pixels[side] / lengthOf(this.edges[side]);
  }

  toPixel(side: 0 | 1, index: number): number {
    return (index - this.edges[side][0]) * this.scale(side);
  }

  toIndex(side: 0 | 1, pixel: number): number {
    return this.edges[side][0] + pixel / this.scale(side);
  }

  /** Keeps in place what is under `pixel`. */
  zoomed(factor: number, pixel = both((side) => this.pixels[side] / 2)): Zoom {
    const reach = Math.max(...both((side) => Math.log(this.lengths[side] / this.#fewest[side])));
    const depth = reach > 0 ? clamp(this.zoom.depth + Math.log(factor) / reach, 0, 1) : 0;
    const centre = both(
      (side) => this.toIndex(side, pixel[side]) + (0.5 - pixel[side] / this.pixels[side]) * this.#lengthAt(side, depth),
    );
    return { depth, centre };
  }

  /** Brings a value to the middle, if there is one to go to. */
  zoomedTo(place: Both<number> | undefined, factor: number): Zoom {
    const zoom = this.zoomed(factor);
    return place ? { ...zoom, centre: both((side) => place[side] + 0.5) } : zoom;
  }

  centredIfHidden(place: Both<number>): Zoom {
    const isShown = both((side) => isWithin(this.spans[side], place[side])).every(Boolean);
    return isShown ? this.zoom : this.zoomedTo(place, 1);
  }

  panned(pixels: Both<number>): Zoom {
    return { depth: this.zoom.depth, centre: both((side) => this.toIndex(side, this.pixels[side] / 2 - pixels[side])) };
  }

  /** Moves as little as it takes to have a value on screen. */
  revealing(place: Both<number>): Zoom {
    const centre = both((side) => {
      const half = lengthOf(this.edges[side]) / 2;
      return clamp(this.edges[side][0] + half, place[side] + 1 - half, place[side] + half);
    });
    return { depth: this.zoom.depth, centre };
  }

  /** The deepest zoom around a value, with whole cells at the edges. */
  closeUp(place: Both<number>): Zoom {
    return { depth: 1, centre: both((side) => place[side] + (this.#fewest[side] % 2) / 2) };
  }
}
