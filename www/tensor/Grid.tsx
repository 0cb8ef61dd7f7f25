// The values as text, of which only those in view are read and drawn.
import type { TaskOptions } from "onnx-tensors";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { formatBox } from "../../report/format";
import { both, type Both } from "../heatmap/viewport";
import { clamp, isWithin, lengthOf, range } from "../../report/shapes";
import { ask } from "../state/client";
import { useTask } from "../state/use-task";
import { Stopped } from "../widgets/Note";
import { useSize } from "../widgets/use-size";
import { useVirtualAxis } from "../widgets/use-virtual-axis";
import { CodeParameters } from "./CodeParameters";
import { ARROWS, lengthsOf, movedTo, placeOf, type Plane, type ViewProps } from "./plane";

const ROW_HEIGHT = 28;
const CHARACTER_WIDTH = 7.4;
const PADDING = 20;
/** The longest string that is put in a cell. The readout has all of it. */
const MOST_CHARACTERS = 300;

const widthOf = (characters: number) => Math.ceil(characters * CHARACTER_WIDTH + PADDING);

function classOf(number = "") {
  if (number.includes("NaN")) return "nan";
  if (number.includes("Infinity")) return "infinity";
  return number === "0" ? "muted" : undefined;
}

export function Grid(props: ViewProps & { characters: number; isText: boolean }) {
  const { subject, shape, cursor, focus, characters, isText, onMove, onShow } = props;
  // A vector reads better as a column.
  const plane: Plane = props.plane[0] === undefined ? [props.plane[1], undefined] : props.plane;
  const [lengths, place] = [lengthsOf(plane, shape), placeOf(plane, cursor.index)];
  const [id, scroller] = [useId(), useRef<HTMLDivElement>(null)];
  const { width, height } = useSize(scroller);
  const headWidth = widthOf(String(lengths[0]).length);
  const cellWidth = Math.max(
    widthOf(Math.max(characters, String(lengths[1]).length)),
    isText ? Math.floor((width - headWidth) / lengths[1]) : 0,
  );
  const axes = [
    useVirtualAxis(scroller, 0, lengths[0], ROW_HEIGHT, height - ROW_HEIGHT),
    useVirtualAxis(scroller, 1, lengths[1], cellWidth, width - headWidth),
  ] as const;

  const spans = [axes[0].around(4), axes[1].around(1)] as const;
  const source = JSON.stringify([subject, movedTo(plane, cursor.index, [null, null])]);
  const read = async (task: TaskOptions) => ({
    source,
    spans,
    texts: await ask("texts", { subject, box: movedTo(plane, cursor.index, spans) }, task),
  });
  const task = useTask("Reading values", width > 0 ? read : undefined, [source, spans], 10);

  function textAt(at: Both<number>): string | undefined {
    const known = task.latest;
    if (known?.source !== source) return undefined;
    if (!both((side) => isWithin(known.spans[side], at[side])).every(Boolean)) return undefined;
    return known.texts[(at[0] - known.spans[0][0]) * lengthOf(known.spans[1]) + at[1] - known.spans[1][0]];
  }

  useLayoutEffect(
    () => void (width > 0 && both((side) => axes[side].centre(placeOf(plane, focus?.index ?? [])[side]))),
    [focus, width > 0, characters],
  );
  const visible = both((side) => axes[side].around(0));
  useLayoutEffect(() => onShow(movedTo(plane, cursor.index, visible)));

  function onKeyDown(event: KeyboardEvent) {
    const page = Math.floor(height / ROW_HEIGHT) - 1;
    const far = (sign: number) => [event.ctrlKey || lengths[1] === 1 ? sign * Infinity : 0, sign * Infinity];
    const step =
      ARROWS[event.key] ?? { PageUp: [-page, 0], PageDown: [page, 0], Home: far(-1), End: far(1) }[event.key];
    if (!step) return;
    event.preventDefault();
    const to = both((side) => clamp(place[side] + (step[side] ?? 0), 0, lengths[side] - 1));
    both((side) => axes[side].reveal(to[side]));
    onMove(movedTo(plane, cursor.index, to));
  }

  const across = (column: number) => ({ left: `${headWidth + axes[1].place(column)}px`, width: `${cellWidth}px` });
  const cell = (row: number, column: number) => {
    const [text, isCursor] = [textAt([row, column]), cursor.isShown && row === place[0] && column === place[1]];
    return (
      <div
        key={column}
        id={isCursor ? id : undefined}
        class={isText ? "text" : classOf(text)}
        role="gridcell"
        aria-colindex={column + 2}
        aria-selected={isCursor}
        style={across(column)}
        onClick={() => onMove(movedTo(plane, cursor.index, [row, column]))}
      >
        {text?.slice(0, MOST_CHARACTERS).replace(/\r\n?|\n/g, " ↵ ")}
      </div>
    );
  };
  const cursorText = cursor.isShown ? textAt(place) : undefined;

  return (
    <div class="grid-view">
      <Stopped task={task} what="the values" />
      <div
        class="grid"
        ref={scroller}
        role="grid"
        aria-label="Values"
        aria-rowcount={lengths[0] + 1}
        aria-colcount={lengths[1] + 1}
        aria-busy={!task.value}
        aria-activedescendant={cursorText === undefined ? undefined : id}
        tabIndex={0}
        onKeyDown={onKeyDown}
      >
        <div
          class="extent"
          style={{
            width: `${headWidth + axes[1].extent}px`,
            height: `${ROW_HEIGHT + axes[0].extent}px`,
            "--head": `${headWidth}px`,
            "--row": `${ROW_HEIGHT}px`,
          }}
        >
          <div class="grid-header" role="row" aria-rowindex={1}>
            <div class="head" role="columnheader" aria-colindex={1}>
              #
            </div>
            {range(spans[1]).map((column) => (
              <div
                key={column}
                class={isText ? "text" : undefined}
                role="columnheader"
                aria-colindex={column + 2}
                style={across(column)}
              >
                {plane[1] === undefined ? "value" : column}
              </div>
            ))}
          </div>
          {range(spans[0]).map((row) => (
            <div key={row} role="row" aria-rowindex={row + 2} style={{ top: `${ROW_HEIGHT + axes[0].place(row)}px` }}>
              <div class="head" role="rowheader" aria-colindex={1}>
                {row}
              </div>
              {range(spans[1]).map((column) => cell(row, column))}
            </div>
          ))}
        </div>
      </div>
      <output class="readout footer">
        {cursorText === undefined ? (
          <span class="muted">Select a value to see its index.</span>
        ) : (
          <>
            <code>
              {formatBox(cursor.index)} = <b>{cursorText}</b>
            </code>
            <CodeParameters subject={subject} index={cursor.index} />
          </>
        )}
      </output>
    </div>
  );
}
