import { useState } from "preact/hooks";
import type { ComparisonState } from "../compare/use-comparison";
import type { Samples } from "../protocol";
import { isRunnable, type OpenModel } from "../state/models";
import type { Selection } from "../state/session";
import { useAnswer } from "../state/use-task";
import type { Backend } from "../worker/run";

export type RunState = ReturnType<typeof useRun>;

/** The latest run. Of two ONNX models that are compared, the candidate is run against the reference. */
export function useRun(model: OpenModel, comparison?: ComparisonState) {
  const sides =
    comparison && isRunnable(comparison.reference) && isRunnable(comparison.candidate) ? comparison : undefined;
  const [candidate, reference] = [sides?.candidate ?? model, sides?.reference];
  const models = { candidate: candidate.handle, reference: reference?.handle };
  const [asked, setAsked] = useState<{ models: typeof models; samples: Samples; backend: Backend; count: number }>();
  // Other models are run only when the user asks again. `count` makes each asking a new request.
  const request = JSON.stringify(asked?.models) === JSON.stringify(models) ? asked : undefined;
  return {
    candidate,
    reference,
    request,
    task: useAnswer("Running the model", "run", request),
    start: (samples: Samples, backend: Backend) =>
      setAsked({ models, samples, backend, count: (asked?.count ?? 0) + 1 }),
  };
}

/** The selected activation, if the latest run has it. */
export function activationOf({ task: { value: ran } }: RunState, chosen?: Selection) {
  if (!ran || !chosen || !("activation" in chosen)) return undefined;
  const id = ran.activations.findIndex(({ name }) => name === chosen.activation);
  return id < 0 ? undefined : { tensor: { model: ran.handle, id }, place: chosen.place };
}
