// SQNR from a model's first layer to its last. A dot opens what it stands for.
import { scaleLinear } from "d3-scale";
import { useRef } from "preact/hooks";
import { formatSqnr, isIdentical } from "../../report/verdict";
import type { Section } from "../worker/depth";
import { formatClass } from "./format-class";
import { useSize } from "./use-size";

const MARGIN = { left: 58, right: 6, top: 14, bottom: 24 };
/** Between the line of identical dots and the top of the scale. */
const IDENTICAL_GAP = 26;
/** So that a tenth of a decibel does not look like a cliff. */
const LEAST_SPREAD_DB = 4;
const CHARACTER_WIDTH = 6.2;
/** Dots closer than this are drawn once, which bounds their number. */
const DOT_SPACING = 2;

interface Dot {
  label: string;
  sqnrDb: number;
  nonFiniteMismatches: number;
}

interface Props<T> {
  title: string;
  sections: Section<T>[];
  formatOf: (dot: T) => string;
  /** What the ringed dots are called, and which they are. */
  marked: { text: string; has: (dot: T) => boolean };
  onPick: (dot: T) => void;
}

const isBroken = (dot: Dot) => dot.nonFiniteMismatches > 0 || !(dot.sqnrDb > -Infinity);

export function SqnrChart<T extends Dot>({ title, sections, formatOf, marked, onPick }: Props<T>) {
  const frame = useRef<HTMLDivElement>(null);
  const { width, height } = useSize(frame);
  const all = sections.flatMap(({ items }) => items);
  const finite = all.map(({ sqnrDb }) => sqnrDb).filter(Number.isFinite);
  const most = finite.reduce((a, b) => Math.max(a, b), finite[0] ?? LEAST_SPREAD_DB);
  const least = finite.reduce((a, b) => Math.min(a, b), most - LEAST_SPREAD_DB);
  const [hasIdentical, bottom] = [all.some(isIdentical), height - MARGIN.bottom];
  const x = scaleLinear([0, all.length], [MARGIN.left, width - MARGIN.right]);
  const y = scaleLinear([least - 1, most], [bottom, MARGIN.top + (hasIdentical ? IDENTICAL_GAP : 0)]).nice(5);
  const level = (text: string, at: number) => (
    <g key={text}>
      <line x1={MARGIN.left} x2={width - MARGIN.right} y1={at} y2={at} />
      <text x={MARGIN.left - 7} y={at + 4} text-anchor="end">
        {text}
      </text>
    </g>
  );

  let [start, labelledUpTo] = [0, 0];
  const bands = sections.map(({ path, name, items }, position) => {
    const [left, right] = [x(start), x((start += items.length))];
    const [middle, half] = [(left + right) / 2, (name.length * CHARACTER_WIDTH) / 2];
    const isLabelled =
      middle - half > labelledUpTo && middle + half < width && (half < right - left || /\d$/.test(name));
    if (isLabelled) labelledUpTo = middle + half + 5;
    return (
      (isLabelled || right - left > 3) && (
        <g key={position}>
          <title>{path}</title>
          {position % 2 === 0 && <rect x={left} width={right - left} y={0} height={bottom} />}
          {isLabelled && (
            <text x={middle} y={bottom + 16} text-anchor="middle">
              {name}
            </text>
          )}
        </g>
      )
    );
  });

  const dots = new Map<string, { dot: T; cx: number; cy: number }>();
  all.forEach((dot, position) => {
    const [cx, cy] = [x(position + 0.5), isBroken(dot) ? bottom : isIdentical(dot) ? MARGIN.top : y(dot.sqnrDb)];
    dots.set([...[cx, cy].map((at) => Math.round(at / DOT_SPACING)), marked.has(dot)].join(), { dot, cx, cy });
  });

  return (
    <section class="depth" aria-label={title}>
      <div class="toolbar">
        <h3>{title}</h3>
        <div class="legend">
          {[...new Set(all.map(formatOf))].map((format) => (
            <span key={format} class={`swatch ${formatClass(format)}`}>
              {format}
            </span>
          ))}
          {all.some(isBroken) && <span class="swatch nan">NaN or ∞</span>}
          {all.some(marked.has) && <span class="swatch ring">{marked.text}</span>}
        </div>
      </div>
      <div ref={frame} class={finite.length > 0 ? undefined : "flat"}>
        {width > 0 && (
          <svg role="img" aria-label="A dot for each row of the list. Lower is worse." width={width} height={height}>
            {bands}
            {finite.length > 0 && y.ticks(5).map((db) => level(`${db} dB`, y(db)))}
            {hasIdentical && level("identical", MARGIN.top)}
            {Array.from(dots, ([key, { dot, ...place }]) => (
              <circle
                key={key}
                {...place}
                r={all.length > width / 5 ? 3 : 4}
                class={`${isBroken(dot) ? "nan" : formatClass(formatOf(dot))}${marked.has(dot) ? " marked" : ""}`}
                onClick={() => onPick(dot)}
              >
                <title>{`${dot.label}: ${formatSqnr(dot)}`}</title>
              </circle>
            ))}
          </svg>
        )}
      </div>
    </section>
  );
}
