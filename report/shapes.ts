// Arithmetic on shapes, indices and boxes.
import type { Slice } from "onnx-tensors";

/** From a start up to, but not including, a stop. */
export type Span = readonly [number, number];

/** A part of a tensor: for each axis an index, which drops the axis, or a span. */
export type Box = readonly (number | Span)[];

export const product = (sizes: readonly number[]) => sizes.reduce((total, size) => total * size, 1);

export const clamp = (value: number, least: number, most: number) => Math.max(least, Math.min(most, value));

export const lengthOf = ([start, stop]: Span) => stop - start;

export const isWithin = ([start, stop]: Span, at: number) => at >= start && at < stop;

export const range = ([start, stop]: Span) => Array.from({ length: stop - start }, (_, offset) => start + offset);

export const wholeBox = (shape: readonly number[]): Box => shape.map((size) => [0, size]);

export const boxShape = (box: Box) => box.flatMap((part) => (typeof part === "number" ? [] : [lengthOf(part)]));

export const replaced = <T>(items: readonly T[], position: number, item: T) =>
  items.map((old, i) => (i === position ? item : old));

/** The index of the element at a row-major position. */
export function unravel(position: number, shape: readonly number[]): number[] {
  return shape.map((size, axis) => Math.floor(position / product(shape.slice(axis + 1))) % size);
}

/** The indices that an overview of `cells` cells gathers in one of them. */
export function cellSpan(span: Span, cells: number, cell: number): Span {
  const edge = (at: number) => span[0] + Math.ceil((at * lengthOf(span)) / cells);
  return [edge(cell), edge(cell + 1)];
}

const fromEnd = (at: number, size: number) => clamp(at < 0 ? at + size : at, 0, size);

/** The shape of the part that a slice takes. */
export function slicedShape(shape: readonly number[], slice: Slice = []): number[] {
  return shape.flatMap((size, axis) => {
    const part = slice[axis] ?? [null, null];
    if (typeof part === "number") return [];
    return [Math.max(0, Math.ceil((fromEnd(part[1] ?? size, size) - fromEnd(part[0] ?? 0, size)) / (part[2] ?? 1)))];
  });
}

/** Where an index of that part lies in the whole. */
export function unsliced(index: readonly number[], shape: readonly number[], slice: Slice = []): number[] {
  const left = [...index];
  return shape.map((size, axis) => {
    const part = slice[axis] ?? [null, null];
    if (typeof part === "number") return fromEnd(part, size);
    return fromEnd(part[0] ?? 0, size) + (left.shift() ?? 0) * (part[2] ?? 1);
  });
}
