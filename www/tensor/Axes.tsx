import { formatCount } from "../../report/format";
import { replaced } from "../../report/shapes";
import type { Plane } from "./plane";

interface Props {
  shape: readonly number[];
  plane: Plane;
  index: readonly number[];
  onPlane: (plane: Plane) => void;
  onSlide: (index: readonly number[]) => void;
}

/** Chooses the two axes that are drawn, and gives each other axis a slider. */
export function Axes({ shape, plane, index, onPlane, onSlide }: Props) {
  const axes = [...shape.keys()].filter((axis) => shape[axis] !== 1);
  if (axes.length <= 2) return null;

  const picker = (side: 0 | 1, label: string) => (
    <label>
      <span class="muted">{label}</span>
      <select
        value={plane[side]}
        onChange={({ currentTarget }) => {
          // Rows come before columns, so the other side gives way if it has to.
          const axis = Number(currentTarget.value);
          const [before = 0, after = 0] = [axes.findLast((other) => other < axis), axes.find((other) => other > axis)];
          onPlane(side === 0 ? [axis, Math.max(plane[1] ?? 0, after)] : [Math.min(plane[0] ?? 0, before), axis]);
        }}
      >
        {(side === 0 ? axes.slice(0, -1) : axes.slice(1)).map((axis) => (
          <option key={axis} value={axis}>
            axis {axis} ({formatCount(shape[axis] ?? 0)})
          </option>
        ))}
      </select>
    </label>
  );

  return (
    <div class="controls axes">
      {picker(0, "Rows")}
      {picker(1, "Columns")}
      {axes
        .filter((axis) => !plane.includes(axis))
        .map((axis) => (
          <label key={axis} class="slider">
            <span class="muted">Axis {axis}</span>
            <input
              type="range"
              aria-label={`Axis ${axis}`}
              min={0}
              max={(shape[axis] ?? 1) - 1}
              value={index[axis]}
              onInput={({ currentTarget }) => onSlide(replaced(index, axis, currentTarget.valueAsNumber))}
            />
            <code>
              {index[axis]} / {(shape[axis] ?? 1) - 1}
            </code>
          </label>
        ))}
    </div>
  );
}
