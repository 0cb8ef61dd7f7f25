// A table of any length whose rows are chosen by pointer or keyboard. Only rows in view exist.
import type { ComponentChildren } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp, range, type Span } from "../../report/shapes";
import { useSize } from "./use-size";
import { useVirtualAxis } from "./use-virtual-axis";

const SPARE_ROWS = 8;

interface Props {
  label: string;
  class: string;
  count: number;
  rowHeight: number;
  header?: ComponentChildren;
  cells: (row: number) => ComponentChildren;
  /** -1 for none. */
  selected: number;
  onSelect: (row: number) => void;
  onShow?: (rows: Span) => void;
  /** The list goes back to `start` when this changes. */
  order?: unknown;
  /** The row that it opens on. */
  start?: number;
  /** True while the rows are those of an earlier search or order. */
  isStale?: boolean;
}

export function List({
  label,
  class: kind,
  count,
  rowHeight,
  header,
  cells,
  selected,
  onSelect,
  onShow,
  order,
  start = 0,
  isStale,
}: Props) {
  const [id, scroller, heading] = [useId(), useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const height = Math.max(0, useSize(scroller).height - useSize(heading).height);
  const axis = useVirtualAxis({ scroller, direction: "scrollTop", count, itemSize: rowHeight, room: height });
  const [active, setActive] = useState(0);
  const hasHadRoom = useRef(false);
  hasHadRoom.current ||= height > 0;
  const shown = axis.around(SPARE_ROWS);
  const firstRowIndex = header ? 2 : 1;

  function moveTo(row: number) {
    setActive(row);
    axis.reveal(row);
  }
  useLayoutEffect(() => {
    setActive(Math.max(0, start));
    axis.centre(start);
  }, [order, start > 0 && hasHadRoom.current]);
  useLayoutEffect(() => void (selected >= 0 && height > 0 && moveTo(selected)), [selected, height > 0]);
  useEffect(() => onShow?.(shown), [...shown]);

  function onKeyDown(event: KeyboardEvent) {
    const page = Math.floor(height / rowHeight);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: count, Home: -count }[event.key];
    if (count === 0 || event.target !== scroller.current) return;
    if (step !== undefined) moveTo(clamp(active + step, 0, count - 1));
    else if (event.key === "Enter" || event.key === " ") onSelect(active);
    else return;
    event.preventDefault();
  }

  return (
    <div
      class={`list ${kind}`}
      ref={scroller}
      role="grid"
      aria-label={label}
      aria-busy={isStale}
      aria-rowcount={count + firstRowIndex - 1}
      aria-activedescendant={active >= shown[0] && active < shown[1] ? `${id}-${active}` : undefined}
      tabIndex={0}
      onKeyDown={onKeyDown}
    >
      {header && (
        <div class="list-header list-row" ref={heading} role="row" aria-rowindex={1}>
          {header}
        </div>
      )}
      <div class="extent" role="rowgroup" style={{ height: `${axis.extent}px` }}>
        {range(shown).map((row) => (
          <div
            key={row}
            id={`${id}-${row}`}
            class={`list-row${row === active ? " active" : ""}`}
            role="row"
            aria-rowindex={row + firstRowIndex}
            aria-selected={row === selected}
            style={{ top: `${axis.place(row)}px`, height: `${rowHeight}px` }}
            onClick={() => {
              setActive(row);
              onSelect(row);
            }}
          >
            {cells(row)}
          </div>
        ))}
      </div>
    </div>
  );
}

export function Cell({
  class: kind,
  title,
  children,
}: {
  class?: string;
  title?: string;
  children?: ComponentChildren;
}) {
  return (
    <div class={kind} role="gridcell" title={title}>
      {children}
    </div>
  );
}
