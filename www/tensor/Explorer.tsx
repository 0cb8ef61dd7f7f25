// The views of a tensor's values, which share one cursor.
import type { DType } from "onnx-tensors";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { Heatmap } from "../heatmap/Heatmap";
import type { Subject } from "../protocol";
import type { Box } from "../../report/shapes";
import { Choice } from "../widgets/Choice";
import { Axes } from "./Axes";
import { Entries } from "./Entries";
import { Grid } from "./Grid";
import { JumpBox } from "./JumpBox";
import { defaultPlane, type Cursor } from "./plane";

type View = "heatmap" | "grid" | "entries";

/** The longest text that a value is likely to have. */
const CHARACTERS: Partial<Record<DType, number>> = {
  float32: 15,
  float64: 24,
  float16: 11,
  bfloat16: 11,
  int64: 20,
  uint64: 20,
  int32: 11,
  uint32: 10,
  float8e8m0: 11,
  float8e5m2: 8,
  float8e5m2fnuz: 8,
  complex64: 30,
  complex128: 48,
  string: 22,
};

export const hasMagnitude = (dtype: DType) => dtype !== "string" && !dtype.startsWith("complex");

interface Props {
  subject: Subject;
  shape: readonly number[];
  dtype: DType;
  /** How many entries it stores, if it is sparse. */
  entries?: number;
  /** A new array moves the cursor there. */
  place?: readonly number[];
  onShow?: (visible: Box) => void;
}

export function Explorer({ subject, shape, dtype, entries, place, onShow = () => undefined }: Props) {
  const firstView = hasMagnitude(dtype) ? "heatmap" : "grid";
  const [view, setView] = useState<View>(firstView);
  const [plane, setPlane] = useState(defaultPlane(shape));
  const [cursor, setCursor] = useState<Cursor>({ index: place ?? shape.map(() => 0), isShown: false });

  function jump(index: readonly number[]) {
    setCursor({ index, isShown: true, jump: {} });
    if (view === "entries") setView(firstView);
  }
  useLayoutEffect(() => void (place && jump(place)), [place]);
  // On a small screen the values can lie below the statistic that was clicked.
  const element = useRef<HTMLDivElement>(null);
  useEffect(() => void (cursor.jump && element.current?.scrollIntoView({ block: "nearest" })), [cursor.jump]);

  const views: [View, string][] = [["grid", "Values"]];
  if (hasMagnitude(dtype)) views.unshift(["heatmap", plane[0] === undefined ? "Plot" : "Heatmap"]);
  if (entries !== undefined) views.push(["entries", "Entries"]);
  const onMove = (index: readonly number[]) => setCursor((now) => ({ ...now, index, isShown: true }));
  const shared = { subject, shape, plane, cursor, onMove, onShow };

  return (
    <div class="explorer" ref={element}>
      <div class="toolbar">
        {views.length > 1 && <Choice label="View" options={views} value={view} onChange={setView} />}
        <JumpBox shape={shape} onJump={jump} />
      </div>
      {view !== "entries" && (
        <Axes
          shape={shape}
          plane={plane}
          index={cursor.index}
          onPlane={setPlane}
          onSlide={(index) => setCursor({ ...cursor, index })}
        />
      )}
      {view === "heatmap" && <Heatmap key={plane.join()} {...shared} />}
      {view === "grid" && (
        <Grid key={plane.join()} {...shared} characters={CHARACTERS[dtype] ?? 6} isText={dtype === "string"} />
      )}
      {view === "entries" && "id" in subject && <Entries tensor={subject} count={entries ?? 0} onJump={jump} />}
    </div>
  );
}
