import type { RefObject } from "preact";
import { useLayoutEffect, useMemo } from "preact/hooks";
import type { Selection, Tab } from "../state/session";

/** A selection starts at its top. A tab returns to where it was left, in the page and in the pane. */
export function useScrollMemory(pane: RefObject<HTMLElement | null>, view: Selection | Tab) {
  const memory = useMemo(() => ({ shown: view, places: new Map<unknown, { page: number; pane: number }>() }), []);
  // Read while rendering: once the next view is in the page, the browser has cut the offsets to its height.
  if (memory.shown !== view && typeof memory.shown === "string")
    memory.places.set(memory.shown, { page: scrollY, pane: pane.current?.scrollTop ?? 0 });
  memory.shown = view;
  useLayoutEffect(() => {
    const place = memory.places.get(view);
    pane.current?.scrollTo(0, place?.pane ?? 0);
    scrollTo(0, place?.page ?? 0);
  }, [view]);
}
