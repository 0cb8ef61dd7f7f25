// Reads a subject's values: in full, as text, as statistics or as an overview.
import { errorOverview, type Model, type Overview, type PairRef, type Tensor, type TaskOptions } from "onnx-tensors";
import { formatFigure } from "../../report/format";
import type { ErrorSubject, Subject, TensorSubject } from "../protocol";
import { boxShape, unravel, type Box } from "../../report/shapes";
import { readValues, shapeOfValues } from "../../report/values";
import { holderOf } from "./codes";
import { entryOf, modelOf } from "./models";
import { valueTexts } from "../../report/number-text";

const HISTOGRAM_BINS = 64;

export async function readBox(subject: TensorSubject, box: Box, task: TaskOptions): Promise<Tensor> {
  const { model, info } = await holderOf(subject, task);
  return readValues(model, info, { ...task, stored: subject.stored, box });
}

interface OverviewRequest {
  subject: Subject;
  box: Box;
  rows: number;
  columns: number;
}

const overviewsUnderWay = new Set<Promise<Overview>>();

/** Statistics wait for this, as sharing the worker would delay the picture by half. */
export const overviewsEnded = () => Promise.allSettled(overviewsUnderWay);

/** The first arguments of `errorOverview` and `errorByAxis`. */
export function pairOf({ reference, candidate, ...layout }: ErrorSubject): [Model, Model, PairRef] {
  const [first, second] = [entryOf(reference.model), modelOf(candidate.model)];
  const converted = first.convertedPairs?.find(
    (pair) => pair.reference.id === reference.id && pair.candidate === second.tensors[candidate.id],
  );
  return [first.model, second, { ...converted, ...layout, reference: reference.id, candidate: candidate.id }];
}

export function overview(request: OverviewRequest, task: TaskOptions): Promise<Overview> {
  const reading = readOverview(request, task);
  overviewsUnderWay.add(reading);
  return reading.finally(() => overviewsUnderWay.delete(reading));
}

async function readOverview({ subject, box, rows, columns }: OverviewRequest, task: TaskOptions): Promise<Overview> {
  const options = { ...task, slice: box, rows, columns };
  if ("reference" in subject) return errorOverview(...pairOf(subject), options);
  const { model, info } = await holderOf(subject, task);
  return model.overview(info, { ...options, stored: subject.stored });
}

/** The values in a box of at most two axes, row by row. */
export async function texts({ subject, box }: { subject: Subject; box: Box }, task: TaskOptions): Promise<string[]> {
  if ("id" in subject) {
    const tensor = await readBox(subject, box, task);
    return valueTexts(tensor.values(), tensor.dtype);
  }
  const [columns = 1, rows = 1] = boxShape(box).reverse();
  const { min, nans, nonFinite } = await overview({ subject, box, rows, columns }, task);
  return Array.from(min, (error, cell) => (nans[cell] ? "NaN" : nonFinite[cell] ? "±Infinity" : formatFigure(error)));
}

export async function statistics(subject: TensorSubject, task: TaskOptions) {
  await overviewsEnded();
  const { model, info } = await holderOf(subject, task);
  const stats = await model.stats(info, { ...task, bins: HISTOGRAM_BINS, stored: subject.stored });
  const shape = shapeOfValues(info, subject.stored);
  // Statistics are float64, which cannot hold every 64-bit integer, so the value itself is read.
  async function extreme(position: number | null) {
    if (position === null) return undefined;
    const index = unravel(position, shape);
    return { index, text: (await texts({ subject, box: index }, task))[0] ?? "" };
  }
  return { ...stats, least: await extreme(stats.minIndex), greatest: await extreme(stats.maxIndex) };
}
