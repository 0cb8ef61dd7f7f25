import { digitsToTellApart } from "../../report/format";
import { range } from "../../report/shapes";
import { css, type Colouring } from "./colours";
import { limitTexts } from "./limits";
import { ValueTicks } from "./Ticks";

const STOPS = 32;

/** Without `colours` it holds its place. */
export function ColourBar({ colours }: { colours?: Colouring }) {
  if (!colours) return <div class="colour-bar" />;
  const { limits, colourOf } = colours;
  const [low, high] = limits;
  const stops = range([0, STOPS + 1]).map((stop) => css(colourOf(low + ((high - low) * stop) / STOPS)));
  return (
    <div
      class="colour-bar"
      role="img"
      aria-label={`Colours from ${limitTexts(limits).join(" to ")}`}
      style={{ "--digits": digitsToTellApart(low, high) }}
    >
      <div class="gradient" style={{ background: `linear-gradient(to top, ${stops.join()})` }} />
      <ValueTicks limits={limits} class="right" />
    </div>
  );
}
