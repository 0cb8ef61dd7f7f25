// Finds where a notable value lies, by narrowing overviews, so that no tensor is ever held whole.
import type { Overview, TaskOptions } from "onnx-tensors";
import { overflowsFloat16, type Subject } from "../protocol";
import { boxShape, lengthOf, product, replaced, unsliced, wholeBox, type Box, type Span } from "../../report/shapes";
import { tensorInfo } from "./describe";
import { overview, texts } from "./values";

const CELLS_PER_STEP = 4096;

/** `farthestFrom` picks what the heatmap shows in a cell: NaN, then infinity, then the value farthest from it. */
export type Goal = "magnitude" | Trouble | { farthestFrom: number };
export type Trouble = "nan" | "infinity" | "nonFinite" | "overflow";

interface Search {
  subject: Subject;
  box: Box;
  goal: Goal;
}

interface Step {
  subject: Subject;
  shape: readonly number[];
  goal: Trouble;
  after?: readonly number[];
}

function score(cells: Overview, cell: number, goal: Goal): number {
  const [min = NaN, max = NaN] = [cells.min[cell], cells.max[cell]];
  const [nans = 0, nonFinite = 0] = [cells.nans[cell], cells.nonFinite[cell]];
  if (goal === "magnitude") return Math.max(max, -min);
  if (goal === "overflow") return Number(overflowsFloat16(min, max));
  if (goal === "nan") return Math.sign(nans);
  if (goal === "nonFinite") return Math.sign(nonFinite);
  if (goal === "infinity") return Math.sign(nonFinite - nans);
  if (nonFinite > 0) return nans > 0 ? Infinity : Number.MAX_VALUE;
  return Math.max(max - goal.farthestFrom, goal.farthestFrom - min);
}

function bestCell(cells: Overview, goal: Goal): number {
  let [best, bestScore] = [0, -Infinity];
  for (let cell = 0; cell < cells.min.length; cell++) {
    const value = score(cells, cell, goal);
    if (value > bestScore) [best, bestScore] = [cell, value];
  }
  return best;
}

/** Narrows `axis`, the first that the box has not dropped. */
async function narrow({ subject, box, goal }: Search, axis: number, span: Span, task: TaskOptions): Promise<Span> {
  const count = Math.min(lengthOf(span), CELLS_PER_STEP);
  const isLast = box.slice(axis + 1).every((part) => typeof part === "number");
  const size = isLast ? { rows: 1, columns: count } : { rows: count, columns: 1 };
  const cell = bestCell(await overview({ subject, box: replaced(box, axis, span), ...size }, task), goal);
  // Later axes fold into the rows, so a cell can begin partway through an index of this one.
  const edge = (at: number) => span[0] + (at * lengthOf(span)) / count;
  return [Math.floor(edge(cell)), Math.ceil(edge(cell + 1))];
}

export async function locate(search: Search, task: TaskOptions): Promise<number[]> {
  const index: number[] = [];
  for (const [axis, part] of search.box.entries()) {
    const box = [...index, ...search.box.slice(axis)];
    let span: Span = typeof part === "number" ? [part, part + 1] : part;
    while (lengthOf(span) > 1) span = await narrow({ ...search, box }, axis, span, task);
    index.push(span[0]);
  }
  return index;
}

/** The first such value that follows `after` in row-major order. After the last comes the first again. */
export async function findNext({ subject, shape, goal, after = [] }: Step, task: TaskOptions): Promise<number[]> {
  const whole = wholeBox(shape);
  // The rest of its row, then the later rows of its matrix, and so on outwards.
  for (const [axis, at] of [...after.entries()].reverse()) {
    const rest: Span = [at + 1, shape[axis] ?? 0];
    if (lengthOf(rest) === 0) continue;
    const box = [...after.slice(0, axis), rest, ...whole.slice(axis + 1)];
    if (score(await overview({ subject, box, rows: 1, columns: 1 }, task), 0, goal) > 0)
      return locate({ subject, box, goal }, task);
  }
  return locate({ subject, box: whole, goal }, task);
}

/** The value that stands for a box, its index and how many it stands for. For an error, also the reference's value there. */
export async function probe(search: Search, task: TaskOptions) {
  const { subject } = search;
  const index = await locate(search, task);
  const textOf = async (of: Subject, box: Box) => (await texts({ subject: of, box }, task))[0] ?? "";
  const found = { index, text: await textOf(subject, index), among: product(boxShape(search.box)) };
  // The stored value of a converted reference is not the one that was measured.
  if ("id" in subject || subject.conversion) return { ...found, reference: undefined };
  const { logicalShape } = tensorInfo(subject.reference);
  const inReference = unsliced(index, logicalShape, subject.referenceSlice);
  return { ...found, reference: await textOf({ ...subject.reference, stored: false }, inReference) };
}
