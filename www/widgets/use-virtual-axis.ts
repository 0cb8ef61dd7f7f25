// Scrolls along any number of equal items, of which only those in view are drawn.
import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp, type Span } from "../../report/shapes";

/** Browsers cap an element's size. Beyond this, a pixel of scrolling stands for several. */
const LONGEST_EXTENT = 8_000_000;

type Scroller = RefObject<HTMLElement | null>;

/** `room` is the pixels in which items can be seen. Side 0 scrolls down, and side 1 across. */
export function useVirtualAxis(scroller: Scroller, side: 0 | 1, count: number, itemSize: number, room: number) {
  const direction = side === 0 ? "scrollTop" : "scrollLeft";
  const extent = Math.min(count * itemSize, LONGEST_EXTENT);
  const lastOffset = Math.max(0, count * itemSize - room);
  const stretch = extent === LONGEST_EXTENT ? lastOffset / (extent - room) : 1;
  // `offset` is kept apart from `scrolled`, which is too coarse to name an item on a stretched axis.
  const [position, setPosition] = useState({ scrolled: 0, offset: 0 });
  const ownScroll = useRef(0);
  const offset = Math.min(position.offset, lastOffset);

  useLayoutEffect(() => {
    const element = scroller.current;
    if (!element) return;
    const follow = () => {
      const scrolled = element[direction];
      // A hidden element reports 0.
      if (scrolled === ownScroll.current || element.clientHeight === 0) return;
      ownScroll.current = scrolled;
      setPosition({ scrolled, offset: Math.max(0, scrolled * stretch) });
    };
    follow();
    element.addEventListener("scroll", follow, { passive: true });
    return () => element.removeEventListener("scroll", follow);
  }, [stretch, room]);

  function scrollTo(wanted: number) {
    if (!scroller.current) return;
    const target = clamp(wanted, 0, lastOffset);
    scroller.current[direction] = target / stretch;
    ownScroll.current = scroller.current[direction];
    setPosition({ scrolled: ownScroll.current, offset: target });
  }

  const around = (margin: number): Span => [
    clamp(Math.floor(offset / itemSize) - margin, 0, count),
    clamp(Math.ceil((offset + room) / itemSize) + margin, 0, count),
  ];

  return {
    extent,
    /** The items in view, and `margin` more on each side. */
    around,
    /** Where to put an item, in pixels from the start of the extent. */
    place: (item: number) => item * itemSize - (stretch === 1 ? 0 : offset - position.scrolled),
    reveal: (item: number) => scrollTo(clamp(offset, (item + 1) * itemSize - room, item * itemSize)),
    centre: (item: number) => scrollTo((item - Math.floor(room / itemSize / 2)) * itemSize),
  };
}
