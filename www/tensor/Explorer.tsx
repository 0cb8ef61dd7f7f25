// The views of a tensor's values, which share one cursor.
import { useSignal } from "@preact/signals";
import type { DType } from "onnx-tensors";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Heatmap } from "../heatmap/Heatmap";
import { AUTOMATIC } from "../heatmap/limits";
import { useProfiles } from "../heatmap/use-profiles";
import { WHOLE } from "../heatmap/viewport";
import type { Subject } from "../protocol";
import { isWithin, type Box } from "../../report/shapes";
import { hasMagnitude } from "../../report/values";
import { Choice } from "../widgets/Choice";
import { Axes } from "./Axes";
import { Entries } from "./Entries";
import { Grid } from "./Grid";
import { JumpBox } from "./JumpBox";
import { defaultPlane, type Cursor, type Focus } from "./plane";
import { stopSeeking } from "./seek";

type View = "heatmap" | "grid" | "entries";

/** The longest text that a value is likely to have. */
const CHARACTERS: Partial<Record<DType, number>> = {
  float64: 24,
  int64: 20,
  uint64: 20,
  int32: 11,
  uint32: 10,
  complex64: 30,
  complex128: 48,
  string: 22,
};

const middleOf = (box: Box) =>
  box.map((part) => (typeof part === "number" ? part : Math.floor((part[0] + part[1]) / 2)));

const contains = (box: Box, index: readonly number[]) =>
  box.every((part, axis) => typeof part === "number" || isWithin(part, index[axis] ?? 0));

export interface ExplorerProps {
  subject: Subject;
  shape: readonly number[];
  dtype: DType;
  /** How many entries it stores, if it is sparse. */
  entries?: number;
  /** A new array moves the cursor there. */
  place?: readonly number[];
  onShow?: (visible: Box) => void;
}

export function Explorer({ subject, shape, dtype, entries, place, onShow }: ExplorerProps) {
  const firstView = hasMagnitude(dtype) ? "heatmap" : "grid";
  const [view, setView] = useState<View>(firstView);
  const [plane, setPlane] = useState(defaultPlane(shape));
  const [cursor, setCursor] = useState<Cursor>({ index: place ?? shape.map(() => 0), isShown: false });
  const [focus, setFocus] = useState<Focus>();
  // The heatmap's zoom and range outlast it, for when the user comes back from another view.
  const [zoom, typed] = [useSignal(WHOLE), useSignal(AUTOMATIC)];
  const profiles = useProfiles(subject, shape, plane, hasMagnitude(dtype));
  const visible = useRef<Box>([]);
  useLayoutEffect(() => void (typed.value = AUTOMATIC), [JSON.stringify(subject)]);

  function move(index: readonly number[], isShown = true) {
    stopSeeking();
    setCursor({ index, isShown });
  }
  function jump(index: readonly number[]) {
    move(index);
    setFocus({ index, isCloseUp: true });
    if (view === "entries") setView(firstView);
  }
  useLayoutEffect(() => void (place && jump(place)), [place]);
  // On a small screen the values can lie below the statistic that was clicked.
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => void (focus?.isCloseUp && element.current?.scrollIntoView({ block: "nearest" })), [focus]);

  function switchTo(next: View) {
    const isWhole = view === "heatmap" && zoom.value.depth === 0;
    const isAtCursor = cursor.isShown && contains(visible.current, cursor.index);
    const index = isAtCursor ? cursor.index : isWhole ? [] : middleOf(visible.current);
    setFocus({ index, isCloseUp: view === "grid" && isAtCursor && focus?.isCloseUp === true });
    stopSeeking();
    setView(next);
  }

  const views: [View, string][] = [["grid", "Values"]];
  if (hasMagnitude(dtype)) views.unshift(["heatmap", plane[0] === undefined ? "Plot" : "Heatmap"]);
  if (entries !== undefined) views.push(["entries", "Entries"]);
  const shared = {
    ...{ subject, shape, plane, cursor, focus, onMove: move, onJump: jump },
    onShow: (box: Box) => {
      visible.current = box;
      onShow?.(box);
    },
  };

  return (
    <div class="explorer" ref={element}>
      <div class="controls views">
        {views.length > 1 && <Choice label="View" options={views} value={view} onChange={switchTo} />}
        <JumpBox shape={shape} onJump={jump} />
      </div>
      {view !== "entries" && (
        <Axes
          shape={shape}
          plane={plane}
          index={cursor.index}
          onPlane={(next) => {
            zoom.value = WHOLE;
            stopSeeking();
            setFocus(cursor.isShown ? { index: cursor.index, isCloseUp: false } : undefined);
            setPlane(next);
          }}
          onSlide={(index) => move(index, cursor.isShown)}
        />
      )}
      {view === "heatmap" && <Heatmap key={plane.join()} {...shared} zoom={zoom} typed={typed} profiles={profiles} />}
      {view === "grid" && (
        <Grid
          key={plane.join()}
          {...shared}
          characters={CHARACTERS[dtype] ?? (dtype.includes("float") ? 15 : 6)}
          isText={dtype === "string"}
        />
      )}
      {view === "entries" && "id" in subject && <Entries tensor={subject} count={entries ?? 0} onJump={jump} />}
    </div>
  );
}
