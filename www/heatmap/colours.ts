// Turns values into colours.
import { interpolateCividis, interpolateOrRd, interpolateRdBu } from "d3-scale-chromatic";
import type { Overview } from "onnx-tensors";
import { clamp, range } from "../../report/shapes";

export type Rgb = readonly [number, number, number];
export type Limits = readonly [number, number];

// No colour map comes near these. styles/heatmap.css repeats them for the legend.
const NAN_COLOUR: Rgb = [255, 0, 255];
const INFINITY_COLOUR: Rgb = [0, 220, 100];

/** Odd, so that zero has the middle colour. */
const STEPS = 255;

function sampled(interpolate: (share: number) => string): Rgb[] {
  return range([0, STEPS]).map((step) => {
    const text = interpolate(step / (STEPS - 1));
    const [red = 0, green = 0, blue = 0] = text.match(/\d+/g)?.map(Number) ?? [];
    return [red, green, blue];
  });
}

const DIVERGING = sampled((share) => interpolateRdBu(1 - share));
const SEQUENTIAL = sampled(interpolateCividis);
const MAGNITUDES = sampled(interpolateOrRd);

export const css = (colour: Rgb) => `rgb(${colour.join(" ")})`;

export interface Colouring {
  limits: Limits;
  /** A cell of many values shows the one farthest from this. */
  centre: number;
  colourOf: (value: number) => Rgb;
}

// These run for every cell, where a d3 scale would take most of a frame.
const shareOf = (value: number, low: number, high: number) => (value - low) / (high - low);
const colourAt = (palette: Rgb[], share: number) => palette[Math.round(clamp(share, 0, 1) * (STEPS - 1))] ?? NAN_COLOUR;

/** For errors, whose signs are noise that would hide where they are large. */
export function magnitudeColouring(limits: Limits): Colouring {
  const [low, high] = limits;
  return { limits, centre: 0, colourOf: (value) => colourAt(MAGNITUDES, shareOf(Math.abs(value), low, high)) };
}

/** Blue to red through zero where the limits have both signs, and dark to bright otherwise. */
export function colouring(limits: Limits, mean: () => number): Colouring {
  const [low, high] = limits;
  if (low >= 0 || high <= 0)
    return { limits, centre: mean(), colourOf: (value) => colourAt(SEQUENTIAL, shareOf(value, low, high)) };
  return { limits, centre: 0, colourOf: (value) => colourAt(DIVERGING, 0.5 + value / (value < 0 ? -low : high) / 2) };
}

export function nonFiniteColour(cells: Overview, cell: number): Rgb | undefined {
  return cells.nans[cell] ? NAN_COLOUR : cells.nonFinite[cell] ? INFINITY_COLOUR : undefined;
}

export function cellColour(cells: Overview, cell: number, { centre, colourOf }: Colouring): Rgb {
  const min = cells.min[cell] ?? NaN;
  const max = cells.max[cell] ?? NaN;
  return nonFiniteColour(cells, cell) ?? colourOf(max - centre >= centre - min ? max : min);
}
