// Compares two models. Tensors are given by id, as the page already has their rows.
import { compareModels, type TaskOptions } from "onnx-tensors";
import { recordsCsv } from "./exports";
import { modelOf, rowsOf } from "./models";

export type Compared = Awaited<ReturnType<typeof compare>>;

export async function compare(models: { reference: number; candidate: number }, task: TaskOptions) {
  const found = await compareModels(modelOf(models.reference), modelOf(models.candidate), task);
  return {
    models,
    pairs: found.pairs.map((pair) => ({
      ...pair,
      reference: pair.reference.id,
      candidate: pair.candidate.id,
      shape: pair.reference.logicalShape,
    })),
    unmeasured: found.unmeasured.map(({ reference, candidate, message }) => ({
      reference: reference.id,
      candidate: candidate.id,
      message,
    })),
    onlyInReference: found.onlyInReference.map(({ id }) => id),
    onlyInCandidate: found.onlyInCandidate.map(({ id }) => id),
  };
}

export function comparisonCsv({ models, pairs, unmeasured, onlyInReference, onlyInCandidate }: Compared): Blob {
  const [references, candidates] = [rowsOf(models.reference), rowsOf(models.candidate)];
  const figures = ["sqnrDb", "maxAbsError", "rmse", "cosine", "nonFiniteMismatches", "transposed"] as const;
  const names = (reference = -1, candidate = -1) => {
    const [first, second] = [references[reference], candidates[candidate]];
    return [first?.name, second?.name, (first ?? second)?.label];
  };
  const blanks = figures.map(() => "");
  return recordsCsv([
    ["reference", "candidate", "label", ...figures, "note"],
    ...pairs.map((pair) => [...names(pair.reference, pair.candidate), ...figures.map((figure) => pair[figure]), ""]),
    ...unmeasured.map((pair) => [...names(pair.reference, pair.candidate), ...blanks, pair.message]),
    ...onlyInReference.map((id) => [...names(id), ...blanks, "only in the reference"]),
    ...onlyInCandidate.map((id) => [...names(undefined, id), ...blanks, "only in the candidate"]),
  ]);
}
