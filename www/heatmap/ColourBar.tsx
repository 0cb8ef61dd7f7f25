import { formatFigure } from "../../report/format";
import { range } from "../../report/shapes";
import { css, type Colouring } from "./colours";
import { ValueTicks } from "./Ticks";

const STOPS = 32;

export function ColourBar({ colours: { limits, colourOf } }: { colours: Colouring }) {
  const [low, high] = limits;
  const stops = range([0, STOPS + 1]).map((stop) => css(colourOf(low + ((high - low) * stop) / STOPS)));
  return (
    <div class="colour-bar" role="img" aria-label={`Colours from ${formatFigure(low)} to ${formatFigure(high)}`}>
      <div class="gradient" style={{ background: `linear-gradient(to top, ${stops.join()})` }} />
      <ValueTicks limits={limits} class="right" />
    </div>
  );
}
