// The one or two axes of a tensor that a view lays out. The others are held at the cursor's index.
import { both, type Both } from "../heatmap/viewport";
import type { Subject } from "../protocol";
import type { Box } from "../../report/shapes";

/** The axes of the rows and of the columns, ascending. A vector has only one of them. */
export type Plane = Both<number | undefined>;

export interface Cursor {
  index: readonly number[];
  /** False until the user or a search has picked a value. */
  isShown: boolean;
}

/** Where a view is asked to look. Each new object is a new request. */
export interface Focus {
  index: readonly number[];
  /** Zoom in on it, rather than only have it on screen. */
  isCloseUp: boolean;
}

export interface ViewProps {
  subject: Subject;
  shape: readonly number[];
  plane: Plane;
  cursor: Cursor;
  focus?: Focus;
  onMove: (index: readonly number[]) => void;
  onJump: (index: readonly number[]) => void;
  onShow: (visible: Box) => void;
}

export const ARROWS: Partial<Record<string, Both<number>>> = {
  ArrowUp: [-1, 0],
  ArrowDown: [1, 0],
  ArrowLeft: [0, -1],
  ArrowRight: [0, 1],
};

/** The two longest axes, which for a convolution show far more than its last two would. */
export function defaultPlane(shape: readonly number[]): Plane {
  const [longest, next] = [...shape.keys()].sort((a, b) => (shape[b] ?? 0) - (shape[a] ?? 0) || b - a);
  if (longest === undefined || next === undefined || shape[next] === 1) return [undefined, longest];
  return [Math.min(longest, next), Math.max(longest, next)];
}

export const lengthsOf = (plane: Plane, shape: readonly number[]) => both((side) => shape[plane[side] ?? -1] ?? 1);

export const placeOf = (plane: Plane, index: readonly number[]) => both((side) => index[plane[side] ?? -1] ?? 0);

/** Indices give an index, and spans a box. */
export const movedTo = <T>(plane: Plane, index: readonly number[], to: Both<T>) =>
  index.map((held, axis) => (axis === plane[0] ? to[0] : axis === plane[1] ? to[1] : held));
