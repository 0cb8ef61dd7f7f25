import { scaleLinear } from "d3-scale";
import { digitsToTellApart, formatFigure } from "../../report/format";
import type { Limits } from "./colours";
import type { Viewport } from "./viewport";

function Ticks({ place, ticks }: { place: "left" | "right" | "below"; ticks: { text: string; share: number }[] }) {
  return (
    <div class={`ticks ${place}`} aria-hidden="true">
      {ticks.map(({ text, share }) => (
        <span key={text} style={{ [place === "below" ? "left" : "top"]: `${100 * share}%` }}>
          {text}
        </span>
      ))}
    </div>
  );
}

/** The indices along one side of a plot. */
export function IndexTicks({ viewport, side }: { viewport: Viewport; side: 0 | 1 }) {
  const [start, stop] = viewport.edges[side];
  const pixelsPerTick = side === 0 ? 56 : 50 + 9 * String(Math.ceil(stop)).length;
  const indices = scaleLinear([start - 0.5, stop - 0.5], [0, 1]).ticks(
    Math.max(2, viewport.pixels[side] / pixelsPerTick),
  );
  const ticks = indices
    .filter(Number.isInteger)
    .map((index) => ({ text: String(index), share: (index + 0.5 - start) / (stop - start) }));
  return <Ticks place={side === 0 ? "left" : "below"} ticks={ticks} />;
}

/** Values, rising from the bottom. */
export function ValueTicks({ limits, class: place }: { limits: Limits; class: "left" | "right" }) {
  const share = scaleLinear(limits, [1, 0]);
  const ticks = share
    .ticks(6)
    .map((value) => ({ text: formatFigure(value, digitsToTellApart(...limits) + 1), share: share(value) }));
  return <Ticks place={place} ticks={ticks} />;
}
