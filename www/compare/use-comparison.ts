import type { TaskOptions } from "onnx-tensors";
import { ask } from "../state/client";
import { model, screen, secondModel, sidesOf } from "../state/session";
import { useTask } from "../state/use-task";

export type ComparisonState = NonNullable<ReturnType<typeof useComparison>>;

/** The two models that are compared, if there are two, and the work of measuring them. */
export function useComparison() {
  const sides = model.value && secondModel.value && sidesOf(model.value, secondModel.value, screen.value.isSwapped);
  const models = sides && { reference: sides.reference.handle, candidate: sides.candidate.handle };
  const measure = models && ((options: TaskOptions) => ask("compare", models, options));
  const task = useTask("Comparing the models", measure, models);
  return sides && { ...sides, task };
}
