import type { TaskOptions } from "onnx-tensors";
import { product } from "../../report/shapes";
import type { Subject } from "../protocol";
import { ask } from "../state/client";
import { useTask } from "../state/use-task";
import type { Plane } from "../tensor/plane";
import type { Profile } from "../worker/profiles";
import type { Limits } from "./colours";
import type { Both } from "./viewport";

/** Beyond these, as for a vast sparse tensor, the figures alone would fill the memory or take hours. */
const MOST_CHANNELS = 1 << 20;
const MOST_VALUES = 2 ** 33;
/** Lets the heatmap and the statistics ask first. */
const AFTER_HEATMAP_MS = 150;
/** So that a tenth of a decibel does not look like a cliff. */
const LEAST_SPREAD_DB = 10;

export interface Profiles {
  sides: Both<Profile>;
  isOfError: boolean;
  /** The figure at the heatmap's edge, and the one farthest from it. Worse is farther out. Absent if none is finite. */
  limits?: Limits;
}

function limitsOf(sides: Both<Profile>, isOfError: boolean): Limits | undefined {
  let [least, most] = [Infinity, -Infinity];
  for (const figures of sides.flatMap(({ low, high }) => [low, high]))
    for (const figure of figures)
      if (Number.isFinite(figure)) [least, most] = [Math.min(least, figure), Math.max(most, figure)];
  if (least > most) return undefined;
  return isOfError ? [Math.ceil(most) + 1, Math.floor(Math.min(least, most - LEAST_SPREAD_DB))] : [least, most];
}

/** The profiles of a plane's rows and columns, each over all other axes. Undefined where there are none. */
export function useProfiles(subject: Subject, shape: readonly number[], [rows, columns]: Plane, hasMagnitude: boolean) {
  const isOfError = "reference" in subject;
  const isWanted = hasMagnitude && (isOfError || !subject.stored) && product(shape) <= MOST_VALUES;
  const work =
    isWanted && rows !== undefined && columns !== undefined && shape.every((size) => size <= MOST_CHANNELS)
      ? async (task: TaskOptions): Promise<Profiles> => {
          const along = (axis: number) => ask("profile", { subject, axis }, task);
          const sides = [await along(rows), await along(columns)] as const;
          return { sides, isOfError, limits: limitsOf(sides, isOfError) };
        }
      : undefined;
  const task = useTask("Measuring the channels", work, [subject, rows, columns], AFTER_HEATMAP_MS);
  return work && task;
}
