import { model, screen, secondModel, sidesOf } from "../state/session";
import { useAnswer } from "../state/use-task";

export type ComparisonState = NonNullable<ReturnType<typeof useComparison>>;

/** The two models that are compared, if there are two, and the work of measuring them. */
export function useComparison() {
  const sides = model.value && secondModel.value && sidesOf(model.value, secondModel.value, screen.value.isSwapped);
  const models = sides && { reference: sides.reference.handle, candidate: sides.candidate.handle };
  const task = useAnswer("Comparing the models", "compare", models);
  return sides && { ...sides, task };
}
