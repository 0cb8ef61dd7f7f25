// Compares two models. Tensors are given by id, as the page already has their rows.
import { compareModels, type Comparison, type Finding, type Pair, type TaskOptions } from "onnx-tensors";
import { formatBox } from "../../report/format";
import { consumerText } from "../../report/tensor-facts";
import {
  changeText,
  coveragePercent,
  headlineOf,
  matchText,
  notMeasured,
  pairLabel,
  pairShape,
  weightCounts,
  type Side,
} from "../../report/verdict";
import { sectionsByDepth } from "./depth";
import { recordsCsv } from "./exports";
import { entryOf, modelOf } from "./models";

export type Compared = Awaited<ReturnType<typeof compare>>;
export type PairRow = ReturnType<typeof pairRows>[number];

/** What a list marks a weight as. The others show in its figures. */
const MARKS: Partial<Record<Finding["kind"], string>> = {
  misplaced: "misplaced",
  turned: "turned",
  noOrigin: "no origin",
  lost: "lost",
};

const CSV_FIELDS = [
  ...["reference", "candidate", "node", "sqnrDb", "maxAbsError", "rmse", "cosine", "nonFiniteMismatches", "transposed"],
  ...["note", "label", "role", "matchedBy", "referenceSlice", "candidateSlice", "result", "conversion"],
];

const keyOf = ({ reference, candidate }: Pick<Finding, "reference" | "candidate">) =>
  `${reference?.id} ${candidate?.id}`;

function pairRows({ pairs, verdict }: Comparison) {
  const marks = new Map([...verdict.findings].reverse().map((finding) => [keyOf(finding), MARKS[finding.kind]]));
  const seen = new Map<string, number>();
  return pairs.map((pair: Pair) => {
    const part = seen.get(keyOf(pair)) ?? 0;
    seen.set(keyOf(pair), part + 1);
    return {
      ...pair,
      reference: pair.reference.id,
      candidate: pair.candidate.id,
      part,
      label: pairLabel(pair),
      shape: pairShape(pair),
      match: matchText(pair),
      mark: pair.result === "different" ? (marks.get(keyOf(pair)) ?? "different") : undefined,
    };
  });
}

/** A weight that only one model has, and that counts against the verdict. */
function aloneRows({ verdict }: Comparison) {
  return verdict.findings.flatMap(({ kind, reference, candidate }) => {
    const [side, tensor] = reference ? (["reference", reference] as const) : (["candidate", candidate] as const);
    const mark = MARKS[kind];
    return mark && tensor && !(reference && candidate)
      ? [{ side, id: tensor.id, reason: `Only in the ${side}`, mark }]
      : [];
  });
}

export async function compare(models: { reference: number; candidate: number }, task: TaskOptions) {
  const reference = modelOf(models.reference);
  const found = await compareModels(reference, modelOf(models.candidate), task);
  entryOf(models.reference).convertedPairs = found.pairs.filter(({ conversion }) => conversion);
  const rows = pairRows(found);
  const weights = rows.filter(({ kind }) => kind === "weight");
  // A checkpoint's order is that of its names.
  const side = reference.metadata.format === "safetensors" ? "candidate" : "reference";
  const inFileOrder = [...weights].sort((a, b) => a[side] - b[side]);
  const isOutOfPlace = ({ mark }: PairRow) => Number(mark !== undefined && mark !== "different");
  return {
    models,
    verdict: {
      ...found.summary,
      ...weightCounts(found),
      result: found.verdict.result,
      headline: headlineOf(found),
      change: changeText(found),
      coveragePercent: coveragePercent(found),
      findings: found.verdict.findings.map((finding) => ({
        ...finding,
        reference: finding.reference?.id,
        candidate: finding.candidate?.id,
      })),
    },
    alone: aloneRows(found),
    weights: weights.sort((a, b) => isOutOfPlace(b) - isOutOfPlace(a)),
    sections: sectionsByDepth(inFileOrder, (pair) => reference.tensor(pair.reference).label),
    constants: rows.filter(({ kind }) => kind === "constant"),
    notMeasured: notMeasured(found).map(({ side, tensor, reason }) => ({ side, id: tensor.id, reason })),
  };
}

export function comparisonCsv({ models, weights, constants, notMeasured }: Compared): Blob {
  const about = (ids: { reference?: number; candidate?: number }) => {
    const [first, second] = (["reference", "candidate"] as const).map(
      (side) => modelOf(models[side]).tensors[ids[side] ?? -1],
    );
    const { consumers = [], label, role } = first ?? second ?? {};
    const node = consumers.map(consumerText).join(", ");
    return { reference: first?.name, candidate: second?.name, node, label, role };
  };
  const measured = [...weights, ...constants].map((pair) => {
    const isPart = pair.referenceSlice.length + pair.candidateSlice.length > 0;
    const slice = (side: Side) => (isPart ? formatBox(pair[`${side}Slice`]) : "");
    return { ...pair, ...about(pair), referenceSlice: slice("reference"), candidateSlice: slice("candidate") };
  });
  const others = notMeasured.map(({ side, id, reason }) => ({ ...about({ [side]: id }), note: reason }));
  return recordsCsv([...measured, ...others], CSV_FIELDS);
}
