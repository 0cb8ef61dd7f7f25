// What the user has asked of the smaller copy, and the work of planning and measuring it.
import type { WeightFormat } from "onnx-tensors/write";
import { useRef, useState } from "preact/hooks";
import type { Samples } from "../protocol";
import { fileName } from "../state/download";
import { isRunnable, type OpenModel } from "../state/models";
import { samples } from "../state/samples";
import { tab } from "../state/session";
import { withoutExtension } from "../state/sources";
import { useAnswer } from "../state/use-task";
import type { Choice, Shrinking } from "../worker/shrink";

export const MEGABYTE = 1e6;
/** Each plan reads the weights, so typing and choosing get time to end. */
const DELAY_MS = 150;

export type Goal = WeightFormat | "size";

/** How transformers.js expects each kind of file to end, and the `dtype` that loads it. */
export const VARIANTS: Record<Goal, { suffix: string; dtype: string }> = {
  float16: { suffix: "_fp16", dtype: "fp16" },
  int8: { suffix: "_int8", dtype: "int8" },
  int4: { suffix: "_q4", dtype: "q4" },
  size: { suffix: "_quantized", dtype: "q8" },
};

interface Wishes {
  goal: Goal;
  megabytes: string;
  /** By the weights' ids. */
  choices: ReadonlyMap<number, Choice>;
  /** Those that the user has had it calibrated on. */
  samples?: Samples;
}

export type ShrinkState = NonNullable<ReturnType<typeof useShrink>>;

function nameOf({ name }: OpenModel, goal: Goal): string {
  const stem = withoutExtension(name).replace(/_(fp32|fp16|int8|uint8|q4|q4f16|quantized)$/, "");
  return fileName(stem, VARIANTS[goal].suffix, "onnx");
}

/** Planning loads the writer and reads the weights, so there is no state until the tab is first shown. */
export function useShrink(model: OpenModel) {
  const isWanted = useRef(false);
  isWanted.current ||= tab.value === "shrink" && isRunnable(model);
  const [wishes, setWishes] = useState<Wishes>({
    goal: "int8",
    megabytes: String(Number((model.summary.totals.bytes / 3 / MEGABYTE).toPrecision(2))),
    choices: new Map(),
  });
  const { goal, megabytes, choices } = wishes;
  const shrinking: Shrinking = {
    model: model.handle,
    goal: goal === "size" ? Math.max(0, Math.round(Number(megabytes) * MEGABYTE)) : goal,
    choices: [...choices],
    name: nameOf(model, goal),
    samples: wishes.samples?.id === samples.value?.id ? wishes.samples : undefined,
  };
  const label = shrinking.samples ? "Calibrating" : "Planning";
  const plan = useAnswer(label, "planShrinking", isWanted.current ? shrinking : undefined, DELAY_MS);
  const hasChanges = (plan.value?.changed?.size ?? 0) > 0;
  const measuring = hasChanges && shrinking.samples ? { ...shrinking, samples: shrinking.samples } : undefined;
  const outputs = useAnswer("Measuring the outputs", "measureShrinking", measuring);
  const wish = (changes: Partial<Wishes>) => setWishes({ ...wishes, ...changes });
  return isWanted.current ? { wishes, wish, shrinking, plan, hasChanges, outputs } : undefined;
}
