// Zooms by wheel, pinch or double click, and pans by dragging.
import type { TargetedPointerEvent, TargetedWheelEvent } from "preact";
import { useRef } from "preact/hooks";
import { both, type Both, type Viewport, type Zoom } from "./viewport";

const PIXELS_PER_WHEEL_LINE = 32;
const WHEEL_PIXELS_PER_DOUBLING = 160;
/** A press that moves less is a click. */
const SHORTEST_DRAG = 4;
/** After a double click, a pointer that moves less than this is at rest. */
const TREMOR = 8;

export interface Handlers {
  onZoom: (change: (viewport: Viewport) => Zoom) => void;
  onHover: (pixel: Both<number> | undefined) => void;
  onPick: (pixel: Both<number>, isDouble: boolean) => void;
}

function pixelOf(event: MouseEvent & { currentTarget: HTMLElement }): Both<number> {
  const { top, left } = event.currentTarget.getBoundingClientRect();
  return [event.clientY - top, event.clientX - left];
}

const distance = (a: Both<number>, b: Both<number>) => Math.hypot(a[0] - b[0], a[1] - b[1]);

export function useGestures({ onZoom, onHover, onPick }: Handlers) {
  const pressed = useRef(new Map<number, Both<number>>()).current;
  const travelled = useRef(0);
  /** A double click's own position is rounded, which can put it in the next cell. */
  const clicked = useRef<Both<number>>([0, 0]);
  const isAtRest = useRef(false);

  return {
    onWheel(event: TargetedWheelEvent<HTMLElement>) {
      event.preventDefault();
      const [pixel, turned] = [pixelOf(event), event.deltaY * (event.deltaMode === 0 ? 1 : PIXELS_PER_WHEEL_LINE)];
      onZoom((viewport) => viewport.zoomed(2 ** (-turned / WHEEL_PIXELS_PER_DOUBLING), pixel));
    },
    onPointerDown(event: TargetedPointerEvent<HTMLElement>) {
      if (event.button !== 0) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      pressed.set(event.pointerId, pixelOf(event));
      travelled.current = pressed.size > 1 ? Infinity : 0;
    },
    onPointerMove(event: TargetedPointerEvent<HTMLElement>) {
      const [before, now] = [pressed.get(event.pointerId), pixelOf(event)];
      isAtRest.current &&= distance(clicked.current, now) < TREMOR;
      if (!before) return onHover(isAtRest.current ? undefined : now);
      const other = [...pressed].find(([id]) => id !== event.pointerId)?.[1];
      pressed.set(event.pointerId, now);
      travelled.current += distance(before, now);
      onHover(undefined);
      if (other)
        onZoom((viewport) => viewport.zoomed((distance(now, other) || 1) / (distance(before, other) || 1), other));
      else onZoom((viewport) => viewport.panned(both((side) => now[side] - before[side])));
    },
    onPointerUp(event: TargetedPointerEvent<HTMLElement>) {
      if (pressed.delete(event.pointerId) && travelled.current < SHORTEST_DRAG)
        onPick((clicked.current = pixelOf(event)), false);
    },
    onDblClick() {
      isAtRest.current = true;
      onPick(clicked.current, true);
    },
    onPointerCancel: ({ pointerId }: PointerEvent) => void pressed.delete(pointerId),
    onPointerLeave: () => onHover(undefined),
  };
}
