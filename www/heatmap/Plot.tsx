// The canvas, and the keys that steer it.
import { useLayoutEffect, useRef } from "preact/hooks";
import { clamp, lengthOf } from "../../report/shapes";
import { ARROWS } from "../tensor/plane";
import type { Colouring } from "./colours";
import { paintCursor, paintMatrix, paintVector } from "./paint";
import type { Tile } from "./tiles";
import { useGestures, type Handlers } from "./use-gestures";
import { both, WHOLE, type Both, type Viewport } from "./viewport";

const ZOOM_KEYS: Partial<Record<string, number>> = { "+": 2, "=": 2, "-": 0.5 };
/** An arrow key crosses the screen in at most this many presses. */
const STEPS_ACROSS = 40;

interface Props extends Handlers {
  viewport: Viewport;
  tiles: Tile[];
  colours: Colouring;
  isVector: boolean;
  isBusy: boolean;
  cursor?: Both<number>;
  onMove: (cursor: Both<number>) => void;
}

export function Plot(props: Props) {
  const { viewport, tiles, colours, isVector, isBusy, cursor, onZoom, onHover, onMove } = props;
  const canvas = useRef<HTMLCanvasElement>(null);
  const { width, height } = viewport.size;

  useLayoutEffect(() => {
    const context = canvas.current?.getContext("2d");
    if (!context) return;
    context.canvas.width = Math.round(width * devicePixelRatio);
    context.canvas.height = Math.round(height * devicePixelRatio);
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${getComputedStyle(context.canvas).fontFamily}`;
    context.textAlign = "center";
    context.textBaseline = "middle";
    const scene = { context, viewport, colours };
    (isVector ? paintVector : paintMatrix)(scene, tiles);
    if (cursor) paintCursor(scene, cursor);
  }, [viewport.zoom, width, height, tiles[0], tiles[1], colours, cursor?.join()]);

  function step(direction: Both<number>) {
    const place = both((side) => {
      const span = viewport.spans[side];
      const distance = direction[side] * Math.ceil(lengthOf(span) / STEPS_ACROSS);
      return cursor ? clamp(cursor[side] + distance, 0, viewport.lengths[side] - 1) : span[0];
    });
    onHover(undefined);
    onMove(place);
    onZoom((now) => now.revealing(place));
  }

  function onKeyDown(event: KeyboardEvent) {
    const [direction, factor] = [ARROWS[event.key], ZOOM_KEYS[event.key]];
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (direction) step(direction);
    else if (factor) onZoom((now) => now.zoomedTo(cursor, factor));
    else if (event.key === "0") onZoom(() => WHOLE);
    else return;
    event.preventDefault();
  }

  return (
    <canvas
      ref={canvas}
      class={viewport.zoom.depth > 0 ? "zoomed" : undefined}
      role="application"
      aria-label={`${isVector ? "Plot" : "Heatmap"}. Arrow keys move, plus and minus zoom, 0 shows all.`}
      aria-busy={isBusy}
      tabIndex={0}
      onKeyDown={onKeyDown}
      {...useGestures(props)}
    />
  );
}
