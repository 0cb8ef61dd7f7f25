import { scaleLinear, scaleSymlog } from "d3-scale";
import { useState } from "preact/hooks";
import { digitsToTellApart, formatFigure, plural } from "../../report/format";

const HEIGHT = 64;

export function Histogram({ counts, min, max }: { counts: Float64Array; min: number; max: number }) {
  const [isLogarithmic, setLogarithmic] = useState(false);
  const barHeight = (isLogarithmic ? scaleSymlog() : scaleLinear()).domain([0, Math.max(...counts)]).range([0, HEIGHT]);
  const edge = scaleLinear([0, counts.length], [min, max]);
  const edgeText = (bin: number) => formatFigure(edge(bin), digitsToTellApart(min, max));
  return (
    <div class="histogram">
      <svg
        role="img"
        aria-label={`Histogram from ${edgeText(0)} to ${edgeText(counts.length)}`}
        viewBox={`0 0 ${counts.length} ${HEIGHT}`}
        preserveAspectRatio="none"
      >
        {Array.from(counts, (count, bin) => {
          // A bin with a single outlier must not vanish.
          const height = Math.max(barHeight(count), 1.5);
          return (
            count > 0 && (
              <rect key={bin} x={bin + 0.08} width={0.84} y={HEIGHT - height} height={height}>
                <title>{`${edgeText(bin)} to ${edgeText(bin + 1)}: ${plural(count, "value")}`}</title>
              </rect>
            )
          );
        })}
      </svg>
      <div class="muted">
        <span>{edgeText(0)}</span>
        <label>
          <input type="checkbox" checked={isLogarithmic} onChange={() => setLogarithmic(!isLogarithmic)} /> Log counts
        </label>
        <span>{edgeText(counts.length)}</span>
      </div>
    </div>
  );
}
