// Two axes of a tensor as colours, or one axis as bars, from the whole down to single values.
import type { Signal } from "@preact/signals";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { digitsToTellApart } from "../../report/format";
import { replaced, wholeBox, type Box } from "../../report/shapes";
import { ask } from "../state/client";
import type { Task } from "../state/use-task";
import { lengthsOf, movedTo, placeOf, type ViewProps } from "../tensor/plane";
import { keepView, seek } from "../tensor/seek";
import { Unfinished } from "../widgets/Note";
import { useSize } from "../widgets/use-size";
import { ColourBar } from "./ColourBar";
import { colouring, magnitudeColouring, type Limits } from "./colours";
import { fullLimits, meanOf, parseLimits, type TypedLimits } from "./limits";
import { Plot } from "./Plot";
import { channelText, ProfileScale, ProfileStrip, WorstChannels, type Channel } from "./Profiles";
import { RangeControls } from "./RangeControls";
import { Readout } from "./Readout";
import { IndexTicks, ValueTicks } from "./Ticks";
import { spansAt, useTiles } from "./tiles";
import type { Profiles } from "./use-profiles";
import { both, Viewport, WHOLE, type Both, type Zoom } from "./viewport";

interface Props extends ViewProps {
  zoom: Signal<Zoom>;
  typed: Signal<TypedLimits>;
  profiles?: Task<Profiles>;
}

export function Heatmap(props: Props) {
  const { subject, shape, plane, cursor, focus, zoom, typed, profiles, onMove, onJump, onShow } = props;
  const frame = useRef<HTMLDivElement>(null);
  const size = useSize(frame);
  const [hovered, setHovered] = useState<Both<number>>();
  const [channel, setChannel] = useState<Channel>();
  const [lengths, place, isVector] = [lengthsOf(plane, shape), placeOf(plane, cursor.index), plane[0] === undefined];
  const viewport = new Viewport(lengths, size, zoom.value);
  function changeZoom(change: (viewport: Viewport) => Zoom) {
    keepView();
    zoom.value = change(new Viewport(lengths, size, zoom.peek()));
  }
  const selected = cursor.isShown ? place : undefined;

  const { tiles, task, source } = useTiles(subject, (spans) => movedTo(plane, cursor.index, spans), viewport);
  const [cells, finest] = [tiles[0]?.cells, tiles.at(-1)];
  const scale = isVector ? "bars" : "reference" in subject ? "magnitudes" : "values";
  const automatic = useMemo((): Limits => (cells ? fullLimits(cells, scale) : [0, 1]), [cells]);
  const colours = useMemo(() => {
    const limits = parseLimits(typed.value, automatic) ?? automatic;
    return scale === "magnitudes" ? magnitudeColouring(limits) : colouring(limits, () => (cells ? meanOf(cells) : 0));
  }, [automatic, typed.value]);
  const boxAt = (pixel: Both<number>) => finest && movedTo(plane, cursor.index, spansAt(finest, viewport, pixel));

  useLayoutEffect(() => {
    if (!focus || size.width === 0) return;
    const at = placeOf(plane, focus.index);
    zoom.value = focus.isCloseUp ? viewport.closeUp(at) : viewport.centredIfHidden(at);
    // The readout is for the framed value, not for whatever has come to lie under the pointer.
    setHovered(undefined);
    setChannel(undefined);
  }, [focus, size.width > 0]);
  useLayoutEffect(() => onShow(movedTo(plane, cursor.index, viewport.spans)));

  /** Goes to the most extreme value in a box. */
  function goInto(box: Box | undefined, go: ViewProps["onMove"]) {
    const goal = { farthestFrom: colours.centre };
    if (box) void seek((options) => ask("locate", { subject, box, goal }, options), go, go === onJump);
  }
  const pickChannel = ({ side, index }: Channel) => goInto(replaced(wholeBox(shape), plane[side] ?? 0, index), onJump);
  const measured = size.width > 0 ? profiles?.value : undefined;

  return (
    <>
      <div class="toolbar tools">
        <RangeControls typed={typed} automatic={automatic} cells={cells} scale={scale} />
        <div class="controls">
          <button class="button square" aria-label="Zoom out" onClick={() => changeZoom((now) => now.zoomed(1 / 3))}>
            −
          </button>
          <button
            class="button square"
            aria-label="Zoom in"
            onClick={() => changeZoom((now) => now.zoomedTo(selected, 3))}
          >
            +
          </button>
          <button class="button" onClick={() => changeZoom(() => WHOLE)}>
            Show all
          </button>
        </div>
      </div>
      <div
        class={profiles ? "chart profiled" : "chart"}
        style={{ "--digits": isVector ? 3 + digitsToTellApart(...colours.limits) : String(lengths[0] - 1).length }}
      >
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
            isBusy={!task.value && !task.isStopped}
            cursor={selected}
            onZoom={changeZoom}
            onHover={setHovered}
            onPick={(pixel, isDouble) => goInto(boxAt(pixel), isDouble ? onJump : onMove)}
            onMove={(to) => onMove(movedTo(plane, cursor.index, to))}
          />
          {(!cells || task.isStopped) && (
            <div class="cover">
              <Unfinished task={task} what="the values" />
            </div>
          )}
        </div>
        {!isVector && <ColourBar colours={cells && colours} />}
        <IndexTicks viewport={viewport} side={1} />
        {measured &&
          both((side) => (
            <ProfileStrip
              key={side}
              profiles={measured}
              viewport={viewport}
              side={side}
              onHover={setChannel}
              onPick={pickChannel}
            />
          ))}
        {measured && <ProfileScale profiles={measured} />}
      </div>
      {profiles && <WorstChannels task={profiles} onPick={pickChannel} />}
      <div class="toolbar footer">
        {measured && channel ? (
          <output class="readout">
            <code>{channelText(measured, channel)}</code>
          </output>
        ) : (
          <Readout
            key={source}
            subject={subject}
            box={hovered ? boxAt(hovered) : cursor.isShown ? cursor.index : undefined}
            centre={colours.centre}
          />
        )}
        {tiles[0]?.hasNonFinite && (
          <div class="legend">
            <span class="swatch nan">NaN</span>
            <span class="swatch infinity">Infinity</span>
          </div>
        )}
      </div>
    </>
  );
}
