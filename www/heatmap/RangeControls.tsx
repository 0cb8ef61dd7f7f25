import type { Overview } from "onnx-tensors";
import { formatFigure } from "../../report/format";
import type { Limits } from "./colours";
import { AUTOMATIC, clippedLimits, parseLimits, type TypedLimits } from "./limits";
import { both } from "./viewport";

interface Props {
  typed: TypedLimits;
  automatic: Limits;
  cells?: Overview;
  ofMagnitudes: boolean;
  onChange: (typed: TypedLimits) => void;
}

export function RangeControls({ typed, automatic, cells, ofMagnitudes, onChange }: Props) {
  const isValid = parseLimits(typed, automatic) !== undefined;
  const field = (side: 0 | 1, label: string) => (
    <input
      class="number"
      aria-label={label}
      aria-invalid={!isValid}
      value={typed[side]}
      placeholder={formatFigure(automatic[side])}
      onInput={({ currentTarget: { value } }) => onChange(both((end) => (end === side ? value : typed[end])))}
    />
  );
  function clip() {
    const limits = cells ? clippedLimits(cells, ofMagnitudes) : automatic;
    onChange(both((side) => formatFigure(limits[side])));
  }
  const isAutomatic = typed.join("") === "";
  return (
    <div class="controls">
      <span class="muted">{ofMagnitudes ? "Abs. error" : "Range"}</span>
      {field(0, "Range minimum")}
      {field(1, "Range maximum")}
      <button class="button" onClick={isAutomatic ? clip : () => onChange(AUTOMATIC)}>
        {isAutomatic ? "Clip outliers" : "Full range"}
      </button>
      {!isValid && (
        <span class="invalid" role="alert">
          The range needs two numbers, the smaller first. Using {formatFigure(automatic[0])} to{" "}
          {formatFigure(automatic[1])}.
        </span>
      )}
    </div>
  );
}
