import type { Signal } from "@preact/signals";
import type { Overview } from "onnx-tensors";
import { useState } from "preact/hooks";
import type { Limits } from "./colours";
import { AUTOMATIC, clippedLimits, limitTexts, parseLimits, type Scale, type TypedLimits } from "./limits";
import { both } from "./viewport";

interface Props {
  typed: Signal<TypedLimits>;
  automatic: Limits;
  cells?: Overview;
  scale: Scale;
}

export function RangeControls({ typed, automatic, cells, scale }: Props) {
  const isValid = !cells || parseLimits(typed.value, automatic) !== undefined;
  const texts = cells ? limitTexts(automatic) : [];
  /** Cells that turned out to have no outliers. */
  const [even, setEven] = useState<Overview>();
  const field = (side: 0 | 1, label: string) => (
    <input
      class="number"
      aria-label={label}
      aria-invalid={!isValid}
      value={typed.value[side]}
      placeholder={texts[side]}
      style={{ "--characters": Math.max(7, texts[side]?.length ?? 0) }}
      onInput={({ currentTarget: { value } }) =>
        (typed.value = both((end) => (end === side ? value : typed.value[end])))
      }
    />
  );
  function clip() {
    if (cells) typed.value = clippedLimits(cells, scale);
    if (typed.value.join("") === "") setEven(cells);
  }
  const isAutomatic = typed.value.join("") === "";
  return (
    <div class="controls">
      <span class="muted">{scale === "magnitudes" ? "Abs. error" : "Range"}</span>
      {field(0, "Range minimum")}
      {field(1, "Range maximum")}
      <button class="button" onClick={isAutomatic ? clip : () => (typed.value = AUTOMATIC)}>
        {!isAutomatic ? "Full range" : cells && even === cells ? "Nothing to clip" : "Clip outliers"}
      </button>
      {!isValid && (
        <span class="invalid" role="alert">
          The range needs two numbers, the smaller first. Using {texts.join(" to ")}.
        </span>
      )}
    </div>
  );
}
