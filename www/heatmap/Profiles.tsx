// Along the heatmap's edges: the range of each row and column or, for a pair, its SQNR.
import { scaleLinear } from "d3-scale";
import type { TargetedMouseEvent } from "preact";
import { useMemo } from "preact/hooks";
import { digitsToTellApart, formatFigure } from "../../report/format";
import { cellSpan, clamp, lengthOf, range, type Span } from "../../report/shapes";
import { formatSqnr } from "../../report/verdict";
import type { Task } from "../state/use-task";
import { limitTexts } from "./limits";
import type { Profiles } from "./use-profiles";
import type { Viewport } from "./viewport";

const NOUNS = ["row", "column"] as const;
/** Of a strip's thickness. A channel without spread still gets a line. */
const THINNEST = 0.04;

export interface Channel {
  side: 0 | 1;
  index: number;
}

function figureOf({ sides, isOfError }: Profiles, { side, index }: Channel): string {
  const [low = NaN, high = NaN] = [sides[side].low[index], sides[side].high[index]];
  if (Number.isNaN(high)) return isOfError ? "NaN or ∞ on one side only" : "no finite value";
  return isOfError ? formatSqnr({ sqnrDb: low, nonFiniteMismatches: 0 }) : limitTexts([low, high]).join(" to ");
}

export const channelText = (profiles: Profiles, channel: Channel) =>
  `${NOUNS[channel.side]} ${channel.index}: ${figureOf(profiles, channel)}`;

/** What some channels span together, and the worst of them. */
function gather({ sides, isOfError }: Profiles, side: 0 | 1, [start, stop]: Span) {
  let [low, high, worst, worstBadness] = [Infinity, -Infinity, start, -Infinity];
  for (let index = start; index < stop; index++) {
    const [least = NaN, most = NaN] = [sides[side].low[index], sides[side].high[index]];
    if (least < low) low = least;
    if (most > high) high = most;
    const badness = isOfError ? -least : most - least;
    if (badness > worstBadness) [worst, worstBadness] = [index, badness];
  }
  return { low, high, worst };
}

interface Props {
  profiles: Profiles;
  viewport: Viewport;
  side: 0 | 1;
  onHover: (channel?: Channel) => void;
  onPick: (channel: Channel) => void;
}

export function ProfileStrip({ profiles, viewport, side, onHover, onPick }: Props) {
  const [span, pixels] = [viewport.spans[side], viewport.pixels[side]];
  const count = Math.min(lengthOf(span), Math.floor(pixels));
  const bars = useMemo(
    () => range([0, count]).map((bar) => gather(profiles, side, cellSpan(span, count, bar))),
    [profiles, ...span, count],
  );
  const [start, stop] = [viewport.toPixel(side, span[0]), viewport.toPixel(side, span[1])];
  const step = (stop - start) / count;
  const share = scaleLinear(profiles.limits ?? [1, 0], [0, 1 - THINNEST]).clamp(true);
  const outlines = bars.map(({ low, high }, bar) => {
    if (low === Infinity) return "";
    const [near, far] = profiles.isOfError ? [0, share(low)] : [share(low), share(high)];
    const [along, thickness] = [start + bar * step, far - near + THINNEST];
    return side === 0
      ? `M${near} ${along}h${thickness}v${step}h${-thickness}z`
      : `M${along} ${1 - near}v${-thickness}h${step}v${thickness}z`;
  });

  function channelAt({ currentTarget, clientX, clientY }: TargetedMouseEvent<SVGSVGElement>): Channel {
    const { top, left } = currentTarget.getBoundingClientRect();
    const bar = Math.floor(((side === 0 ? clientY - top : clientX - left) - start) / step);
    return { side, index: bars[clamp(bar, 0, count - 1)]?.worst ?? 0 };
  }
  return (
    <svg
      class={`profile ${NOUNS[side]}s${profiles.isOfError ? " error" : ""}`}
      role="img"
      aria-label={`${profiles.isOfError ? "SQNR" : "Range"} of each ${NOUNS[side]}`}
      viewBox={side === 0 ? `0 0 1 ${pixels}` : `0 0 ${pixels} 1`}
      preserveAspectRatio="none"
      onPointerMove={(event) => onHover(channelAt(event))}
      onPointerLeave={() => onHover()}
      onClick={(event) => onPick(channelAt(event))}
    >
      <path d={outlines.join("")} />
    </svg>
  );
}

/** Names the strips and their one scale, in the corner between them. */
export function ProfileScale({ profiles: { limits, isOfError } }: { profiles: Profiles }) {
  // Decibels are whole numbers.
  const ends = limits?.map((end) => (isOfError ? end : formatFigure(end, digitsToTellApart(...limits) - 2)));
  return (
    <p class="profile-scale" title="From the heatmap's edge outwards">
      {isOfError ? "SQNR by channel" : "Range by channel"}
      <br />
      {ends && `${ends.join(" to ")}${isOfError ? " dB" : ""}`}
    </p>
  );
}

export function WorstChannels({ task, onPick }: { task: Task<Profiles>; onPick: Props["onPick"] }) {
  const { value: profiles, isStopped } = task;
  const listed = (side: 0 | 1) =>
    profiles?.sides[side].worst[0] !== undefined && (
      <span>
        {profiles.isOfError ? "Worst" : "Widest"} {NOUNS[side]}s
        {profiles.sides[side].worst.map((index, rank) => (
          <button
            key={index}
            class="link"
            title={channelText(profiles, { side, index })}
            onClick={() => onPick({ side, index })}
          >
            {index}
            {profiles.isOfError && rank === 0 && ` (${figureOf(profiles, { side, index })})`}
          </button>
        ))}
      </span>
    );
  return (
    <p class="worst" aria-busy={!profiles && !isStopped}>
      {listed(1)}
      {listed(0)}
      {isStopped && (
        <button class="link" title={task.failure?.message} onClick={task.retry}>
          The channels were not measured. Try again
        </button>
      )}
    </p>
  );
}
