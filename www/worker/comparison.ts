// Compares two models. Tensors are given by id, as the page already has their rows.
import { compareModels, type Pair, type TaskOptions } from "onnx-tensors";
import { formatBox } from "../../report/format";
import { consumerText } from "../../report/tensor-facts";
import {
  changeText,
  headlineOf,
  matchText,
  notMeasured,
  pairLabel,
  pairShape,
  pairsOf,
  weightCounts,
} from "../../report/verdict";
import { sectionsByDepth } from "./depth";
import { recordsCsv } from "./exports";
import { modelOf } from "./models";

export type Compared = Awaited<ReturnType<typeof compare>>;
export type PairRow = ReturnType<typeof toPairRow>;

const toPairRow = (pair: Pair) => ({
  ...pair,
  reference: pair.reference.id,
  candidate: pair.candidate.id,
  label: pairLabel(pair),
  shape: pairShape(pair),
  match: matchText(pair),
});

export async function compare(models: { reference: number; candidate: number }, task: TaskOptions) {
  const reference = modelOf(models.reference);
  const found = await compareModels(reference, modelOf(models.candidate), task);
  const weights = pairsOf(found, "weight").map(toPairRow);
  // A checkpoint's order is that of its names.
  const side = reference.metadata.format === "safetensors" ? "candidate" : "reference";
  const inFileOrder = [...weights].sort((a, b) => a[side] - b[side]);
  return {
    models,
    verdict: {
      ...found.summary,
      ...weightCounts(found),
      headline: headlineOf(found),
      change: changeText(found),
      reasons: found.verdict.reasons,
    },
    weights,
    sections: sectionsByDepth(inFileOrder, (pair) => reference.tensor(pair.reference).label),
    constants: pairsOf(found, "constant").map(toPairRow),
    notMeasured: notMeasured(found).map(({ side, tensor, reason }) => ({ side, id: tensor.id, reason })),
  };
}

export function comparisonCsv({ models, weights, constants, notMeasured }: Compared): Blob {
  const figures = ["sqnrDb", "maxAbsError", "rmse", "cosine", "nonFiniteMismatches", "transposed"] as const;
  const about = (ids: { reference?: number; candidate?: number }) => {
    const [first, second] = (["reference", "candidate"] as const).map(
      (side) => modelOf(models[side]).tensors[ids[side] ?? -1],
    );
    const { consumers = [], label, role } = first ?? second ?? {};
    return {
      reference: first?.name,
      candidate: second?.name,
      node: consumers.map(consumerText).join(", "),
      label,
      role,
    };
  };
  const slices = ({ referenceSlice, candidateSlice }: PairRow) =>
    referenceSlice &&
    candidateSlice && { referenceSlice: formatBox(referenceSlice), candidateSlice: formatBox(candidateSlice) };
  const records: Record<string, unknown>[] = [
    ...[...weights, ...constants].map((pair) => ({ ...pair, ...about(pair), ...slices(pair) })),
    ...notMeasured.map(({ side, id, reason }) => ({ ...about({ [side]: id }), note: reason })),
  ];
  const columns = [
    ...["reference", "candidate", "node", ...figures, "note"],
    ...["label", "role", "matchedBy", "referenceSlice", "candidateSlice"],
  ];
  return recordsCsv([columns, ...records.map((record) => columns.map((column) => record[column]))]);
}
