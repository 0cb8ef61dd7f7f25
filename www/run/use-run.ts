import type { TaskOptions } from "onnx-tensors";
import { useState } from "preact/hooks";
import type { ComparisonState } from "../compare/use-comparison";
import type { Samples } from "../protocol";
import { ask } from "../state/client";
import { isRunnable, type OpenModel } from "../state/models";
import type { Selection } from "../state/session";
import { useTask } from "../state/use-task";
import type { Backend } from "../worker/run";

export type RunState = ReturnType<typeof useRun>;

/** The latest run. Of two ONNX models that are compared, the candidate is run against the reference. */
export function useRun(model: OpenModel, comparison?: ComparisonState) {
  const sides =
    comparison && isRunnable(comparison.reference) && isRunnable(comparison.candidate) ? comparison : undefined;
  const [candidate, reference] = [sides?.candidate ?? model, sides?.reference];
  const models = { candidate: candidate.handle, reference: reference?.handle };
  const [asked, setAsked] = useState<{ models: typeof models; samples: Samples; backend: Backend; count: number }>();
  // Other models are run only when the user asks again.
  const request = JSON.stringify(asked?.models) === JSON.stringify(models) ? asked : undefined;
  const work = request && ((options: TaskOptions) => ask("run", request, options));
  return {
    candidate,
    reference,
    request,
    task: useTask("Running the model", work, request?.count),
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
