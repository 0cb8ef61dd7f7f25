// A table of any length whose rows are chosen by pointer or keyboard. Only rows in view exist.
import type { ComponentChildren, HTMLAttributes, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { clamp, range, type Span } from "../../report/shapes";
import { Name } from "./Name";
import { useSize } from "./use-size";
import { useVirtualAxis } from "./use-virtual-axis";

const SPARE_ROWS = 8;

interface Props<Row> {
  label: string;
  class: string;
  /** The list goes back to `start` when it gets another array. */
  rows?: ArrayLike<Row>;
  rowHeight?: number;
  /** The columns' titles, or their whole headers. */
  header?: (string | VNode)[];
  cells: (row: Row, position: number) => ComponentChildren;
  /** A position, or -1 for none. */
  selected?: number;
  onSelect: (row: Row, position: number) => void;
  onShow?: (positions: Span) => void;
  /** The position that it opens on. */
  start?: number;
  /** True while the rows are those of an earlier search or order. */
  isStale?: boolean;
}

export function List<Row>(props: Props<Row>) {
  const { label, rows, rowHeight = 50, header, cells, selected = -1, onSelect, onShow, start = 0, isStale } = props;
  const count = rows?.length ?? 0;
  const rowAt = (position: number) => rows?.[position] as Row;
  const [id, scroller, heading] = [useId(), useRef<HTMLDivElement>(null), useRef<HTMLDivElement>(null)];
  const height = Math.max(0, useSize(scroller).height - useSize(heading).height);
  const axis = useVirtualAxis(scroller, 0, count, rowHeight, height);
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
  }, [rows, start > 0 && hasHadRoom.current]);
  useLayoutEffect(() => void (selected >= 0 && height > 0 && moveTo(selected)), [selected, height > 0]);
  useEffect(() => onShow?.(shown), [...shown]);

  function onKeyDown(event: KeyboardEvent) {
    const page = Math.floor(height / rowHeight);
    const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, End: count, Home: -count }[event.key];
    if (count === 0 || event.target !== scroller.current) return;
    if (step !== undefined) moveTo(clamp(active + step, 0, count - 1));
    else if (event.key === "Enter" || event.key === " ") onSelect(rowAt(active), active);
    else return;
    event.preventDefault();
  }

  return (
    <div
      class={`list ${props.class}`}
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
          {header.map((title) => (typeof title === "string" ? <div role="columnheader">{title}</div> : title))}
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
              onSelect(rowAt(row), row);
            }}
          >
            {cells(rowAt(row), row)}
          </div>
        ))}
      </div>
    </div>
  );
}

export const Cell = (props: Omit<HTMLAttributes<HTMLDivElement>, "role">) => <div role="gridcell" {...props} />;

/** A row's first cell. `mark` says what is wrong with the tensor. */
export const NameCell = ({ text = "", mark }: { text?: string; mark?: string }) => (
  <Cell class="name">
    {mark && <span class="tag broken">{mark}</span>}
    <Name text={text} />
  </Cell>
);
