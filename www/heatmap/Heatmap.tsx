// Two axes of a tensor as colours, or one axis as bars, from the whole down to single values.
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { ask } from "../state/client";
import { runTask } from "../state/tasks";
import { boxOf, lengthsOf, movedTo, placeOf, type ViewProps } from "../tensor/plane";
import { Unfinished } from "../widgets/FailureNote";
import { useSize } from "../widgets/use-size";
import { ColourBar } from "./ColourBar";
import { colouring, magnitudeColouring, type Limits } from "./colours";
import { AUTOMATIC, fullLimits, meanOf, parseLimits } from "./limits";
import { Plot } from "./Plot";
import { RangeControls } from "./RangeControls";
import { Readout } from "./Readout";
import { IndexTicks, ValueTicks } from "./Ticks";
import { spansAt, useTiles } from "./tiles";
import { Viewport, WHOLE, type Both, type Zoom } from "./viewport";

export function Heatmap({ subject, shape, plane, cursor, onMove, onShow }: ViewProps) {
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const [zoom, setZoom] = useState(WHOLE);
  const [hovered, setHovered] = useState<Both<number>>();
  const [typed, setTyped] = useState(AUTOMATIC);
  const [lengths, place, isVector] = [lengthsOf(plane, shape), placeOf(plane, cursor.index), plane[0] === undefined];
  const viewport = new Viewport(lengths, size, zoom);
  const changeZoom = (change: (viewport: Viewport) => Zoom) =>
    setZoom((now) => change(new Viewport(lengths, size, now)));

  const { tiles, task } = useTiles(subject, (spans) => boxOf(plane, cursor.index, spans), viewport);
  const [cells, finest] = [tiles[0]?.cells, tiles.at(-1)];
  const ofMagnitudes = "reference" in subject && !isVector;
  const automatic = useMemo((): Limits => (cells ? fullLimits(cells, ofMagnitudes) : [0, 1]), [cells]);
  const colours = useMemo(() => {
    const limits = parseLimits(typed, automatic) ?? automatic;
    return ofMagnitudes ? magnitudeColouring(limits) : colouring(limits, cells ? meanOf(cells) : 0);
  }, [automatic, typed]);
  const boxAt = (pixel: Both<number>) => finest && boxOf(plane, cursor.index, spansAt(finest, viewport, pixel));

  useLayoutEffect(
    () => void (cursor.jump && size.width > 0 && setZoom(viewport.closeUp(place))),
    [cursor.jump, size.width > 0],
  );
  useLayoutEffect(() => setTyped(AUTOMATIC), [JSON.stringify(subject)]);
  useEffect(() => onShow(boxOf(plane, cursor.index, viewport.spans)));

  async function pick(pixel: Both<number>) {
    const [box, goal] = [boxAt(pixel), { farthestFrom: colours.centre }];
    const found =
      box && (await runTask("Reading a value", (options) => ask("locate", { subject, box, goal }, options)));
    if (found?.value) onMove(found.value);
  }

  return (
    <div class="heatmap">
      <div class="toolbar">
        <RangeControls
          typed={typed}
          automatic={automatic}
          cells={cells}
          ofMagnitudes={ofMagnitudes}
          onChange={setTyped}
        />
        <div class="controls">
          <button class="button square" aria-label="Zoom out" onClick={() => changeZoom((now) => now.zoomed(1 / 3))}>
            −
          </button>
          <button class="button square" aria-label="Zoom in" onClick={() => changeZoom((now) => now.zoomed(3))}>
            +
          </button>
          <button class="button" onClick={() => setZoom(WHOLE)}>
            Show all
          </button>
        </div>
      </div>
      <div class="chart" style={{ "--digits": isVector ? 7 : String(lengths[0] - 1).length }}>
        {isVector ? (
          cells && <ValueTicks limits={colours.limits} class="left" />
        ) : (
          <IndexTicks viewport={viewport} side={0} />
        )}
        <div class="plot" ref={frame}>
          <Plot
            viewport={viewport}
            tiles={tiles}
            colours={colours}
            isVector={isVector}
            isBusy={!task.value && !task.failure && !task.isCancelled}
            cursor={cursor.isShown ? place : undefined}
            onZoom={changeZoom}
            onHover={setHovered}
            onPick={pick}
            onMove={(to) => onMove(movedTo(plane, cursor.index, to))}
          />
          {(!cells || task.failure || task.isCancelled) && (
            <div class="cover">
              <Unfinished task={task} what="the values" />
            </div>
          )}
        </div>
        {!isVector && <ColourBar colours={colours} />}
        <IndexTicks viewport={viewport} side={1} />
      </div>
      <div class="toolbar">
        <Readout
          subject={subject}
          box={hovered ? boxAt(hovered) : cursor.isShown ? cursor.index : undefined}
          centre={colours.centre}
        />
        <div class="legend">
          <span class="nan">NaN</span>
          <span class="infinity">Infinity</span>
        </div>
      </div>
    </div>
  );
}
