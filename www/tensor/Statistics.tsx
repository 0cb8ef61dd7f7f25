import { digitsToTellApart, formatCount, formatFigure, formatPercent } from "../../report/format";
import { overflowsFloat16 } from "../protocol";
import type { Result } from "../state/client";
import { Figure } from "../widgets/Figure";
import type { Trouble } from "../worker/locate";
import { Histogram } from "./Histogram";

interface Props {
  stats?: Result<"statistics">;
  isFloat: boolean;
  onFind: (goal: Trouble) => void;
  onGoTo: (index: number[]) => void;
}

/** Without `stats` it holds their place, so that the heatmap below keeps its size. */
export function Statistics({ stats, isFloat, onFind, onGoTo }: Props) {
  const absent = stats ? "none" : "…";
  const extreme = (label: string, value: Result<"statistics">["least"]) => (
    <Figure label={label} text={value?.text ?? absent} onFind={value && (() => onGoTo(value.index))} />
  );
  const trouble = (label: string, goal: Trouble, count?: number) => (
    <Figure
      label={label}
      text={count === undefined ? absent : formatCount(count)}
      isAlarming={Boolean(count)}
      hint={count === 1 ? undefined : "show the next"}
      onFind={count ? () => onFind(goal) : undefined}
    />
  );
  const leftOut = [stats?.nans && "NaN", stats?.infinities && "infinity"].filter(Boolean).join(" and ");
  const moment = (label: string, value?: number | null, digits?: number) => (
    <Figure label={label} text={typeof value === "number" ? formatFigure(value, digits) : absent} />
  );
  return (
    <section class="statistics" aria-label="Statistics" aria-busy={!stats}>
      <dl class="figures">
        {extreme("Min", stats?.least)}
        {extreme("Max", stats?.greatest)}
        {moment("Mean", stats?.mean, digitsToTellApart(stats?.min ?? 0, stats?.max ?? 0))}
        {moment("Std", stats?.std)}
        <Figure label="Count" text={stats ? formatCount(stats.count) : absent} />
        <Figure label="Zeros" text={stats ? formatPercent(stats.zeros / stats.count) : absent} />
        {trouble("NaN", "nan", stats?.nans)}
        {trouble("Infinite", "infinity", stats?.infinities)}
      </dl>
      {stats?.histogram && stats.min !== null && stats.max !== null ? (
        <Histogram counts={stats.histogram} min={stats.min} max={stats.max} />
      ) : (
        <div class="histogram" />
      )}
      <p class="muted">
        {leftOut && <span>Min, Max, Mean, Std and the histogram leave out {leftOut}. </span>}
        {isFloat && overflowsFloat16(stats?.min ?? 0, stats?.max ?? 0) && (
          <button class="link" onClick={() => onFind("overflow")}>
            Next float16 overflow
          </button>
        )}
      </p>
    </section>
  );
}
