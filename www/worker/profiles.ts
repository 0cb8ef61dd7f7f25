// One figure for each index of an axis: the range of a tensor's values, or a pair's SQNR.
import { errorByAxis, type TaskOptions } from "onnx-tensors";
import type { Subject } from "../protocol";
import { modelOf } from "./models";
import { overviewsEnded, pairOf } from "./values";

const WORST_NAMED = 3;

export interface Profile {
  /** For a pair, both are the SQNR. Where only NaN or infinity differ, `high` is NaN and `low` the worst there is. */
  low: Float64Array;
  high: Float64Array;
  /** The widest channels, or those with the lowest SQNR. */
  worst: number[];
}

function worstOf(count: number, badness: (channel: number) => number): number[] {
  const worst: number[] = [];
  for (let channel = 0; channel < count; channel++) {
    const last = worst[WORST_NAMED - 1];
    if (!(badness(channel) > (last === undefined ? -Infinity : badness(last)))) continue;
    worst.push(channel);
    worst.sort((a, b) => badness(b) - badness(a) || 0).splice(WORST_NAMED);
  }
  return worst;
}

export async function profile(
  { subject, axis }: { subject: Subject; axis: number },
  task: TaskOptions,
): Promise<Profile> {
  await overviewsEnded();
  if ("id" in subject) {
    const { min, max } = await modelOf(subject.model).statsByAxis(subject.id, axis, task);
    return { low: min, high: max, worst: worstOf(min.length, (at) => (max[at] ?? NaN) - (min[at] ?? NaN) || NaN) };
  }
  const { sqnrDb } = await errorByAxis(...pairOf(subject), axis, task);
  const low = sqnrDb.map((db) => (Number.isNaN(db) ? -Infinity : db));
  return { low, high: sqnrDb, worst: worstOf(low.length, (at) => -(low[at] ?? NaN)) };
}
