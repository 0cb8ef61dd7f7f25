// A tensor's values as lines, each headed by the index of its first value.
import type { Model, TensorInfo } from "onnx-tensors";
import { formatBox } from "../report/format";
import { valueTexts } from "../report/number-text";
import { product, range } from "../report/shapes";
import { readValues } from "../report/values";
import { indexAt, positionOf, runShape, sliceOf, type Run } from "./slice";
import { aligned } from "./table";

/** Of more than this, only the corners are shown. */
export const MOST_VALUES = 1000;
const VALUES_PER_LINE = 6;
const EDGE = 3;
const GAP = "…";

/** The real or the stored values of a tensor. */
export interface Subject {
  readonly model: Model;
  readonly info: TensorInfo;
  readonly stored: boolean;
}

/** The texts of `count` values from a position of the runs on, read as the smallest block that holds them. */
export async function textsAt(
  { model, info, stored }: Subject,
  runs: readonly Run[],
  start: number,
  count: number,
): Promise<string[]> {
  const indices = range([start, start + count]).map((position) => indexAt(runs, position));
  const block = runs.map(({ step }, axis): Run => {
    const along = indices.map((index) => index[axis] ?? 0);
    return { first: Math.min(...along), step: Math.abs(step), length: new Set(along).size };
  });
  const tensor = await readValues(model, info, { stored, box: sliceOf(block) });
  const texts = valueTexts(tensor.values(), tensor.dtype);
  const quoted = (text = ""): string => (tensor.dtype === "string" ? JSON.stringify(text) : text);
  return indices.map((index) => quoted(texts[positionOf(block, index)]));
}

async function allValues(subject: Subject, runs: readonly Run[], rows: number, columns: number): Promise<string[][]> {
  const texts = await textsAt(subject, runs, 0, rows * columns);
  const lines: string[][] = [];
  for (let position = 0, count; position < texts.length; position += count) {
    count = Math.min(VALUES_PER_LINE, columns - (position % columns));
    lines.push([formatBox(indexAt(runs, position)), ...texts.slice(position, position + count)]);
  }
  return lines;
}

async function corners(subject: Subject, runs: readonly Run[], rows: number, columns: number): Promise<string[][]> {
  const lines: string[][] = [];
  for (const row of rows > 2 * EDGE ? [...range([0, EDGE]), GAP, ...range([rows - EDGE, rows])] : range([0, rows])) {
    if (typeof row === "string") {
      lines.push([row]);
      continue;
    }
    const read = (column: number, count: number) => textsAt(subject, runs, row * columns + column, count);
    const texts =
      columns > 2 * EDGE
        ? [...(await read(0, EDGE)), GAP, ...(await read(columns - EDGE, EDGE))]
        : await read(0, columns);
    lines.push([formatBox(indexAt(runs, row * columns)), ...texts]);
  }
  return lines;
}

/** The last axis runs along a line. */
export async function valueLines(subject: Subject, runs: readonly Run[]): Promise<string[]> {
  const shape = runShape(runs);
  const [rows, columns] = [product(shape.slice(0, -1)), shape.at(-1) ?? 1];
  if (rows * columns === 0) return [];
  const cells = await (rows * columns > MOST_VALUES ? corners : allValues)(subject, runs, rows, columns);
  return aligned(cells, (column) => column > 0 && subject.info.dtype !== "string");
}
